// Reads records from a .npy array: assigns its axes to series, time steps and columns.
#include <cfloat>
#include <cmath>

#include "reader/cells.hpp"
#include "reader/columns.hpp"
#include "reader/messages.hpp"
#include "reader/npy_array.hpp"
#include "reader/records.hpp"

namespace memsde::cli::reader {
namespace {

/// The largest group number. A double rounds larger integers, which could merge two groups.
constexpr double max_group_number = 0x1p53 - 1;

/// Parses a column number, or the default name "column N" that a model stores for such a column.
std::optional<std::size_t> parse_array_column(std::string_view name, std::size_t column_count) {
  consume_prefix(name, {"column "});
  return parse_column_number(name, column_count);
}

/// Views an array as (series, time step, column), and converts it to `Records`.
class NpyRecordReader {
 public:
  explicit NpyRecordReader(const ColumnRequest& request)
      : request_(request), array_(request.file), are_rows_series_(normalise_name(request.group) == "rows") {
    assign_axes();
    select_array_columns();
    for (const auto column : columns_.values) records_.names.push_back(make_default_column_name(column));
    if (!columns_.time.empty()) records_.time_name = make_default_column_name(columns_.time[0]);
    records_.is_single_precision = array_.is_single_precision();
  }

  Records read_records() && {
    for (std::uint32_t series = 0; series < series_axis_.length; ++series) {
      if (!columns_.group) records_.group_names.push_back(are_rows_series_ ? std::to_string(series + 1) : "");
      for (std::uint32_t step = 0; step < time_axis_.length; ++step) add_record(series, step);
    }
    if (const auto& skipped = records_.skipped; !skipped.empty())
      records_.notes.push_back(std::format("skipped {} with NaN (first at {})",
                                           format_count(skipped.size(), records_.line_noun),
                                           format_position(skipped[0])));
    return std::move(records_);
  }

 private:
  /// The default value stands for an axis that the array does not have.
  struct Axis {
    std::size_t length = 1;
    std::size_t stride = 0;  ///< In elements.
  };

  Axis get_axis(std::size_t index) const {
    return index < array_.shape().size() ? Axis{array_.shape()[index], array_.get_stride(index)} : Axis{};
  }

  std::string describe_layout() const {
    return std::format("the shape {} is read as {}{} with {}", array_.format_shape(),
                       series_axis_.length > 1 ? std::format("{} series of ", series_axis_.length) : "",
                       format_count(time_axis_.length, "time"), format_count(column_axis_.length, "column"));
  }
  std::string_view get_group_rows_advice() const {
    return are_rows_series_ ? "" : "; if each row is a series, as memsde writes them, give --group rows";
  }
  /// Returns the position of a record for a message, such as "row 3" or "series 2, step 3".
  std::string format_position(RecordSource source) const {
    return std::format("{}{} {}",
                       are_rows_series_ ? "series " + records_.group_names[source.group] + ", " : "",
                       records_.line_noun, std::size_t{source.line});
  }

  /// Time runs along axis 0, or along axis 1 with --group rows or for an array of one row.
  void assign_axes() {
    const auto rank = array_.shape().size();
    if (rank == 3 && !are_rows_series_)
      throw_error("has the shape {}; give --group rows to read it as series, times and columns",
                  array_.format_shape());
    const bool is_one_column_requested = request_.time.empty() && request_.group.empty() &&
                                         request_.covariates.empty() &&
                                         (request_.column.empty() || parse_array_column(request_.column, 1));
    const bool is_row_vector = get_axis(0).length == 1 && is_one_column_requested;
    const std::size_t time_index = rank > 1 && (are_rows_series_ || is_row_vector) ? 1 : 0;
    if (time_index == 1) series_axis_ = get_axis(0);
    time_axis_ = get_axis(time_index);
    column_axis_ = get_axis(time_index + 1);
    records_.line_noun = time_index == 1 ? "step" : "row";
    if (series_axis_.length * time_axis_.length > max_lines)
      throw_error("has more than 100,000,000 times in all, which is the limit");
    if (column_axis_.length > time_axis_.length)
      records_.notes.push_back(describe_layout().append(get_group_rows_advice()));
  }

  [[noreturn]] void throw_column_error(std::string_view fault, std::string_view option) const {
    throw_error("{}: {}; give {} a number from 1 to {}{}", fault, describe_layout(), option,
                column_axis_.length, get_group_rows_advice());
  }

  /// Returns the index of the column `name`, or throws an error that mentions `option`.
  std::size_t find_array_column(std::string_view name, std::string_view option) const {
    const auto column = parse_array_column(name, column_axis_.length);
    if (!column) throw_column_error("has no column " + quote_text(name), option);
    return *column;
  }

  /// Fills `columns_`. Without --column, exactly one column must remain beside those of time, group and
  /// covariates.
  void select_array_columns() {
    auto& values = columns_.values;
    if (!request_.group.empty() && !are_rows_series_)
      columns_.group = find_array_column(request_.group, "--group");
    if (!request_.time.empty()) columns_.time = {find_array_column(request_.time, "--time")};
    std::vector<std::size_t> covariates;
    covariates.reserve(request_.covariates.size());
    for (const auto& name : request_.covariates)
      covariates.push_back(find_array_column(name, "--covariates"));
    if (!request_.column.empty()) {
      for (const auto& name : split_list(request_.column))
        values.push_back(find_array_column(name, "--column"));
    } else if (!request_.reads_only_covariates) {
      for (std::size_t column = 0; column < column_axis_.length && values.size() < 2; ++column)
        if (column != columns_.group && !std::ranges::contains(columns_.time, column) &&
            !std::ranges::contains(covariates, column))
          values.push_back(column);
      if (values.size() != 1) throw_column_error("it is not clear which column to read", "--column");
    }
    columns_.append_covariates(covariates);
    require_distinct_columns(columns_);
  }

  /// Adds the record at `step` of `series`, or counts it as skipped if one of its values is NaN.
  void add_record(std::uint32_t series, std::uint32_t step) {
    RecordSource source{.line = step + 1, .group = series};
    const auto get_cell = [&](std::size_t column) {
      return array_[series * series_axis_.stride + step * time_axis_.stride + column * column_axis_.stride];
    };
    const auto get_bounded_cell = [&](std::size_t column, double max_magnitude, const char* remedy) {
      const double value = get_cell(column);
      if (std::abs(value) <= max_magnitude) return value;
      throw_error("{}: {} holds {}; {}", format_position(source), make_default_column_name(column),
                  format_number(value), remedy);
    };
    const auto is_nan = [&](std::size_t column) { return std::isnan(get_cell(column)); };
    const bool has_missing_value = std::ranges::any_of(columns_.get_series_columns(), is_nan);
    if (columns_.group) {
      if (has_missing_value && is_nan(*columns_.group)) return;  // The row is padding.
      const double number =
          get_bounded_cell(*columns_.group, max_group_number, "give every row a group below 2^53");
      // The comparison maps -0 to 0.
      source.group =
          group_indices_.find_or_add(format_number(number == 0 ? 0 : number), records_.group_names);
    }
    if (has_missing_value) {
      records_.skipped.push_back(source);
      return;
    }
    for (const auto column : columns_.get_covariate_columns())
      if (is_nan(column))
        throw_error("{}: the covariate {} is NaN; {}", format_position(source),
                    make_default_column_name(column), missing_covariate_advice);
    records_.sources.push_back(source);
    for (const auto column : columns_.values)
      records_.values.push_back(get_bounded_cell(column, DBL_MAX, "correct it, or write NaN for a gap"));
    for (const auto column : columns_.time)
      records_.times.push_back(get_bounded_cell(column, DBL_MAX, "give every value a finite time"));
  }

  const ColumnRequest& request_;
  NpyArray array_;
  bool are_rows_series_;  ///< Whether --group is "rows".
  Axis series_axis_, time_axis_, column_axis_;
  ColumnSelection columns_;
  Records records_;
  GroupIndexMap group_indices_;
};

}  // namespace

Records read_npy_records(const ColumnRequest& request) { return NpyRecordReader(request).read_records(); }

}  // namespace memsde::cli::reader
