// Runs the C++ blocks of the manual, which CMakeLists.txt extracts into snippets/, and checks the values that
// they compute. The checks of a page follow its blocks, and use their variables.

// This comes before any other header, so that the complete programs rely on their own #include lines.
#include "snippets/programs.inc"

#include <numbers>
#include <numeric>

#include "docs/manual.hpp"
#include "memsde/generative.hpp"
#include "memsde/io/array_file.hpp"
#include "memsde/io/model_file.hpp"
#include "memsde/io/score_model_file.hpp"
#include "memsde/random/sobol.hpp"

using namespace memsde;

namespace {

#include "snippets/extending_types.inc"
#include "snippets/score_models_types.inc"

/// Returns the number that follows the first occurrence of `label` in `output`.
double parse_number_after(const std::string& output, const std::string& label) {
  REQUIRE_THAT(output, contains_substring(label));
  return std::stod(output.substr(output.find(label) + label.size()));
}

/// Returns the mean of the elementwise product: the covariance, if both samples have an expected value of 0.
double compute_mean_product(const Eigen::VectorXd& a, const Eigen::VectorXd& b) {
  return a.dot(b) / static_cast<double>(a.size());
}

double compute_mean_square(const Eigen::VectorXd& sample) { return compute_mean_product(sample, sample); }

/// Returns whether the likelihood of `values` has a correct gradient with respect to the parameters of
/// `noise`.
bool has_correct_gradient(const auto& noise, const Grid& grid, const std::vector<double>& values) {
  const auto objective = likelihood(grid, values);
  return check_gradient(Sde{0.0, 1.0, noise}, [&](const auto& model) { return objective(model, 0); }).passed;
}

}  // namespace

TEST_CASE_METHOD(ManualFixture, "README.md") {
  // The series has the mean 1036 and the standard deviation 171, and its last eight values are below the
  // mean.
  const std::string forecast_output = check_program("readme_1", run_readme_1);
  CHECK(parse_number_after(forecast_output, "Next value: ") == within_abs(930, 100));
  CHECK(parse_number_after(forecast_output, "+/- ") == within_abs(150, 30));
  CHECK(parse_number_after(check_program("readme_2", run_readme_2), "t = 1: ") ==
        within_abs(std::exp(-0.5), 0.02));
}

TEST_CASE_METHOD(ManualFixture, "tutorial.md") {
  CHECK(parse_number_after(check_program("tutorial_1", run_tutorial_1), "H = ") == 0.62);
  // The margins are three of the standard errors that the page states.
  const std::string training_output = check_program("tutorial_2", run_tutorial_2);
  CHECK(parse_number_after(training_output, "rate = ") == within_abs(2, 3 * 0.4));
  CHECK(parse_number_after(training_output, "level = ") == within_abs(1, 3 * 0.03));
  CHECK(parse_number_after(training_output, "scale = ") == within_abs(0.3, 3 * 0.03));
  CHECK(parse_number_after(training_output, "H = ") == within_abs(0.7, 3 * 0.03));
}

TEST_CASE_METHOD(ManualFixture, "extending.md") {
#include "snippets/extending.inc"
  // The final state is symmetric about zero, so the count is Binomial(1000, ½).
  CHECK(positive_count == within_abs(500, 4 * std::sqrt(250.0)));

  // Field and stepper: each step multiplies the initial state by `factor`, and the loss is linear.
  const auto sum_states = [](const Paths<double>& paths, Paths<double>& paths_bar) {
    paths_bar.values.setOnes();
    return paths.values.sum();
  };
  const Sde deterministic{LinearDrift{}, 0.0, RademacherNoise{}};
  const Gradient actual =
      gradient(deterministic, 2.0, grid, sum_states, {.times = {1.0}}, ExponentialEuler{});
  const double factor = std::exp(-1.0 / steps) - 0.8 / steps;
  CHECK(actual.value == Approx(2 * std::pow(factor, steps)));
  CHECK(actual.initial_state[0] == Approx(std::pow(factor, steps)));
  CHECK(actual.parameters[0] == Approx(-2 * std::pow(factor, steps - 1)));

  // Covariance: two unit increments have the covariance ((1 − e⁻²)/2)², and the variance 1 + (1 + e⁻²)/2.
  CHECK(increment_autocorrelation(ExponentialNoise{}, {1})[0] ==
        Approx(std::pow(std::expm1(-2.0) / 2, 2) / (1 + (1 + std::exp(-2.0)) / 2)));
  CHECK(has_correct_gradient(ExponentialNoise{}, grid, values));

  // Table: ΔZ[k] depends on the previous innovation with the weight 0.5, and on no earlier one.
  const VolterraKernel kernel = volterra_kernel(MovingAverageNoise{}, grid);
  CHECK(kernel.values(9, 8) == Approx(-0.5 * steps));
  CHECK(kernel.values(9, 7) == 0);
  CHECK(has_correct_gradient(MovingAverageNoise{}, grid, values));

  // Plan: the sign of the normal selects the increment.
  const auto plan = RademacherNoise{}.prepare<double>(grid);
  CHECK(plan.step<Lanes<double>>(0, nullptr, Lanes<double>(-0.1)).data()[0] == Approx(-0.05));

  // Observer: `share` exposes what `merge` reads, and `merge` resets it.
  CountPositive::Recorder recorder;
  CountPositive::Part part;
  auto receive_count = [](std::span<Index> counts) { counts[0] = 7; };
  recorder.share(part, Block{0, 1}, receive_count);
  recorder.merge(part);
  recorder.merge(part);
  CHECK(recorder.finish() == 7);
}

TEST_CASE_METHOD(ManualFixture, "fitting.md") {
#include "snippets/fitting.inc"
  CHECK(automatic.model.sde.noise.family() == NoiseFamily::fbm);
  CHECK(hurst.value == within_abs(true_hurst, 3 * hurst.standard_error.value()));
  CHECK(result.parameter("scale").value == Approx(std::pow(1.0 / steps, true_hurst)).epsilon(0.12));
  CHECK(result.holdout_r2.has_value());
  CHECK(paths.rows() == 1000);
  CHECK(paths.cols() == steps + 1);
  CHECK(paths(999, 0) == Approx(values[0]));
  CHECK(generate(load_model("model.json"), {.seed = 1}).row(0) == paths.row(0));
  const std::string array_bytes = read_file("paths.npy");
  CHECK(array_bytes.ends_with({reinterpret_cast<const char*>(paths.data()), paths.size() * sizeof(double)}));
}

TEST_CASE_METHOD(ManualFixture, "forecasting.md") {
#include "snippets/forecasting.inc"
  // The logarithm changes by about (20/400)^H in 20 steps. The history explains a little of that.
  CHECK(std::log(upper / next.quantiles(19, 3)) == Approx(1.96 * std::pow(0.05, true_hurst)).epsilon(0.25));
  CHECK(next.scenarios.rows() == 100);
  CHECK(next.times[0] == steps + 1);
  CHECK(later.times[0] == steps + 3);
  CHECK(other.quantiles(0, 3) == Approx(5.1).epsilon(0.03));

  CHECK(test.observed.size() == 121);
  CHECK(value_at_risk.expected_exceedances == Approx(0.05 * 121));
  CHECK(value_at_risk.coverage_p_value > 0.001);

  CHECK(filled.values.rows() == 100);
  REQUIRE(filled.values.cols() == steps + 1);
  CHECK(filled.observed[100] == 120);
  CHECK(filled.values(99, 120) == Approx(values[120]));
  CHECK(values[110] > filled.values.col(110).minCoeff());
  CHECK(values[110] < filled.values.col(110).maxCoeff());

  CHECK(evaluation.scores.hurst_data == within_abs(estimate_hurst(series).hurst, 0.005));
  CHECK(evaluation.residuals.coverage == within_abs(0.95, 0.035));
}

TEST_CASE_METHOD(ManualFixture, "hurst.md") {
#include "snippets/hurst.inc"
  CHECK(estimate.hurst == within_abs(true_hurst, 3 * estimate.standard_error.value()));
  CHECK(estimate.standard_error.value() == within_abs(0.027, 0.005));
  CHECK(local.hurst.size() == steps - 200 + 1);
  CHECK(local.hurst[100] == within_abs(true_hurst, 3 * local.standard_error[100]));
}

TEST_CASE_METHOD(ManualFixture, "latent-sde.md") {
#include "snippets/latent_sde.inc"
  CHECK(elbo.observations == 4);
  CHECK(elbo.value == Approx(elbo.log_likelihood - elbo.divergence));
  CHECK(latent.grid().end() == 2.5);
  CHECK(latent.grid().longest_step() < 0.02 + 1e-9);
  // The posterior passes near the last observation, 0.9 at t = 2.
  const Index last_observed_index = latent.grid().steps() - 25;
  REQUIRE(latent.grid().time(last_observed_index) == Approx(2));
  CHECK(states.values.col(last_observed_index).mean() == within_abs(0.9, latent.observation_scale[0]));
  const Eigen::VectorXd errors = (observed.values - states.values).col(last_observed_index);
  CHECK(std::sqrt(compute_mean_square(errors)) == Approx(latent.observation_scale[0]).epsilon(0.1));
}

TEST_CASE_METHOD(ManualFixture, "monte-carlo.md") {
#include "snippets/monte_carlo.inc"
  // Black-Scholes at the money: the price is 2Φ(σ/2) − 1, and delta is Φ(σ/2).
  const double expected_price = std::erf(0.1 / std::numbers::sqrt2);
  CHECK(price.mean(0) == within_abs(expected_price, 4 * price.mean_error(0)));
  CHECK(price.mean_error(0) < 0.002);
  CHECK(risk.mean.initial_state[0] == within_abs((1 + expected_price) / 2, 4 * risk.error.initial_state[0]));

  const auto compute_final_covariance = [](const auto& noise) {
    const Sde identity{0.0, Eigen::Matrix2d::Identity().eval(), noise};
    const auto paths =
        simulate(identity, std::array{0.0, 0.0}, Grid::uniform(0, 1, 4), {.paths = 10'000, .times = {1.0}});
    return compute_mean_product(paths.values.col(0), paths.values.col(1));
  };
  CHECK(compute_final_covariance(pair) == within_abs(-0.7, 0.05));
  CHECK(compute_final_covariance(with_driver) == within_abs(std::sqrt(2 * 0.1) / (0.1 + 0.5), 0.05));
  CHECK(get_parameters(mixed) == Eigen::Vector3d(0.2, 0.8, 0.5));
  CHECK(get_parameters(bergomi) == Eigen::Vector2d(0.07, -0.9));
}

TEST_CASE_METHOD(ManualFixture, "multifractional.md") {
#include "snippets/multifractional.inc"
  CHECK(rising.hurst_function().values(grid)[steps] == Approx(0.85));
  CHECK(learned.hurst_function().values(grid)[steps] == Approx(0.5));
  CHECK(get_parameters(pair) == Eigen::Vector2d(0.3, 0.8));
  // Var B(1) is the integral of exp(2(s − 1)) from 0 to 1.
  const auto kernel_levels = sample_levels(prepare(exponential, Grid::uniform(0, 1, 50)), {.paths = 2000});
  CHECK(compute_mean_square(kernel_levels.values.col(50)) == Approx(-std::expm1(-2.0) / 2).epsilon(0.12));
  CHECK(parameter_count(learned_kernel) == 41);

  CHECK(inducing_times == std::vector{0.25, 0.5, 0.75, 1.0});
  for (Index i = 0; i < 4; ++i) CHECK(levels(99, 100 * (i + 1)) == within_abs(u[i], 1e-6));
  CHECK(levels(0, k + 1) - levels(0, k) == within_abs(nu / steps, 4 * zeta / std::sqrt(steps)));
  CHECK(plan.zeta(99) == 0);
  CHECK(levels(0, 99) + plan.nu(99, u, {levels(0, 99), levels(0, 98), levels(0, 97)}) / steps ==
        Approx(u[0]));
}

TEST_CASE_METHOD(ManualFixture, "noises.md") {
#include "snippets/noises.inc"
  CHECK(parameter_count(as_in_paper) == 2 * 481);
  // The kernel is ℓ1(s)·ℓ2(u), here at s = 0.75 and u = 0.25.
  CHECK(volterra_kernel(exponential, grid).values(300, 100) == Approx(0.5 * std::exp(-0.5)).epsilon(0.01));
  CHECK(trainable.rank() == 2);
  CHECK(volterra_kernel(trainable, grid).values.isZero());
}

TEST_CASE_METHOD(ManualFixture, "parallel.md") {
#include "snippets/parallel.inc"
  const Sde initial_model{Mlp({1, 1}), Mlp({0, 1}).start_at(1), FractionalNoise(0.4)};
  const double pooled_loss = Pooled(objectives)(model, 0).value;
  CHECK(pooled_loss == Approx(-log_likelihood(model, grid, values) / steps));
  CHECK(pooled_loss < objectives[0](initial_model, 0).value);
  CHECK(model.noise.hurst() < 0.4);  // it moves towards `true_hurst`
}

TEST_CASE_METHOD(ManualFixture, "parts.md") {
#include "snippets/parts.inc"
  CHECK(result.parameter("degrees_of_freedom").value > 10);  // the data are Gaussian
  CHECK(result.model.transforms.empty());
  CHECK(effect.value == within_abs(0, 4 * effect.standard_error.value()));
  CHECK(scenario.mean.size() == 2);
  // The components interleave one fBm, so their increments overlap and are positively correlated. Negating y
  // must negate that correlation.
  CHECK(correlation.value > 3 * correlation.standard_error.value());
  for (Trajectory& track : data.tracks) {
    for (std::size_t i = 1; i < track.values.size(); i += 2) track.values[i] *= -1;
  }
  CHECK(fit(data, {.noise = NoiseFamily::fbm}).parameter("correlation_x_y").value ==
        within_abs(-correlation.value, 1e-3));
  // `Driven` preserves the variance 0.2²·t^2H, here at the first step.
  CHECK(compute_mean_square(paths.values.col(1)) == Approx(0.04 * std::pow(1.0 / steps, 0.6)).epsilon(0.6));
}

TEST_CASE_METHOD(ManualFixture, "score-models.md") {
#include "snippets/score_models.inc"
  CHECK(process.signal(1) == Approx(0.001));
  CHECK(samples.rows() == 16);
  CHECK(samples.col(1).mean() == within_abs(0.5, 0.5));  // the mean of the data, within three standard errors
  CHECK(held_out.bits_per_dimension == Approx(-held_out.log_densities.mean() / 2 / std::numbers::ln2));

  const double log_density_at_mean = -std::log(10 * std::sqrt(2 * std::numbers::pi));
  CHECK(exact.log_densities[0] == within_abs(log_density_at_mean - 0.5, 0.001));
  CHECK(exact.log_densities[1] == within_abs(log_density_at_mean - 0.125, 0.001));

  CHECK(resumed.training.value().steps() == 2 * iterations);
  CHECK(get_parameters(resumed) == get_parameters(model));

  CHECK(process.shift(1, inducing).isApprox(Eigen::Vector2d(-1.5, 0), 1e-6));
  const RowMatrix<double> unsteered =
      draw_samples(model, {.count = 16, .sampler = Sampler::probability_flow});
  CHECK((steered - unsteered).col(0).minCoeff() > 0);
}

TEST_CASE_METHOD(ManualFixture, "simulating.md") {
#include "snippets/simulating.inc"
  // Each Euler step multiplies the mean by 1 − Δt. The standard deviation of X(1) is below 0.2.
  const double decay = std::pow(1 - 1.0 / steps, steps);
  const Eigen::VectorXd final_states = result.values.col(steps);
  CHECK(final_states.mean() == within_abs(decay, 3 * 0.2 / std::sqrt(100.0)));

  CHECK(fast_model.drift.error() <= 0.5e-7);

  CHECK(compute_mean_square(increments.col(0).cast<double>()) ==
        Approx(std::pow(1.0 / steps, 0.4)).epsilon(0.12));
  CHECK(levels(7, steps) == within_abs(increments.row(7).sum(), 1e-4));

  CHECK(loss_gradient.value == Approx(final_states.squaredNorm()));
  CHECK(loss_gradient.initial_state[0] == Approx(2 * decay * final_states.sum()));
  CHECK(check.passed);
}

TEST_CASE_METHOD(ManualFixture, "stationary-noise.md") {
#include "snippets/stationary_noise.inc"
  CHECK(increment_autocorrelation(model.noise, {1})[0] ==
        within_abs(std::pow(2, 2 * true_hurst - 1) - 1, 0.1));

  const std::vector<Index> lags{1, 2, 10};
  CHECK((increment_autocorrelation(exponential, lags, 0.1) -
         increment_autocorrelation(ArmaNoise(3, 2), lags, 0.1))
            .abs()
            .maxCoeff() < 3e-4);
  CHECK(long_memory.spectrum_error() < 1e-3);
  // With H = 0.8, the autocorrelation decays about as lag^(2H − 2).
  const Eigen::ArrayXd tail = increment_autocorrelation(long_memory, {40, 80});
  CHECK(std::log2(tail[1] / tail[0]) == within_abs(-0.4, 0.15));
}

TEST_CASE_METHOD(ManualFixture, "training.md") {
#include "snippets/training.inc"
  CHECK(summary.reason == StopReason::converged);
  CHECK(model.noise.hurst() == within_abs(true_hurst, 0.08));
  CHECK(summary.best_score == Approx(-log_likelihood(model, grid, values) / steps));
}
