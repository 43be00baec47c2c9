// Removes the records that hold a numeric code for a missing value, such as -999.
#pragma once

#include "reader/records.hpp"

namespace memsde::cli::reader {

/// Drops the records that hold a number among `request.missing`. If that is empty, the codes of a column are
/// its minimum and maximum, if they consist of nines (-9.99, -999, 9999) and are outliers. Throws if only a
/// covariate of a record holds a code.
void drop_missing_codes(Records& records, const ColumnRequest& request);

}  // namespace memsde::cli::reader
