// The valid range of the Hurst exponent H.
#pragma once

#include <string_view>

#include "memsde/core/errors.hpp"

namespace memsde::detail {

/// The bounds within which estimators and training keep H.
inline constexpr double min_hurst = 0.001;
inline constexpr double max_hurst = 0.999;

/// Throws `InvalidArgument` unless 0 < `hurst` < 1. `argument` names the value in the message.
inline void require_hurst(std::string_view argument, double hurst) {
  require(hurst > 0 && hurst < 1, argument, hurst, "above 0 and below 1");
}

}  // namespace memsde::detail
