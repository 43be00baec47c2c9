// Converts the sums of `KeepMoments` to estimates.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "memsde/solve/moments.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION Moments MomentSums::compute_result(const OutputTimes& times) const {
  const RowMatrix<double> zeros = RowMatrix<double>::Zero(shape_.times, shape_.outputs);
  Moments moments{times, count * shape_.group, zeros, zeros, zeros, zeros, count};
  const auto n = static_cast<double>(count);
  for (Index i = 0; i < zeros.size(); ++i) {
    const double mean = shift[i] + sums[0][i] / n;
    const std::array<double, 4> central_sums = get_sums_about(i, mean);
    WithinGroupSums within;
    if (!within_.empty()) within.add(within_[i], shift[i] - mean);
    require_finite_sum(central_sums[1] + within.sum, times[i / shape_.outputs]);
    const double between_variance = std::max(central_sums[1], 0.0) / (n - 1);
    // The variance of one sample's contribution to the variance estimate.
    double term_variance = central_sums[3] / n - between_variance * between_variance * (n - 3) / (n - 1);
    if (!within_.empty()) {
      term_variance +=
          (within.squares + 2 * within.second_moment - within.sum * (within.sum + 2 * central_sums[1]) / n) /
          (n - 1);
    }
    moments.mean(i) = mean;
    moments.mean_error(i) = std::sqrt(between_variance / n);
    moments.variance(i) = between_variance + std::max(within.sum, 0.0) / n;
    moments.variance_error(i) = std::sqrt(std::max(term_variance, 0.0) / n);
  }
  return moments;
}

}  // namespace memsde::detail
