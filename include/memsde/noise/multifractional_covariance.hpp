// The closed-form covariance of multifractional noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "memsde/core/errors.hpp"
#include "memsde/math/hurst_range.hpp"
#include "memsde/math/special_functions.hpp"

namespace memsde {
namespace detail {

/// Returns ∫ u^p (u + offset)^q du from 0 to `end`. It sums one geometrically convergent series for u ≤
/// 2·`offset` and another beyond that, because the usual transformation of the hypergeometric function has
/// poles where p + q is an integer.
inline double integrate_power_product(double end, double offset, double p, double q) {
  constexpr double negligible = 1e-17;
  const double order = p + q + 1;
  if (offset == 0) return std::pow(end, order) / order;
  const double split_point = std::min(end, 2 * offset);
  const double ratio = split_point / (split_point + offset);
  double sum = 0;
  double term = 1;
  for (int k = 0; std::abs(term) > negligible; ++k) {
    sum += term;
    term *= (k - q) / (k + p + 2) * ratio;
  }
  const double lower_integral =
      std::pow(split_point, p + 1) * std::pow(split_point + offset, q) / (p + 1) * sum;
  if (end == split_point) return lower_integral;

  const double log_ratio = std::log(end / split_point);
  double bound_ratio_power = std::exp(order * log_ratio);
  sum = 0;
  term = 1;
  for (int k = 0; std::abs(term) > negligible; ++k) {
    sum +=
        term * (k < 3 ? log_ratio * exprel((order - k) * log_ratio) : (bound_ratio_power - 1) / (order - k));
    term *= 0.5 * (q - k) / (k + 1);
    bound_ratio_power *= split_point / end;
  }
  return lower_integral + std::pow(split_point, order) * sum;
}

}  // namespace detail

/// Returns Cov(B(s), B(t)) of multifractional noise that starts at time 0. `hurst_s` is h(s), and `hurst_t`
/// is h(t).
inline double multifractional_covariance(double s, double t, double hurst_s, double hurst_t) {
  if (s > t) {
    std::swap(s, t);
    std::swap(hurst_s, hurst_t);
  }
  detail::require(s >= 0 && std::isfinite(t), "multifractional_covariance: a time", s >= 0 ? t : s,
                  "finite and at least 0");
  detail::require_hurst("multifractional_covariance: hurst_s", hurst_s);
  detail::require_hurst("multifractional_covariance: hurst_t", hurst_t);
  return detail::integrate_power_product(s, t - s, hurst_s - 0.5, hurst_t - 0.5) /
         (std::tgamma(hurst_s + 0.5) * std::tgamma(hurst_t + 0.5));
}

}  // namespace memsde
