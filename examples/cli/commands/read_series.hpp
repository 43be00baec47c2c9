// Reads the data that a command's arguments specify.
#pragma once

#include "commands/commands.hpp"
#include "memsde/series/model/fitted_model.hpp"

namespace memsde::cli {

/// Reads one column of one series, and prints the reader's notes on standard error.
Series read_series(const DataArguments& arguments);

/// Reads any number of columns and tracks, and prints the reader's notes on standard error. Dates count from
/// 1970, so that the times of different files are comparable.
///
/// If `model` is given, its data supply the covariates and the defaults of --kind and of a vector's --column,
/// and the file must match them in its use of --time, its time unit and its column order.
Dataset read_dataset(DataArguments arguments, const FittedModel* model = nullptr);

/// Reads the future rows of the covariates of `model` for the track `track_name`, from the file of `request`.
/// The result has no values. If the file has dates, it has times if the model does, and otherwise a date
/// range.
Trajectory read_future_covariates(ColumnRequest request, const FittedModel& model,
                                  const std::string& track_name);

/// Throws, with both dates in ISO 8601, unless `new_rows` from `file` start after the end of the track
/// `track_name` of `model_data`. It does nothing if there is no such track, or if either has no dates.
void require_later_dates(const Trajectory& new_rows, const Dataset& model_data, const std::string& track_name,
                         const std::filesystem::path& file);

/// Returns the name of the track that --track selects. An empty `requested_name` selects the longest track,
/// and prints a note if there are several.
std::string select_track(const Dataset& data, const std::string& requested_name);

}  // namespace memsde::cli
