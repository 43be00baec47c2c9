// Detects and explains a Hurst estimate at either end of its range.
#pragma once

#include <string>

#include "memsde/stats/series.hpp"

namespace memsde::detail {

/// Returns whether `hurst` is within 0.005 of 0 or 1.
inline bool is_at_bound(double hurst) { return hurst < 0.005 || hurst > 0.995; }

/// Returns the warning for an estimate at a bound. It suggests another `Kind` if that could explain the
/// estimate.
inline std::string format_bound_warning(double hurst, Kind kind) {
  const bool is_noise = kind == Kind::noise;
  if (hurst > 0.5) return concat("hurst is at its upper bound", is_noise ? ": the series may be a path" : "");
  return concat("hurst is at its lower bound", is_noise ? "" : ": the series may be a noise");
}

}  // namespace memsde::detail
