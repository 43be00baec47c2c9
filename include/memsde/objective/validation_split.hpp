// Assigns steps to the training set or the validation set.
#pragma once

#include <cmath>
#include <numbers>

#include "memsde/core/config.hpp"

namespace memsde::detail {

/// Returns whether `step` is in a validation set that holds `fraction` of all steps. The fractional parts of
/// multiples of the golden ratio are equidistributed and aperiodic, so the set aligns with no seasonal
/// period.
inline bool is_validation_step(Index step, double fraction) {
  const double multiple = static_cast<double>(step + 1) * std::numbers::phi;
  return multiple - std::floor(multiple) < fraction;
}

}  // namespace memsde::detail
