// Tests the spectral density of fractional Gaussian noise against its defining sum.
#include <cmath>
#include <numbers>

#include "memsde/stats/hurst/whittle.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

TEST_CASE("the spectral density is the sum over aliases") {
  const double hurst = GENERATE(0.001, 0.2, 0.5, 0.8, 0.999);
  Eigen::ArrayXd density;
  detail::FgnSpectrum(2001).evaluate(hurst, density);
  for (const int j : {1, 30, 512, 513, 1000}) {
    const double u = j / 2001.0;
    // The aliases beyond 5,000 on each side are approximated by an integral (the midpoint rule).
    double sum = (std::pow(5000.5 + u, -2 * hurst) + std::pow(5000.5 - u, -2 * hurst)) / (2 * hurst);
    for (int k = -5000; k <= 5000; ++k) sum += std::pow(std::abs(k + u), -2 * hurst - 1);
    CHECK(density[j - 1] / (sum * std::pow(std::sin(std::numbers::pi * u), 2)) == within_abs(1, 1e-9));
  }
}
