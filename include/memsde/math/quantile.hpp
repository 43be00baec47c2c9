// Sample quantiles by Hazen's definition: the value of rank i among n is the (i + ½)/n quantile, from i = 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace memsde::detail {

/// Returns the index of the sorted value below the `probability` quantile, and the interpolation weight of
/// the next value. `count` is the sample size, at least 2.
inline std::pair<std::size_t, double> locate_quantile(std::size_t count, double probability) {
  const double fractional_rank =
      std::clamp(probability * static_cast<double>(count) - 0.5, 0.0, static_cast<double>(count - 1));
  const std::size_t lower_index = std::min(static_cast<std::size_t>(fractional_rank), count - 2);
  return {lower_index, fractional_rank - static_cast<double>(lower_index)};
}

/// Returns the `probability` quantile of `sorted`, which has at least 2 values in ascending order.
inline double interpolate_quantile(const std::vector<double>& sorted, double probability) {
  const auto [lower_index, weight] = locate_quantile(sorted.size(), probability);
  return std::lerp(sorted[lower_index], sorted[lower_index + 1], weight);
}

}  // namespace memsde::detail
