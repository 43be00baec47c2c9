// The estimators that take H from the log-log slope of a statistic against its scale: rs, dfa and variogram.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include "memsde/stats/hurst/estimate.hpp"

namespace memsde::detail {

/// Returns the mean, over complete blocks of `scale` increments, of the range of the centred cumulative sum
/// divided by the standard deviation. Constant blocks are skipped.
inline double compute_rescaled_range(std::span<const double> increments, std::size_t scale) {
  const auto block_size = static_cast<double>(scale);
  double total = 0;
  double block_count = 0;
  for (; increments.size() >= scale; increments = increments.subspan(scale)) {
    const double origin = increments[0];  // subtracting it makes a constant block exactly zero
    double mean = 0;
    for (const double value : increments.first(scale)) mean += value - origin;
    mean /= block_size;
    double cumulative_sum = 0;
    double minimum = 0;
    double maximum = 0;
    double sum_of_squares = 0;
    for (const double value : increments.first(scale)) {
      const double centred = value - origin - mean;
      cumulative_sum += centred;
      minimum = std::min(minimum, cumulative_sum);
      maximum = std::max(maximum, cumulative_sum);
      sum_of_squares += centred * centred;
    }
    if (sum_of_squares == 0) continue;
    total += (maximum - minimum) / std::sqrt(sum_of_squares / block_size);
    ++block_count;
  }
  return total / block_count;
}

/// Returns Anis and Lloyd's exact expectation of `compute_rescaled_range` for Gaussian white noise.
inline double compute_expected_rescaled_range(std::size_t scale) {
  double ratio = 1;  // Γ((n − 1)/2) / (√π·Γ(n/2)), from n = 2 up
  double sum = 0;
  for (std::size_t i = 1; i < scale; ++i) {
    if (i > 1) ratio = 2 / (std::numbers::pi * static_cast<double>(i - 1) * ratio);
    sum += std::sqrt(static_cast<double>(scale - i) / static_cast<double>(i));
  }
  return ratio * sum;
}

/// Returns the root-mean-square residual of the cumulative sum around a line that is fitted in each complete
/// block of `scale` increments.
inline double compute_detrended_fluctuation(std::span<const double> increments, std::size_t scale) {
  const auto block_size = static_cast<double>(scale);
  double total = 0;
  double count = 0;
  for (; increments.size() >= scale; increments = increments.subspan(scale)) {
    double cumulative_sum = 0;
    double sum = 0;
    double moment = 0;
    double sum_of_squares = 0;
    double time = (1 - block_size) / 2;
    for (const double value : increments.first(scale)) {
      cumulative_sum += value - increments[0];  // removes a linear trend, so a constant block is exactly zero
      sum += cumulative_sum;
      moment += cumulative_sum * time++;
      sum_of_squares += cumulative_sum * cumulative_sum;
    }
    total += sum_of_squares - sum * sum / block_size -
             12 * moment * moment / (block_size * (block_size * block_size - 1));
    count += block_size;
  }
  return std::sqrt(total / count);
}

/// Returns the root mean square of the cumulative sum's second differences at `lag`. Unlike first
/// differences, they are invariant to a drift, and their mean square converges at the usual rate for H above
/// ¾ too.
inline double compute_second_difference_rms(std::span<const double> increments, std::size_t lag) {
  const std::size_t count = increments.size() - 2 * lag + 1;
  double sum_of_squares = 0;
  for (std::size_t first = 0; first < count; ++first) {
    double difference = 0;
    for (std::size_t k = first; k < first + lag; ++k) difference += increments[k + lag] - increments[k];
    sum_of_squares += difference * difference;
  }
  return std::sqrt(sum_of_squares / static_cast<double>(count));
}

/// The estimator rs, dfa or variogram, with scales that are chosen for a series of `length` increments.
class ScaleRegression {
 public:
  static constexpr Index min_length = 64;
  static constexpr Index max_block_size = 1024;

  ScaleRegression(HurstMethod method, Index length) {
    require(length >= min_length, "the number of increments", length, "at least ", min_length, " for ",
            get_enum_name(method), "; the methods whittle and likelihood accept fewer");
    if (method == HurstMethod::variogram) {
      scales_ = {1, 2, 3, 4};
    } else {
      statistic_ = method == HurstMethod::rs ? compute_rescaled_range : compute_detrended_fluctuation;
      for (int half_octave = 6;; ++half_octave) {
        const Index scale = std::lround(std::exp2(half_octave / 2.0));
        if (scale > std::min(length / 4, max_block_size)) break;
        scales_.push_back(scale);
      }
    }
    double mean_log_scale = 0;
    double sum_of_squares = 0;
    for (const std::size_t scale : scales_)
      mean_log_scale += std::log(scale) / static_cast<double>(scales_.size());
    for (const std::size_t scale : scales_) sum_of_squares += std::pow(std::log(scale) - mean_log_scale, 2);
    for (const std::size_t scale : scales_)
      weights_.push_back((std::log(scale) - mean_log_scale) / sum_of_squares);
    if (method == HurstMethod::rs) offset_ = 0.5 - fit_log_slope(compute_expected_rescaled_range);
  }

  /// Returns the estimate of H. It may be outside (0, 1), and is not finite if the statistic is zero at a
  /// scale.
  double operator()(std::span<const double> increments) const {
    return offset_ + fit_log_slope([&](std::size_t scale) { return statistic_(increments, scale); });
  }

 private:
  /// Returns the least-squares slope of log `statistic(scale)` against log `scale`.
  template <class Statistic>
  double fit_log_slope(Statistic statistic) const {
    double sum = 0;
    for (std::size_t i = 0; i < scales_.size(); ++i) sum += weights_[i] * std::log(statistic(scales_[i]));
    return sum;
  }

  double (*statistic_)(std::span<const double>, std::size_t) = compute_second_difference_rms;
  std::vector<std::size_t> scales_;
  std::vector<double> weights_;  ///< The least-squares weight of each scale in the slope.
  double offset_ = 0;            ///< For rs, the correction that gives white noise an estimate of ½.
};

}  // namespace memsde::detail
