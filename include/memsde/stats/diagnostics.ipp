// The definitions for diagnostics.hpp.
#pragma once

#include "memsde/core/errors.hpp"
#include "memsde/math/standardise.hpp"
#include "memsde/stats/diagnostics.hpp"
// Must follow config.hpp, which has to be the first to include Eigen's core.
#include <unsupported/Eigen/SpecialFunctions>

namespace memsde {
namespace detail {

/// Returns `statistic` with its upper-tail probability under the chi-squared distribution.
MEMSDE_DEFINITION TestResult run_chi_squared_test(double statistic, Index degrees_of_freedom) {
  if (statistic == 0) return {};
  return {statistic, Eigen::numext::igammac(static_cast<double>(degrees_of_freedom) / 2, statistic / 2)};
}

/// Runs the Ljung-Box test up to lag `lags`. `standardised` is the concatenation of the tracks, standardised
/// together because centring each track would bias short ones. Only the lengths of `tracks` are used. Each
/// lag is weighted by its number of pairs, which for one track gives the usual statistic.
MEMSDE_DEFINITION TestResult run_ljung_box_test(const Eigen::ArrayXd& standardised,
                                                const std::vector<Eigen::ArrayXd>& tracks, Index lags) {
  constexpr Index min_pair_count = 5;  // a sum of fewer products is not approximately normal
  const auto count = static_cast<double>(standardised.size());
  double statistic = 0;
  Index used_lag_count = 0;
  for (Index lag = 1; lag <= lags; ++lag) {
    double product_sum = 0;
    Index pair_count = 0;
    Index offset = 0;
    for (const Eigen::ArrayXd& track : tracks) {
      if (const Index overlap = track.size() - lag; overlap > 0) {
        product_sum +=
            (standardised.segment(offset, overlap) * standardised.segment(offset + lag, overlap)).sum();
        pair_count += overlap;
      }
      offset += track.size();
    }
    if (pair_count < min_pair_count) break;
    statistic += (count + 2) / count * product_sum * product_sum / static_cast<double>(pair_count);
    used_lag_count = lag;
  }
  return run_chi_squared_test(statistic, used_lag_count);
}

}  // namespace detail

MEMSDE_DEFINITION Diagnostics diagnose(const std::vector<Eigen::ArrayXd>& residuals, Index lags) {
  detail::require_between("diagnose: lags", lags, 1, limits::steps);
  std::vector<double> concatenated;
  for (const Eigen::ArrayXd& track : residuals)
    concatenated.insert(concatenated.end(), track.begin(), track.end());
  detail::require(!concatenated.empty(), "diagnose: the number of residuals", 0, "at least 1");
  detail::require_all_finite("diagnose: residuals", concatenated);

  constexpr double normal_quantile_975 = 1.959963984540054;
  const Eigen::ArrayXd values = detail::view_as_array(concatenated);
  const auto count = static_cast<double>(values.size());
  const detail::MeanAndDeviation moments = detail::compute_moments(values);
  const Eigen::ArrayXd standardised = detail::standardise(values);
  const Eigen::ArrayXd standardised_squares =
      detail::standardise((values / detail::find_max_magnitude(values)).square());
  const double skewness = standardised.cube().mean();
  const double excess_kurtosis = standardised.isZero() ? 0 : standardised.square().square().mean() - 3;
  return {.count = values.size(),
          .mean = moments.mean,
          .deviation = moments.deviation,
          .skewness = skewness,
          .excess_kurtosis = excess_kurtosis,
          .coverage = static_cast<double>((values.abs() <= normal_quantile_975).count()) / count,
          .memory = detail::run_ljung_box_test(standardised, residuals, lags),
          .volatility = detail::run_ljung_box_test(standardised_squares, residuals, lags),
          .normality = detail::run_chi_squared_test(
              count / 6 * (skewness * skewness + excess_kurtosis * excess_kurtosis / 4), 2)};
}

}  // namespace memsde
