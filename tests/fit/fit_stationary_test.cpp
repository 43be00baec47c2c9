// Tests the training of `StationaryNoise` on the likelihood.
#include "memsde/noise/stationary.hpp"

#include "memsde/fit/likelihood.hpp"
#include "memsde/fit/train.hpp"
#include "memsde/nn/mlp.hpp"
#include "memsde/noise/autocorrelation.hpp"
#include "memsde/solve/gradient_check.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

/// Returns an SDE with constant fields, and a stationary noise that covers the time scales of `grid`.
auto make_stationary_model(const Grid& grid, double hurst = 0.5) {
  return Sde{Mlp({0, 1}), Mlp({0, 1}, {.output = Activation::exp}),
             StationaryNoise(grid.shortest_step(), grid.end() - grid.start(), hurst)};
}

/// Returns a sample of x[k] = autoregressive·x[k − 1] + ε[k] + moving_average·ε[k − 1].
std::vector<double> make_arma_series(Index length, double autoregressive, double moving_average) {
  const Eigen::VectorXd innovations = dense::draw_random_matrix(length, 1, 1);
  std::vector<double> values{innovations[0]};
  for (Index k = 1; k < length; ++k) {
    values.push_back(autoregressive * values.back() + innovations[k] + moving_average * innovations[k - 1]);
  }
  return values;
}

}  // namespace

TEST_CASE("the likelihood has the correct gradient in the parameters of stationary noise") {
  for (const Grid& grid : {Grid::uniform(0, 6, 60), dense::make_irregular_grid(60, 6)}) {
    for (const double hurst : {0.1, 0.5, 0.9}) {
      auto model = make_stationary_model(grid, hurst);
      const Eigen::VectorXd start = get_parameters(model.noise);
      Eigen::VectorXd shift = 0.3 * dense::draw_random_matrix(start.size(), 1, 2);
      shift[0] = 0;
      set_parameters(model.noise, start + shift);
      const GradientCheck check =
          check_gradient(model, likelihood(grid, make_arma_series(61, 0.5, 0), {}, Autoregression{}));
      INFO(check.message);
      CHECK(check.passed);
    }
  }
}

TEST_CASE("stationary noise learns short memory of either sign, which a power law cannot") {
  constexpr Index steps = 4000;
  const Grid grid = Grid::uniform(0, steps, steps);
  const std::vector<Index> lags{1, 2, 3, 5, 10, 20, 50};
  for (const auto& [ar, ma] : {std::pair{0.8, 0.0}, {0.6, -0.95}}) {
    const auto objective = likelihood(grid, make_arma_series(steps + 1, ar, ma), {}, Autoregression{});
    const double lag_one = (ar + ma) * (1 + ar * ma) / (1 + 2 * ar * ma + ma * ma);
    const Eigen::ArrayXd expected =
        lag_one * Eigen::pow(ar, Eigen::Array<double, 7, 1>(0, 1, 2, 4, 9, 19, 49));
    auto model = make_stationary_model(grid);
    const auto compute_max_error = [&] {
      return (increment_autocorrelation(model.noise, lags) - expected).abs().maxCoeff();
    };

    train(model, objective, {.optimiser = Optimiser::bfgs, .freeze_hidden = true});
    const double power_law_error = compute_max_error();
    // The logistic transform saturates near a bound of `hurst`, so BFGS could not move it from there.
    if (std::abs(model.noise.hurst() - 0.5) > 0.45) model = make_stationary_model(grid);
    const double penalty = 1 / (std::pow(StationaryNoise::prior_width, 2) * steps);
    const TrainSummary summary =
        train(model, objective, {.optimiser = Optimiser::bfgs, .weight_penalty = penalty});
    CAPTURE(ar, ma);
    CHECK(summary.reason == StopReason::converged);
    CHECK(compute_max_error() < 0.05);
    CHECK(compute_max_error() < power_law_error / 2);
  }
}
