// Parses columns of numbers that share one decimal mark.
#include "reader/number_column.hpp"

#include <cmath>

#include "reader/cells.hpp"

namespace memsde::cli::reader {
namespace {

std::optional<double> parse_finite_number(std::string_view cell, bool has_decimal_comma) {
  const auto value = parse_number(strip_percent_sign(cell), has_decimal_comma ? ',' : '.');
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace

NumberColumnParser::NumberColumnParser(const Table& table, std::optional<char> decimal_mark,
                                       std::string_view advice)
    : table_(table), advice_(advice), first_cells_(table.names.size()) {
  if (decimal_mark) numbers_.select_format(decimal_mark == ',');
}

void NumberColumnParser::add_cell(const Row& row, std::size_t column, std::size_t component) {
  const auto cell = row[column];
  if (!numbers_.add_cell(cell, row.line,
                         [cell](bool is_comma) { return parse_finite_number(cell, is_comma); }))
    throw_invalid_number(row, column);
  if (numbers_.values.back() != 0) require_consistent_percent_sign(row, column, component);
}

std::vector<double> NumberColumnParser::finish(std::vector<std::string>& notes) {
  resolve_decimal_mark(notes);
  for (const auto& cell : first_cells_)
    if (cell.text.ends_with('%'))
      notes.push_back(
          std::format("read percentages such as {} without dividing by 100", quote_text(cell.text)));
  return std::move(numbers_.values);
}

void NumberColumnParser::throw_invalid_number(const Row& row, std::size_t column) const {
  const auto cell = row[column];
  const auto subject = std::format("{} in {}", quote_text(cell), quote_text(table_.get_label(column)));
  if (parse_finite_number(cell, false) || parse_finite_number(cell, true))
    throw_line_error(row.line, "{} has another decimal mark than {}", subject,
                     numbers_.describe_selection("--decimal"));
  throw_line_error(row.line, "{} is not a finite number{}", subject, advice_);
}

void NumberColumnParser::require_consistent_percent_sign(const Row& row, std::size_t column,
                                                         std::size_t component) {
  auto& first_cell = first_cells_[component];
  if (first_cell.line == 0) first_cell = {row.line, std::string(row[column])};
  if (row[column].ends_with('%') == first_cell.text.ends_with('%')) return;
  throw_line_error(row.line,
                   "only one of {} in {} and {} on line {} has a percent sign, so their units may differ; "
                   "write all the values in one form",
                   quote_text(row[column]), quote_text(table_.get_label(column)), quote_text(first_cell.text),
                   first_cell.line);
}

void NumberColumnParser::resolve_decimal_mark(std::vector<std::string>& notes) {
  if (!numbers_.is_ambiguous()) return;
  if (const auto decimal_mark = table_.detect_decimal_mark()) {
    numbers_.select_format(decimal_mark == ',');
    return;
  }
  // "1.234" usually has three decimals. A thousands point is common only in files separated by semicolons.
  if (table_.separator == ';' || numbers_.deciding_cell.contains(','))
    throw_line_error(numbers_.deciding_line,
                     "{} may have a decimal mark or a thousands separator; give --decimal . or --decimal ,",
                     numbers_.deciding_cell);
  if (table_.separator != ',')
    notes.push_back(
        std::format("read the point in {} as a decimal mark; if it separates thousands, give --decimal ,",
                    numbers_.deciding_cell));
  numbers_.select_format(false);
}

}  // namespace memsde::cli::reader
