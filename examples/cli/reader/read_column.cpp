// Runs the reader's stages: parse the file into records, drop missing-value codes, and split into series.
#include "reader/read_column.hpp"

#include "reader/cells.hpp"
#include "reader/groups.hpp"
#include "reader/messages.hpp"
#include "reader/missing_codes.hpp"
#include "reader/npy_array.hpp"

namespace memsde::cli {
namespace {

/// Moves the last `covariate_count` value columns of `columns` to its covariates.
void separate_covariates(Columns& columns, std::ptrdiff_t covariate_count) {
  if (covariate_count == 0) return;
  const auto width = std::ssize(columns.names);
  const auto value_count = width - covariate_count;
  columns.covariate_names.assign(columns.names.begin() + value_count, columns.names.end());
  columns.names.resize(value_count);
  for (Group& group : columns.groups) {
    const std::vector<double> cells = std::exchange(group.values, {});
    for (std::ptrdiff_t i = 0; i < std::ssize(cells); ++i)
      (i % width < value_count ? group.values : group.covariates).push_back(cells[i]);
  }
}

}  // namespace

Columns read_columns(const ColumnRequest& request) {
  using namespace reader;
  if (request.decimal && request.decimal != '.' && request.decimal != ',')
    throw_error("--decimal is {:?}, but must be '.' or ','", *request.decimal);
  if (!is_one_of(request.time_unit, {"", "days", "months"}))
    throw_error("time_unit is {}, but must be days or months", quote_text(request.time_unit));
  try {
    auto records = is_npy_file(request.file) ? read_npy_records(request) : read_text_records(request);
    drop_missing_codes(records, request);
    if (records.values.empty()) {
      if (!request.reads_only_covariates)
        records.names.resize(records.names.size() - request.covariates.size());
      throw_error("{} {} is missing", records.names.size() == 1 ? "every value of" : "in every row, one of",
                  quote_list(records.names));
    }
    Columns columns = split_into_groups(std::move(records), request);
    separate_covariates(columns, std::ssize(request.covariates));
    return columns;
  } catch (const std::invalid_argument& error) {
    throw_error("{}: {}", request.file.string(), error.what());
  }
}

Column read_column(const ColumnRequest& request) {
  auto columns = read_columns(request);
  if (columns.names.size() > 1 || columns.groups.size() > 1)
    reader::throw_error("{}: only one series can be used here; give --column one column, and no --group",
                        request.file.string());
  auto& series = columns.groups[0];
  return {std::move(columns.names[0]), std::move(series.values), std::move(series.times),
          std::move(columns.notes)};
}

}  // namespace memsde::cli
