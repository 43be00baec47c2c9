// The definitions for local_hurst.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "memsde/math/special_functions.hpp"
#include "memsde/stats/hurst/bounds.hpp"
#include "memsde/stats/hurst/increments.hpp"
#include "memsde/stats/local_hurst.hpp"

namespace memsde {
namespace detail {

/// Returns the sum of each window of `width` consecutive `values`, as the suffix sum of one block plus the
/// prefix sum of the next. It never subtracts, so large values leave no rounding error in later windows of
/// small values.
MEMSDE_DEFINITION std::vector<double> compute_sliding_sums(const std::vector<double>& values, Index width) {
  std::vector<double> sums(std::ssize(values) - width + 1);
  for (Index first = 0; first < std::ssize(sums); first += width) {
    const Index end = std::min(first + width, std::ssize(sums));
    double suffix_sum = 0;
    for (Index i = first + width - 1; i >= first; --i) {
      suffix_sum += values[i];
      if (i < end) sums[i] = suffix_sum;
    }
    double prefix_sum = 0;
    for (Index i = first + 1; i < end; ++i) sums[i] += prefix_sum += values[i + width - 1];
  }
  return sums;
}

/// Returns the variance of one window's estimate from `term_count` pairs of second differences of fBm, by the
/// delta method.
MEMSDE_DEFINITION double compute_local_hurst_variance(double hurst, Index term_count) {
  // Twice the covariance of two second differences, at `lag` and `other_lag`, whose centres are `distance`
  // apart.
  const auto covariance = [hurst](double lag, double other_lag, double distance) {
    constexpr std::array<std::array<double, 2>, 3> taps{{{-1, 1}, {0, -2}, {1, 1}}};
    double sum = 0;
    for (const auto& [i, left_weight] : taps) {
      for (const auto& [j, right_weight] : taps)
        sum -= left_weight * right_weight * std::pow(std::abs(distance + i * lag - j * other_lag), 2 * hurst);
    }
    return sum;
  };
  const double lag1_variation = covariance(1, 1, 0);
  const double lag2_variation = covariance(2, 2, 0);
  const auto count = static_cast<double>(term_count);
  double sum = 0;
  for (Index k = 0; k < std::min<Index>(term_count, 12); ++k) {  // the summands fall as k^(4H − 8)
    const auto distance = static_cast<double>(k);
    sum += (k == 0 ? 1 : 2) * (1 - distance / count) *
           (std::pow(covariance(1, 1, distance) / lag1_variation, 2) +
            std::pow(covariance(2, 2, distance) / lag2_variation, 2) -
            2 * std::pow(covariance(1, 2, distance), 2) / (lag1_variation * lag2_variation));
  }
  return sum / (2 * count * std::numbers::ln2 * std::numbers::ln2);
}

/// Returns the factor by which averaging `count` consecutive windows of `term_count` terms reduces the
/// variance.
MEMSDE_DEFINITION double compute_smoothing_variance_factor(Index term_count, Index count) {
  const auto shorter = static_cast<double>(std::min(term_count, count));
  const auto longer = static_cast<double>(std::max(term_count, count));
  return static_cast<double>(term_count) * (longer - (shorter - 1 / shorter) / 3) / (longer * longer);
}

/// Returns the time of value `i`, which is `i` if the series has no times.
MEMSDE_DEFINITION double get_series_time(const Series& series, Index i) {
  return series.times.empty() ? static_cast<double>(i) : series.times[i];
}

}  // namespace detail

MEMSDE_DEFINITION LocalHurst local_hurst(const Series& series, const LocalHurstOptions& options) {
  const detail::StandardisedIncrements increments = detail::compute_standardised_increments(series);
  detail::require_equal_steps(increments, "local_hurst");
  const Index steps = increments.grid.steps();
  detail::require(options.window >= 16 && options.window <= steps, "local_hurst: window", options.window,
                  "at least 16 and at most the number of increments, ", steps);
  detail::require_between("local_hurst: smoothing", options.smoothing, 0, limits::steps);

  // The squared second differences of the path at lags 1 and 2, and then their sums over each window.
  std::vector<double> lag1_variation(steps - 3);
  std::vector<double> lag2_variation(steps - 3);
  for (Index k = 0; k < steps - 3; ++k) {
    const double* const x = &increments.values[k];
    lag1_variation[k] = std::pow(x[2] - x[1], 2);
    lag2_variation[k] = std::pow((x[3] + x[2]) - (x[1] + x[0]), 2);
  }
  const Index term_count = options.window - 3;
  lag1_variation = detail::compute_sliding_sums(lag1_variation, term_count);
  lag2_variation = detail::compute_sliding_sums(lag2_variation, term_count);

  LocalHurst result;
  const Index window_count = std::ssize(lag1_variation);
  const double rounding_floor =
      static_cast<double>(term_count) * increments.rounding_error * increments.rounding_error;
  std::vector<double> cumulative_estimates{0};  // prefix sums of the unsmoothed estimates
  for (Index i = 0; i < window_count; ++i) {
    result.times.push_back(std::midpoint(detail::get_series_time(series, i),
                                         detail::get_series_time(series, series.size() - window_count + i)));
    if (lag1_variation[i] <= rounding_floor) {
      detail::throw_invalid_argument(
          "local_hurst: the series is constant or a straight line around time ", result.times[i],
          ", but must vary in every window; increase window, which is ", options.window);
    }
    cumulative_estimates.push_back(
        cumulative_estimates.back() +
        std::log2(std::max(lag2_variation[i], rounding_floor) / lag1_variation[i]) / 2);
  }

  constexpr int cell_count = 20;  // the variance is nearly linear in H, and is interpolated
  std::array<double, cell_count + 1> variances{};
  for (int cell = 0; cell <= cell_count; ++cell) {
    const double hurst =
        std::clamp(static_cast<double>(cell) / cell_count, detail::min_hurst, detail::max_hurst);
    variances[cell] = detail::compute_local_hurst_variance(hurst, term_count);
  }
  for (Index i = 0; i < window_count; ++i) {
    const Index half_width = std::min({options.smoothing, i, window_count - 1 - i});
    const double mean = (cumulative_estimates[i + half_width + 1] - cumulative_estimates[i - half_width]) /
                        static_cast<double>(2 * half_width + 1);
    const double hurst = std::clamp(mean, detail::min_hurst, detail::max_hurst);
    const auto cell = static_cast<int>(hurst * cell_count);
    const double variance = std::lerp(variances[cell], variances[cell + 1], hurst * cell_count - cell);
    result.hurst.push_back(hurst);
    result.standard_error.push_back(
        std::sqrt(variance * detail::compute_smoothing_variance_factor(term_count, 2 * half_width + 1)));
    result.at_bound.push_back(detail::is_at_bound(hurst));
  }
  return result;
}

}  // namespace memsde
