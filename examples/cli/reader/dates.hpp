// Parses the date and the time of day in one cell, and converts between seconds and calendar dates.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string>

namespace memsde::cli::reader {

inline constexpr double seconds_per_day = 86400;

/// A cell split into its date, which is not parsed yet, and its time of day.
struct Timestamp {
  std::string_view date;  ///< Empty if the cell is only a time of day.
  /// The time of day minus `utc_offset`, in seconds. Zero if the cell is only a date.
  double utc_seconds = 0;
  std::int32_t utc_offset = 0;  ///< Local time minus UTC in seconds. Zero if the cell gives no offset.
};

/// Splits `text` at its time of day, if it has one. Returns nothing if the time of day is invalid.
std::optional<Timestamp> split_timestamp(std::string_view text);

/// How a date gives its year.
enum class YearNotation {
  full,              ///< With the century.
  two_digits,        ///< As in 15-Jan-50. The year is taken to lie in 1969 to 2068.
  two_digits_or_day  ///< As in Jan-01. Taken as `two_digits`, although the number may be a day of the month.
};

struct ParsedDate {
  double seconds = 0;  ///< From the start of 1970 to the start of the day.
  YearNotation year_notation = YearNotation::full;
  bool has_month = true;  ///< False for ISO 8601's week and ordinal dates.
};

/// Parses dates in the formats of docs/series-files.md. It caches the last date and the last format, because
/// consecutive rows usually repeat them and std::chrono::from_stream is slow.
class DateParser {
 public:
  /// `is_day_first` selects the meaning of dates such as 01/02/2024.
  explicit DateParser(bool is_day_first);

  /// Parses a date without a time of day. A month, quarter or week stands for its first day.
  std::optional<ParsedDate> parse_date(std::string_view text);

 private:
  /// Tries each format, starting with the last one that succeeded.
  std::optional<ParsedDate> parse_with_any_format(std::string_view text);

  bool is_day_first_;
  std::size_t last_format_index_ = 0;
  std::string last_text_;
  std::optional<ParsedDate> last_date_;
  std::istringstream stream_;
};

/// Returns whether `text` is a date in either order of day and month, a time of day, or both.
bool is_date_or_time(std::string_view text);
/// Returns whether `text` is a week or ordinal date, such as 2023-W01 or 2023-001. Identifiers often have
/// this form.
bool is_week_or_ordinal_date(std::string_view text);
/// Returns whether `text` is a time of day without a date.
bool is_time_of_day(std::string_view text);

/// Returns the date of the instant `seconds` after the start of 1970.
std::chrono::year_month_day to_calendar_date(double seconds);
/// Returns the seconds from the start of 1970 to the start of `date`.
double to_seconds(std::chrono::sys_days date);
/// Returns the number of calendar months from January 1970 to the month of the instant `seconds`.
int count_months_since_1970(double seconds);

}  // namespace memsde::cli::reader
