// The forecast command.
#include <cmath>
#include <format>
#include <print>

#include "commands/read_series.hpp"
#include "memsde/fit/forecast.hpp"
#include "memsde/io/array_file.hpp"
#include "memsde/io/model_file.hpp"
#include "output/format_values.hpp"
#include "output/plots.hpp"
#include "output/print_json.hpp"
#include "output/standard_streams.hpp"
#include "output/validate_outputs.hpp"
#include "reader/messages.hpp"

namespace memsde::cli {
namespace {

/// Returns an array with one element for each step of `result`: `make_element(row)` for a scalar series, or
/// an array of those for the `dimension` components of a vector series.
template <class MakeElement>
[[gnu::cold]] Json make_step_array(const Forecast& result, Index dimension, MakeElement make_element) {
  Json steps = Json::array();
  for (Index first_row = 0; first_row < result.mean.size(); first_row += dimension) {
    Json components = Json::array();
    for (Index i = 0; i < dimension; ++i) components.push_back(make_element(first_row + i));
    steps.push_back(dimension == 1 ? components[0] : components);
  }
  return steps;
}

/// Returns the object that `forecast --json` prints, for a series with `dimension` components.
[[gnu::cold]] Json make_forecast_json(const Forecast& result, Index dimension) {
  const auto make_probability_array = [&](const Eigen::MatrixXd& values) {
    return make_step_array(result, dimension, [&](Index row) {
      Json object = Json::object();
      for (Index j = 0; j < values.cols(); ++j)
        object[format_probability_key(result.probabilities[j])] = values(row, j);
      return object;
    });
  };
  return {{"times", result.times},
          {"mean", make_step_array(result, dimension, [&](Index row) { return result.mean[row]; })},
          {"sd", make_step_array(result, dimension, [&](Index row) { return result.sd[row]; })},
          {"quantiles", make_probability_array(result.quantiles)},
          {"expected_shortfall", make_probability_array(result.expected_shortfall)}};
}

/// Prints a table with a row for each step and component of `result`, which is a forecast of `data`.
/// Its last columns are `values`, which has a column for each probability.
[[gnu::cold]] void print_forecast(const Forecast& result, const Eigen::MatrixXd& values,
                                  const Dataset& data) {
  // Use enough significant digits to show the standard deviation's effect on a much larger mean.
  const double ratio = result.mean.cwiseAbs().maxCoeff() / result.sd.minCoeff();
  const int digit_count = ratio < 1e12 ? 5 + static_cast<int>(std::log10(std::max(ratio / 10, 1.0))) : 16;
  const int width = digit_count + 6;
  const auto print_text = [&](std::string_view text) { std::print(" {:>{}}", text, width); };
  const auto print_number = [&](double value) { std::print(" {:{}.{}g}", value, width, digit_count); };
  const bool has_times = !data.tracks[0].times.empty();
  std::print("ahead");
  if (has_times) print_text("time");
  if (data.dimension() > 1) print_text("column");
  print_text("mean");
  print_text("sd");
  for (const double probability : result.probabilities) print_text(format_percentage(probability));
  for (Index row = 0; row < result.mean.size(); ++row) {
    const Index step = row / data.dimension();
    std::print("\n{:5}", step + 1);
    if (has_times) print_text(format_time(result.times[step], data.time_unit));
    if (data.dimension() > 1) print_text(data.components[row % data.dimension()]);
    print_number(result.mean[row]);
    print_number(result.sd[row]);
    for (Index j = 0; j < values.cols(); ++j) print_number(values(row, j));
  }
  std::print("\n");
}

/// Returns the rows of --covariates-file for the track `track_name`, or no rows if `model` has no covariates.
Trajectory read_covariates_file(const ForecastArguments& arguments, const FittedModel& model,
                                const std::string& track_name) {
  const std::filesystem::path& file = arguments.covariates_file.file;
  const std::vector<std::string>& names = model.data.covariate_names;
  if (names.empty()) {
    detail::require(file.empty(), "--covariates-file", file.string(),
                    "omitted, because the model has no covariates");
    return {};
  }
  detail::require(!file.empty(), "--covariates-file", "missing",
                  "a file with the future rows of the model's covariates, ", reader::quote_list(names));
  Trajectory rows = read_future_covariates(arguments.covariates_file, model, track_name);
  require_later_dates(rows, model.data, track_name, file);
  const Index row_count = std::ssize(rows.covariates) / std::ssize(names);
  detail::require(row_count >= arguments.horizon, "the number of rows in --covariates-file", row_count,
                  "at least --horizon, ", arguments.horizon);
  if (row_count > arguments.horizon)
    print_diagnostic(
        std::format("using the first {} of the {} rows of covariates", arguments.horizon, row_count));
  return rows;
}

/// Throws unless each of `covariate_times` is within half a step of the time that its row was used to
/// forecast.
void require_matching_times(const std::vector<double>& covariate_times, const Forecast& result,
                            const FittedModel& model) {
  const std::string& unit = model.data.time_unit;
  for (std::size_t i = 0; i < std::min(covariate_times.size(), result.times.size()); ++i) {
    if (std::abs(covariate_times[i] - result.times[i]) <= model.step / 2) continue;
    throw InvalidArgument(
        std::format("the date of row {0} of --covariates-file is {1}, but must be that of step {0} of the "
                    "forecast, {2}; --keep-order ignores the file's dates",
                    i + 1, format_time(covariate_times[i], unit), format_time(result.times[i], unit)));
  }
}

}  // namespace

void run_forecast(const ForecastArguments& arguments, const GlobalOptions& global_options) {
  if (arguments.paths && global_options.output.empty())
    throw InvalidArgument("--paths requires -o, the file to which the scenarios are written");
  const InputFiles inputs{.data = arguments.covariates_file.file, .model = arguments.model};
  validate_outputs(global_options, inputs);
  const FittedModel model = load_model(arguments.model);
  ForecastOptions options{.horizon = arguments.horizon,
                          .scenarios = global_options.output.empty() ? 0 : arguments.paths.value_or(1000),
                          .seed = static_cast<std::uint64_t>(global_options.seed),
                          .threads = global_options.threads,
                          .parameter_uncertainty = !arguments.known_parameters,
                          .track = select_track(model.data, arguments.track)};
  if (!arguments.quantiles.empty()) options.probabilities = arguments.quantiles;
  if (arguments.paths) detail::require_between("--paths", *arguments.paths, 1, limits::paths);
  const Trajectory future_rows = read_covariates_file(arguments, model, options.track);
  options.covariates = future_rows.covariates;
  const Forecast result = forecast(model, options);
  require_matching_times(future_rows.times, result, model);
  if (!global_options.output.empty()) save_array(global_options.output, result.scenarios, inputs.get_paths());
  if (!global_options.plot.empty())
    plot_forecast(model, options).save(global_options.plot, inputs.get_paths());
  if (global_options.json) {
    print_json(make_forecast_json(result, model.data.dimension()));
    return;
  }
  print_forecast(result, result.quantiles, model.data);
  if (arguments.shortfall) {
    std::println(
        "Expected shortfall (the mean below each quantile up to 50%, and above each of the others):");
    print_forecast(result, result.expected_shortfall, model.data);
  }
  if (!global_options.output.empty())
    std::println("Wrote {} scenarios to {}", options.scenarios, global_options.output.string());
}

}  // namespace memsde::cli
