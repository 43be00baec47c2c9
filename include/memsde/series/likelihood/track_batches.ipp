// The definitions for track_batches.hpp.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>

#include "memsde/series/likelihood/track_batches.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION std::vector<TrackBatch> batch_tracks(const TimeIndex& time_index,
                                                       double max_undivided_gap) {
  std::vector<Index> order(time_index.track_count());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index track) { return time_index.step_count(track); });
  std::vector<TrackBatch> batches;
  std::map<std::vector<double>, std::size_t>
      batch_by_gaps;  // the key is empty for tracks whose gaps are all 1
  for (const Index track : order) {
    const std::span<const double> gaps = time_index.gaps(track);
    if (gaps.empty()) break;
    const bool is_regular = std::ranges::all_of(gaps, [](double gap) { return gap == 1; });
    auto [entry, is_new] =
        batch_by_gaps.emplace(std::vector(gaps.begin(), is_regular ? gaps.begin() : gaps.end()), 0);
    if (is_new || batches[entry->second].steps.count() > 2 * std::ssize(gaps)) {
      entry->second = batches.size();
      batches.push_back({make_observed_steps(gaps, max_undivided_gap)});
    }
    batches[entry->second].members.push_back({time_index.first_row(track), std::ssize(gaps)});
  }
  return batches;
}

}  // namespace memsde::detail
