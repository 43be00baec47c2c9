// The standard error of a regression over scales, by parametric bootstrap. The least-squares standard error
// would be far too small, because all points of the regression come from the same values.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "memsde/math/special_functions.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/solve/sample.hpp"
#include "memsde/stats/hurst/bounds.hpp"
#include "memsde/stats/hurst/scale_regression.hpp"
#include "memsde/stats/series.hpp"

namespace memsde::detail {

/// Returns the mean and standard deviation of `estimator` on `length` increments of fractional Gaussian noise
/// with exponent `hurst`. Beyond 16 times the largest block size, the mean is constant and the variance falls
/// as 1/`length`, so longer series are extrapolated instead of simulated.
template <Executor Runner>
MeanAndDeviation simulate_estimates(const ScaleRegression& estimator, double hurst, Index length,
                                    Index threads, const Runner& executor) {
  constexpr Index replicate_count = 400;
  const Index steps = std::min(length, 16 * ScaleRegression::max_block_size);
  const auto plan =
      prepare<double>(FractionalNoise(hurst), Grid::uniform(0, static_cast<double>(steps), steps));
  const RowMatrix<double> noise =
      sample_increments(plan, {.paths = replicate_count, .seed = 1951, .threads = threads}, executor);
  Eigen::ArrayXd estimates(replicate_count);
  const auto make_worker = [&] {
    return [&](Index row) { estimates[row] = estimator({&noise(row, 0), static_cast<std::size_t>(steps)}); };
  };
  executor.run(Tasks{replicate_count, threads}, make_worker, NoMerge{});
  const MeanAndDeviation moments = compute_moments(estimates);
  return {moments.mean,
          moments.deviation * std::sqrt(static_cast<double>(steps) / static_cast<double>(length))};
}

/// Estimates H by the scale regression `options.method`. The standard error is the root-mean-square distance
/// to the exponents that could have produced the estimate: the simulated error, including bias, divided by
/// the derivative of the mean estimate with respect to the true H.
template <Executor Runner>
HurstEstimate estimate_by_scale_regression(std::span<const double> increments, const HurstOptions& options,
                                           const Runner& executor) {
  const ScaleRegression estimator(options.method, std::ssize(increments));
  const double estimate = estimator(increments);
  if (!std::isfinite(estimate)) {
    throw_invalid_argument("estimate_hurst: the statistic of the method ", get_enum_name(options.method),
                           " is zero at one of its scales, because the series repeats exactly at that scale; "
                           "use another method");
  }
  if (is_at_bound(estimate)) return {std::clamp(estimate, min_hurst, max_hurst)};
  const auto simulate_at = [&](double hurst) {
    return simulate_estimates(estimator, hurst, std::ssize(increments), options.threads, executor);
  };
  // Halfway to the nearer bound, for a finite difference of the mean estimate with respect to H.
  const double shifted_hurst = (estimate + std::round(estimate)) / 2;
  const MeanAndDeviation at_estimate = simulate_at(estimate);
  const double sensitivity =
      (simulate_at(shifted_hurst).mean - at_estimate.mean) / (shifted_hurst - estimate);
  return {estimate, std::hypot(at_estimate.mean - estimate, at_estimate.deviation) / sensitivity};
}

}  // namespace memsde::detail
