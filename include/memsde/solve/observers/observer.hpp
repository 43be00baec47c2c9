// The `Observer` concept, and the views of a run that an observer receives.
#pragma once

#include "memsde/exec/blocks.hpp"
#include "memsde/simd/lane_operations.hpp"
#include "memsde/solve/options.hpp"

namespace memsde {

/// The dimensions of a run. `T` is the scalar type, and `Size` is the size of the state or Eigen::Dynamic.
template <class T, int Size = Eigen::Dynamic>
struct Run {
  Index paths;  ///< The number of paths.
  OutputTimes times;
  Index dimension;
  Index first_path = 0;
  /// The number of consecutive paths that depend on each other, such as 2 for antithetic pairs. If the run
  /// consists of whole groups, each task holds either whole groups or a part of one group.
  Index group = 1;
};

/// The states of a block of paths at the `count` consecutive output times from index `first` on.
template <class T>
struct Tile {
  Block paths;
  Index first;
  Index count;
  Index dimension;
  const Lanes<T>* states;  ///< `[time][component]`, with one path in each lane.

  /// Returns one value. `path` and `time` count from the start of the tile.
  T operator()(Index path, Index time, Index component = 0) const {
    return states[time * dimension + component].data()[path];
  }

  /// Writes one row of `count · dimension` values for each active path. The rows are `stride` values apart.
  void copy_to(T* rows, Index stride) const {
    detail::transpose(states->data(), Lanes<T>::size, count * dimension, paths.live, rows, stride);
  }
};

/// Reduces the paths of a run to a result. `start(run)` returns a recorder with these members:
///
/// `part()` returns a callable for one worker. It receives tiles, in order of time within each block.
///
/// `merge(part)` is optional. It must add the part's results to the recorder and reset the part.
///
/// `finish()` returns the result.
///
/// `share(part, paths, visit)` is needed for MPI only. It calls `visit` with a span of each array that
/// `merge` reads or, without `merge`, of each memory range that the part writes for the `Block` `paths`.
template <class Candidate, class T, int Size = Eigen::Dynamic>
concept Observer = requires(const Candidate& observer, const Run<T, Size>& run, const Tile<T>& tile) {
  observer.start(run).part()(tile);
  observer.start(run).finish();
};

}  // namespace memsde
