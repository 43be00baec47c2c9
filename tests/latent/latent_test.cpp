// Tests latent SDEs: the ELBO's gradient, its tightness on linear models, sampling and input validation.
#include "memsde/fit/elbo.hpp"
#include "memsde/fit/latent_sample.hpp"
#include "memsde/simulation.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

using namespace memsde;

namespace {

/// Returns every `stride`-th time of `grid`.
std::vector<double> get_strided_times(const Grid& grid, Index stride = 1) {
  std::vector<double> times;
  for (Index k = 0; k <= grid.steps(); k += stride) times.push_back(grid.time(k));
  return times;
}

/// Checks the gradient at random posterior parameters, because many terms vanish at the initial ones. Also
/// checks that the gradient is bitwise independent of the thread count.
template <class Latent>
void check_elbo_gradient(Latent latent) {
  for (Eigen::VectorXd& posterior : latent.posteriors)
    posterior = 0.1 * dense::draw_random_matrix(posterior.size(), 1, 1);
  const GradientCheck check =
      check_gradient(latent, Elbo({.paths = 3, .annealing = 1, .threads = 1}), {.step = 3e-5});
  INFO(check.message);
  CHECK(check.passed);
  const Gradient single_threaded = Elbo({.paths = 50, .threads = 1})(latent);
  for (const Index threads : {2, 7})
    CHECK(Elbo({.paths = 50, .threads = threads})(latent).parameters == single_threaded.parameters);
}

/// The exact Gaussian distribution of dX = −X dt + 0.7 dZ with X(0) ~ N(0, 1), discretised by Euler's scheme
/// and observed with error at every `stride`-th time. `values` is one sample of the observations.
struct LinearGaussianReference {
  static constexpr double observation_scale = 0.1;
  Grid grid;
  Index stride;
  Eigen::MatrixXd state_covariance;        ///< Of the states at all grid times.
  Eigen::MatrixXd observation_covariance;  ///< Of the observations.
  Eigen::VectorXd values;

  LinearGaussianReference(Grid times, Index observation_stride, Index observation_count,
                          const Eigen::MatrixXd& increment_covariance)
      : grid(std::move(times)), stride(observation_stride) {
    const Index n = grid.steps();
    Eigen::MatrixXd response = Eigen::MatrixXd::Zero(n + 1, n + 1);
    response(0, 0) = 1;
    for (Index k = 0; k < n; ++k) {
      response.row(k + 1) = (1 - grid.step(k)) * response.row(k);
      response(k + 1, k + 1) = 0.7;
    }
    Eigen::MatrixXd source_covariance = Eigen::MatrixXd::Identity(n + 1, n + 1);
    source_covariance.bottomRightCorner(n, n) = increment_covariance;
    state_covariance = response * source_covariance * response.transpose();
    const auto observed_indices = Eigen::seqN(0, observation_count, stride);
    observation_covariance = state_covariance(observed_indices, observed_indices) +
                             observation_scale * observation_scale *
                                 Eigen::MatrixXd::Identity(observation_count, observation_count);
    values = dense::cholesky(observation_covariance) * dense::draw_random_matrix(observation_count, 1, 3);
  }

  /// Returns a latent SDE with the true prior and `noise`, whose posterior is trained on `values`.
  template <class Source>
  auto train_latent(const Source& noise, bool guided = true) const {
    std::vector<double> times = get_strided_times(grid, stride);
    times.resize(values.size());
    const Sde prior{[](auto, const auto& x) { return -x; }, 0.7, prepare(noise, grid)};
    auto latent = make_latent(prior, {{times, Eigen::MatrixXd(values)}},
                              {.times = get_strided_times(grid),
                               .observation_scale = observation_scale,
                               .learn_observation_scale = false,
                               .guided = guided});
    latent.initial_mean = 0;
    latent.initial_scale = 1;
    train(latent, Elbo({.paths = 64, .annealing = 20, .threads = 1}), latent_training(1000));
    return latent;
  }

  /// Checks that the ELBO is below the exact log-likelihood, by less than 0.05 nats per observation.
  template <class Latent>
  void check_bound(const Latent& latent) const {
    const ElboEstimate elbo = estimate_elbo(latent, {.paths = 4096});
    const double elbo_deficit = dense::log_density(observation_covariance, values) - elbo.value;
    CHECK(elbo_deficit > -3 * elbo.standard_error);
    CHECK(elbo_deficit / static_cast<double>(values.size()) < 0.05);
  }
};

}  // namespace

TEST_CASE("the ELBO's gradient matches central differences") {
  const std::vector<Track> tracks{{{0, 0.3, 0.45, 1}, std::vector{0.1, 0.5, double{NAN}, -0.2}},
                                  {{0.2, 0.7}, std::vector{1.0, 0.6}}};
  const Mlp control({3, 2, 1}, {.time_input = TimeInput::circular});
  const Mlp hurst({3, 2, 1}, {.output = Activation::sigmoid, .input_scale = 0.3, .seed = 1});
  const Mlp diffusion({1, 1}, {.output = Activation::softplus});
  for (const bool guided : {false, true}) {
    CAPTURE(guided);
    const LatentOptions options{.longest_step = 0.1,
                                .law = guided ? ObservationLaw::gaussian : ObservationLaw::laplace,
                                .guided = guided};
    check_elbo_gradient(make_latent(Sde{Mlp({1, 2, 1}), diffusion, SparseGpNoise(hurst, {.inducing = 3})},
                                    tracks, options, control));
  }
  Eigen::MatrixXd vector_values(3, 2);
  vector_values << 0.1, NAN, 0.4, 1, -0.3, NAN;
  const PerComponent noises{std::vector{MultifractionalNoise(0.3), MultifractionalNoise(0.7)}};
  check_elbo_gradient(make_latent<2>(Sde{Mlp({2, 2}), Mlp({0, 2}).start_at(0.5), noises},
                                     {{{0, 0.5, 1}, vector_values}}, {.longest_step = 0.2}));
}

TEST_CASE("on a linear model, the ELBO ends just below the exact log-likelihood") {
  const Grid grid = dense::make_irregular_grid(60, 3);
  for (const Index stride : {1, 3}) {
    for (const double hurst : {0.3, 0.5, 0.8}) {
      CAPTURE(stride, hurst);
      const LinearGaussianReference reference(grid, stride, 1 + 60 / stride,
                                              dense::fbm_covariance(grid, hurst));
      reference.check_bound(reference.train_latent(FractionalNoise(hurst)));
    }
  }
}

TEST_CASE("with sparse-GP noise, the ELBO is tight and the posterior and forecasts are exact") {
  const Grid grid = Grid::uniform(0, 3, 60);
  const SparseGpNoise noise(GENERATE(0.3, 0.8), {.inducing = GENERATE(6, 50)});
  const LinearGaussianReference reference(grid, 1, 49, compute_plan_covariance(prepare(noise, grid)));
  const auto latent = reference.train_latent(noise);
  reference.check_bound(latent);

  const Eigen::ArrayXXd posterior = sample_posterior(latent, 0, {.paths = 4000}).values;
  const Eigen::ArrayXXd predictive = sample_predictive(latent, 0, {.paths = 4000}).values;
  CHECK(std::sqrt((predictive - posterior).square().mean()) ==
        within_abs(LinearGaussianReference::observation_scale, 0.002));
  for (const Index k : {0, 25, 48, 60}) {
    const Eigen::VectorXd weights =
        reference.observation_covariance.llt().solve(reference.state_covariance.col(k).head(49));
    const double deviation =
        std::sqrt(reference.state_covariance(k, k) - weights.dot(reference.state_covariance.col(k).head(49)));
    CAPTURE(k);
    CHECK(posterior.col(k).mean() == within_abs(weights.dot(reference.values), 0.2 * deviation));
    CHECK(std::sqrt((posterior.col(k) - posterior.col(k).mean()).square().mean()) ==
          within_abs(deviation, 0.25 * deviation));
  }
}

TEST_CASE("without the guide, the posterior of the inducing variables converges to the exact one") {
  // Every level is an inducing variable, so their Gaussian is the whole posterior and the bound can be tight.
  const Grid grid = Grid::uniform(0, 1, 4);
  const SparseGpNoise noise(0.3);
  const LinearGaussianReference reference(grid, 1, 5, compute_plan_covariance(prepare(noise, grid)));
  reference.check_bound(reference.train_latent(noise, false));
}

TEST_CASE("minibatch gradients average to the full gradient, and annealing weights only the KL divergence") {
  const Sde prior{0.0, 1.0, ExactFractionalNoise(0.3)};
  const std::vector<Track> tracks{
      {{0, 1}, std::vector{0.0, 1.0}}, {{0, 0.5, 1}, std::vector{2.0, 1.0, 3.0}}, {{0.5}, std::vector{1.0}}};
  const auto latent = make_latent(prior, tracks, {.law = ObservationLaw::laplace});
  const Gradient full_gradient = Elbo({.paths = 20'000})(latent);
  Eigen::VectorXd sum = Eigen::VectorXd::Zero(full_gradient.parameters.size());
  for (Index iteration = 0; iteration < 3; ++iteration)
    sum += Elbo({.paths = 20'000, .batch = 1})(latent, iteration).parameters / 3;
  CHECK(dense::max_abs_difference(sum, full_gradient.parameters) < 1e-12);
  const ElboEstimate estimate = estimate_elbo(latent, {.paths = 20'000});
  CHECK(Elbo({.paths = 20'000, .annealing = 3})(latent).value * 6 ==
        within_abs(0.25 * estimate.divergence - estimate.log_likelihood, 0.1));

  const Eigen::ArrayXXd errors = sample_predictive(latent, 1, {.paths = 20'000}).values -
                                 sample_posterior(latent, 1, {.paths = 20'000}).values;
  CHECK(errors.abs().mean() == Approx(latent.observation_scale[0]).epsilon(0.02));
  CHECK(errors.square().mean() == Approx(2 * std::pow(latent.observation_scale[0], 2)).epsilon(0.04));
}

TEST_CASE("a latent SDE without diffusion recovers its decay rate and observation scale") {
  const Grid grid = Grid::uniform(0, 2, 200);
  const std::vector<double> times = get_strided_times(grid);
  Eigen::MatrixXd values = 0.05 * dense::draw_random_matrix(201, 1, 1);
  for (Index k = 0; k <= 200; ++k) values(k) += 2 * std::exp(-1.5 * times[k]);
  const Parametric drift{std::array{0.5}, [](auto, const auto& x, auto theta) { return -theta[0] * x; }};
  auto latent = make_latent(Sde{drift, 0.0, BrownianNoise{}}, {{times, values}});
  train(latent, Elbo({.paths = 8}), latent_training(1500));
  CHECK(latent.prior.drift.theta[0] == within_abs(1.5, 0.05));
  CHECK(latent.observation_scale[0] == within_abs(0.05, 0.008));
}

TEST_CASE("invalid tracks throw an error that names the cause") {
  const Sde prior{0.0, 1.0, ExactFractionalNoise(0.3)};
  const std::vector<double> two_values{1.0, 2.0};
  CHECK(make_latent(prior, {{{0, 0.3}, two_values}, {{1e-5, 0.3 + 1e-11}, two_values}}).grid().steps() == 2);
  CHECK_THROWS_WITH(make_latent(prior, {}), contains_substring("the number of tracks is 0"));
  CHECK_THROWS_WITH(make_latent(prior, {{{1, 0}, two_values}}), contains_substring("times[1] is 0"));
  CHECK_THROWS_WITH(make_latent(prior, {{{0, 1, 2}, two_values}}), contains_substring("values is 2"));
  CHECK_THROWS_WITH(make_latent(prior, {{two_values, std::vector<double>{1, INFINITY}}}),
                    contains_substring("value is inf"));
  CHECK_THROWS_WITH(make_latent(prior, {{two_values, Eigen::MatrixXd::Ones(2, 2)}}),
                    contains_substring("make_latent<Size>"));
  CHECK_THROWS_WITH(make_latent(prior, {{two_values, two_values}}, {.longest_step = 1e-12}),
                    contains_substring("longest_step is 1e-12"));
  CHECK_THROWS_WITH(sample_posterior(make_latent(prior, {{two_values, two_values}}), 1),
                    contains_substring("the track is 1"));
}
