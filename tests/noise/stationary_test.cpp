// Tests StationaryNoise and increment_autocorrelation.
#include "memsde/noise/stationary.hpp"

#include "memsde/noise/arma.hpp"
#include "memsde/noise/autocorrelation.hpp"
#include "memsde/noise/fractional.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

using namespace memsde;

namespace {

/// Returns a noise whose corrections are independent normals with standard deviation `correction_scale`.
StationaryNoise make_random_stationary_noise(double shortest_time, double longest_time, double hurst,
                                             double correction_scale, unsigned seed) {
  StationaryNoise noise(shortest_time, longest_time, hurst);
  Eigen::VectorXd values = correction_scale * dense::draw_random_matrix(parameter_count(noise), 1, seed);
  values[0] = hurst;
  set_parameters(noise, values);
  return noise;
}

}  // namespace

TEST_CASE("without corrections, stationary noise is close to fBm") {
  const Grid grid = Grid::uniform(0, 2, 200);
  for (const double hurst : {0.001, 0.02, 0.1, 0.3, 0.45, 0.5, 0.6, 0.7, 0.9, 0.99}) {
    CAPTURE(hurst);
    const Eigen::MatrixXd exact = dense::fbm_covariance(grid, hurst);
    const Eigen::MatrixXd covariance =
        compute_plan_covariance(prepare(StationaryNoise(0.01, 2, hurst), grid));
    CHECK(dense::max_abs_difference(covariance, exact) / exact(0, 0) < (hurst == 0.5 ? 1e-12 : 3e-3));
    CHECK(StationaryNoise(0.01, 2, hurst).hurst(grid) == within_abs(hurst, 3e-3));
  }
}

TEST_CASE("stationary noise has the spectrum that its local exponents define") {
  const StationaryNoise noise = make_random_stationary_noise(1, 100, 0.5, 1, 1);
  const Mixture mixture = noise.mixture(Grid::uniform(0, 1, 1));
  for (const double frequency : {0.0, 0.01, 0.3, 3.0, 100.0}) {
    const double square = frequency * frequency;
    double product = mixture.white;
    for (Index i = 0; i < std::ssize(noise.corrections()); ++i) {
      const double rate = std::exp(1.5 - static_cast<double>(i));
      const double zero = rate * std::exp(std::tanh(noise.corrections()[i]));
      product *= (square + zero * zero) / (square + rate * rate);
    }
    const double sum = (2 * mixture.weights * mixture.rates / (square + mixture.rates.square())).sum();
    CHECK((mixture.white + sum) / product == within_abs(1, 1e-10));
  }
}

TEST_CASE(
    "stationary noise has a valid covariance for any parameters, and a scale independent of its "
    "corrections") {
  unsigned seed = 0;
  for (const double hurst : {0.001, 0.2, 0.5, 0.8, 0.999}) {
    for (const double correction_scale : {0.3, 1.0, 3.0, 1e3}) {
      const StationaryNoise noise = make_random_stationary_noise(0.5, 5000, hurst, correction_scale, ++seed);
      CAPTURE(hurst, correction_scale);
      for (const Grid& grid : {Grid::uniform(0, 5000, 10'000), dense::make_irregular_grid(300, 300),
                               Grid::uniform(0, 0.1, 100), Grid::uniform(0, 1e6, 100)}) {
        CHECK_NOTHROW(prepare(noise, grid));
      }
      CHECK(prepare(noise, Grid::uniform(0, 0.5, 1)).scale(0) == within_abs(std::pow(0.5, hurst), 1e-9));
    }
  }
}

TEST_CASE("stationary noise has the same covariance on all grids") {
  const StationaryNoise noise = make_random_stationary_noise(1, 100, 0.3, 0.5, 2);
  const auto compute_level_covariance = [&](const Grid& grid) {
    return dense::to_level_covariance(compute_plan_covariance(prepare(noise, grid)));
  };
  const Eigen::MatrixXd fine = compute_level_covariance(Grid::uniform(0, 50, 200));
  const Eigen::MatrixXd irregular = compute_level_covariance(Grid::at({7, 7.25, 10, 57, 5000}));
  const std::array<Index, 3> common_indices{0, 11, 199};
  CHECK(dense::max_abs_difference(fine(common_indices, common_indices), irregular.topLeftCorner(3, 3)) <
        1e-9);
  CHECK(compute_level_covariance(Grid::uniform(-1, 2, 1))(0, 0) == within_abs(fine(11, 11), 1e-9));
}

TEST_CASE("the gradient of stationary noise matches finite differences") {
  const Grid grid = dense::make_irregular_grid(20, 5);
  const Eigen::MatrixXd weights = dense::draw_random_matrix(20, 20, 3);
  for (const double hurst : {0.02, 0.3, 0.47, 0.5, 0.54, 0.95}) {
    for (const double correction_scale : {0.0, 0.7}) {
      StationaryNoise noise = make_random_stationary_noise(0.2, 30, hurst, correction_scale, 4);
      // Scaled so that every entry of the mixture contributes about equally.
      Mixture bar = noise.mixture(grid);
      bar.weights = weights.col(0).head(bar.rates.size()).array() / (bar.weights.abs() + 1e-3);
      bar.white = weights(0, 1);
      bar.level_variance = 10 * weights(1, 1);
      Eigen::VectorXd gradient = Eigen::VectorXd::Ones(parameter_count(noise));
      noise.mixture_vjp(grid, bar, detail::as_span(gradient));

      const Eigen::VectorXd start = get_parameters(noise);
      const auto loss = [&](Index i, double shift) {
        set_parameters(noise, start + shift * Eigen::VectorXd::Unit(start.size(), i));
        const Mixture perturbed = noise.mixture(grid);
        return (bar.weights * perturbed.weights).sum() + bar.white * perturbed.white +
               *bar.level_variance * *perturbed.level_variance;
      };
      for (Index i = 0; i < start.size(); ++i) {
        CAPTURE(hurst, correction_scale, i);
        const double expected = (loss(i, 1e-6) - loss(i, -1e-6)) / 2e-6;
        CHECK(gradient[i] - 1 == within_abs(expected, 1e-6 * (1 + std::abs(expected))));
      }
    }
  }
}

TEST_CASE("stationary noise is restored exactly from its accessors") {
  const StationaryNoise saved = make_random_stationary_noise(0.1, 70, 0.8, 0.5, 5);
  const StationaryNoise restored(saved.shortest_time(), saved.longest_time(), saved.hurst(),
                                 saved.corrections());
  const Grid grid = Grid::uniform(0, 3, 30);
  CHECK(dense::max_abs_difference(compute_response_matrix(prepare(saved, grid)),
                                  compute_response_matrix(prepare(restored, grid))) == 0);
}

TEST_CASE("StationaryNoise throws for invalid arguments") {
  CHECK_THROWS_WITH(StationaryNoise(0, 1), contains_substring("shortest_time is 0"));
  CHECK_THROWS_WITH(StationaryNoise(2, 1), contains_substring("longest_time is 1"));
  CHECK_THROWS_WITH(StationaryNoise(1, 1e10), contains_substring("1e9 times"));
  CHECK_THROWS_WITH(StationaryNoise(1, 10, 1), contains_substring("hurst is 1"));
  CHECK_THROWS_WITH(StationaryNoise(1, 10, 0.5, {0.1}),
                    contains_substring("corrections is 1, but must be 5"));
  CHECK_THROWS_WITH(StationaryNoise(1, 1, 0.5, {0, std::nan(""), 0}), contains_substring("corrections[1]"));
}

TEST_CASE("the autocorrelation of increments matches closed forms") {
  const Grid grid = Grid::uniform(0, 12.5, 50);
  const std::vector<Index> lags{3, 0, 1, 2, 49};
  const auto compute_error = [&](const auto& noise, const Eigen::MatrixXd& exact) {
    return dense::max_abs_difference(increment_autocorrelation(noise, lags, 0.25).matrix(),
                                     exact(lags, 0) / exact(0, 0));
  };
  CHECK(compute_error(ArmaNoise(3, 2), dense::arma_covariance(grid, 3, 2)) < 1e-12);
  CHECK(compute_error(FractionalNoise(0.1), dense::fbm_covariance(grid, 0.1)) < 1e-4);
  CHECK(compute_error(FractionalNoise(0.9), dense::fbm_covariance(grid, 0.9)) < 1e-4);
  CHECK_THROWS_WITH(increment_autocorrelation(ArmaNoise(3, 2), {-1}), contains_substring("a lag is -1"));
  CHECK_THROWS_WITH(increment_autocorrelation(ArmaNoise(3, 2), {1}, 0), contains_substring("step is 0"));
}
