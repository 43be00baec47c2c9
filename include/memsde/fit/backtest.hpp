// Scores forecasts on values that the fit has not seen.
#pragma once

#include <algorithm>
#include <concepts>
#include <type_traits>
#include <vector>

#include "memsde/fit/fit.hpp"
#include "memsde/series/predict/backtest_options.hpp"
#include "memsde/series/predict/backtester.hpp"

namespace memsde {

/// Fits a model to the start of `data`, which is one scalar series, and then scores a forecast from every
/// later origin. The filters advance by one value for each origin, so the time is linear in the length of the
/// series. If the progress callback cancels it, the result has the forecasts that were finished, which may be
/// none. `NetworkScalar` is as in `fit`.
template <std::floating_point NetworkScalar = float>
Backtest backtest(const Dataset& data, const BacktestOptions& options = {}) {
  using Scalar = std::common_type_t<double, NetworkScalar>;
  const Index first_origin = detail::validate_backtest_options(data, options);
  const Index first_target = first_origin + options.horizon - 1;
  const Index forecast_count = data.size() - first_target;
  const Trajectory& track = data.tracks[0];
  Backtest result{.observed = {track.values.begin() + first_target, track.values.end()},
                  .quantiles = Eigen::MatrixXd(forecast_count, std::ssize(options.probabilities))};
  const auto truncate = [&data](Index length) {
    return detail::truncate_tracks(data, {detail::count_steps(data.kind, length)});
  };
  const Index interval = options.refit_every > 0 ? options.refit_every : forecast_count;
  for (Index entry = 0; entry < forecast_count; entry += interval) {
    const FitResult fitted = fit<NetworkScalar>(truncate(first_origin + entry), options.fit);
    if (fitted.summary.reason == StopReason::cancelled) {
      result.observed.resize(entry);
      break;
    }
    const Index origin_count = std::min(interval, forecast_count - entry);
    Dataset history = truncate(first_target + entry + origin_count);
    // A later outlier stays, because only the values after it would show that it is one.
    detail::apply_replacements(fitted.outliers, history);
    if (!detail::forecast_origins<Scalar>(fitted.model, history, entry, origin_count, options, result)) break;
  }
  detail::summarise_backtest(data, first_target, options, result);
  return result;
}

#ifdef MEMSDE_SEPARATE_COMPILATION
extern template Backtest backtest<float>(const Dataset&, const BacktestOptions&);
#endif

}  // namespace memsde
