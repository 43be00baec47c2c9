// Parses columns of numbers that share one decimal mark.
#pragma once

#include "reader/ambiguous_format_parser.hpp"
#include "reader/table.hpp"

namespace memsde::cli::reader {

/// Collects finite numbers from one or more columns of a table. Any cell may decide the decimal mark, so the
/// values are final only after `finish`.
class NumberColumnParser {
 public:
  /// `table` must outlive the parser. `advice` is the suffix of the error for a cell that is not a number.
  NumberColumnParser(const Table& table, std::optional<char> decimal_mark, std::string_view advice);

  /// Parses `column` of `row`, and throws unless it is a finite number. "5.09%" gives 5.09. Either all
  /// the non-zero cells with the same `component` index have a percent sign, or none has.
  void add_cell(const Row& row, std::size_t column, std::size_t component);
  /// Returns the values in the order of the calls to `add_cell`, and appends its assumptions to `notes`.
  /// Throws if the decimal mark is ambiguous.
  std::vector<double> finish(std::vector<std::string>& notes);
  bool has_decimal_comma() const { return numbers_.is_alternative_selected(); }

 private:
  /// The first non-zero cell of a component, which decides whether the component holds percentages.
  struct FirstCell {
    std::size_t line = 0;  ///< Zero until there is such a cell.
    std::string text;
  };

  [[noreturn]] void throw_invalid_number(const Row& row, std::size_t column) const;
  void require_consistent_percent_sign(const Row& row, std::size_t column, std::size_t component);
  /// Selects the decimal mark if no cell has done so, from the table's other columns or its separator.
  void resolve_decimal_mark(std::vector<std::string>& notes);

  const Table& table_;
  std::string_view advice_;
  AmbiguousFormatParser numbers_;
  std::vector<FirstCell> first_cells_;  ///< One for each component.
};

}  // namespace memsde::cli::reader
