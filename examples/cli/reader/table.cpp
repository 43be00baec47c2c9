// Detects the layout of a text file: its separator, first data row and column types.
#include "reader/table.hpp"

#include <array>
#include <cmath>

#include "reader/cells.hpp"
#include "reader/dates.hpp"
#include "reader/header.hpp"
#include "reader/messages.hpp"

namespace memsde::cli::reader {
namespace {

/// The length of an ISO 8601 ordinal date without its hyphen, such as 2023002.
constexpr std::size_t basic_ordinal_date_length = 7;

bool is_data_cell(std::string_view text) { return is_number_or_date(text) || is_percentage(text); }

bool has_data_cell(const Row& row) {
  return !row.is_comment && std::ranges::any_of(row.fields, is_data_cell);
}

bool has_text_cell(const Row& row) {
  return std::ranges::any_of(row.fields,
                             [](const auto& cell) { return !is_missing_mark(cell) && !is_data_cell(cell); });
}

/// Returns the separator that best splits the sample into numbers and dates. It takes the first candidate
/// with at least 75% of the best score, which prefers the characters that cannot occur inside a number.
char detect_separator(const TextFile& file) {
  constexpr std::array separators = {'\t', ';', '|', ',', ' ', no_separator};
  std::array<int, separators.size()> scores{};
  for (std::size_t i = 0; i < separators.size(); ++i)
    for (const auto& row : file.sample_rows(separators[i]))
      if ((row.fields.size() > 1 || separators[i] == no_separator) && has_data_cell(row))
        scores[i] += has_text_cell(row) ? 1 : 2;
  const int best_score = std::ranges::max(scores);
  std::size_t index = 0;
  while (4 * scores[index] < 3 * best_score) ++index;
  return separators[index];
}

ColumnType detect_cell_type(std::string_view cell) {
  if (parse_any_number(cell)) return ColumnType::number;
  if (is_percentage(cell)) return ColumnType::percentage;
  if (is_time_of_day(cell)) return ColumnType::time_of_day;
  return is_date_or_time(cell) ? ColumnType::date : ColumnType::text;
}

/// Returns the type of most cells in `column`, so that an invalid cell is reported later and does not change
/// the type. A text cell has half the weight of the others. Numbers that are all dates, such as 20240131,
/// count as dates; those such as 2023002 do so only if `allows_ordinal_dates`.
ColumnType detect_column_type(const std::vector<Row>& rows, std::size_t column, bool allows_ordinal_dates) {
  std::array<std::size_t, std::to_underlying(ColumnType::percentage) + 1> votes{};
  bool are_numbers_dates = true;
  for (const auto& row : rows) {
    const auto cell = row[column];
    if (is_missing_mark(cell)) continue;
    const auto type = detect_cell_type(cell);
    votes[std::to_underlying(type)] += type == ColumnType::text ? 1 : 2;
    if (type == ColumnType::number && are_numbers_dates)
      are_numbers_dates = (allows_ordinal_dates || cell.size() != basic_ordinal_date_length) &&
                          has_only_digits(cell) && is_date_or_time(cell);
  }
  const auto type = static_cast<ColumnType>(std::ranges::max_element(votes) - votes.begin());
  return type == ColumnType::number && are_numbers_dates ? ColumnType::date : type;
}

/// Returns the column that best tells data rows from titles: the first of dates, or else the first of
/// numbers or times, or else the first of percentages. Returns nothing if all columns are text.
std::optional<std::size_t> find_key_column(const std::vector<ColumnType>& types) {
  auto key = std::ranges::find(types, ColumnType::date);
  if (key == types.end())
    key = std::ranges::find_if(
        types, [](ColumnType type) { return type == ColumnType::number || type == ColumnType::time_of_day; });
  if (key == types.end()) key = std::ranges::find(types, ColumnType::percentage);
  return key == types.end() ? std::nullopt : std::optional<std::size_t>(key - types.begin());
}

/// Returns the index in `rows` of the first data row, or `rows.size()` if there is none.
std::size_t find_first_data_row(const std::vector<Row>& rows, const Table& table, std::size_t key_column) {
  const auto is_full_row = [&](const Row& row) {
    return !row.is_comment && !row.is_blank() && row.fields.size() >= table.min_width;
  };
  // Among plain numbers, a percentage is more likely a column name, such as that of the quantile "5%".
  const auto is_valid_key =
      table.types[key_column] == ColumnType::percentage ? is_data_cell : is_number_or_date;
  const auto has_valid_key = [&](const Row& row) {
    return is_full_row(row) && is_valid_key(row[key_column]);
  };
  auto first = static_cast<std::size_t>(std::ranges::find_if(rows, has_valid_key) - rows.begin());
  // The rows just above are data too if their key is missing or invalid. They must not be skipped as titles.
  for (; first > 0 && first < rows.size() && is_full_row(rows[first - 1]); --first) {
    const auto& row = rows[first - 1];
    const auto key = row[key_column];
    const bool has_missing_key = !key.empty() && is_missing_mark(key) && !has_text_cell(row);
    const bool is_below_header =
        first > 1 && is_full_row(rows[first - 2]) && !rows[first - 2][table.min_width - 1].empty();
    const bool resembles_data = std::ranges::any_of(row.fields, is_valid_key) ||
                                is_valid_key(key.substr(key.rfind(' ') + 1)) || key.starts_with('#');
    if (!has_missing_key && (!is_below_header || !resembles_data)) break;
  }
  return first;
}

[[noreturn]] void throw_no_data(const std::vector<Row>& rows) {
  const auto invalid_row =
      std::ranges::find_if(rows, [](const Row& row) { return row.has_invalid_quotes && !row.is_comment; });
  throw_error(
      "has no data in its first 500 rows; numbers must look like -1234.5{}",
      invalid_row == rows.end() ? "" : std::format("; check the quotes on line {}", invalid_row->line));
}

/// Detects the layout of `file` for a given `separator`.
Table detect_layout(const TextFile& file, const ColumnRequest& request, char separator) {
  Table table;
  table.separator = separator;
  auto rows = file.sample_rows(separator);
  std::vector<Row> data_rows;
  std::ranges::copy_if(rows, std::back_inserter(data_rows), has_data_cell);
  const auto width = data_rows.empty() ? 0 : data_rows[data_rows.size() / 2].fields.size();
  for (std::size_t column = 0; column < width; ++column) {
    const auto type = table.types.emplace_back(detect_column_type(data_rows, column, false));
    // A trailing percentage is often a change from the previous row, which the first row omits.
    if (type != ColumnType::text && (type != ColumnType::percentage || table.min_width == 0))
      table.min_width = column + 1;
  }
  const auto key_column = find_key_column(table.types);
  const auto first = key_column ? find_first_data_row(rows, table, *key_column) : rows.size();
  if (first == rows.size()) throw_no_data(rows);
  for (std::size_t i = first; i < rows.size(); ++i)
    if (i == first || has_data_cell(rows[i])) table.sample.push_back(rows[i]);

  rows.resize(first);
  table.names.resize(width);
  read_header(rows, request, table);
  for (const auto& row : rows) require_valid_quotes(row, table.header_line);
  table.types.resize(table.names.size(), ColumnType::text);
  table.min_width = std::min(table.min_width, table.names.size());
  for (std::size_t column = 0; column < table.names.size(); ++column)
    if (table.types[column] == ColumnType::number && is_calendar_name(table.names[column]) &&
        table.sample[0][column].size() == basic_ordinal_date_length)
      table.types[column] = detect_column_type(table.sample, column, true);
  return table;
}

}  // namespace

Table detect_table(const TextFile& file, const ColumnRequest& request) {
  auto table = detect_layout(file, request, detect_separator(file));
  const char separator = table.separator;
  if ((separator != ',' && separator != ' ') || table.header_line > 0 ||
      is_evenly_spaced(table.get_sample_numbers(0)))
    return table;

  // Without a header to give the number of columns, "1,5" and "1 234" may each be one number or two.
  const auto is_one_number = [&](const Row& row) {
    return parse_any_number(strip_percent_sign(row.join_fields(separator))).has_value();
  };
  if (!std::ranges::all_of(table.sample, is_one_number) || request.decimal == '.') return table;
  auto one_column_table = detect_layout(file, request, no_separator);
  if (one_column_table.header_line > 0 || request.decimal == ',') return one_column_table;
  throw_line_error(table.sample[0].line,
                   "{} may be one number or several columns; add a header, or give --decimal , for one "
                   "number or --decimal . for columns",
                   quote_text(table.sample[0].join_fields(separator)));
}

std::string Table::get_label(std::size_t column) const {
  return names[column].empty() ? make_default_column_name(column) : names[column];
}

std::vector<double> Table::get_sample_numbers(std::size_t column) const {
  std::vector<double> numbers;
  for (const auto& row : sample)
    if (const auto number = parse_any_number(row[column])) numbers.push_back(*number);
  return numbers;
}

std::optional<char> Table::detect_decimal_mark() const {
  bool requires_point = false;
  bool requires_comma = false;
  for (const auto& row : sample) {
    for (std::size_t column = 0; column < types.size(); ++column) {
      if (types[column] != ColumnType::number && types[column] != ColumnType::percentage) continue;
      const auto cell = strip_percent_sign(row[column]);
      requires_point = requires_point || (parse_number(cell, '.') && !parse_number(cell, ','));
      requires_comma = requires_comma || (parse_number(cell, ',') && !parse_number(cell, '.'));
    }
  }
  if (requires_point == requires_comma) return std::nullopt;
  return requires_point ? '.' : ',';
}

std::string make_default_column_name(std::size_t column) { return std::format("column {}", column + 1); }

bool is_number_or_date(std::string_view text) { return parse_any_number(text) || is_date_or_time(text); }

bool is_calendar_name(std::string_view name) {
  return is_one_of(normalise_name(name),
                   {"year", "yr", "jahr", "date", "datum", "datetime", "timestamp", "decimal date"});
}

bool is_year_name(std::string_view name) { return is_one_of(normalise_name(name), {"year", "yr", "jahr"}); }

bool is_evenly_spaced(const std::vector<double>& numbers) {
  if (numbers.size() < 3) return false;
  const double step = numbers[1] - numbers[0];
  const auto is_uneven = [&](double a, double b) {
    return !(std::abs(b - a - step) < 1e-3 * std::abs(step));
  };
  return std::ranges::adjacent_find(numbers, is_uneven) == numbers.end();
}

}  // namespace memsde::cli::reader
