// Selects the value, time and group columns of a table.
#pragma once

#include <span>

#include "reader/table.hpp"

namespace memsde::cli::reader {

/// The columns to read, as indices from 0.
struct ColumnSelection {
  /// The columns of the series, and then those of its `covariate_count` covariates.
  std::vector<std::size_t> values;
  std::size_t covariate_count = 0;
  /// Whether `values` are the months January to December of one series, with a year in each row.
  bool is_year_by_month = false;
  std::optional<std::size_t> group;
  /// The columns that order the rows: none, one, a date and a time of day, or a year, a month and
  /// optionally a day.
  std::vector<std::size_t> time;
  bool time_is_date = false;
  /// A column of times or indices. A row without a digit in it is a total or a footer.
  std::optional<std::size_t> key;
  /// If no column orders the rows, a counter such as "frame". If it restarts, the file has several series.
  std::optional<std::size_t> counter;

  std::span<const std::size_t> get_series_columns() const {
    return std::span(values).first(values.size() - covariate_count);
  }
  std::span<const std::size_t> get_covariate_columns() const {
    return std::span(values).last(covariate_count);
  }
  /// Appends `columns` to `values` as the covariates.
  void append_covariates(const std::vector<std::size_t>& columns) {
    values.insert(values.end(), columns.begin(), columns.end());
    covariate_count = columns.size();
  }
};

/// Resolves the options of `request` and chooses defaults for the others. It sets the type of the group
/// column to text, since its cells are names even if they look like numbers, and may append to `notes`.
ColumnSelection select_columns(Table& table, const ColumnRequest& request, std::vector<std::string>& notes);

/// Converts a column number from 1 to `column_count` into an index from 0. Returns nothing for other text.
std::optional<std::size_t> parse_column_number(std::string_view text, std::size_t column_count);
/// Throws if `selection` uses a column twice.
void require_distinct_columns(const ColumnSelection& selection);

}  // namespace memsde::cli::reader
