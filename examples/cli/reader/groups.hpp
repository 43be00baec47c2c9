// Splits records into series, each oldest first and all on one time axis.
#pragma once

#include "reader/records.hpp"

namespace memsde::cli::reader {

/// Returns one series for each group that has a record. Throws if a group's times repeat, or are out of order
/// where sorting is not allowed. `records` must not be empty.
Columns split_into_groups(Records records, const ColumnRequest& request);

}  // namespace memsde::cli::reader
