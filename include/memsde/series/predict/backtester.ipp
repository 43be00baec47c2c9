// The definitions for backtester.hpp.
#pragma once

#include <array>
#include <cmath>

#include "memsde/series/predict/backtester.hpp"
#include "memsde/series/predict/forecaster.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION Index validate_backtest_options(const Dataset& data, const BacktestOptions& options) {
  validate(data);
  require(data.tracks.size() == 1, "backtest: the number of tracks", data.tracks.size(), 1);
  require(data.dimension() == 1, "backtest: the number of components", data.dimension(), 1);
  require(options.start > 0 && options.start < 1, "backtest: start", options.start, "above 0 and below 1");
  require_between("backtest: horizon", options.horizon, 1, limits::horizon);
  require(options.refit_every >= 0, "backtest: refit_every", options.refit_every, "at least 0");
  require_between("backtest: paths", options.paths, 100, limits::steps);
  require(options.fit.holdout == 0, "backtest: fit.holdout", options.fit.holdout, 0);
  validate_probabilities("backtest", options.probabilities);
  const auto fitted_count = static_cast<Index>(options.start * static_cast<double>(data.size()) + 1e-9);
  require(count_steps(data.kind, fitted_count) >= min_increment_count &&
              fitted_count + options.horizon <= data.size(),
          "backtest: start", options.start, "such that at least ", min_increment_count, " steps of the ",
          data.size(), " values are fitted, and the horizon of ", options.horizon, " ends within the rest");
  return fitted_count;
}

MEMSDE_DEFINITION double score_sample(std::span<double> sample, const std::vector<double>& probabilities,
                                      Index entry, Backtest& result) {
  std::ranges::sort(sample);
  for (Index j = 0; j < std::ssize(probabilities); ++j) {
    const auto [rank, fraction] = locate_quantile(sample.size(), probabilities[j]);
    result.quantiles(entry, j) = std::lerp(sample[rank], sample[rank + 1], fraction);
  }
  // The score is twice the pinball loss, averaged over all probabilities.
  const auto count = static_cast<double>(sample.size());
  double sum = 0;
  for (std::size_t rank = 0; rank < sample.size(); ++rank) {
    const double error = result.observed[entry] - sample[rank];
    sum += error * ((static_cast<double>(rank) + 0.5) / count - (error < 0 ? 1 : 0));
  }
  return 2 * sum / count;
}

/// The numbers of the two outcomes of Bernoulli trials.
struct BernoulliCounts {
  double failures = 0;
  double successes = 0;

  double compute_log_likelihood(double probability) const {
    return (successes > 0 ? successes * std::log(probability) : 0) +
           (failures > 0 ? failures * std::log1p(-probability) : 0);
  }
  double compute_max_log_likelihood() const {
    return compute_log_likelihood(successes / (failures + successes));
  }
};

/// Returns the p-value of a likelihood-ratio test with one degree of freedom.
inline double compute_ratio_p_value(double log_likelihood_gain) {
  return std::erfc(std::sqrt(std::max(log_likelihood_gain, 0.0)));
}

/// Returns the scores of column `j` of the quantiles in `result`.
inline QuantileScore score_quantile(const Backtest& result, Index j, const BacktestOptions& options) {
  const double probability = options.probabilities[j];
  const double tail_probability = std::min(probability, 1 - probability);
  const auto count = static_cast<double>(result.observed.size());
  QuantileScore score{probability, 0, 0, tail_probability * count, 1, 1};
  // Forecasts that overlap are dependent, so the tests use every `horizon`-th.
  BernoulliCounts all;
  std::array<BernoulliCounts, 2> after;  // by the preceding outcome
  bool previous = false;
  for (Index i = 0; i < std::ssize(result.observed); ++i) {
    const double error = result.observed[i] - result.quantiles(i, j);
    score.pinball_loss += error * (probability - (error < 0 ? 1 : 0)) / count;
    const bool is_exceeded = probability <= 0.5 ? error < 0 : error > 0;
    score.exceedances += is_exceeded ? 1 : 0;
    if (i % options.horizon != 0) continue;
    const auto outcome = is_exceeded ? &BernoulliCounts::successes : &BernoulliCounts::failures;
    ++(all.*outcome);
    if (i > 0) ++(after[previous ? 1 : 0].*outcome);
    previous = is_exceeded;
  }
  score.coverage_p_value =
      compute_ratio_p_value(all.compute_max_log_likelihood() - all.compute_log_likelihood(tail_probability));
  const BernoulliCounts pooled{after[0].failures + after[1].failures,
                               after[0].successes + after[1].successes};
  score.independence_p_value =
      compute_ratio_p_value(after[0].compute_max_log_likelihood() + after[1].compute_max_log_likelihood() -
                            pooled.compute_max_log_likelihood());
  return score;
}

MEMSDE_DEFINITION void summarise_backtest(const Dataset& data, Index first_target,
                                          const BacktestOptions& options, Backtest& result) {
  const Index count = std::ssize(result.observed);
  result.quantiles = result.quantiles.topRows(count).eval();
  if (count == 0) return;
  const std::vector<double> times = get_observation_times(data, data.tracks[0], 1);
  result.times.assign(times.begin() + first_target, times.begin() + first_target + count);
  result.crps /= static_cast<double>(count);
  for (Index j = 0; j < result.quantiles.cols(); ++j)
    result.scores.push_back(score_quantile(result, j, options));
}

}  // namespace memsde::detail
