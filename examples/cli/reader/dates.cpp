// Parses the date and the time of day in one cell, and converts between seconds and calendar dates.
#include "reader/dates.hpp"

#include <array>
#include <cmath>
#include <format>

#include "reader/cells.hpp"

namespace memsde::cli::reader {
namespace {

namespace chrono = std::chrono;

/// A format for std::chrono::from_stream, which applies to the result of `normalise_date`.
struct DateFormat {
  const char* pattern;
  const char* day_first_pattern = nullptr;  ///< Replaces `pattern` if the day comes before the month.
  bool has_day = true;
  bool has_month = true;
  YearNotation year_notation = YearNotation::full;
  std::size_t required_length = 0;  ///< Zero allows any length.
};

constexpr auto date_formats = std::to_array<DateFormat>({
    {.pattern = "%Y-%m-%d"},
    {.pattern = "%m-%d-%Y", .day_first_pattern = "%d-%m-%Y"},
    {.pattern = "%m-%d-%y", .day_first_pattern = "%d-%m-%y", .year_notation = YearNotation::two_digits},
    {.pattern = "%d-%b-%Y"},
    {.pattern = "%d-%b-%y", .year_notation = YearNotation::two_digits},
    {.pattern = "%b-%d-%Y"},
    {.pattern = "%Y-%b-%d"},
    {.pattern = "%d%b%Y"},
    {.pattern = "%Y-%m", .has_day = false},
    {.pattern = "%m-%Y", .has_day = false},
    {.pattern = "%Y-%b", .has_day = false},
    {.pattern = "%b-%Y", .has_day = false},
    {.pattern = "%b-%y", .has_day = false, .year_notation = YearNotation::two_digits_or_day},
    {.pattern = "%YM%m", .has_day = false},
    {.pattern = "%G-W%V-%u", .has_month = false},
    {.pattern = "%Y-%j",
     .has_month = false,
     .required_length = 8},  // Three digits for the day, so that 2023-13 is invalid.
});

/// Rewrites a date so that few formats are needed. Each run of punctuation becomes '-', "2024 Q2" becomes
/// "2024-4", "2024W01" becomes "2024-W01-1", and "202401", "2024003" and "20240103" gain their hyphens.
std::string normalise_date(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_punctuation = c == '-' || c == '/' || c == '.' || c == ',' || c == ' ';
    if (!is_punctuation || !result.ends_with('-')) result += is_punctuation ? '-' : c;
  }
  if (result.ends_with('-')) result.pop_back();
  const auto size = result.size();
  if (size < 6) return result;

  const auto year = result.substr(0, 4);
  auto suffix = std::string_view(result).substr(result[4] == '-' ? 5 : 4);
  if (suffix.size() == 2 && suffix[0] == 'Q' && is_digit(suffix[1]))
    return std::format("{}-{}", year, 3 * (suffix[1] - '0') - 2);
  if (consume_prefix(suffix, {"W"})) {
    const auto week = consume_digits(suffix, 2);
    consume_prefix(suffix, {"-"});
    return std::format("{}-W{}-{}", year, week, suffix.empty() ? "1" : suffix);
  }
  // Digits alone are a date only in the years 1700 to 2199, since most such cells are numbers.
  if (size <= 8 && has_only_digits(result) && year >= "1700" && year <= "2199") {
    if (size == 8) result.insert(6, 1, '-');
    result.insert(4, 1, '-');
  }
  return result;
}

/// Converts a few decimal `digits` to their value.
int to_integer(std::string_view digits) {
  int value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  return value;
}

/// Consumes one or two digits. Returns NaN if there is none, so that the caller's range check fails.
double consume_clock_field(std::string_view& text) {
  const auto digits = consume_digits(text, 2);
  return digits.empty() ? std::nan("") : to_integer(digits);
}

/// Consumes a decimal fraction such as ".25" or ",25", to 9 digits. Returns zero if there is none.
double consume_fraction(std::string_view& text) {
  if (!consume_prefix(text, {".", ","})) return 0;
  const auto digits = consume_digits(text).substr(0, 9);
  double denominator = 1;
  for (std::size_t i = 0; i < digits.size(); ++i) denominator *= 10;
  return to_integer(digits) / denominator;
}

/// Parses `[Z|UTC|GMT][+hh[[:]mm]]` into seconds east of UTC.
std::optional<std::int32_t> parse_utc_offset(std::string_view text) {
  consume_prefix(text, {" "});
  consume_prefix(text, {"Z", "z", "UTC", "GMT"});
  if (text.empty()) return 0;
  const bool is_east = consume_prefix(text, {"+"});
  if (!is_east && !consume_prefix(text, {"-"})) return std::nullopt;
  double minutes = 60 * consume_clock_field(text);
  consume_prefix(text, {":"});
  if (!text.empty()) minutes += consume_clock_field(text);
  if (!text.empty() || std::isnan(minutes)) return std::nullopt;
  return static_cast<std::int32_t>((is_east ? 60 : -60) * minutes);
}

/// Parses `hh[[:]mm[[:]ss]][.fff] [AM|PM] [offset]` and returns it with `date`. The fraction applies to the
/// last field. It uses no stream, because the time differs on every row and so cannot be cached.
std::optional<Timestamp> parse_time_of_day(std::string_view date, std::string_view text) {
  const auto starts_field = [&text] {
    return consume_prefix(text, {":"}) || (text.size() >= 2 && has_only_digits(text.substr(0, 2)));
  };
  std::array<double, 3> fields{consume_clock_field(text), 0, 0};
  std::size_t last_index = 0;
  while (last_index < 2 && starts_field()) fields[++last_index] = consume_clock_field(text);
  fields[last_index] += consume_fraction(text);
  auto [hours, minutes, seconds] = fields;
  const bool is_in_range = hours <= 24 && minutes < 60 && seconds < 61;
  if (!is_in_range) return std::nullopt;
  consume_prefix(text, {" "});
  if (consume_prefix(text, {"AM", "am"})) hours = std::fmod(hours, 12);
  if (consume_prefix(text, {"PM", "pm"})) hours = std::fmod(hours, 12) + 12;
  const auto offset = parse_utc_offset(text);
  if (!offset) return std::nullopt;
  return Timestamp{date, 3600 * hours + 60 * minutes - *offset + seconds, *offset};
}

/// Parses YYYY-MM-DD, the commonest format, without the stream that would take most of the reading time.
std::optional<chrono::year_month_day> parse_iso_date(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-' || std::ranges::count_if(text, is_digit) != 8)
    return std::nullopt;
  return chrono::year(to_integer(text.substr(0, 4))) / to_integer(text.substr(5, 2)) /
         to_integer(text.substr(8, 2));
}

/// Parses all of `text` with `pattern` as a `Calendar`, which is year_month_day or year_month.
template <class Calendar>
std::optional<Calendar> parse_calendar(std::istringstream& stream, const std::string& text,
                                       const char* pattern) {
  stream.clear();
  stream.str(text);
  Calendar result{};
  chrono::from_stream(stream, pattern, result);
  if (stream.fail() || stream.rdbuf()->in_avail() > 0) return std::nullopt;
  return result;
}

}  // namespace

std::optional<Timestamp> split_timestamp(std::string_view text) {
  for (std::size_t i = 1; i < text.size(); ++i) {
    // ISO 8601's 'T' follows a digit, unlike that of OCT.
    if ((text[i] == 'T' || text[i] == 't') && is_digit(text[i - 1]))
      return parse_time_of_day(text.substr(0, i), text.substr(i + 1));
    if (text[i] != ':') continue;
    auto start = i;
    while (start > 0 && is_digit(text[start - 1])) --start;
    if (i - start > 2) return std::nullopt;
    return parse_time_of_day(trim_whitespace(text.substr(0, start)), text.substr(start));
  }
  return text.empty() ? std::nullopt : std::optional(Timestamp{text});
}

DateParser::DateParser(bool is_day_first) : is_day_first_(is_day_first) {
  stream_.imbue(std::locale::classic());  // English month names, whatever the global locale is.
}

std::optional<ParsedDate> DateParser::parse_date(std::string_view text) {
  if (text == last_text_) return last_date_;
  if (const auto date = parse_iso_date(text); date && date->ok()) return ParsedDate{to_seconds(*date)};
  last_text_ = text;
  last_date_ = parse_with_any_format(text);
  return last_date_;
}

std::optional<ParsedDate> DateParser::parse_with_any_format(std::string_view text) {
  if (text.size() > 30 || !has_digit(text)) return std::nullopt;
  const auto normalised = normalise_date(text);
  for (std::size_t attempt = 0; attempt < date_formats.size(); ++attempt) {
    const auto index = (last_format_index_ + attempt) % date_formats.size();
    const DateFormat& format = date_formats[index];
    if (format.required_length != 0 && normalised.size() != format.required_length) continue;
    const char* pattern =
        is_day_first_ && format.day_first_pattern != nullptr ? format.day_first_pattern : format.pattern;
    const auto date = format.has_day ? parse_calendar<chrono::year_month_day>(stream_, normalised, pattern)
                                     : parse_calendar<chrono::year_month>(stream_, normalised, pattern)
                                           .transform([](chrono::year_month month) { return month / 1; });
    // %Y accepts fewer than four digits, so it would read the "3" of 3-1-24 as a year.
    if (!date || (date->year() < chrono::year(100) && !normalised.starts_with("00"))) continue;
    last_format_index_ = index;
    return ParsedDate{to_seconds(*date), format.year_notation, format.has_month};
  }
  return std::nullopt;
}

bool is_date_or_time(std::string_view text) {
  const auto timestamp = has_digit(text) ? split_timestamp(text) : std::nullopt;
  return timestamp && (timestamp->date.empty() || DateParser(true).parse_date(timestamp->date) ||
                       DateParser(false).parse_date(timestamp->date));
}

bool is_week_or_ordinal_date(std::string_view text) {
  const auto date = DateParser(false).parse_date(text);
  return date && !date->has_month;
}

bool is_time_of_day(std::string_view text) {
  const auto timestamp = split_timestamp(text);
  return timestamp && timestamp->date.empty();
}

chrono::year_month_day to_calendar_date(double seconds) {
  return chrono::sys_days(chrono::days(static_cast<int>(std::floor(seconds / seconds_per_day))));
}

double to_seconds(chrono::sys_days date) {
  return seconds_per_day * static_cast<double>(date.time_since_epoch().count());
}

int count_months_since_1970(double seconds) {
  const auto date = to_calendar_date(seconds);
  return static_cast<int>((date.year() / date.month() - chrono::year(1970) / chrono::January).count());
}

}  // namespace memsde::cli::reader
