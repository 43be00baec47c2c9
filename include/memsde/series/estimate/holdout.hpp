// Splits each track into a part to fit and a holdout at its end.
#pragma once

#include <vector>

#include "memsde/stats/dataset.hpp"

namespace memsde::detail {

/// Returns the number of steps of each track that precede its final `holdout` fraction. A track with any
/// steps keeps at least one.
std::vector<Index> count_training_steps(const Dataset& data, double holdout);

/// Returns `data` with track i truncated to its first `step_counts[i]` steps.
Dataset truncate_tracks(Dataset data, const std::vector<Index>& step_counts);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/estimate/holdout.ipp"
#endif
