// The options and the result of `backtest`. Include it through fit/backtest.hpp.
#pragma once

#include <vector>

#include "memsde/series/estimate/fit_options.hpp"

namespace memsde {

/// The options of `backtest`.
struct BacktestOptions {
  /// The fraction of the series to which the model is first fitted.
  double start = 0.7;
  /// Each forecast is scored this many values after its origin.
  Index horizon = 1;
  /// The model is fitted again after this many origins. With 0, it is fitted once.
  Index refit_every = 0;
  /// The probabilities of the quantiles, each strictly between 0 and 1.
  std::vector<double> probabilities = {0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99};
  /// The number of paths in each forecast.
  Index paths = 4000;
  /// The options of each fit. Its seed, its threads and its progress callback also apply to the forecasts.
  FitOptions fit = {};
};

/// The scores of the forecasts of one quantile.
struct QuantileScore {
  double probability;
  /// The mean pinball loss.
  double pinball_loss;
  /// The number of values below the quantile if `probability` is at most ½, and above it otherwise.
  Index exceedances;
  /// The mean of `exceedances` under a correct model of continuous values.
  double expected_exceedances;
  /// Kupiec's test that exceedances have the stated probability.
  double coverage_p_value;
  /// Christoffersen's test that an exceedance does not depend on the preceding one.
  double independence_p_value;
};

/// The result of `backtest`. It has an entry for each forecast.
struct Backtest {
  /// The time of each value that was forecast, or its index if the series has no times.
  std::vector<double> times = {};
  std::vector<double> observed = {};
  /// A row for each forecast, and a column for each probability.
  Eigen::MatrixXd quantiles = {};
  /// The mean continuous ranked probability score.
  double crps = 0;
  /// One for each probability.
  std::vector<QuantileScore> scores = {};
};

}  // namespace memsde
