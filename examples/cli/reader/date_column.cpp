// Parses a column of dates, and resolves the ambiguities that only the whole column can decide.
#include "reader/date_column.hpp"

#include <algorithm>
#include <cmath>

#include "reader/centuries.hpp"

namespace memsde::cli::reader {
namespace {

/// Calls `visit(previous_time, time)` for each pair of consecutive records of one group.
template <class Visit>
void for_each_time_pair(const std::vector<double>& times, const Records& records, Visit visit) {
  std::vector<double> previous_times(records.group_names.size(), NAN);
  for (std::size_t row = 0; row < times.size(); ++row) {
    const double previous_time = std::exchange(previous_times[records.sources[row].group], times[row]);
    if (!std::isnan(previous_time)) visit(previous_time, times[row]);
  }
}

enum class TimeDirection { increasing, decreasing, mixed };

/// Returns whether `times` strictly increase in every group, strictly decrease in every group, or neither.
TimeDirection get_time_direction(const std::vector<double>& times, const Records& records) {
  bool is_increasing = true;
  bool is_decreasing = true;
  for_each_time_pair(times, records, [&](double previous_time, double time) {
    is_increasing = is_increasing && time > previous_time;
    is_decreasing = is_decreasing && time < previous_time;
  });
  if (is_increasing) return TimeDirection::increasing;
  return is_decreasing ? TimeDirection::decreasing : TimeDirection::mixed;
}

/// Returns whether the last two digits of the year of `seconds` are also a valid day of its month.
bool is_year_also_a_day(double seconds) {
  const auto date = to_calendar_date(seconds);
  return (date.month() / (static_cast<int>(date.year()) % 100)).ok();
}

}  // namespace

DateColumnParser::DateColumnParser(const ColumnRequest& request) : request_(request) {
  if (request.date_order != DateOrder::unknown)
    times_.select_format(request.date_order == DateOrder::day_first);
}

void DateColumnParser::add_cell(std::string_view text, std::size_t line) {
  const auto timestamp = split_timestamp(text);
  auto year_notation = YearNotation::full;
  const auto parse = [&](bool is_day_first) -> std::optional<double> {
    if (timestamp->date.empty()) return timestamp->utc_seconds;
    const auto date = (is_day_first ? day_first_parser_ : month_first_parser_).parse_date(timestamp->date);
    if (!date) return std::nullopt;
    year_notation = date->year_notation;
    return date->seconds + timestamp->utc_seconds;
  };
  if (!timestamp || !times_.add_cell(text, line, parse)) {
    if (is_date_or_time(text))
      throw_line_error(line, "{} has day and month in another order than {}{}", quote_text(text),
                       times_.describe_selection("--date-order"), get_keep_order_advice(request_));
    throw_line_error(line, "{} is not a date in a known format, such as 2024-01-31{}", quote_text(text),
                     get_keep_order_advice(request_));
  }
  if (times_.values.size() == 1) first_cell_ = text;
  if (year_notation != YearNotation::full) ++two_digit_year_count_;
  if (year_notation == YearNotation::two_digits_or_day) ++year_or_day_count_;
  if (timestamp->utc_offset != 0) {
    utc_offsets_.resize(times_.values.size() - 1);
    utc_offsets_.push_back(timestamp->utc_offset);
  }
}

void DateColumnParser::finish(Records& records) && {
  if (times_.values.empty()) return;
  require_unambiguous_years(records);
  require_unambiguous_order(records);
  if (!utc_offsets_.empty()) utc_offsets_.resize(times_.values.size());
  records.utc_offsets = std::move(utc_offsets_);
  if (!has_only_two_digit_years()) {
    records.times = std::move(times_.values);
    return;
  }
  records.times = get_times_with_centuries();
  if (request_.time.empty()) return;
  const auto [earliest, latest] = std::ranges::minmax(records.times);
  records.notes.push_back(std::format("read the two-digit years as {} to {}",
                                      static_cast<int>(to_calendar_date(earliest).year()),
                                      static_cast<int>(to_calendar_date(latest).year())));
}

std::vector<double> DateColumnParser::get_times_with_centuries() const {
  auto times = times_.values;
  if (has_only_two_digit_years()) assign_centuries(times, !request_.group.empty());
  return times;
}

void DateColumnParser::require_unambiguous_years(Records& records) const {
  const auto& times = times_.values;
  if (year_or_day_count_ < times.size() || request_.time_unit == "months") return;
  if (!std::ranges::all_of(times, is_year_also_a_day)) return;
  // Days that are misread as years are at least a year apart, whereas Dec-23 and Jan-24 are months.
  bool has_step_within_year = false;
  bool has_longer_step = false;
  for_each_time_pair(times, records, [&](double previous_time, double time) {
    const int month_count = std::abs(count_months_since_1970(time) - count_months_since_1970(previous_time));
    if (month_count > 0) (month_count < 12 ? has_step_within_year : has_longer_step) = true;
  });
  if (has_step_within_year || !has_longer_step) return;
  records.has_ambiguous_dates = true;
  if (uses_only_direction() && get_time_direction(times, records) != TimeDirection::mixed) return;
  throw_line_error(records.sources[0].line,
                   "{} is ambiguous: it may be a month and a day, or a month and a two-digit year; write the "
                   "dates with four-digit years{}",
                   quote_text(first_cell_), get_keep_order_advice(request_));
}

void DateColumnParser::require_unambiguous_order(Records& records) {
  if (!times_.is_ambiguous()) return;
  records.has_ambiguous_dates = true;
  const auto month_first_direction = get_time_direction(get_times_with_centuries(), records);
  times_.select_format(true);
  if (uses_only_direction() && month_first_direction != TimeDirection::mixed &&
      month_first_direction == get_time_direction(get_times_with_centuries(), records))
    return;
  throw_line_error(times_.deciding_line,
                   "{} may have the day or the month first; give --date-order dmy or --date-order mdy",
                   times_.deciding_cell);
}

}  // namespace memsde::cli::reader
