// Forecasts the next values of a series, conditional on its whole history.
#pragma once

#include "memsde/series/predict/append_observations.hpp"
#include "memsde/series/predict/forecast_options.hpp"
#include "memsde/series/predict/forecaster.hpp"

namespace memsde {

/// Returns the predictive distribution of the values after the end of the model's data. Paths are always
/// simulated in double; `T` keeps programs that do not forecast from compiling the simulation.
template <std::same_as<double> T = double>
Forecast forecast(const FittedModel& model, const ForecastOptions& options = {}) {
  return detail::forecast_track<T>(model, model.data.track(options.track), options);
}

/// Returns the predictive distribution of the values after `history`, which may be as short as one value. The
/// model is not refitted.
template <std::same_as<double> T = double>
Forecast forecast(const FittedModel& model, const Dataset& history, const ForecastOptions& options) {
  detail::require_compatible_data(model, history);
  return detail::forecast_track<T>(model, history.track(options.track), options);
}

/// Appends each track of `new_data` to the model's track of the same name, or adds it as a new track, without
/// refitting. Values without times follow at the nominal step of the model's calendar. Rows must have the
/// model's covariates, and dates after its last. If it throws, `model` is unchanged.
inline void observe(FittedModel& model, const Dataset& new_data) {
  detail::append_observations(model, new_data);
}

}  // namespace memsde
