// Tests volterra_kernel against closed forms and the dense Cholesky factor.
#include "memsde/noise/volterra.hpp"

#include "memsde/noise/arma.hpp"
#include "memsde/noise/brownian.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/noise/memory_kernel.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

TEST_CASE("the Volterra kernel of an exponential memory is that of Proposition 2") {
  constexpr double p = 3;
  const Grid grid = Grid::uniform(0, 1, 500);
  for (const double q : {2.0, -1.0}) {
    const auto compute_error = [&](const VolterraKernel& kernel) {
      CHECK((kernel.scales - 1).abs().maxCoeff() < 3e-3);
      double max_error = 0;
      for (Index i = 0; i < grid.steps(); ++i) {
        const double u = grid.time(i) + grid.step(i) / 2;
        const double initial_value =
            q * (1 - 2 * q * (p - q) / (std::pow(2 * p - q, 2) * std::exp(2 * (p - q) * u) - q * q));
        for (Index k = i + 1; k < grid.steps(); ++k) {
          const double exact = initial_value * std::exp(-p * (grid.time(k) - grid.time(i)));
          max_error = std::max(max_error, std::abs(kernel.values(k, i) / exact - 1));
        }
      }
      return max_error;
    };
    const MemoryKernelNoise noise([q](double t) { return q * std::exp(-(p - q) * t); }, Feedback::negative,
                                  grid.step(0), 1);
    CHECK(compute_error(volterra_kernel(ArmaNoise(p, q), grid)) < 1e-5);
    CHECK(compute_error(volterra_kernel(noise, grid)) < 1e-3);
  }
}

TEST_CASE("a Volterra kernel is the Cholesky factor, scaled by the steps") {
  const Grid grid = dense::make_irregular_grid(40, 3);
  const VolterraKernel kernel = volterra_kernel(FractionalNoise(0.3, 2), grid);
  Eigen::VectorXd steps(grid.steps());
  for (Index k = 0; k < grid.steps(); ++k) steps[k] = grid.step(k);
  Eigen::MatrixXd factor = -(steps.asDiagonal() * kernel.values);
  factor.diagonal() += kernel.scales.matrix();
  CHECK(dense::max_abs_difference(factor * steps.cwiseSqrt().asDiagonal(),
                                  dense::cholesky(dense::fbm_covariance(grid, 0.3))) < 1e-7);
}

TEST_CASE("the Volterra kernel of Brownian motion is zero, and a grid above the step limit throws") {
  CHECK(volterra_kernel(BrownianNoise{}, Grid::uniform(0, 1, 5)).values.isZero());
  CHECK_THROWS_WITH(volterra_kernel(ArmaNoise(3, 2), Grid::uniform(0, 1, 20'000)),
                    contains_substring("steps is 20000"));
}
