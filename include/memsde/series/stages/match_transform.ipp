// The definitions for match_transform.hpp.
#pragma once

#include <algorithm>
#include <cmath>

#include "memsde/math/quantile.hpp"
#include "memsde/math/standardise.hpp"
#include "memsde/math/student_t.hpp"
#include "memsde/random/normals.hpp"
#include "memsde/series/stages/match_transform.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION std::vector<PointMass> find_point_masses(const std::vector<double>& sorted_values) {
  std::vector<PointMass> masses;
  const Index count = std::ssize(sorted_values);
  for (Index first = 0, end = 0; first < count && sorted_values[0] >= 0; first = end) {
    while (end < count && sorted_values[end] == sorted_values[first]) ++end;
    if (end - first >= std::max<Index>(count / (sorted_values[first] == 0 ? 20 : 10), 5))
      masses.push_back({first, end});
  }
  return masses;
}

/// Returns the unit to which a transform rounds: that of `detect_resolution`, or else a negligible one if
/// there is a point mass, or else 0. `sorted_values` are not all equal.
inline double choose_rounding_unit(const std::vector<double>& sorted_values) {
  const double resolution = detect_resolution(sorted_values);
  if (resolution > 0 || find_point_masses(sorted_values).empty()) return resolution;
  return std::pow(10.0, std::floor(std::log10(sorted_values.back() - sorted_values.front())) - 4);
}

MEMSDE_DEFINITION std::vector<double> dequantise(std::vector<double> values, std::uint64_t seed) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  if (sorted.empty() || sorted.front() == sorted.back() || std::ranges::adjacent_find(sorted) == sorted.end())
    return values;
  const std::vector<PointMass> masses = find_point_masses(sorted);
  const double unit = masses.empty() ? 0 : choose_rounding_unit(sorted);
  std::vector<double> normals(values.size());
  Normals(seed, 0, StreamPurpose::ties).draw_along_path(0, 0, std::ssize(normals), normals.data());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [first, end] = std::ranges::equal_range(sorted, values[i]);
    if (end - first == 1) continue;
    // The largest and the smallest value have one neighbour, whose distance serves for both sides.
    double gap_above = end == sorted.end() ? values[i] - *(first - 1) : *end - values[i];
    double gap_below = values[i] > 0 ? std::min(gap_above, values[i]) : gap_above;
    if (first != sorted.begin()) gap_below = values[i] - *(first - 1);
    if (std::ranges::contains(masses, first - sorted.begin(), &PointMass::first))
      gap_above = gap_below = unit;
    values[i] += 0.5 * (normal_tail(normals[i]) * (gap_above + gap_below) - gap_below);
  }
  return values;
}

MEMSDE_DEFINITION double detect_resolution(const std::vector<double>& sorted_values) {
  const double tolerance = 1e-9 * (sorted_values.back() - sorted_values.front());
  double unit = HUGE_VAL;
  bool has_ties = false;
  for (std::size_t i = 1; i < sorted_values.size(); ++i) {
    const double gap = sorted_values[i] - sorted_values[i - 1];
    has_ties = has_ties || gap <= tolerance;
    if (gap > tolerance) unit = std::min(unit, gap);
  }
  const auto is_multiple = [unit](double value) {
    return std::abs(std::remainder(value / unit, 1.0)) < 1e-4;
  };
  return has_ties && std::isfinite(unit) && std::ranges::all_of(sorted_values, is_multiple) ? unit : 0;
}

/// Returns the increasing probabilities of the knots for `sorted_values`. They are equally spaced in normal
/// scores, at about the bin width of a histogram. The outermost two are those of the sample's extremes. A
/// value that a tenth of the sample has, such as the zero of rainfall, gets a knot at each end, so that it
/// keeps its probability.
inline std::vector<double> compute_knot_probabilities(const std::vector<double>& sorted_values) {
  const auto sample_size = static_cast<double>(sorted_values.size());
  const double min_probability = 0.625 / (sample_size + 0.25);  // Blom's plotting position
  const double max_score = -normal_quantile(std::min(8 / sample_size, 0.25));
  const int knots_per_side =
      static_cast<int>(std::ceil(max_score / std::max(3.5 / std::cbrt(sample_size), 0.1)));
  std::vector<double> probabilities{min_probability};
  for (int i = knots_per_side; i >= -knots_per_side; --i)
    probabilities.push_back(normal_tail(max_score * i / knots_per_side));
  probabilities.push_back(1 - min_probability);
  const auto add_rank = [&](Index rank) {
    if (rank > 0 && rank + 1 < std::ssize(sorted_values))
      probabilities.push_back((static_cast<double>(rank) + 0.5) / sample_size);
  };
  // Without these two, one extreme value would stretch the whole tail.
  for (const Index rank : {Index{1}, std::ssize(sorted_values) - 2}) add_rank(sample_size >= 100 ? rank : 0);
  for (const auto [first, end] : find_point_masses(sorted_values)) {
    for (const Index rank : {first - 1, first, end - 1, end}) add_rank(rank);
  }
  std::ranges::sort(probabilities);
  return probabilities;
}

MEMSDE_DEFINITION Transform match_transform(std::vector<double> observed, bool preserves_sign,
                                            std::uint64_t seed) {
  const MeanAndDeviation moments = compute_moments(Eigen::ArrayXd(view_as_array(observed)));
  std::vector<double> dequantised_values = dequantise(observed, seed);
  std::ranges::sort(observed);
  std::ranges::sort(dequantised_values);
  const double min_gap = 1e-9 * (dequantised_values.back() - dequantised_values.front());
  std::vector<double> latent_knots;
  std::vector<double> value_knots;
  for (const double probability : compute_knot_probabilities(observed)) {
    const double latent = moments.mean + moments.deviation * normal_quantile(probability);
    const double value = interpolate_quantile(dequantised_values, probability);
    if (!value_knots.empty() && (value <= value_knots.back() + min_gap || latent <= latent_knots.back()))
      continue;
    latent_knots.push_back(latent);
    value_knots.push_back(value);
  }
  if (value_knots.size() < 2)
    throw Diverged("fit: the values have fewer than 2 distinct quantiles, so no transform can be matched");
  return {latent_knots, value_knots, preserves_sign && observed.front() >= 0, choose_rounding_unit(observed)};
}

}  // namespace memsde::detail
