// Estimates a Hurst exponent that varies in time.
#pragma once

#include <vector>

#include "memsde/stats/series.hpp"

namespace memsde {

/// Options of `local_hurst`.
struct LocalHurstOptions {
  /// The number of increments in each window.
  Index window = 100;
  /// Each estimate is averaged with this many estimates on either side, and with fewer near the ends.
  Index smoothing = 0;
};

/// The result of `local_hurst`. Each vector has one entry for each position of the window.
struct LocalHurst {
  /// The midpoint of the window. A series without times starts at time 0.
  std::vector<double> times;
  std::vector<double> hurst;
  std::vector<double> standard_error;
  /// Whether the estimate is within 0.005 of 0 or 1.
  std::vector<bool> at_bound;
};

/// Estimates H in each sliding window, as ½·log₂ of the ratio of the quadratic variations of second
/// differences at lags 2 and 1. The times must be evenly spaced. The cost is linear in the length of
/// `series`, for any `options`.
LocalHurst local_hurst(const Series& series, const LocalHurstOptions& options = {});

}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/stats/local_hurst.ipp"
#endif
