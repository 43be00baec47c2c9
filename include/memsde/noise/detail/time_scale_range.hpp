// Validates the range of time scales for which a noise is constructed.
#pragma once

#include <string_view>

#include "memsde/core/errors.hpp"

namespace memsde::detail {

/// Throws `InvalidArgument` unless `shortest_time` and `longest_time` are within the limits that keep powers
/// of the rates finite and avoid catastrophic cancellation among a mixture's weights. `noise_name` starts the
/// message.
inline void require_time_scales(std::string_view noise_name, double shortest_time, double longest_time) {
  require(shortest_time >= 1e-50 && shortest_time <= 1e50, concat(noise_name, ": shortest_time"),
          shortest_time, "from 1e-50 to 1e50");
  require(longest_time >= shortest_time && longest_time <= 1e9 * shortest_time,
          concat(noise_name, ": longest_time"), longest_time, "from 1 to 1e9 times shortest_time, ",
          shortest_time);
}

}  // namespace memsde::detail
