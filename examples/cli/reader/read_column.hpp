// The reader's public interface: reads time series from delimited text or from a .npy array.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace memsde::cli {

/// The order of the first two numbers in a date such as 01/02/2024.
enum class DateOrder { unknown, day_first, month_first };

/// The file and columns to read. Most members hold the command-line option that their comment names.
struct ColumnRequest {
  std::filesystem::path file;
  /// --column: names or 1-based numbers, separated by commas. If empty, there must be only one candidate.
  std::string column;
  std::string time;  ///< --time: a name or a 1-based number. If empty, the rows are equally spaced.
  DateOrder date_order = DateOrder::unknown;  ///< --date-order dmy|mdy
  std::optional<char> decimal;                ///< --decimal: '.' or ','.
  /// --missing: additional missing-value marks. Any entry disables the detection of codes such as -999.
  std::vector<std::string> missing;
  bool keep_order = false;  ///< --keep-order: if `time` is empty, no date column orders the rows.
  /// --group: the column that names each row's series, or "rows" if each row of an array is a series.
  std::string group;
  std::string time_unit;  ///< "days" or "months". If empty, the spacing of the dates selects the unit.
  /// Makes it an error to skip a row inside a series without `time`, since that would shift the season.
  bool has_season = false;
  /// The number of rows in a fitted model, or 0. `has_season` does not apply to a file with as many, because
  /// `fit` may have detected the season after it skipped the same rows.
  std::size_t model_row_count = 0;
  /// The times of a fitted series that the file continues, in days since 1970, or empty. Timestamps with
  /// UTC offsets are converted to the same clock as these, either local time or UTC.
  std::vector<double> model_times;
  /// --covariates: names or 1-based numbers. A row that has its values must have each of these too.
  std::vector<std::string> covariates;
  bool has_model_covariates = false;  ///< Whether `covariates` are the names that a fitted model stores.
  /// Reads only `covariates`, so that no row may be skipped. If `time_unit` is given, a column of dates gives
  /// the rows their times even without `time`.
  bool reads_only_covariates = false;
  /// Makes ambiguous dates an error even without `time`, because they are compared with those of a model.
  bool compares_dates = false;
};

/// One scalar series.
struct Column {
  std::string name;
  std::vector<double> values;  ///< Finite, oldest first, and never empty.
  /// Empty without --time, and otherwise strictly increasing. Numbers are unchanged. Dates become days since
  /// the first value, or months if they are monthly, quarterly or yearly.
  std::vector<double> times;
  std::vector<std::string> notes;  ///< Messages for standard error on what was used, skipped or assumed.
};

/// One scalar or vector series of a file.
struct Group {
  std::string name;  ///< Empty without --group.
  /// Row-major, with one value for each of `Columns::names` in a row. Finite, oldest first, and never empty.
  std::vector<double> values;
  std::vector<double> times;            ///< Empty without --time, and otherwise strictly increasing.
  std::vector<double> covariates = {};  ///< Row-major, with one value for each of `Columns::covariate_names`.
  /// Without `times`, the dates of the first and the last row, in days since 1970 in UTC. Absent unless a
  /// column of years or of unambiguous dates orders the rows.
  std::optional<std::pair<double, double>> dates = std::nullopt;
};

/// All the series of a file, on a common time axis.
struct Columns {
  std::vector<std::string> names;  ///< The names of the value columns.
  std::vector<std::string> covariate_names;
  std::vector<Group> groups;  ///< In order of first appearance, and never empty.
  /// `time_origin + time` is the number of days or months since the start of 1970. Zero for numeric times.
  double time_origin = 0;
  std::string time_unit;  ///< "days" or "months" if --time holds dates, and otherwise empty.
  /// Whether the dates that order the rows have several readings, all of which give the same order.
  bool has_ambiguous_dates = false;
  std::vector<std::string> notes;  ///< Messages for standard error on what was used, skipped or assumed.
};

/// Reads series from delimited text, in one pass, or from a .npy array. If the file is invalid or ambiguous,
/// throws std::invalid_argument with the file's name, the line, the value and a remedy.
Columns read_columns(const ColumnRequest& request);

/// Calls `read_columns`, and throws std::invalid_argument unless the result is one scalar series.
Column read_column(const ColumnRequest& request);

}  // namespace memsde::cli
