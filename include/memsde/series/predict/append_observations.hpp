// Extends a fitted model's data with later observations.
#pragma once

#include <string>

#include "memsde/series/model/fitted_model.hpp"

namespace memsde::detail {

/// Formats `days` since 1970-01-01 in ISO 8601, with the time of day unless it is midnight. Outside the years
/// 1 to 9999, formats it as a number.
std::string format_iso_date(double days);

/// Implements `observe` (fit/forecast.hpp).
void append_observations(FittedModel& model, const Dataset& new_data);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include <string>

#include "memsde/series/predict/append_observations.ipp"
#endif
