// Parses a column of dates, and resolves the ambiguities that only the whole column can decide.
#pragma once

#include "reader/ambiguous_format_parser.hpp"
#include "reader/dates.hpp"
#include "reader/records.hpp"

namespace memsde::cli::reader {

/// Collects one timestamp for each record. The order of day and month, the century of a two-digit year and
/// the meaning of "Jan-01" all depend on the other cells, so the times are final only after `finish`.
class DateColumnParser {
 public:
  /// `request` must outlive the parser.
  explicit DateColumnParser(const ColumnRequest& request);

  /// Parses the next record's date, time of day or both. Throws if `text` is neither.
  void add_cell(std::string_view text, std::size_t line);
  /// Sets `records.times` and `records.utc_offsets`, or throws if the dates are ambiguous.
  /// `records.sources` must have one entry for each cell.
  void finish(Records& records) &&;

 private:
  bool has_only_two_digit_years() const { return two_digit_year_count_ == times_.values.size(); }
  /// Returns whether only the direction of time is used. If so, the checks below accept dates whose readings
  /// all have one direction, and set `Records::has_ambiguous_dates`.
  bool uses_only_direction() const { return request_.time.empty() && !request_.compares_dates; }
  /// Returns the times in the currently selected order of day and month, with their centuries assigned.
  std::vector<double> get_times_with_centuries() const;
  /// Throws if cells such as "Jan-01" may be days of a month as well as months of a year.
  void require_unambiguous_years(Records& records) const;
  /// Throws if the result depends on whether the day or the month comes first, and no cell shows which.
  void require_unambiguous_order(Records& records);

  const ColumnRequest& request_;
  DateParser month_first_parser_{false};
  DateParser day_first_parser_{true};
  AmbiguousFormatParser times_;
  std::vector<std::int32_t> utc_offsets_;  ///< Ends at the last cell with a non-zero offset.
  std::size_t two_digit_year_count_ = 0;
  std::size_t year_or_day_count_ = 0;  ///< The number of cells with `YearNotation::two_digits_or_day`.
  std::string first_cell_;
};

}  // namespace memsde::cli::reader
