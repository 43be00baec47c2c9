// Groups the tracks that can use the same factorisation of the noise.
#pragma once

#include <vector>

#include "memsde/series/model/gap_transition.hpp"

namespace memsde::detail {

/// Tracks that are whitened together. Each component of each member is one independent sequence.
struct TrackBatch {
  /// One track of the batch.
  struct Member {
    Index first_row;  // in the time index
    Index step_count;
  };

  /// The steps of the longest member. Those of the other members are a prefix of them.
  ObservedSteps steps;
  std::vector<Member> members = {};

  /// Calls `visit(sequence, k, row, component)` for each step `k` of each sequence. The step starts at `row`
  /// of the time index.
  template <class Visit>
  void for_each_step(Index dimension, Visit visit) const {
    Index sequence = 0;
    for (const Member& member : members) {
      for (Index component = 0; component < dimension; ++component, ++sequence) {
        for (Index k = 0; k < member.step_count; ++k) visit(sequence, k, member.first_row + k, component);
      }
    }
  }

  /// Returns the values `get_value(row, component)` with a row for each sequence and a column for each step.
  /// Shorter sequences are padded with zeros.
  template <class GetValue>
  Eigen::ArrayXXd gather_sequences(Index dimension, GetValue get_value) const {
    Eigen::ArrayXXd sequences = Eigen::ArrayXXd::Zero(std::ssize(members) * dimension, steps.count());
    for_each_step(dimension, [&](Index sequence, Index k, Index row, Index i) {
      sequences(sequence, k) = get_value(row, i);
    });
    return sequences;
  }
};

/// Returns the batches of the tracks that have steps, longest first. Tracks are in one batch if their gaps
/// are equal, or if all their gaps are 1 and they are at least half as long as the batch's longest.
std::vector<TrackBatch> batch_tracks(const TimeIndex& time_index, double max_undivided_gap);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/likelihood/track_batches.ipp"
#endif
