// The validated arguments of a simulation, and the loops that step one block of paths forwards and backwards.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "memsde/exec/blocks.hpp"
#include "memsde/exec/threads.hpp"
#include "memsde/noise/plan.hpp"
#include "memsde/solve/fields/system.hpp"
#include "memsde/solve/observers/observer.hpp"
#include "memsde/solve/steppers/default_stepper.hpp"

namespace memsde::detail {

/// The read-only data that all threads of a run share. The constructor validates the arguments, prepares the
/// noise's plan and adapts the stepper. The model, the grid and the options must outlive the problem.
template <class Model, class Initial, Stepper Scheme>
struct Problem {
  using T = StateTraits<Initial>::Scalar;
  using V = Lanes<T>;
  static constexpr int static_dimension = StateTraits<Initial>::dimension;
  using Fields = System<Model, V, static_dimension>;
  using Plan = decltype(prepare<T>(std::declval<const Model&>().noise, std::declval<const Grid&>()));

  const Model& model;
  const Grid& grid;
  const SimulateOptions& options;
  std::vector<double> initial;
  Run<T, static_dimension> run;
  Plan plan;
  Scheme stepper;

  Problem(const Model& sde, const Initial& initial_state, const Grid& times,
          const SimulateOptions& run_options, const Scheme& scheme)
      : model(sde),
        grid(times),
        options(run_options),
        initial(flatten_initial_state(initial_state)),
        run{run_options.paths, OutputTimes(times, run_options.times), std::ssize(initial),
            run_options.first_path, run_options.sampling.group()},
        plan(validate_and_prepare()),
        stepper(make_convergent_stepper(scheme, sde, Fields(sde, run.dimension, false), plan)) {
    if constexpr (requires { plan.first_hurst(); }) {
      if (plan.first_hurst() < 0.5 && !sde.fitted_steps.covers(times)) require_additive_first_noise();
    }
  }

  /// The number of steps to integrate: those up to the last output time.
  Index steps() const { return run.times.grid_index(run.times.size() - 1); }
  BlockPartition blocks() const { return BlockPartition(options.paths, V::size).align_to_groups(run.group); }

  /// Integrates `count` steps from step `first` on. `states[step][component]` holds the state before step
  /// `first` in row 0, and receives the next `count` rows. Throws `Diverged` if a state is not finite.
  MEMSDE_KERNEL void advance(Fields& system, const Block& block, Index first, Index count,
                             const V* increments, V* states) const {
    const Index dimension = system.dimension();
    const Index noise_dimension = system.noise_dimension();
    V nan_accumulator = 0;  // 0 · state is NaN if the state is infinite or NaN
    for (Index k = 0; k < count; ++k) {
      V* const next = states + (k + 1) * dimension;
      stepper.step(system, grid.time(first + k), grid.step(first + k),
                   static_cast<const V*>(next - dimension), increments + k * noise_dimension, next);
      for (Index i = 0; i < dimension; ++i) nan_accumulator = multiply_add(next[i], V(0), nan_accumulator);
    }
    if (std::isnan(sum_lanes(nan_accumulator))) throw_diverged(block, first, states);
  }

  /// The adjoint of `advance`. From the last step to the first, adds to `states_bar` (the row before each
  /// step), to `increments_bar` and to the parameter gradients in `system`.
  MEMSDE_KERNEL void advance_vjp(Fields& system, Index first, Index count, const V* increments,
                                 const V* states, V* increments_bar, V* states_bar) const {
    const Index dimension = system.dimension();
    const Index noise_dimension = system.noise_dimension();
    for (Index k = count - 1; k >= 0; --k) {
      V* const x_bar = states_bar + k * dimension;
      stepper.step_vjp(system, grid.time(first + k), grid.step(first + k), states + k * dimension,
                       increments + k * noise_dimension, static_cast<const V*>(x_bar + dimension), x_bar,
                       increments_bar + k * noise_dimension);
    }
  }

  /// Reports that `path`, counted from `options.first_path`, is not finite at grid index `step`.
  [[noreturn]] void throw_diverged(Index path, Index step) const {
    throw Diverged(
        concat("path ", options.first_path + path, " is not finite at time ", grid.time(step),
               ". Use shorter steps, or check that the drift and the diffusion are finite for every state"));
  }

 private:
  /// Validates the options and the parameters first, because preparing the plan is expensive.
  Plan validate_and_prepare() const {
    validate(options);
    require_finite_parameters("the model's ", model);
    return prepare<T>(model.noise, grid);
  }

  /// Throws if the diffusion's first column depends on the state. The type of the diffusion does not tell
  /// this for single entries, so the column is evaluated with a different state in each lane.
  void require_additive_first_noise() const {
    Fields system(model, run.dimension, false);
    std::vector<V> x(run.dimension);
    std::vector<V> column(run.dimension);
    std::vector<V> dz(system.noise_dimension(), V(0));
    dz[0] = 1;
    for (Index i = 0; i < run.dimension * V::size; ++i) {
      const double start = initial[i / V::size];
      x[i / V::size].data()[i % V::size] =
          static_cast<T>(start + 0.1 * (start == 0 ? 1 : start) * std::abs(std::sin(i)));
    }
    for (const double t : {grid.start(), grid.time(grid.steps() - 1)}) {
      system.increment(t, 0, x.data(), dz.data(), column.data());
      for (const V& entry : column) {
        const auto are_different = [](T a, T b) { return a < b || a > b; };  // false for NaN, unlike !=
        require(
            std::adjacent_find(entry.data(), entry.data() + V::size, are_different) == entry.data() + V::size,
            "the hurst of the noise's first component", plan.first_hurst(),
            "at least 0.5 if the diffusion's first column depends on the state, because the Itô integral "
            "does not exist otherwise. Add a state component that equals this noise component, and make "
            "the other columns depend on it");
      }
    }
  }

  /// Reports the earliest non-finite entry of `states`, whose row 0 is at grid index `first`. One must exist.
  [[noreturn, gnu::noinline]] void throw_diverged(const Block& block, Index first, const V* states) const {
    for (Index i = 0;; ++i) {
      for (Index lane = 0; lane < block.live; ++lane) {
        if (std::isfinite(states[i].data()[lane])) continue;
        throw_diverged(block.first + lane, first + i / run.dimension);
      }
    }
  }
};

}  // namespace memsde::detail
