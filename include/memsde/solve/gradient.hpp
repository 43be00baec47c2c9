// Differentiates a loss on simulated paths with respect to the model's parameters and the initial state.
#pragma once

#include <optional>
#include <utility>

#include "memsde/solve/detail/adjoint.hpp"
#include "memsde/solve/simulate.hpp"

namespace memsde {

/// The value of a loss and its derivatives.
struct Gradient {
  double value = 0;
  /// The derivative in each parameter, in the order of `get_parameters(model)`.
  Eigen::VectorXd parameters = {};
  /// The derivative in each component of the initial state. Empty if the objective has no initial state.
  Eigen::VectorXd initial_state = {};
  /// The loss on held-out data. If an objective sets it, `train` uses it for early stopping.
  std::optional<double> validation = std::nullopt;
};

namespace detail {

/// Throws `Diverged` if the value or a derivative is not finite.
inline void require_finite_gradient(const Gradient& gradient) {
  if (!std::isfinite(gradient.value)) throw Diverged(concat("the loss is ", gradient.value));
  if (!gradient.parameters.allFinite() || !gradient.initial_state.allFinite()) {
    throw Diverged("the gradient is not finite");
  }
}

/// Returns whether to store the states at all grid times although the loss reads only some. Up to 64 MiB is
/// spent on this, because it saves the backward pass from integrating the paths twice more.
template <class Problem>
bool should_store_all_states(const Problem& problem) {
  constexpr double max_bytes = 64 << 20;
  const double value_count =
      static_cast<double>(problem.run.paths) * static_cast<double>(problem.steps() * problem.run.dimension);
  return !problem.run.times.is_all() && problem.steps() == problem.grid.steps() &&
         value_count * sizeof(typename Problem::T) <= max_bytes;
}

/// Returns the values at `times` of the paths `all`, which must have every grid time.
template <class T>
Paths<T> select_times(const Paths<T>& all, const OutputTimes& times) {
  Paths<T> selected = allocate_paths<T>(all.count(), times, all.dimension);
  for (Index path = 0; path < all.count(); ++path) {
    for (Index i = 0; i < times.size(); ++i)
      std::copy_n(&all.values(path, times.grid_index(i) * all.dimension), all.dimension, &selected(path, i));
  }
  return selected;
}

/// Returns the forward pass's `tasks`, with a checksum of `paths_bar` added to their identity. Each process
/// evaluates the loss itself, so the losses must agree too.
template <class Runner, class T>
Tasks make_backward_tasks(Tasks tasks, [[maybe_unused]] const Paths<T>& paths_bar) {
  if constexpr (needs_identity<Runner>) {
    Checksum checksum;
    for (Index i = 0; i < paths_bar.values.size(); ++i) checksum.add(paths_bar.values(i));
    tasks.identity = mix_identity(tasks.identity, checksum.get_hash());
  }
  return tasks;
}

}  // namespace detail

/// Simulates as `simulate` does, and returns the loss with the exact gradient of the discrete scheme, for
/// fixed normals. Throws `Diverged` if a path, the loss or the gradient is not finite.
///
/// `loss(paths, paths_bar)` returns the loss, and writes its derivative in each entry of `paths` to
/// `paths_bar`, which is initially zero. The memory used is twice the size of `paths` plus at most 64 MiB, so
/// set `options.times` to the times that the loss reads.
template <class Model, InitialState Initial, class Loss, Stepper Scheme = DefaultStepper,
          Executor Runner = Threads>
Gradient gradient(const Model& model, const Initial& initial, const Grid& grid, Loss&& loss,
                  const SimulateOptions& options = {}, const Scheme& stepper = {},
                  const Runner& executor = {}) {
  using Problem = detail::Problem<Model, Initial, Scheme>;
  const Problem problem(model, initial, grid, options, stepper);
  const bool stores_all_states = std::same_as<Runner, Threads> && detail::should_store_all_states(problem);
  auto run = problem.run;
  if (stores_all_states) run.times = OutputTimes(grid);
  const Tasks tasks = detail::make_tasks<Runner>(problem);
  const auto states = detail::run_forward(problem, run, KeepPaths{}, executor, tasks);
  const auto selected =
      stores_all_states ? std::optional(detail::select_times(states, problem.run.times)) : std::nullopt;
  const auto& paths = selected ? *selected : states;
  auto paths_bar = detail::allocate_paths<typename Problem::T>(paths.count(), paths.times, paths.dimension);
  paths_bar.values.setZero();
  Gradient result{.value = static_cast<double>(loss(paths, paths_bar))};
  detail::require(paths_bar.count() == paths.count() && paths_bar.values.cols() == paths.values.cols(),
                  "gradient: the size of paths_bar after the loss", paths_bar.values.size(), "unchanged, ",
                  paths.count(), " by ", paths.values.cols());

  detail::Adjoints<Problem> total(problem);
  if constexpr (detail::OffloadingExecutor<Runner>) {
    executor.run_backward(problem, paths_bar, total);
  } else {
    executor.run(
        detail::make_backward_tasks<Runner>(tasks, paths_bar),
        [&] { return detail::BackwardWorker<Problem>(problem, states, paths_bar); },
        [&total](auto& worker) { total.merge_and_clear(worker.adjoints()); });
  }

  result.initial_state = std::move(total.initial);
  result.parameters = Eigen::VectorXd::Zero(parameter_count(model));
  result.parameters.head(total.fields.size()) = total.fields;
  if constexpr (Learnable<decltype(model.noise)>) {
    problem.plan.prepare_vjp(model.noise, total.noise,
                             detail::as_span(result.parameters).subspan(total.fields.size()));
  }
  detail::require_finite_gradient(result);
  return result;
}

}  // namespace memsde
