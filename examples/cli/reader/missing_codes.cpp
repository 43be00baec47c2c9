// Removes the records that hold a numeric code for a missing value, such as -999.
#include "reader/missing_codes.hpp"

#include <algorithm>

#include "reader/cells.hpp"
#include "reader/messages.hpp"

namespace memsde::cli::reader {
namespace {

/// Returns the number of nines in the decimal form of `value`, or zero if it has another significant digit.
std::ptrdiff_t count_nines(double value) {
  const auto text = format_number(value);
  const auto digits = text.substr(std::min(text.size(), text.find_first_not_of("-0")));
  return digits.find_first_not_of(".9") == std::string::npos ? std::ranges::count(digits, '9') : 0;
}

/// Returns those of the minimum and maximum of `values` that are codes. If the minimum is repeated and is the
/// only negative value, but is not made of nines, it is kept and mentioned in `notes`.
std::vector<double> detect_missing_codes(const std::vector<double>& values, std::vector<std::string>& notes) {
  if (values.empty()) return {};
  const auto [lowest, highest] = std::ranges::minmax(values);
  double second_lowest = highest;
  double second_highest = lowest;
  for (const double value : values) {
    if (value > lowest) second_lowest = std::min(second_lowest, value);
    if (value < highest) second_highest = std::max(second_highest, value);
  }
  const double inner_range = second_highest - second_lowest;
  if (inner_range <= 0) return {};  // Fewer than four distinct values cannot show an outlier.

  std::vector<double> codes;
  const bool is_only_negative = lowest < 0 && second_lowest >= 0 && std::ranges::count(values, lowest) > 1;
  const bool is_low_outlier = lowest < -9 && second_lowest - lowest > inner_range / 2;
  if (count_nines(lowest) >= 2 && (is_only_negative || is_low_outlier)) {
    codes.push_back(lowest);
  } else if (is_only_negative) {
    notes.push_back(std::format("{0} is the only negative value; if it marks gaps, give --missing={0}",
                                format_number(lowest)));
  }
  if (highest > 99 && count_nines(highest) >= 3 && highest - second_highest > inner_range)
    codes.push_back(highest);
  return codes;
}

std::vector<double> copy_column(const Records& records, std::size_t column) {
  std::vector<double> values(records.sources.size());
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = records.values[row * records.names.size() + column];
  return values;
}

/// Moves the records whose `column` equals `code` to `records.skipped`, and returns their number.
std::size_t drop_records_with_code(Records& records, std::size_t column, double code) {
  const auto width = records.names.size();
  const auto row_count = records.sources.size();
  std::size_t output_row = 0;
  for (std::size_t row = 0; row < row_count; ++row) {
    if (records.values[row * width + column] == code) {
      records.skipped.push_back(records.sources[row]);
      continue;
    }
    for (std::size_t i = 0; i < width; ++i)
      records.values[output_row * width + i] = records.values[row * width + i];
    if (!records.times.empty()) records.times[output_row] = records.times[row];
    if (!records.utc_offsets.empty()) records.utc_offsets[output_row] = records.utc_offsets[row];
    records.sources[output_row++] = records.sources[row];
  }
  records.values.resize(output_row * width);
  records.sources.resize(output_row);
  if (!records.times.empty()) records.times.resize(output_row);
  if (!records.utc_offsets.empty()) records.utc_offsets.resize(output_row);
  return row_count - output_row;
}

}  // namespace

void drop_missing_codes(Records& records, const ColumnRequest& request) {
  const auto& marks = request.missing;
  const std::string_view advice = marks.empty() ? "; --missing none keeps it" : "";
  const auto width = records.names.size();
  for (std::size_t column = 0; column < width; ++column) {
    std::vector<double> codes;
    if (marks.empty()) codes = detect_missing_codes(copy_column(records, column), records.notes);
    for (const auto& mark : marks)
      if (const auto code = parse_any_number(mark)) codes.push_back(*code);
    for (const double code : codes) {
      const double stored_code = records.is_single_precision ? static_cast<float>(code) : code;
      const auto dropped_count = drop_records_with_code(records, column, stored_code);
      if (dropped_count == 0) continue;
      if (column + request.covariates.size() >= width)
        throw_error("{} {}: the covariate {} has the missing-value code {}; {}{}", records.line_noun,
                    std::size_t{records.skipped[records.skipped.size() - dropped_count].line},
                    quote_text(records.names[column]), format_number(code), missing_covariate_advice, advice);
      records.notes.push_back(std::format(
          "skipped {} with the missing-value code {}{}{}", format_count(dropped_count, "row"),
          format_number(code), width > 1 ? " in " + quote_text(records.names[column]) : "", advice));
    }
  }
}

}  // namespace memsde::cli::reader
