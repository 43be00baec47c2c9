// The container of simulated paths, and the observer that fills it.
#pragma once

#include <utility>

#include "memsde/core/allocation.hpp"
#include "memsde/exec/result_serialisation.hpp"
#include "memsde/solve/observers/observer.hpp"

namespace memsde {

/// The states of several paths at the output times.
template <class T>
struct Paths {
  OutputTimes times;
  Index dimension;
  /// One row for each path, with the layout `[time][component]`.
  RowMatrix<T> values;

  /// The number of paths.
  Index count() const { return values.rows(); }

  /// Accesses one value. `time` is an index into `times`.
  T& operator()(Index path, Index time, Index component = 0) {
    return values(path, time * dimension + component);
  }
  T operator()(Index path, Index time, Index component = 0) const {
    return values(path, time * dimension + component);
  }

  /// Returns a view of one path, with a row for each time and a column for each component.
  Eigen::Map<const RowMatrix<T>> path(Index index) const {
    return {&values(index, 0), times.size(), dimension};
  }
};

namespace detail {

/// Returns `count` uninitialised paths.
template <class T>
Paths<T> allocate_paths(Index count, const OutputTimes& times, Index dimension) {
  return {times, dimension,
          allocate_rows<T>("the size of the stored paths", count, times.size() * dimension)};
}

}  // namespace detail

/// The default observer. It stores every path at the output times, and returns `Paths`.
struct KeepPaths {
  /// Each part writes directly to its rows of `paths`, so there is no `merge`.
  template <class T>
  struct Recorder {
    Paths<T> paths;

    auto part() {
      return [this](const Tile<T>& tile) {
        tile.copy_to(&paths(tile.paths.first, tile.first), paths.values.cols());
      };
    }

    void share(auto&, const Block& rows, auto& visit) {
      detail::visit_result_rows(visit, paths.values, rows);
    }

    Paths<T> finish() { return std::move(paths); }
  };

  template <class T, int Size>
  Recorder<T> start(const Run<T, Size>& run) const {
    return {detail::allocate_paths<T>(run.paths, run.times, run.dimension)};
  }
};

}  // namespace memsde
