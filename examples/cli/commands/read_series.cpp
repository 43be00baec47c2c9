// The definitions for read_series.hpp.
#include "commands/read_series.hpp"

#include <algorithm>
#include <format>

#include "output/format_values.hpp"
#include "output/standard_streams.hpp"

namespace memsde::cli {
namespace {

/// Returns the standard deviation of the differences of `values`, divided by that of `values`. It is
/// about 1.4 for white noise, and near 0 for a random walk.
double compute_difference_ratio(const std::vector<double>& values) {
  if (values.size() < 3) return 1;
  const Eigen::ArrayXd array = Eigen::ArrayXd::Map(values.data(), std::ssize(values));
  const double difference_deviation =
      detail::compute_moments(array.tail(array.size() - 1) - array.head(array.size() - 1)).deviation;
  return difference_deviation / detail::compute_moments(array).deviation;
}

/// Guesses the kind of `values`, for use in messages only.
Kind suggest_kind(const std::vector<double>& values) {
  if (compute_difference_ratio(values) > 0.7) return Kind::noise;
  return std::ranges::min(values) > 0 ? Kind::log_path : Kind::path;
}

/// Parses `kind_name`, the value of --kind, and warns if it is implausible for `values`, which are one column
/// of one track. If `kind_name` is empty, throws an error that explains the kinds and suggests one.
Kind parse_kind(const std::string& kind_name, const std::vector<double>& values) {
  if (kind_name.empty()) {
    throw InvalidArgument(
        std::format("--kind is required, because the wrong kind gives a wrong Hurst exponent:\n"
                    "  noise     stationary values that vary around a mean (returns, river levels)\n"
                    "  path      levels that accumulate their increments (positions, running totals)\n"
                    "  log-path  positive levels whose increments are proportional to the level (prices)\n"
                    "These values look like --kind {}",
                    get_enum_name(suggest_kind(values))));
  }
  const Kind kind = parse_enum_name<Kind>("--kind", kind_name);
  const double ratio = compute_difference_ratio(values);
  if (values.size() >= 100 && (kind == Kind::noise ? ratio < 0.2 : ratio > 1.2))
    print_warning(std::format("these values look more like --kind {}", get_enum_name(suggest_kind(values))));
  return kind;
}

/// Completes `request` with the covariates and the time axis of `model_data`.
void apply_model_columns(const Dataset& model_data, ColumnRequest& request) {
  request.covariates = model_data.covariate_names;
  request.has_model_covariates = true;
  request.time_unit = model_data.time_unit;
  if (model_data.time_unit == "days") request.model_times = model_data.track().times;
}

/// Reads the file of `request` and prints the reader's notes. The kind of the result is arbitrary.
Dataset read_tracks(const ColumnRequest& request) {
  Columns columns = read_columns(request);
  for (const std::string& note : columns.notes) print_diagnostic(note);
  if (columns.has_ambiguous_dates && !request.has_model_covariates)
    print_diagnostic(
        "the dates are ambiguous, so they only order the rows; --date-order lets a model store them");
  Dataset data(Kind::noise, {}, columns.names);
  data.time_unit = columns.time_unit;
  data.covariate_names = columns.covariate_names;
  for (Group& group : columns.groups) {
    for (double& time : group.times) time += columns.time_origin;
    data.tracks.push_back({std::move(group.values), std::move(group.times), std::move(group.name),
                           std::move(group.covariates)});
    if (group.dates) data.tracks.back().dates = DateRange{group.dates->first, group.dates->second};
  }
  return data;
}

/// Completes `arguments` so that the file is read in the same way as the data of `model`.
void apply_model_defaults(const FittedModel& model, DataArguments& arguments) {
  const Dataset& model_data = model.data;
  const bool has_times = !model_data.tracks[0].times.empty();
  detail::require(has_times != arguments.time.empty(), "--time", has_times ? "missing" : "given",
                  has_times ? "given" : "omitted", ", as it was when the model was fitted");
  arguments.has_season = model.season.period > 0;
  arguments.model_row_count = model_data.size();
  if (arguments.column.empty() && model_data.dimension() > 1) {
    for (Index i = 0; i < model_data.dimension(); ++i)
      arguments.column += (i == 0 ? "" : ",") + model_data.components[i];
  }
  apply_model_columns(model_data, arguments);
  if (arguments.kind.empty()) arguments.kind = get_enum_name(model_data.kind);
}

/// Throws if `data` differs from `model_data` in its time unit or in the order of its columns. A column with
/// a new name gets only a warning.
void require_matching_columns(const Dataset& data, const Dataset& model_data) {
  detail::require(data.time_unit == model_data.time_unit, "--time", "a column of dates",
                  "a column of numbers, as it was when the model was fitted");
  for (Index i = 0; i < std::min(data.dimension(), model_data.dimension()); ++i) {
    const std::string& name = data.components[i];
    const std::string& expected_name = model_data.components[i];
    if (name == expected_name) continue;
    detail::require(!std::ranges::contains(model_data.components, name),
                    std::format("entry {} of --column", i + 1), name, expected_name,
                    ", in the model's order");
    print_warning(std::format("reading {} instead of the model's column {}", name, expected_name));
  }
}

}  // namespace

Series read_series(const DataArguments& arguments) {
  Column column = read_column(arguments);
  for (const std::string& note : column.notes) print_diagnostic(note);
  const Kind kind = parse_kind(arguments.kind, column.values);
  return {std::move(column.values), kind, std::move(column.times)};
}

Dataset read_dataset(DataArguments arguments, const FittedModel* model) {
  if (model != nullptr) apply_model_defaults(*model, arguments);
  Dataset data = read_tracks(arguments);
  const Trajectory& longest_track = data.track();
  std::vector<double> first_column(data.length(longest_track));
  for (Index i = 0; i < std::ssize(first_column); ++i)
    first_column[i] = longest_track.values[i * data.dimension()];
  data.kind = parse_kind(arguments.kind, first_column);
  if (model == nullptr) return data;
  require_matching_columns(data, model->data);
  data.covariate_names = model->data.covariate_names;  // the file's may differ in letter case
  return data;
}

Trajectory read_future_covariates(ColumnRequest request, const FittedModel& model,
                                  const std::string& track_name) {
  apply_model_columns(model.data, request);
  request.reads_only_covariates = true;
  request.compares_dates = !model.data.time_unit.empty() || model.data.track(track_name).dates.has_value();
  Dataset data = read_tracks(request);
  const auto track = request.group.empty() ? data.tracks.begin()
                                           : std::ranges::find(data.tracks, track_name, &Trajectory::name);
  detail::require(track != data.tracks.end(), "--covariates-file", request.file.string(),
                  "a file with rows for the track \"", track_name, "\"");
  return std::move(*track);
}

void require_later_dates(const Trajectory& new_rows, const Dataset& model_data, const std::string& track_name,
                         const std::filesystem::path& file) {
  const bool is_only_track = track_name.empty() && model_data.tracks.size() == 1;
  const auto track = is_only_track ? model_data.tracks.begin()
                                   : std::ranges::find(model_data.tracks, track_name, &Trajectory::name);
  if (track == model_data.tracks.end()) return;
  const auto require_later = [&](double first, double last, const std::string& unit) {
    if (first > last) return;
    throw InvalidArgument(std::format(
        "{}: the first date{} is {}, but must be after the model's last, {}; give only the later rows",
        file.string(), track_name.empty() ? "" : " of track " + track_name, format_time(first, unit),
        format_time(last, unit)));
  };
  if (!model_data.time_unit.empty() && !new_rows.times.empty() && !track->times.empty())
    require_later(new_rows.times.front(), track->times.back(), model_data.time_unit);
  if (new_rows.dates && track->dates) require_later(new_rows.dates->first, track->dates->last, "days");
}

std::string select_track(const Dataset& data, const std::string& requested_name) {
  const std::string& track_name = data.track(requested_name).name;
  if (requested_name.empty() && data.tracks.size() > 1)
    print_diagnostic(std::format("using the longest track, {}; --track selects another", track_name));
  return track_name;
}

}  // namespace memsde::cli
