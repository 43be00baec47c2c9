// Simulates paths of a model.
#pragma once

#include "memsde/exec/threads.hpp"
#include "memsde/solve/detail/forward.hpp"
#include "memsde/solve/observers/paths.hpp"

namespace memsde {

/// Simulates `options.paths` paths of `model` from `initial` on `grid`, and returns the result of `observer`.
///
/// `initial` is a number, a std::array, a std::vector or an Eigen vector. Its scalar type sets the precision.
/// Throws `InvalidArgument` if an argument is invalid or `stepper` does not converge for the model, and
/// `Diverged` if a path becomes infinite or NaN.
template <class Model, InitialState Initial, class ObserverType = KeepPaths, Stepper Scheme = DefaultStepper,
          Executor Runner = Threads>
  requires Observer<ObserverType, typename detail::StateTraits<Initial>::Scalar,
                    detail::StateTraits<Initial>::dimension>
auto simulate(const Model& model, const Initial& initial, const Grid& grid,
              const SimulateOptions& options = {}, const ObserverType& observer = {},
              const Scheme& stepper = {}, const Runner& executor = {}) {
  const detail::Problem<Model, Initial, Scheme> problem(model, initial, grid, options, stepper);
  return detail::run_forward(problem, problem.run, observer, executor, detail::make_tasks<Runner>(problem));
}

}  // namespace memsde
