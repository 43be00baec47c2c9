// Student's t distribution scaled to unit variance, and its mapping to and from the standard normal.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "memsde/math/normal_distribution.hpp"
#include "memsde/math/special_functions.hpp"
#include "memsde/simd/elementary_functions.hpp"

namespace memsde::detail {

/// Student's t distribution with mean 0 and variance 1. `degrees_of_freedom` must exceed 2.
struct StudentT {
  double degrees_of_freedom;

  /// Returns the log density at zero. It uses `tgamma` because `lgamma` is not thread-safe.
  double log_density_at_zero() const {
    return std::log(std::tgamma((degrees_of_freedom + 1) / 2) / std::tgamma(degrees_of_freedom / 2) /
                    std::sqrt(std::numbers::pi * (degrees_of_freedom - 2)));
  }

  /// Returns P(T > |x|).
  double tail_probability(double x) const {
    return 0.5 * Eigen::numext::betainc(degrees_of_freedom / 2, 0.5,
                                        (degrees_of_freedom - 2) / (degrees_of_freedom - 2 + x * x));
  }

  /// Returns the standard normal value with the same cumulative probability as `x`.
  double normal_score(double x) const {
    return std::copysign(normal_quantile(std::max(tail_probability(x), 1e-300)), x);
  }

  /// The inverse of `normal_score`, for |`normal`| ≤ 25. The log of the tail probability is concave in log x,
  /// so Newton's method converges in those coordinates.
  double invert_normal_score(double normal) const {
    const double density_at_zero = std::exp(log_density_at_zero());
    // Near zero `tail_probability` loses the digits of x, and the linear term is more accurate.
    if (std::abs(normal) < 5e-4) return normal / (std::sqrt(2 * std::numbers::pi) * density_at_zero);
    const double target_probability = normal_tail(std::abs(normal));
    double x = std::sqrt(degrees_of_freedom * std::expm1(normal * normal / (degrees_of_freedom - 1)));
    for (int iteration = 0; iteration < 50; ++iteration) {
      const double probability = tail_probability(x);
      const double density =
          density_at_zero * std::pow(1 + x * x / (degrees_of_freedom - 2), -(degrees_of_freedom + 1) / 2);
      const double log_step = std::log(probability / target_probability) * probability / (x * density);
      x *= std::exp(log_step);
      if (std::abs(log_step) < 1e-9) break;
    }
    return std::copysign(x, normal);
  }
};

/// Returns the Chebyshev series that interpolates a function. `get_value(angle)` is its value at cos(angle).
template <std::size_t TermCount, class GetValue>
std::array<double, TermCount> fit_chebyshev_series(GetValue get_value) {
  std::array<double, TermCount> coefficients{};
  for (std::size_t node = 0; node < TermCount; ++node) {
    const double angle = std::numbers::pi * (static_cast<double>(node) + 0.5) / TermCount;
    const double value = get_value(angle);
    for (std::size_t j = 0; j < TermCount; ++j) {
      coefficients[j] += (j == 0 ? 1 : 2) * value * std::cos(static_cast<double>(j) * angle) / TermCount;
    }
  }
  return coefficients;
}

/// Evaluates Σ get_coefficient(j)·Tⱼ(`twice_argument` / 2) by Clenshaw's recurrence.
template <std::size_t TermCount, class V, class GetCoefficient>
MEMSDE_INLINE V evaluate_chebyshev_series(const V& twice_argument, GetCoefficient get_coefficient) {
  V next = 0;
  V second_next = 0;
  for (std::size_t j = TermCount - 1; j > 0; --j) {
    const V current = multiply_add(twice_argument, next, get_coefficient(j) - second_next);
    second_next = next;
    next = current;
  }
  return multiply_add(twice_argument * V(0.5), next, get_coefficient(0) - second_next);
}

/// Maps standard normals to Student's t in vector code. It approximates `StudentT::invert_normal_score` by a
/// Chebyshev series for log(t / normal) in normal².
class NormalToStudentT {
 public:
  /// The series is valid up to this magnitude, which exceeds every normal that the generator can draw.
  static constexpr double max_normal = 6.7;

  explicit NormalToStudentT(double degrees_of_freedom)
      : coefficients_(fit_chebyshev_series<term_count>([&](double angle) {
          const double normal = max_normal * std::cos(angle / 2);
          return std::log(StudentT{degrees_of_freedom}.invert_normal_score(normal) / normal);
        })) {}

  /// Returns the t value with the same cumulative probability as `normal`, which may have either sign.
  template <class V>
  MEMSDE_INLINE V operator()(const V& normal) const {
    const V twice_argument = multiply_add(normal * normal, V(4 / (max_normal * max_normal)), V(-2));
    return normal * exp(evaluate_chebyshev_series<term_count>(
                        twice_argument, [&](std::size_t j) { return V(coefficients_[j]); }));
  }

 private:
  static constexpr std::size_t term_count = 20;

  std::array<double, term_count> coefficients_;
};

}  // namespace memsde::detail
