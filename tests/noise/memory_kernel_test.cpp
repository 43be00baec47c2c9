// Tests MemoryKernelNoise against kernels with known covariances.
#include "memsde/noise/memory_kernel.hpp"

#include "memsde/noise/plan.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

using namespace memsde;

namespace {

/// Computes Var Z(t) under positive feedback through p/(t + 1)^(p + 1), without a Fourier transform or a fit.
/// The kernel is a Gamma mixture of exponentials, so the noise is dW plus a positive mixture of exponential
/// moving averages, whose density is the jump of 1/(1 − â) across the negative real axis.
class LongMemoryVariance {
 public:
  explicit LongMemoryVariance(double p) {
    constexpr double spacing = 0.25;
    const auto count = static_cast<Index>((4 + 12 / std::min(0.25, 1 - 2 * p)) / spacing);
    rates_.resize(count);
    Eigen::ArrayXd masses(count);
    for (Index j = 0; j < count; ++j) {
      const double x = rates_[j] = std::exp(4 - spacing * static_cast<double>(j));
      // 1 − â(z) = z^p·e^z·Γ(1 − p, z), at z = −x.
      double series = 0;
      double term = 1;
      for (int n = 0; n < 200; ++n) {
        series += term / (n + 1 - p);
        term *= x / (n + 1);
      }
      const std::complex<double> response =
          std::exp(-x) * (std::tgamma(1 - p) * std::polar(std::pow(x, p), std::numbers::pi * p) + x * series);
      masses[j] = -spacing * x * (1.0 / response).imag() / std::numbers::pi;
    }
    weights_ = masses;
    for (Index j = 0; j < count; ++j) weights_[j] *= 1 + (masses / (rates_ + rates_[j])).sum();
  }

  double operator()(double t) const {
    double sum = t;
    for (Index j = 0; j < rates_.size(); ++j) {
      const double y = rates_[j] * t;
      sum += weights_[j] * t * t * (y < 1e-4 ? 1 - y / 3 : 2 * (y + std::expm1(-y)) / (y * y));
    }
    return sum;
  }

 private:
  Eigen::ArrayXd rates_;
  Eigen::ArrayXd weights_;
};

/// Returns Var Z(`time`) according to the plan of `noise`.
double compute_level_variance(const MemoryKernelNoise& noise, double time) {
  return std::pow(prepare(noise, Grid::uniform(0, time, 1)).scale(0), 2);
}

/// Returns the largest error of `covariance`, relative to the product of the standard deviations in `exact`.
double compute_relative_covariance_error(const Eigen::MatrixXd& covariance, const Eigen::MatrixXd& exact) {
  const Eigen::VectorXd inverse_deviations = exact.diagonal().cwiseSqrt().cwiseInverse();
  return (inverse_deviations.asDiagonal() * (covariance - exact) * inverse_deviations.asDiagonal())
      .cwiseAbs()
      .maxCoeff();
}

}  // namespace

TEST_CASE("an exponential kernel gives ARMA-type noise, with either sign") {
  for (const auto& [p, q] :
       {std::pair{3.0, 2.0}, {0.5, -4.0}, {5e4, 4.99e4}, {1e-3, -0.1}, {1.0, 0.999}, {1.0, 0.0}}) {
    const auto kernel = [rate = p - q, amplitude = std::abs(q)](double t) {
      return amplitude * std::exp(-rate * t);
    };
    const MemoryKernelNoise noise(kernel, q > 0 ? Feedback::negative : Feedback::positive, 0.01, 20);
    for (const Grid& grid : {Grid::uniform(0, 1, 100), dense::make_irregular_grid(80, 10)}) {
      CAPTURE(p, q, noise.spectrum_error());
      CHECK(compute_relative_covariance_error(compute_plan_covariance(prepare(noise, grid)),
                                              dense::arma_covariance(grid, p, q)) < 3e-4);
    }
  }
}

TEST_CASE("the long-memory kernel has the covariance of its moving-average form") {
  for (const double p : {0.01, 0.1, 0.25, 0.4, 0.49}) {
    const LongMemoryVariance variance(p);
    const MemoryKernelNoise noise = long_memory_noise(p, 0.01, 1e6);
    CAPTURE(p, noise.spectrum_error());
    double max_error = 0;
    for (const double time : {0.01, 1.0, 100.0, 1e4, 1e6}) {
      max_error = std::max(max_error, std::abs(compute_level_variance(noise, time) / variance(time) - 1));
    }
    CHECK(max_error < 2e-4);
    const Grid grid = dense::make_irregular_grid(12, 12);
    CHECK(compute_relative_covariance_error(
              compute_plan_covariance(prepare(long_memory_noise(p, 0.1, 24), grid)),
              dense::increment_covariance(grid, std::cref(variance))) < 1e-5);
    CHECK(0.5 * std::log2(compute_level_variance(noise, 1e6) / compute_level_variance(noise, 5e5)) ==
          within_abs(0.5 + p, 1e-3));
    CHECK_NOTHROW(prepare(noise, Grid::uniform(0, 1e5, 100'000)));
  }
}

TEST_CASE("with negative feedback, as printed in the paper, the power-law kernel has no long memory") {
  const MemoryKernelNoise noise([](double t) { return 0.4 * std::pow(t + 1, -1.4); }, Feedback::negative, 1,
                                1e8);
  CHECK(compute_level_variance(noise, 1e8) / 1e8 == within_abs(0.25, 1e-3));
}

TEST_CASE("MemoryKernelNoise reports why a kernel is unstable, non-stationary or cannot be fitted") {
  const auto make_noise = [](const std::function<double(double)>& kernel) {
    return MemoryKernelNoise(kernel, Feedback::positive, 0.1, 100);
  };
  CHECK_THROWS_WITH(make_noise([](double t) { return 1.5 * std::exp(-t); }),
                    contains_substring("integral of the feedback"));
  CHECK_THROWS_WITH(make_noise([](double t) { return std::exp(-t); }),
                    contains_substring("no noise is stationary"));
  CHECK_THROWS_WITH(make_noise([](double t) { return 0.5 * std::pow(t + 1, -1.5); }),
                    contains_substring("no noise is stationary"));
  CHECK_THROWS_WITH(make_noise([](double t) { return -10 * t * t * std::exp(-t); }),
                    contains_substring("growing modes is 2"));
  CHECK_THROWS_WITH(make_noise([](double t) { return -3 * t * t * std::exp(-t); }),
                    contains_substring("resonance"));
  CHECK_THROWS_WITH(make_noise([](double t) { return t < 1 ? 0.5 : 0.0; }),
                    contains_substring("must be smooth"));
  CHECK_THROWS_WITH(make_noise([](double t) { return -1 / (t + 1); }), contains_substring("kernel's tail"));
  CHECK_THROWS_WITH(make_noise([](double t) { return -std::exp(-t) / t; }), contains_substring("near 0"));
  CHECK_THROWS_WITH(make_noise([](double) { return std::nan(""); }), contains_substring("kernel at time"));
  CHECK_THROWS_WITH(long_memory_noise(0.5, 1, 10), contains_substring("p is 0.5"));
  CHECK_THROWS_WITH(long_memory_noise(0.2, -1, 10), contains_substring("shortest_time is -1"));
}

TEST_CASE("MemoryKernelNoise throws for a grid outside its range of time scales") {
  const MemoryKernelNoise noise = long_memory_noise(0.2, 1, 10);
  CHECK_THROWS_WITH(prepare(noise, Grid::uniform(0, 10, 20)), contains_substring("the shortest step is 0.5"));
  CHECK_THROWS_WITH(prepare(noise, Grid::uniform(0, 20, 20)),
                    contains_substring("the length of the grid is 20"));
}
