// Tests the periodogram against the direct Fourier sum.
#include <complex>

#include "memsde/math/periodogram.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

TEST_CASE(
    "the periodogram equals the direct sum at odd and even lengths, with small and large prime factors") {
  const Index n = GENERATE(10, 11, 37, 64, 74, 75, 124, 663, 1009);
  CAPTURE(n);
  const Eigen::ArrayXd values = dense::draw_random_matrix(n, 1, 1);
  const Eigen::ArrayXd power = detail::periodogram(values);
  REQUIRE(power.size() == (n - 1) / 2);
  Eigen::ArrayXd expected(power.size());
  for (Index j = 1; j <= power.size(); ++j) {
    std::complex<double> sum;
    for (Index k = 0; k < n; ++k) {
      sum += values[k] *
             std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(j * k) / static_cast<double>(n));
    }
    expected[j - 1] = std::norm(sum) / static_cast<double>(n);
  }
  CHECK(dense::max_abs_difference(power, expected) < 1e-10);
}
