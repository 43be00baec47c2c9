// Special functions for the covariances of the noises and their derivatives.
#pragma once

#include <cmath>

#include "memsde/core/config.hpp"
#include "memsde/math/hurst_range.hpp"
// After Eigen's core, which config.hpp must be the first to include.
#include <unsupported/Eigen/SpecialFunctions>

namespace memsde::detail {

using Eigen::numext::digamma;

/// Returns (exp(x) − 1)/x, which is 1 at x = 0.
inline double exprel(double x) { return x == 0 ? 1 : std::expm1(x) / x; }

/// Returns the derivative of log(exprel(x)). Near zero the closed form cancels, so a series replaces it.
inline double log_exprel_derivative(double x) {
  return std::abs(x) < 0.01 ? 0.5 + x / 12 - x * x * x / 720 : -1 / std::expm1(-x) - 1 / x;
}

}  // namespace memsde::detail
