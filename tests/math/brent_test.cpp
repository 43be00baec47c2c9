// Tests Brent's minimiser.
#include "memsde/math/brent.hpp"

#include "support/catch.hpp"

using namespace memsde;

TEST_CASE(
    "Brent's method needs at most 12 evaluations of a smooth function, and finds minima at kinks and "
    "bounds") {
  int call_count = 0;
  const auto smooth = [&call_count](double x) {
    ++call_count;
    return std::exp(x) - 2 * x;
  };
  CHECK(detail::minimise_brent(smooth, 0, 1, 1e-6).argument == within_abs(std::numbers::ln2, 1e-6));
  CHECK(call_count <= 12);
  CHECK(detail::minimise_brent([](double x) { return std::abs(x - 0.123); }, 0, 1, 1e-6).argument ==
        within_abs(0.123, 1e-6));
  CHECK(detail::minimise_brent([](double x) { return x; }, 0, 1, 1e-6).argument == within_abs(0, 1e-6));
  CHECK(detail::minimise_brent([](double x) { return -x * x; }, 0, 1, 1e-6).argument == within_abs(1, 1e-6));
  CHECK(std::isfinite(detail::minimise_brent([](double) { return std::nan(""); }, 0, 1, 1e-6).argument));
}
