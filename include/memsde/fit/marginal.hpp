// Algorithm 1 of Ozai and Nakagawa. It scores only the marginal of each step, so it cannot learn memory.
#pragma once

#include "memsde/objective/marginal_objective.hpp"

namespace memsde {

/// Returns an objective for `train`: the mean negative log-density of each observed increment, under a
/// Gaussian with the mean and variance of a simulated batch. `values` is as for `likelihood`. Paths are
/// simulated in `T`, from the first value.
template <std::floating_point T = double, class Values, Stepper Scheme = Euler, Executor Runner = Threads>
auto marginal(const Grid& grid, const Values& values, const MarginalOptions& options = {}, const Scheme& = {},
              const Runner& executor = {}) {
  return Marginal<T, detail::get_static_dimension<Values>(), Scheme, Runner>(
      {grid, values, Scheme::keeps_state}, options, executor);
}

}  // namespace memsde
