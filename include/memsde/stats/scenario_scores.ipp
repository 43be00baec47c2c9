// The definitions for scenario_scores.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "memsde/stats/scenario_scores.hpp"

namespace memsde {
namespace detail {

MEMSDE_DEFINITION Eigen::ArrayXd compute_autocorrelations(const Eigen::ArrayXd& standardised, Index lags) {
  const auto values = standardised.cast<float>().matrix().eval();
  const Index n = values.size();
  Eigen::ArrayXd sums(lags);
  for (Index lag = 1; lag <= lags; ++lag) sums[lag - 1] = values.head(n - lag).dot(values.tail(n - lag));
  return sums / static_cast<double>(n);
}

MEMSDE_DEFINITION Eigen::ArrayXd compute_correlation_errors(const Eigen::ArrayXXd& correlations) {
  return correlations.col(0) - correlations.rightCols(correlations.cols() - 1).rowwise().mean();
}

}  // namespace detail

MEMSDE_DEFINITION double total_variation(std::span<const double> observed,
                                         std::span<const double> generated) {
  detail::require(!observed.empty(), "total_variation: the size of observed", 0, "at least 1");
  detail::require(!generated.empty(), "total_variation: the size of generated", 0, "at least 1");
  detail::require_all_finite("total_variation: observed", observed);
  detail::require_all_finite("total_variation: generated", generated);
  const double magnitude = detail::find_max_magnitude(detail::view_as_array(observed));
  const Eigen::ArrayXd scaled = detail::view_as_array(observed) / magnitude;
  const double scott_width = 3.5 * detail::compute_moments(scaled).deviation / std::cbrt(observed.size());
  const double bin_width = std::max(scott_width, std::numeric_limits<double>::epsilon());
  const double minimum = scaled.minCoeff();
  const double last_bin = std::ceil((scaled.maxCoeff() - minimum) / bin_width + 1.5);
  const auto compute_histogram = [&](std::span<const double> values) -> Eigen::ArrayXd {
    Eigen::ArrayXd counts = Eigen::ArrayXd::Zero(static_cast<Index>(last_bin) + 1);
    for (const double value : values)
      ++counts[static_cast<Index>(
          std::clamp((value / magnitude - minimum) / bin_width + 1.5, 0.0, last_bin))];
    return counts / static_cast<double>(values.size());
  };
  return std::min(1.0, (compute_histogram(observed) - compute_histogram(generated)).abs().sum() / 2);
}

MEMSDE_DEFINITION double r_squared(std::span<const double> observed, std::span<const double> predicted) {
  detail::require(!observed.empty(), "r_squared: the size of observed", 0, "at least 1");
  detail::require(predicted.size() == observed.size(), "r_squared: the size of predicted", predicted.size(),
                  "that of observed, ", observed.size());
  detail::require_all_finite("r_squared: observed", observed);
  detail::require_all_finite("r_squared: predicted", predicted);
  const double magnitude = detail::find_max_magnitude(detail::view_as_array(observed));
  const Eigen::ArrayXd scaled = detail::view_as_array(observed) / magnitude;
  const double mean_squared_error = (scaled - detail::view_as_array(predicted) / magnitude).square().mean();
  const double variance = (scaled - scaled.mean()).square().mean();
  if (variance == 0) return mean_squared_error == 0 ? 1 : 0;
  return 1 - mean_squared_error / variance;
}

}  // namespace memsde
