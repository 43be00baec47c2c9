// The definitions for outliers.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "memsde/series/stages/outliers.hpp"

namespace memsde::detail {

/// Returns the element of `values` that has `fraction` of them below it, but at least `min_above` above it.
inline double select_order_statistic(std::vector<double> values, double fraction, Index min_above = 0) {
  const auto rank = static_cast<Index>(fraction * static_cast<double>(values.size()));
  const auto element = values.begin() + std::clamp<Index>(std::ssize(values) - 1 - min_above, 0, rank);
  std::ranges::nth_element(values, element);
  return *element;
}

/// Decides which values of one sequence are spikes: far from both neighbours, and on the same side of both.
class SpikeDetector {
 public:
  /// `times` is empty or has a time for each of `levels`. `is_path` says that the levels are known to
  /// persist.
  SpikeDetector(const std::vector<double>& levels, const std::vector<double>& times, bool is_path)
      : changes_(levels.size() - 1) {
    std::vector<double> sizes;
    for (std::size_t i = 0; i < changes_.size(); ++i) {
      changes_[i] =
          (levels[i + 1] - levels[i]) / (is_path && !times.empty() ? std::sqrt(times[i + 1] - times[i]) : 1);
      if (changes_[i] != 0) sizes.push_back(std::abs(changes_[i]));
    }
    if (std::ssize(sizes) < min_increment_count - 1) return;
    const double median = select_order_statistic(levels, 0.5);
    std::vector<double> distances;
    distances.reserve(levels.size());
    for (const double level : levels) distances.push_back(std::abs(level - median));
    typical_size_ = select_order_statistic(sizes, 0.5);
    is_persistent_ = is_path || typical_size_ < select_order_statistic(distances, 0.5);

    // One spike makes two large changes, which must not set the threshold in a short sequence.
    const double high_size = select_order_statistic(sizes, 0.95, 3);
    // A heavy tail moves a persistent series for good, so a jump that reverses at once is evidence by itself.
    // Otherwise the threshold is that which a Pareto tail exceeds in one such sequence out of five.
    threshold_ = min_ratio * high_size;
    // The changes of a path rarely have so heavy a tail, unless more than 5% of them come from spikes.
    if (is_path) threshold_ = std::min(threshold_, 3 * min_ratio * select_order_statistic(sizes, 0.75, 3));
    if (is_persistent_) return;
    const double tail_exponent = std::log(high_size / select_order_statistic(sizes, 0.75, 3)) / std::log(5.0);
    threshold_ =
        std::max(threshold_, high_size * std::pow(0.25 * static_cast<double>(sizes.size()), tail_exponent));
  }

  /// Returns whether value `index` is a spike. A persistent sequence may jump at its last value.
  bool is_spike(Index index) const {
    const Index last = std::ssize(changes_);
    if (index == last && is_persistent_) return false;
    // At either end, the change that is missing counts as the reverse of the other.
    const double rise = index > 0 ? changes_[index - 1] : -changes_[0];
    const double fall = index < last ? -changes_[index] : rise;
    const double height = std::min(std::abs(rise), std::abs(fall));
    if (rise * fall <= 0 || !(height > threshold_)) return false;
    if (index == 0 && std::abs(changes_[1]) > height / 2) return false;  // the next value is the spike
    if (index == last && std::abs(changes_[last - 2]) > height / 2) return false;
    // The threshold rises in a period of high volatility.
    std::vector<double> sizes;
    for (Index i = std::max<Index>(index - 11, 0); i < std::min(index + 11, last); ++i)
      sizes.push_back(std::abs(changes_[i]));
    return height * typical_size_ > threshold_ * select_order_statistic(sizes, 0.5) / 1.5;
  }

 private:
  /// The smallest threshold, as a multiple of the 95% quantile of the changes: 7.8 of their standard
  /// deviations if they are normal.
  static constexpr double min_ratio = 4;

  std::vector<double> changes_;
  bool is_persistent_ = false;
  double typical_size_ = 0;
  double threshold_ = HUGE_VAL;
};

/// Returns the indices of the outliers in `values`, which are one component of one track.
inline std::vector<Index> find_outliers(Kind kind, const std::vector<double>& values,
                                        const std::vector<double>& times) {
  const bool is_positive = std::ranges::min(values) > 0;
  std::vector<double> logarithms = values;
  for (double& value : logarithms) value = is_positive ? std::log(value) : value;
  const SpikeDetector in_logarithms(logarithms, times, kind != Kind::noise);
  const SpikeDetector in_levels = is_positive && kind != Kind::log_path
                                      ? SpikeDetector(values, times, kind != Kind::noise)
                                      : in_logarithms;
  std::vector<Index> indices;
  for (Index i = 0; i < std::ssize(values); ++i) {
    // Skewed values have spikes on one of the two scales, which a transform explains.
    if (in_levels.is_spike(i) && in_logarithms.is_spike(i) && (indices.empty() || indices.back() < i - 1))
      indices.push_back(i);
  }
  return indices;
}

/// Returns the mean of the neighbours of `values[index]`, or the only neighbour at either end.
inline double interpolate_neighbours(const std::vector<double>& values, Index index) {
  return std::midpoint(values[index > 0 ? index - 1 : 1],
                       values[index + 1 < std::ssize(values) ? index + 1 : index - 1]);
}

/// Returns the height of each of `values` above its neighbours.
inline Eigen::ArrayXd compute_spike_heights(const std::vector<double>& values) {
  Eigen::ArrayXd heights(std::ssize(values));
  for (Index i = 0; i < heights.size(); ++i) heights[i] = values[i] - interpolate_neighbours(values, i);
  return heights;
}

/// Removes from `indices` the spikes of which a regression on `covariates` explains over half the height.
inline void remove_explained_spikes(const Eigen::ArrayXd& heights, const std::vector<double>& covariates,
                                    std::vector<Index>& indices) {
  const Index covariate_count = std::ssize(covariates) / heights.size();
  Eigen::ArrayXd residuals = heights;
  std::vector<Eigen::ArrayXd> basis;  // Gram-Schmidt, with unit norms
  std::vector<double> covariate(heights.size());
  for (Index j = 0; j < covariate_count; ++j) {
    for (Index i = 0; i < heights.size(); ++i) covariate[i] = covariates[i * covariate_count + j];
    Eigen::ArrayXd column = compute_spike_heights(covariate);
    const double min_energy = 1e-12 * column.square().sum();
    for (const Eigen::ArrayXd& direction : basis) column -= (column * direction).sum() * direction;
    if (column.square().sum() <= min_energy) continue;
    basis.emplace_back(column / std::sqrt(column.square().sum()));
    residuals -= (residuals * basis.back()).sum() * basis.back();
  }
  std::erase_if(indices, [&](Index i) { return residuals[i] / heights[i] < 0.5; });
}

/// Removes from `indices` the peaks of a season: the spikes that recur after `period` if that is positive,
/// and those that recur at least `min_count` times and in most cycles of any period. `times` is empty or has
/// a time for each of `heights`.
inline void remove_recurring_spikes(const Eigen::ArrayXd& heights, const std::vector<double>& times,
                                    double period, Index min_count, std::vector<Index>& indices) {
  constexpr Index max_skipped_count = 3;  // of other spikes between two consecutive peaks
  const auto get_time = [&times](Index i) { return times.empty() ? static_cast<double>(i) : times[i]; };
  const double duration = get_time(heights.size() - 1) - get_time(0);
  const double tolerance = 1.01 * duration / static_cast<double>(heights.size() - 1);
  // Returns the spike with the sign of spike `i` that follows it by `interval`, to within the mean step, or
  // −1.
  const auto find_successor = [&](Index i, double interval) {
    const double time = get_time(i) + interval;
    const auto next = std::ranges::lower_bound(indices, time - tolerance, {}, get_time);
    return next != indices.end() && *next > i && get_time(*next) <= time + tolerance &&
                   heights[i] * heights[*next] > 0
               ? *next
               : -1;
  };
  std::vector<bool> is_recurring(heights.size());
  for (Index position = 0; position < std::ssize(indices); ++position) {
    const Index first = indices[position];
    if (const Index next = period > 0 ? find_successor(first, period) : -1; next >= 0)
      is_recurring[first] = is_recurring[next] = true;
    if (is_recurring[first]) continue;
    for (const Index second :
         indices | std::views::drop(position + 1) | std::views::take(max_skipped_count + 1)) {
      const double interval = get_time(second) - get_time(first);
      std::vector<Index> peaks;
      for (Index peak = first; peak >= 0; peak = find_successor(peak, interval)) peaks.push_back(peak);
      if (std::ssize(peaks) < min_count || static_cast<double>(peaks.size()) < 0.8 * duration / interval)
        continue;
      for (const Index peak : peaks) is_recurring[peak] = true;
    }
  }
  std::erase_if(indices, [&](Index i) { return is_recurring[i]; });
}

MEMSDE_DEFINITION std::vector<Outlier> replace_outliers(Dataset& data, double period) {
  std::vector<Outlier> outliers;
  for (Index t = 0; t < std::ssize(data.tracks); ++t) {
    const Trajectory& track = data.tracks[t];
    const Index length = data.length(track);
    for (Index component = 0; length >= min_increment_count && component < data.dimension(); ++component) {
      std::vector<double> values(length);
      for (Index i = 0; i < length; ++i) values[i] = track.values[i * data.dimension() + component];
      std::vector<Index> indices = find_outliers(data.kind, values, track.times);
      if (indices.empty()) continue;
      const Eigen::ArrayXd heights = compute_spike_heights(values);
      remove_explained_spikes(heights, track.covariates, indices);
      // A path would take a spike for two permanent jumps, so it needs as many peaks as the detection of a
      // period does.
      remove_recurring_spikes(heights, track.times, period, data.kind == Kind::noise ? 3 : 4, indices);
      for (const Index i : indices)
        outliers.push_back({t, i, component, values[i], interpolate_neighbours(values, i)});
    }
  }
  apply_replacements(outliers, data);
  return outliers;
}

}  // namespace memsde::detail
