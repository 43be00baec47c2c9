// The definitions for forecaster.hpp.
#pragma once

#include "memsde/math/quantile.hpp"
#include "memsde/series/predict/forecaster.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION void validate_probabilities(std::string_view caller,
                                              const std::vector<double>& probabilities) {
  for (const double probability : probabilities) {
    require(probability > 0 && probability < 1, concat(caller, ": a quantile's probability"), probability,
            "above 0 and below 1");
  }
}

MEMSDE_DEFINITION void validate_forecast_options(const ForecastOptions& options) {
  require_between("forecast: horizon", options.times.empty() ? options.horizon : std::ssize(options.times), 1,
                  limits::horizon);
  require_between("forecast: scenarios", options.scenarios, 0, limits::paths);
  require(options.paths == 0 || (options.paths >= 100 && options.paths <= limits::steps), "forecast: paths",
          options.paths, "0, or from 100 to ", limits::steps);
  validate_probabilities("forecast", options.probabilities);
}

MEMSDE_DEFINITION TimeIndex make_forecast_time_index(const SeriesModel& model, const Dataset& history,
                                                     const ForecastOptions& options) {
  const Trajectory& track = history.tracks[0];
  if (options.times.empty()) return make_time_index(model, track.times, history.size() + options.horizon);
  std::vector<double> times = get_observation_times(history, track, model.step);
  require(options.times[0] > times.back(), "forecast: times[0]", options.times[0],
          "after the last observation's time, ", times.back());
  require_increasing("forecast: times", options.times);
  times.insert(times.end(), options.times.begin(), options.times.end());
  return make_time_index(model, times, std::ssize(times));
}

MEMSDE_DEFINITION Dataset make_forecast_history(const FittedModel& model, const Trajectory& track,
                                                const ForecastOptions& options) {
  Dataset history = prepare_history(model, select_single_track(model.data, track));
  const Index covariate_count = model.regression.covariate_count();
  const Index horizon = options.times.empty() ? options.horizon : std::ssize(options.times);
  const Index given_count = std::ssize(options.covariates);
  if (covariate_count == 0) {
    require(given_count == 0, "forecast: the number of covariate values", given_count,
            "0, because the model has no covariates");
    return history;
  }
  require(given_count >= horizon * covariate_count && given_count % covariate_count == 0,
          "forecast: the number of covariate values", given_count, "a row of ", covariate_count,
          " for each of the ", horizon, " times to forecast");
  require_all_finite("forecast: covariates", options.covariates);
  history.tracks[0].covariates.append_range(options.covariates);
  return history;
}

/// Clamps the lowest and the highest 0.1% of `values` to the nearest remaining value, and reorders them. The
/// exponential of a heavy-tailed sum has no mean, so a sample's mean would be dominated by its maximum.
inline void winsorise(std::vector<double>& values) {
  const auto count = std::ssize(values) / 1000;
  std::ranges::nth_element(values, values.begin() + count);
  std::fill_n(values.begin(), count, values[count]);
  std::ranges::nth_element(values, values.end() - count - 1);
  std::fill(values.end() - count, values.end(), *(values.end() - count - 1));
}

MEMSDE_DEFINITION void summarise_entry(std::vector<double>& values, Index entry, bool has_finite_moments,
                                       Forecast& result) {
  for (Index j = 0; j < std::ssize(result.probabilities); ++j) {
    const auto [lower_rank, fraction] = locate_quantile(values.size(), result.probabilities[j]);
    const auto lower = values.begin() + static_cast<std::ptrdiff_t>(lower_rank);
    std::ranges::nth_element(values, lower);
    result.quantiles(entry, j) = std::lerp(*lower, *std::min_element(lower + 1, values.end()), fraction);
  }
  // The shortfall differs from the quantile by the mean distance beyond it, divided by the tail's
  // probability.
  const auto set_shortfalls = [&](double sign) {
    for (Index j = 0; j < std::ssize(result.probabilities); ++j) {
      const double probability = result.probabilities[j];
      if ((probability > 0.5) != (sign > 0)) continue;
      const double quantile = result.quantiles(entry, j);
      const double mean_distance = (sign * (view_as_array(values) - quantile)).max(0.0).mean();
      result.expected_shortfall(entry, j) =
          quantile + sign * mean_distance / std::min(probability, 1 - probability);
    }
  };
  set_shortfalls(-1);
  if (!has_finite_moments) winsorise(values);
  set_shortfalls(1);
  const MeanAndDeviation moments = compute_moments(values);
  result.mean[entry] = moments.mean;
  result.sd[entry] = moments.deviation;
}

}  // namespace memsde::detail
