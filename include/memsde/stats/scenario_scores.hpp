// Scores how closely generated paths resemble an observed series, by the metrics of the NANSDE-Net paper.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "memsde/math/periodogram.hpp"
#include "memsde/math/standardise.hpp"
#include "memsde/stats/hurst/whittle_grid.hpp"
#include "memsde/stats/series.hpp"

namespace memsde {

/// Options of `score_scenarios`.
struct ScoreOptions {
  /// The number of autocorrelation lags. A series of n values gets at most n − 1.
  Index lags = 100;
  /// If true, the magnitude of a value r is |r − the observed mean|. Otherwise it is |r|, which for a
  /// positive series is r itself.
  bool centred = true;
  /// The number of threads, or 0 for all cores. The results do not depend on it.
  Index threads = 0;
};

/// The result of `score_scenarios`. The last five members are distances, for which 0 is best.
struct Scores {
  /// Whittle's estimate for the observed series, in [0.01, 0.995].
  double hurst_data;
  /// The mean of Whittle's estimates for the generated paths.
  double hurst_generated;
  /// The absolute difference of `hurst_data` and `hurst_generated`.
  double hurst_error;
  /// The distance between the histograms of the observed values and of all generated values.
  double total_variation;
  /// The Euclidean distance between the observed magnitudes' autocorrelations and the mean of those of the
  /// paths.
  double acf;
  /// Like `acf`, with weights of mean 1 that are proportional to the lag.
  double weighted_acf;
  /// Like `acf`, for the values instead of their magnitudes.
  double memory;
};

namespace detail {

/// Returns the autocorrelations at lags 1 to `lags` of `standardised`, which has mean 0 and variance 1. The
/// products are summed in single precision.
Eigen::ArrayXd compute_autocorrelations(const Eigen::ArrayXd& standardised, Index lags);

/// Returns, for each row (lag) of `correlations`, the first column minus the mean of the other columns.
Eigen::ArrayXd compute_correlation_errors(const Eigen::ArrayXXd& correlations);

}  // namespace detail

/// Returns the total variation distance, from 0 to 1, between the histograms of `observed` and `generated`.
/// The bins have Scott's width for `observed` and cover its range, so there are fewer bins than values. One
/// more bin on each side is unbounded.
double total_variation(std::span<const double> observed, std::span<const double> generated);

/// Returns the coefficient of determination: 1 minus the mean squared error of `predicted` over the variance
/// of `observed`. Constant observations give 1 if they are predicted exactly, and 0 otherwise.
double r_squared(std::span<const double> observed, std::span<const double> predicted);

/// Compares `generated` paths with the `observed` series. Both must be stationary series, such as returns.
/// `generated` has one row for each path, as long as `observed`. A constant row counts as uncorrelated, with
/// the minimum Hurst exponent.
template <Executor Runner = Threads>
Scores score_scenarios(const Eigen::ArrayXd& observed, const RowMatrix<double>& generated,
                       const ScoreOptions& options = {}, const Runner& executor = {}) {
  const Index length = observed.size();
  const Index path_count = generated.rows();
  detail::require_between("score_scenarios: the size of observed", length, 5, limits::steps);
  detail::require_between("score_scenarios: the number of paths", path_count, 1, limits::paths);
  detail::require(generated.cols() == length, "score_scenarios: the length of the paths", generated.cols(),
                  "the size of observed, ", length);
  detail::require_between("score_scenarios: lags", options.lags, 1, limits::steps);
  const double variation = total_variation({observed.data(), static_cast<std::size_t>(length)},
                                           {generated.data(), static_cast<std::size_t>(generated.size())});

  const Index lags = std::min(options.lags, length - 1);
  const double centre = options.centred ? detail::compute_moments(observed).mean : 0;
  const detail::Periodogram<double> prepared_periodogram(length);
  // Series 0 is the observed one, and series i is generated path i − 1.
  RowMatrix<float> power(path_count + 1, prepared_periodogram.size());
  Eigen::ArrayXXd value_correlations(lags, path_count + 1);
  Eigen::ArrayXXd magnitude_correlations(lags, path_count + 1);
  const auto make_worker = [&] {
    return [&, periodogram = prepared_periodogram](Index series_index) mutable {
      const Eigen::Map<const Eigen::ArrayXd> values(
          series_index == 0 ? observed.data() : &generated(series_index - 1, 0), length);
      const auto standardised = detail::standardise(values);
      power.row(series_index) = periodogram(standardised).cast<float>().transpose();
      value_correlations.col(series_index) = detail::compute_autocorrelations(standardised, lags);
      // Both terms are halved so that their difference cannot overflow.
      const auto magnitudes = detail::standardise((values / 2 - centre / 2).abs());
      magnitude_correlations.col(series_index) = detail::compute_autocorrelations(magnitudes, lags);
    };
  };
  executor.run(Tasks{path_count + 1, options.threads}, make_worker, NoMerge{});

  const Eigen::ArrayXd hurst = detail::estimate_by_whittle_on_grid(power, length, options.threads, executor);
  const double hurst_generated = hurst.tail(path_count).mean();
  const Eigen::ArrayXd errors = detail::compute_correlation_errors(magnitude_correlations);
  const auto max_lag = static_cast<double>(lags);
  const Eigen::ArrayXd weights = Eigen::ArrayXd::LinSpaced(lags, 1, max_lag) * (2 / (max_lag + 1));
  return {.hurst_data = hurst[0],
          .hurst_generated = hurst_generated,
          .hurst_error = std::abs(hurst[0] - hurst_generated),
          .total_variation = variation,
          .acf = errors.matrix().norm(),
          .weighted_acf = (errors * weights).matrix().norm(),
          .memory = detail::compute_correlation_errors(value_correlations).matrix().norm()};
}

}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/stats/scenario_scores.ipp"
#endif
