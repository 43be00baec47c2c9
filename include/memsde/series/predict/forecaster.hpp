// Computes a forecast by simulating paths from the end of a history and summarising them.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <string_view>
#include <utility>
#include <vector>

#include "memsde/series/model/data_compatibility.hpp"
#include "memsde/series/predict/forecast_options.hpp"
#include "memsde/series/predict/gaussian_quantile_paths.hpp"
#include "memsde/series/predict/path_allocation.hpp"

namespace memsde::detail {

/// Throws `InvalidArgument` unless each of `probabilities` is between 0 and 1. `caller` starts the message.
void validate_probabilities(std::string_view caller, const std::vector<double>& probabilities);

/// Throws `InvalidArgument` if an option is out of range.
void validate_forecast_options(const ForecastOptions& options);

/// Returns the time index of `history`, which is one track, followed by the times to forecast.
TimeIndex make_forecast_time_index(const SeriesModel& model, const Dataset& history,
                                   const ForecastOptions& options);

/// Returns `track` as the history of a forecast: with its outliers replaced if `model` does that, and with
/// the future covariates of `options` appended.
Dataset make_forecast_history(const FittedModel& model, const Trajectory& track,
                              const ForecastOptions& options);

/// Returns whether the forecasts of `model` have a mean and a variance. An exponential or a power of a
/// heavy-tailed variable may have neither.
inline bool has_finite_moments(const SeriesModel& model) {
  return (model.kind != Kind::log_path && model.box_cox.empty()) || model.innovations.is_gaussian();
}

/// Writes the summaries of `values` to `entry` of `result`. Unless `has_finite_moments`, the mean, the
/// standard deviation and the upper expected shortfalls are of the winsorised sample. Modifies `values`.
void summarise_entry(std::vector<double>& values, Index entry, bool has_finite_moments, Forecast& result);

/// Calls `summarise_entry` for each column of `paths`, in parallel.
template <class T>
void summarise_paths(const RowMatrix<T>& paths, bool has_finite_moments, Index threads, Forecast& result) {
  result.mean.resize(paths.cols());
  result.sd.resize(paths.cols());
  result.quantiles.resize(paths.cols(), std::ssize(result.probabilities));
  result.expected_shortfall.resizeLike(result.quantiles);
  Threads{}.run({paths.cols(), threads}, [&] {
    return [&, values = std::vector<double>(paths.rows())](Index entry) mutable {
      for (Index path = 0; path < paths.rows(); ++path) values[path] = paths(path, entry);
      summarise_entry(values, entry, has_finite_moments, result);
    };
  });
}

/// Returns the forecast after `track` from paths simulated in `T`. It ignores `model.mean_model`.
template <std::floating_point T>
Forecast simulate_forecast(const FittedModel& model, const Trajectory& track,
                           const ForecastOptions& options) {
  validate_forecast_options(options);
  require_exact_likelihood(model);
  const Dataset history = make_forecast_history(model, track, options);
  const TimeIndex time_index = make_forecast_time_index(model, history, options);
  Forecast result{{}, options.probabilities};
  for (Index row = time_index.first_value_row(0) + history.size(); row < time_index.row_count(); ++row)
    result.times.push_back(time_index.get_time(row));

  const Index entry_count = std::ssize(result.times) * model.dimension();
  const WeightedModels list = list_members(model, &EnsembleMember::weight, options.parameter_uncertainty);
  const Index model_count = std::ssize(list.models);
  const bool is_mixed = is_ensemble(model);
  Index path_count =
      options.paths > 0 ? options.paths : std::clamp<Index>(20'000'000 / entry_count, 1000, 20'000);
  // The sigma points of a single model have equal weights, and get equal numbers of paths.
  if (!is_mixed) path_count = std::max<Index>(divide_ceil(path_count, model_count), 2) * model_count;
  RowMatrix<T> paths = allocate_rows<T>("the size of the forecast's paths", path_count, entry_count);
  result.scenarios = allocate_rows<T>("the size of the scenarios", options.scenarios, entry_count);
  const PathAllocation path_allocation(list.weights, path_count);
  const PathAllocation scenario_allocation(list.weights, options.scenarios);

  for_each_task({model_count, options.threads}, [&](Index m) {
    const SeriesModel& member = list.models[m];
    const ConditionalModel<T> conditional(member, history,
                                          make_forecast_time_index(member, history, options));
    if (const SimulateOptions batch = path_allocation.make_options(m, options.seed, options.threads);
        batch.paths > 0) {
      NoiseSampler<T> quantile_noise;
      if (!is_mixed && has_gaussian_forecasts(member))
        quantile_noise =
            GaussianQuantilePaths<T>(conditional.state, conditional.noise.get_plan(0), batch.paths);
      const auto make_sampler = [&] {
        if (quantile_noise) return quantile_noise;
        return conditional.noise.make_sampler(
            batch, is_mixed ? path_allocation.first_normals(m) : std::span<const double>());
      };
      sample_future_values<T>(conditional.state, batch, make_sampler, &paths(path_allocation.offset(m), 0),
                              entry_count);
    }
    if (const SimulateOptions batch = scenario_allocation.make_options(m, options.seed, options.threads);
        batch.paths > 0) {
      RowMatrix<T> rows(batch.paths, entry_count);
      sample_future_values<T>(
          conditional.state, batch, [&] { return conditional.noise.make_sampler(batch); }, rows.data(),
          entry_count);
      for (Index i = 0; i < batch.paths; ++i)
        result.scenarios.row(scenario_allocation.rows(m)[i]) = rows.row(i);
    }
  });
  // Under a Box-Cox power, an ensemble's least certain members make the tail as heavy as any innovations do.
  const auto has_stable_moments = [is_mixed](const SeriesModel& member) {
    return has_finite_moments(member) && (!is_mixed || member.box_cox.empty());
  };
  summarise_paths(paths, std::ranges::all_of(list.models, has_stable_moments), options.threads, result);
  return result;
}

/// Implements `forecast` (fit/forecast.hpp) for the history `track`. An entry takes its mean from
/// `model.mean_model` if that mean is in the model's support and within one standard deviation of the
/// model's.
template <std::floating_point T>
Forecast forecast_track(const FittedModel& model, const Trajectory& track, const ForecastOptions& options) {
  Forecast result = simulate_forecast<T>(model, track, options);
  if (!model.mean_model) return result;
  ForecastOptions mean_options = options;
  mean_options.probabilities.clear();
  mean_options.scenarios = 0;
  const Eigen::VectorXd means =
      simulate_forecast<T>({*model.mean_model, select_single_track(model.data, {})}, track, mean_options)
          .mean;
  for (Index entry = 0; entry < means.size(); ++entry) {
    const bool is_in_support = means[entry] >= 0 || !is_non_negative(model, entry % model.dimension());
    if (is_in_support && std::abs(means[entry] - result.mean[entry]) <= result.sd[entry])
      result.mean[entry] = means[entry];
  }
  return result;
}

#ifdef MEMSDE_SEPARATE_COMPILATION
extern template Forecast forecast_track<double>(const FittedModel&, const Trajectory&,
                                                const ForecastOptions&);
#endif

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/predict/forecaster.ipp"
#endif
