// Formats times and probabilities for reports and messages.
#pragma once

#include <cmath>
#include <format>
#include <string>

#include "memsde/series/predict/append_observations.hpp"

namespace memsde::cli {

/// Formats `time`, which counts "days" or "months" since 1970, in ISO 8601. If `unit` is empty or `time` is
/// outside the calendar's range, formats it as a number.
inline std::string format_time(double time, const std::string& unit) {
  if (unit.empty() || std::abs(time) > 1e7) return std::format("{:.11g}", time);
  if (unit == "months") {
    const long month_count = std::lround(time);
    const long month_index = (month_count % 12 + 12) % 12;
    return std::format("{:04}-{:02}", 1970 + (month_count - month_index) / 12, month_index + 1);
  }
  return detail::format_iso_date(time);
}

/// Formats a `time` of `data`. If `data` has no times, it is an index from 0, and becomes a row number
/// from 1.
inline std::string format_time_or_row(double time, const Dataset& data) {
  return data.tracks[0].times.empty() ? std::format("row {:.0f}", time + 1)
                                      : format_time(time, data.time_unit);
}

/// Returns "7%" for 0.07. Rounding to float avoids 7.000000000000001%.
inline std::string format_percentage(double probability) {
  return std::format("{}%", static_cast<float>(100 * probability));
}

/// Returns the key of `probability` in a JSON object, or its name in the header of a table.
inline std::string format_probability_key(double probability) { return std::format("{}", probability); }

}  // namespace memsde::cli
