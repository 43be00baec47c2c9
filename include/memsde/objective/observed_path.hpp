// An observed path in the layout that the objectives use.
#pragma once

#include <utility>

#include "memsde/core/allocation.hpp"
#include "memsde/core/grid.hpp"
#include "memsde/solve/fields/field_value.hpp"

namespace memsde::detail {

/// Returns the compile-time dimension of the state, or `Eigen::Dynamic`. `Values` is a vector of numbers, or
/// an Eigen matrix with a row for each time.
template <class Values>
constexpr int get_static_dimension() {
  if constexpr (EigenDense<Values>) {
    return Values::ColsAtCompileTime;
  } else {
    return 1;
  }
}

/// The validated observations of one path.
struct ObservedPath {
  Grid grid;
  Eigen::ArrayXXd states;      // a column for each time
  Eigen::ArrayXXd increments;  // a column for each step: the states' differences, or the next states

  /// `keeps_state` is the stepper's: true if a step adds its increment to the state, false if it replaces it.
  template <class Values>
  ObservedPath(Grid times, const Values& values, bool keeps_state) : grid(std::move(times)) {
    if constexpr (EigenDense<Values>) {
      states = values.transpose().template cast<double>();
    } else {
      states.resize(1, std::ssize(values));
      std::copy(values.begin(), values.end(), states.data());
    }
    require(states.cols() == grid.steps() + 1, "the number of observations", states.cols(),
            "the number of times in the grid, ", grid.steps() + 1);
    require_between("the size of an observation", states.rows(), 1, limits::dimension);
    require_all_finite("the observations", as_span(states));
    increments = states.rightCols(grid.steps());
    if (keeps_state) increments -= states.leftCols(grid.steps());
  }
};

}  // namespace memsde::detail
