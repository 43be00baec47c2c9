// The definitions for time_index.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "memsde/series/model/time_index.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION double find_nominal_step(const Dataset& data) {
  std::vector<double> gaps;
  for (const Trajectory& track : data.tracks) {
    for (std::size_t i = 1; i < track.times.size(); ++i) gaps.push_back(track.times[i] - track.times[i - 1]);
  }
  if (gaps.empty()) return 1;
  std::ranges::sort(gaps);
  const double median_gap = gaps[gaps.size() / 2];
  if (data.kind != Kind::noise) return median_gap;
  require(50 * gaps[0] >= median_gap, "the shortest gap between times", gaps[0],
          "at least 1/50 of the median gap, ", median_gap,
          ", because it is the sampling period of a series of kind noise. Check for a duplicate row.");
  gaps.erase(std::ranges::upper_bound(gaps, 1.5 * gaps[0]), gaps.end());
  return std::accumulate(gaps.begin(), gaps.end(), 0.0) / static_cast<double>(gaps.size());
}

MEMSDE_DEFINITION void TimeIndex::append_track(const std::vector<double>& times, Index length) {
  const auto given_count = std::min(std::ssize(times), length);
  const double last_given_time = times.empty() ? 0 : times[given_count - 1];
  const auto get_value_time = [&](Index i) {
    if (i < given_count) return times[i];
    return calendar_.add_steps(last_given_time, static_cast<double>(i - std::max<Index>(given_count - 1, 0)),
                               step_);
  };
  if (!is_path_) {
    times_.push_back(get_value_time(0) - step_);
    gaps_.push_back(1);
  }
  for (Index i = 0; i < length; ++i) {
    times_.push_back(get_value_time(i));
    const double gap = i + 1 < given_count ? compute_gap(times[i], times[i + 1]) : 1;
    gaps_.push_back(i + 1 == length ? 0 : gap);
  }
  first_rows_.push_back(row_count());
}

MEMSDE_DEFINITION double TimeIndex::compute_gap(double from, double to) const {
  const double gap = calendar_.compute_duration(from, to, step_) / step_;
  const double rounded_gap = std::max(std::round(gap), 1.0);
  if (kind_ != Kind::noise) return std::abs(gap - rounded_gap) < 1e-3 ? rounded_gap : gap;
  if (std::abs(gap - rounded_gap) > 0.25) {
    throw_invalid_argument(
        "the gap after time ", from, " is ", to - from, ", but must be about a multiple of ", step_,
        ", the sampling period of this series of kind noise. For levels observed at arbitrary times, use the "
        "kind path with linear dynamics.");
  }
  return rounded_gap;
}

MEMSDE_DEFINITION std::vector<double> get_observation_times(const Dataset& data, const Trajectory& track,
                                                            double step) {
  std::vector<double> times = track.times;
  for (Index i = std::ssize(times); i < data.length(track); ++i)
    times.push_back(step * static_cast<double>(i));
  return times;
}

}  // namespace memsde::detail
