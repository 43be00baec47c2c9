// Tests exact fBm by circulant embedding.
#include "memsde/noise/exact_fractional.hpp"

#include "support/catch.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

using namespace memsde;

TEST_CASE("circulant embedding has the exact covariance, and no negative eigenvalue at H = 0.99") {
  for (const double eigenvalue : detail::compute_circulant_eigenvalues(0.99, detail::HartleyTransform(16)))
    CHECK(eigenvalue > 0);
  const std::vector<double> spectrum =
      detail::compute_circulant_eigenvalues(0.9, detail::HartleyTransform(2048));
  double lag_600_autocovariance = (spectrum[0] + spectrum[1024]) / 2048;
  for (int j = 1; j < 1024; ++j)
    lag_600_autocovariance += spectrum[j] * std::cos(std::numbers::pi * j * 600 / 1024) / 1024;
  CHECK(lag_600_autocovariance ==
        within_abs(
            static_cast<double>((std::pow(601.0L, 1.8) + std::pow(599.0L, 1.8)) / 2 - std::pow(600.0L, 1.8)),
            1e-12));
  for (const double hurst : {0.01, 0.3, 0.99}) {
    for (const Index steps : {1, 8, 37, 130}) {
      const Grid grid = Grid::uniform(0, 3, steps);
      CHECK(dense::max_abs_difference(compute_plan_covariance(prepare(ExactFractionalNoise(hurst), grid)),
                                      dense::fbm_covariance(grid, hurst)) < 1e-12);
    }
  }
  CHECK_THROWS_WITH(prepare(ExactFractionalNoise(0.3), Grid::at({0, 1, 3})),
                    contains_substring("FractionalNoise takes any grid"));
}
