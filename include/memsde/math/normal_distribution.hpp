// The quantile function and the tail probability of the standard normal distribution.
#pragma once

#include <cmath>
#include <numbers>

#include "memsde/math/special_functions.hpp"

namespace memsde::detail {

/// Returns the x for which P(Z ≤ x) = `probability`.
inline double normal_quantile(double probability) { return Eigen::numext::ndtri(probability); }

/// Returns P(Z > x), without cancellation at large `x`.
inline double normal_tail(double x) { return 0.5 * std::erfc(x / std::numbers::sqrt2); }

}  // namespace memsde::detail
