// The part of memsde::compiled for the series model: its non-template code, and the instances of the
// templates for fitting, scenarios and forecasts.
#include "memsde/fit/backtest.hpp"
#include "memsde/fit/evaluate.hpp"
#include "memsde/fit/fill_gaps.hpp"
#include "memsde/fit/fit.hpp"
#include "memsde/fit/fit_latent.hpp"
#include "memsde/fit/forecast.hpp"
#include "memsde/fit/generate.hpp"
#include "memsde/series/estimate/degenerate_data.ipp"
#include "memsde/series/estimate/fit_report.ipp"
#include "memsde/series/estimate/fit_validation.ipp"
#include "memsde/series/estimate/holdout.ipp"
#include "memsde/series/estimate/starting_models.ipp"
#include "memsde/series/likelihood/kalman_filter.ipp"
#include "memsde/series/likelihood/series_whitening.ipp"
#include "memsde/series/likelihood/state_space.ipp"
#include "memsde/series/likelihood/track_batches.ipp"
#include "memsde/series/model/calendar.ipp"
#include "memsde/series/model/data_compatibility.ipp"
#include "memsde/series/model/ensemble.ipp"
#include "memsde/series/model/fitted_model.ipp"
#include "memsde/series/model/gap_transition.ipp"
#include "memsde/series/model/time_index.ipp"
#include "memsde/series/predict/append_observations.ipp"
#include "memsde/series/predict/backtester.ipp"
#include "memsde/series/predict/forecaster.ipp"
#include "memsde/series/predict/gap_filling.ipp"
#include "memsde/series/select/family.ipp"
#include "memsde/series/select/pilot.ipp"
#include "memsde/series/select/proposals.ipp"
#include "memsde/series/select/structure_detection.ipp"
#include "memsde/series/stages/arma_filter.ipp"
#include "memsde/series/stages/match_transform.ipp"
#include "memsde/series/stages/outliers.ipp"
#include "memsde/series/stages/regression.ipp"
#include "memsde/series/stages/scaling.ipp"

namespace memsde {

template FitResult fit_latent<float>(const Dataset&, const FitOptions&,
                                     const std::optional<SparseGpOptions>&);
template FitResult fit<float>(const Dataset&, const FitOptions&);
template FilledSeries fill_gaps<double>(const FittedModel&, const FillOptions&);
template class Generator<float>;
template class Generator<double>;
template Forecast detail::forecast_track<double>(const FittedModel&, const Trajectory&,
                                                 const ForecastOptions&);
template Backtest backtest<float>(const Dataset&, const BacktestOptions&);
template Evaluation evaluate<double>(const FittedModel&, const Dataset&, const EvaluateOptions&);

}  // namespace memsde
