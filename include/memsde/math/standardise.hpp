// The mean and standard deviation of values of any magnitude, and standardisation by them.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <type_traits>

#include "memsde/core/config.hpp"

namespace memsde::detail {

/// Returns a read-only Eigen view of `values`.
inline Eigen::Map<const Eigen::ArrayXd> view_as_array(std::span<const double> values) {
  return {values.data(), std::ssize(values)};
}

/// Returns the largest absolute value, or the smallest positive normal number if that is larger. Dividing
/// `values` by it keeps their sums and squares from overflowing or underflowing.
template <class Derived>
Derived::Scalar find_max_magnitude(const Eigen::ArrayBase<Derived>& values) {
  return std::max(values.abs().maxCoeff(), std::numeric_limits<typename Derived::Scalar>::min());
}

/// The result of `compute_moments`.
struct MeanAndDeviation {
  double mean;
  double deviation;  ///< The population standard deviation: the divisor is the number of values.
};

/// Returns the mean and standard deviation of `values`, which must not be empty, without overflow or
/// underflow.
inline MeanAndDeviation compute_moments(const Eigen::ArrayXd& values) {
  const double magnitude = find_max_magnitude(values);
  const double mean = (values / magnitude).mean();
  return {magnitude * mean, magnitude * std::sqrt((values / magnitude - mean).square().mean())};
}

/// Returns `values` shifted and scaled to mean 0 and variance 1, or zeros if they are constant up to
/// rounding. `Array` is not deduced, so that the argument may be any expression that converts to it.
template <class Array = Eigen::ArrayXd>
Array standardise(std::type_identity_t<Array> values) {
  using Scalar = Array::Scalar;
  values /= find_max_magnitude(values);
  values -= values.mean();
  const Scalar deviation = std::sqrt(values.square().mean());
  return values * (deviation > 4 * std::numeric_limits<Scalar>::epsilon() ? 1 / deviation : 0);
}

}  // namespace memsde::detail
