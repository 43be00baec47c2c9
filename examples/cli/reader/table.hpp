// Detects the layout of a text file: its separator, header, first data row and column types.
#pragma once

#include "reader/read_column.hpp"
#include "reader/text_file.hpp"

namespace memsde::cli::reader {

enum class ColumnType { text, number, date, time_of_day, percentage };

/// The layout of a text file, as detected from its first rows. Columns are indexed from 0.
struct Table {
  char separator = ',';
  std::size_t header_line = 0;  ///< Zero if there is no header.
  /// The fewest fields in a data row. A row may omit trailing text, but no number or date.
  std::size_t min_width = 0;
  std::vector<std::string> names;  ///< One for each column; empty where the file gives none.
  std::vector<ColumnType> types;   ///< One for each column.
  std::vector<Row> sample;         ///< The first data rows; never empty.

  /// Returns the name of `column`, or "column N" if it has none.
  std::string get_label(std::size_t column) const;
  /// Returns the numbers in `column` of `sample`, without the cells that are not numbers.
  std::vector<double> get_sample_numbers(std::size_t column) const;
  /// Returns '.' or ',' if `sample` has numbers that require that decimal mark and none that forbid it.
  std::optional<char> detect_decimal_mark() const;
};

/// Detects the layout of `file`. The names in `request` help to identify the header.
Table detect_table(const TextFile& file, const ColumnRequest& request);

/// Returns "column N", where N is `column` + 1.
std::string make_default_column_name(std::size_t column);
/// Returns whether `text` is a number, a date or a time of day.
bool is_number_or_date(std::string_view text);
/// Returns whether `name` always means time, as "year" and "date" do but "t" and "time" do not.
bool is_calendar_name(std::string_view name);
bool is_year_name(std::string_view name);
/// Returns whether there are at least three `numbers`, with a non-zero step that is constant to 0.1%.
bool is_evenly_spaced(const std::vector<double>& numbers);

}  // namespace memsde::cli::reader
