// Tests the Fourier transform of a memory kernel.
#include "memsde/math/oscillatory_quadrature.hpp"

#include "support/catch.hpp"

using namespace memsde;

TEST_CASE("the Fourier transform of exp(-t)/sqrt(t) matches its closed form") {
  const detail::KernelFourierTransform transform([](double t) { return std::exp(-t) / std::sqrt(t); }, 1e-22,
                                                 1e25);
  const double sqrt_pi = std::sqrt(std::numbers::pi);
  CHECK(transform.integral() == within_abs(sqrt_pi, 1e-12));
  for (const double frequency : {1e-9, 0.1, 1.0, 17.0, 1e3, 1e9}) {
    CHECK(std::abs(transform(frequency) * std::sqrt(std::complex(1.0, frequency)) - sqrt_pi) < 1e-8);
  }
}
