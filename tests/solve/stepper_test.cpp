// Tests the steppers' orders of convergence and their convergence checks.
#include "memsde/noise/brownian.hpp"
#include "memsde/noise/exact_fractional.hpp"
#include "memsde/noise/per_component.hpp"
#include "memsde/noise/sparse_gp.hpp"
#include "memsde/solve/moments.hpp"
#include "memsde/solve/sample.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

const auto geometric_diffusion = [](auto, const auto& x) { return 0.5 * x; };

/// Returns the mean relative error at t = 1 of dX = ½X dB, whose solution is exp(½B − `correction`).
template <class Source, class Scheme>
double measure_geometric_error(const Source& noise, Index steps, const Scheme& stepper,
                               double correction = 0) {
  const Grid grid = Grid::uniform(0, 1, steps);
  const SimulateOptions options{.paths = 1000, .times = {1}};
  const auto plan = prepare(noise, grid);
  const Eigen::ArrayXd levels = sample_levels(plan, options).values;
  const Eigen::ArrayXd final_values =
      simulate(Sde{0.0, geometric_diffusion, plan}, 1.0, grid, options, KeepPaths{}, stepper).values;
  return (final_values / (0.5 * levels - correction).exp() - 1).abs().mean();
}

/// Returns the strong order of convergence, from the errors at 128 and 4096 steps.
template <class Source, class Scheme>
double measure_order(const Source& noise, const Scheme& stepper, double correction = 0) {
  return std::log(measure_geometric_error(noise, 128, stepper, correction) /
                  measure_geometric_error(noise, 4096, stepper, correction)) /
         std::log(32);
}

}  // namespace

TEST_CASE("each scheme converges at its order") {
  CHECK(measure_order(BrownianNoise{}, Euler{}, 0.125) == within_abs(0.5, 0.05));
  CHECK(measure_order(BrownianNoise{}, DefaultStepper{}, 0.125) == within_abs(0.5, 0.05));
  CHECK(measure_order(FractionalNoise(0.8), Euler{}) == within_abs(2 * 0.8 - 1, 0.05));
  // If p is the lowest odd power that the scheme does not match, its order is min(pH − ½, (p + 1)H − 1), or
  // (p − 1)H through the increments' projection on the level.
  CHECK(measure_order(FractionalNoise(0.3), Heun{}) == within_abs(4 * 0.3 - 1, 0.12));
  CHECK(measure_order(FractionalNoise(0.5), Heun{}) == within_abs(1, 0.05));
  CHECK(measure_order(FractionalNoise(0.7), Heun{}) == within_abs(2 * 0.7, 0.05));
  CHECK(measure_order(FractionalNoise(0.3), RungeKutta4{}) == within_abs(6 * 0.3 - 1, 0.12));
  CHECK(measure_order(FractionalNoise(0.5), RungeKutta4{}) == within_abs(2, 0.1));
}

TEST_CASE("without noise, the schemes have their classical orders, also in time") {
  const Sde model{[](auto t, const auto& x) { return std::cos(t) * x; }, 0.0, BrownianNoise{}};
  const auto measure_ode_order = [&](const RungeKutta& stepper) {
    const auto measure_error = [&](Index steps) {
      return std::abs(simulate(model, 1.0, Grid::uniform(0, 1, steps), {}, KeepPaths{}, stepper)(0, steps) -
                      std::exp(std::sin(1)));
    };
    return std::log2(measure_error(32) / measure_error(64));
  };
  CHECK(measure_ode_order(Heun{}) == within_abs(2, 0.05));
  CHECK(measure_ode_order(RungeKutta4{}) == within_abs(4, 0.05));
  CHECK(measure_ode_order(RungeKutta4{3}) == within_abs(4, 0.1));
}

TEST_CASE("the default stepper converges to exp(B/2) for every Hurst exponent") {
  CHECK(measure_geometric_error(FractionalNoise(0.3), 256, DefaultStepper{}) < 1e-4);
  for (const double hurst : {0.05, 0.15, 0.3, 0.5, 0.55}) {
    CAPTURE(hurst);
    CHECK(measure_geometric_error(FractionalNoise(hurst), 4096, DefaultStepper{}) < 0.01);
    CHECK(measure_order(FractionalNoise(hurst), DefaultStepper{}) > 0);
  }
}

TEST_CASE("a stepper that would not converge throws with the reason") {
  const Grid grid = Grid::uniform(0, 1, 256);
  CHECK_THROWS_WITH(measure_geometric_error(FractionalNoise(0.3), 8, Euler{}),
                    contains_substring("hurst is 0.3") && contains_substring("does not converge"));
  CHECK_THROWS_WITH(measure_geometric_error(FractionalNoise(0.2), 8, Heun{}),
                    contains_substring("above 1/4 for Heun"));
  CHECK_THROWS_WITH(measure_geometric_error(FractionalNoise(0.15), 8, RungeKutta4{}),
                    contains_substring("above 1/6"));
  CHECK_THROWS_WITH(measure_geometric_error(BrownianNoise{}, 8, Heun{}), contains_substring("Stratonovich"));

  Sde two_component_model{0.0, geometric_diffusion, prepare(FractionalNoise(0.2), grid)};
  CHECK_THROWS_WITH(simulate(two_component_model, std::array{1.0, 1.0}, grid),
                    contains_substring("commuting"));
  two_component_model.commuting = true;
  CHECK(simulate(two_component_model, std::array{1.0, 1.0}, grid)(0, 256, 0) ==
        Approx(std::exp(0.5 * sample_levels(two_component_model.noise)(0, 256))).epsilon(0.01));
}

TEST_CASE("at its fitted step, a model is the discrete-time one") {
  const Grid grid = Grid::uniform(0, 1, 4);
  Sde model{0.0, geometric_diffusion, prepare(FractionalNoise(0.1), grid)};
  model.fitted_steps = {0.25, 0.25};
  const double product = (1 + 0.5 * sample_increments(model.noise).array()).prod();
  CHECK(simulate(model, 1.0, grid)(0, 4) == within_abs(product, 1e-14));
  CHECK(simulate(model, 1.0, grid, {}, KeepPaths{}, Euler{})(0, 4) == within_abs(product, 1e-14));
}

TEST_CASE(
    "with diffusions that do not commute, the default stepper computes the iterated integral of the path") {
  // dX = dB₁ and dY = X dB₂, solved exactly along straight lines between the levels.
  const Grid grid = Grid::uniform(0, 1, 100);
  const auto diffusion = [](auto, const auto& x) { return std::tuple{1.0, x[0]}; };
  const auto plan = prepare(FractionalNoise(GENERATE(0.3, 0.6)), grid);
  const RowMatrix<double> z = simulate(Sde{0.0, 1.0, plan}, std::vector{0.0, 0.0}, grid).path(0);
  const double area =
      ((z.col(0).head(100) + z.col(0).tail(100)) / 2).dot(z.col(1).tail(100) - z.col(1).head(100));
  CHECK(simulate(Sde{0.0, diffusion, plan}, std::array{0.0, 0.0}, grid)(0, 100, 1) ==
        within_abs(area, 1e-13));
}

TEST_CASE(
    "each component can have its own H, and a path with a drawn initial noise state is reproducible alone") {
  const Grid grid = Grid::uniform(0, 2, 70);
  const auto plans = prepare(
      PerComponent{std::vector{SparseGpNoise(0.2, {.inducing = 70}), SparseGpNoise(0.8, {.inducing = 7})}},
      grid);
  const RowMatrix<double> final_values = sample_levels(plans, {.paths = 20'000, .times = {2}}).values;
  CHECK(final_values.col(0).squaredNorm() / 20'000 ==
        Approx(multifractional_covariance(2, 2, 0.2, 0.2)).epsilon(0.04));
  CHECK(final_values.col(1).squaredNorm() / 20'000 ==
        Approx(multifractional_covariance(2, 2, 0.8, 0.8)).epsilon(0.04));
  CHECK(final_values.col(0).dot(final_values.col(1)) / 20'000 == within_abs(0, 0.06));
  CHECK(sample_levels(plans, {.first_path = 37, .times = {2}}).values == final_values.row(37));
  CHECK_THROWS_WITH(simulate(Sde{0.0, 1.0, plans}, std::vector<double>(3), grid),
                    contains_substring("noises is 2"));

  const auto circulant = prepare<float>(ExactFractionalNoise(0.3), grid);
  const RowMatrix<float> increments = sample_increments(circulant, {.paths = 20'000});
  CHECK(increments.rowwise().sum().squaredNorm() / 20'000 == Approx(std::pow(2, 0.6)).epsilon(0.04));
  CHECK(sample_increments(circulant, {.first_path = 37}) == increments.row(37));
}
