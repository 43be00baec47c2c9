// The definitions for holdout.hpp.
#pragma once

#include <algorithm>

#include "memsde/series/estimate/holdout.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION std::vector<Index> count_training_steps(const Dataset& data, double holdout) {
  require_fraction("holdout", holdout);
  std::vector<Index> counts;
  for (const Trajectory& track : data.tracks) {
    const auto step_count = static_cast<double>(data.steps(track));
    counts.push_back(std::max(static_cast<Index>(step_count * (1 - holdout) + 1e-9),
                              std::min<Index>(data.steps(track), 1)));
  }
  return counts;
}

MEMSDE_DEFINITION Dataset truncate_tracks(Dataset data, const std::vector<Index>& step_counts) {
  for (std::size_t i = 0; i < step_counts.size(); ++i) {
    Trajectory& track = data.tracks[i];
    const Index length = data.length(track) - data.steps(track) + step_counts[i];
    track.values.resize(length * data.dimension());
    track.covariates.resize(length * data.covariate_names.size());
    if (!track.times.empty()) track.times.resize(length);
  }
  return data;
}

}  // namespace memsde::detail
