// Chooses the centuries of dates with two-digit years.
#pragma once

#include <span>

namespace memsde::cli::reader {

/// Moves `times`, which are seconds since 1970 in the years 1969 to 2068, by whole centuries so that a series
/// is contiguous across the ends of that range. The latest date stays in the range.
///
/// The rows of one series are in order, so it may span any number of centuries. If `is_grouped`, the rows may
/// be in any order, and all the dates are placed within 100 years.
void assign_centuries(std::span<double> times, bool is_grouped);

}  // namespace memsde::cli::reader
