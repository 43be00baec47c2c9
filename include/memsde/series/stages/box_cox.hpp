// The Box-Cox stage: a power or logarithmic transform of positive values.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "memsde/simd/elementary_functions.hpp"

namespace memsde {

/// Maps a value y to the level centre·(1 + (r^power − 1)/power), where r = (y + shift)/centre. A `power` of 0
/// gives centre·(1 + log r). The slope is 1 at r = 1, so the levels keep the data's units there.
struct BoxCox {
  /// From 0 to 1.
  double power = 0;
  /// The geometric mean of y + shift in the fitted data.
  double centre = 1;
  /// Positive if the fitted data contain zeros.
  double shift = 0;
  /// Smaller values of y + shift are raised to this, so that a later zero has a finite level.
  double minimum = 0;
  /// Above this value of y + shift the transform is linear, so that a heavy tail is not raised to a power or
  /// exponentiated beyond the range of the data.
  double maximum = std::numeric_limits<double>::max();

  /// Returns the level of `value`.
  double forward(double value) const {
    const double log_ratio = compute_log_ratio(value);
    const double linear_part =
        value + shift > maximum ? (value + shift - maximum) * std::exp(log_jacobian(value)) : 0;
    return centre * (1 + (power == 0 ? log_ratio : std::expm1(power * log_ratio) / power)) + linear_part;
  }

  /// Returns the logarithm of the derivative of `forward`.
  double log_jacobian(double value) const { return (power - 1) * compute_log_ratio(value); }

  /// Replaces each of `levels`, which are `Lanes`, by its value. A value is never negative.
  template <class V>
  void inverse(std::span<V> levels) const {
    // The bounds keep both numbers finite in float if there is no maximum.
    const double max_level = std::min(forward(maximum - shift), 1e38);
    const double max_slope = std::min(std::exp(-log_jacobian(maximum - shift)), 1e38);
    for (V& level : levels) {
      const V excess = min(level, V(max_level)) * V(1 / centre) - V(1);
      const V log_ratio = power == 0 ? excess : log(max(V(1) + V(power) * excess, V(1e-30))) * V(1 / power);
      level =
          max(V(centre) * exp(log_ratio) - V(shift), V(0)) + V(max_slope) * max(level - V(max_level), V(0));
    }
  }

 private:
  double compute_log_ratio(double value) const {
    return std::log(std::min(std::max(value + shift, minimum), maximum) / centre);
  }
};

}  // namespace memsde
