// Integrates one path in one device thread: its normals, its noise increments and its steps.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "memsde/device/fields.hpp"
#include "memsde/solve/detail/problem.hpp"

namespace memsde::detail {

/// A view of a `Table` in device memory.
template <class T>
struct TableView {
  TableLayout layout;
  const T* values;

  MEMSDE_PORTABLE Index rank() const { return layout.rank; }
  MEMSDE_PORTABLE TableRow<const T> row(Index k) const { return layout.locate_row(values, k); }
};

/// A stub of `System` that records the largest scratch size that a stepper requests.
template <class V>
struct ScratchProbe {
  Index state_size;
  Index noise_count;
  std::vector<V> values = {};

  MEMSDE_PORTABLE Index dimension() const { return state_size; }
  MEMSDE_PORTABLE Index noise_dimension() const { return noise_count; }

  MEMSDE_PORTABLE V* scratch(Index count) {
    if (std::ssize(values) < count) values.resize(count, V(0));
    return values.data();
  }

  template <class... Arguments>
  MEMSDE_PORTABLE void increment(Arguments...) const {}

  template <class... Arguments>
  MEMSDE_PORTABLE void increment_vjp(Arguments...) const {}
};

/// Returns the scratch size of `stepper`, by running one step on the host. Device buffers cannot grow.
template <class V, bool WithGradient, class Scheme>
Index measure_scratch_size(const Scheme& stepper, Index dimension, Index noise_dimension) {
  ScratchProbe<V> probe{dimension, noise_dimension};
  const std::vector<V> zeros(std::max(dimension, noise_dimension), V(0));
  std::vector<V> out = zeros;
  stepper.step(probe, 0.0, 1.0, zeros.data(), zeros.data(), out.data());
  if constexpr (WithGradient) {
    stepper.step_vjp(probe, 0.0, 1.0, zeros.data(), zeros.data(), zeros.data(), out.data(), out.data());
  }
  return std::ssize(probe.values);
}

/// The state of one path. The host constructs it from a problem, and each thread receives a bytewise copy.
template <class Problem, class Device, bool WithGradient>
struct PathIntegrator {
  using T = Problem::T;
  using V = Lanes<T, 0>;
  using Model = std::remove_cvref_t<decltype(Problem::model)>;
  using Scheme = decltype(Problem::stepper);
  using EvaluatorFactory = DeviceEvaluatorFactory<V, Problem::static_dimension, Device>;

  static_assert(
      std::same_as<typename Problem::Plan, RecursionPlan<T>>,
      "a GPU supports only noises with a RecursionPlan, such as BrownianNoise, FractionalNoise or NaNoise");
  static_assert(std::is_trivially_copyable_v<Scheme>,
                "a stepper is copied bytewise to the GPU, so it must be trivially copyable");

  System<Model, V, Problem::static_dimension, EvaluatorFactory> system;
  /// In global memory: its tableau is indexed at run time, so a member would force this struct out of
  /// registers.
  const Scheme* stepper;
  TableView<T> table;
  std::uint64_t seed;
  bool is_antithetic;
  Index steps;
  Index output_count;
  const Index* output_steps;  ///< The grid index of each output time.
  const double* times;
  const double* step_sizes;
  const double* initial;

  Block batch{};  ///< The paths of the current launch, by their indices in the random stream.
  Index path = 0;

  BufferView<V> state;
  BufferView<V> next;
  BufferView<V> increments;
  BufferView<V> normals;  ///< `[component][step % steps_per_counter]`
  BufferView<V> factors;  ///< The state of the noise's recursion, `[component][factor]`.

  PathIntegrator(const Problem& problem, DeviceMemory<Device>& memory)
      : system(problem.model, problem.run.dimension, WithGradient, EvaluatorFactory{memory}),
        stepper(memory.copy(std::array{problem.stepper}).data()),
        table{problem.plan.table().layout(), memory.copy(problem.plan.table().values()).data()},
        seed(problem.options.seed),
        is_antithetic(SamplingKind(problem.options.sampling).is_antithetic),
        steps(problem.steps()),
        output_count(problem.run.times.size()),
        output_steps(upload_table(memory, output_count,
                                  [&problem](Index i) { return problem.run.times.grid_index(i); })),
        times(upload_table(memory, steps, [&problem](Index k) { return problem.grid.time(k); })),
        step_sizes(upload_table(memory, steps, [&problem](Index k) { return problem.grid.step(k); })),
        initial(memory.copy(problem.initial).data()),
        state(system.dimension()),
        next(system.dimension()),
        increments(system.noise_dimension()),
        normals(system.noise_dimension() * steps_per_counter),
        factors(system.noise_dimension() * table.rank()) {
    require(!SamplingKind(problem.options.sampling).is_precomputed, "Cuda: the sampling", "Sobol",
            "independent paths or Antithetic");
    system.resize_scratch(
        measure_scratch_size<V, WithGradient>(problem.stepper, system.dimension(), system.noise_dimension()));
  }

  MEMSDE_PORTABLE void bind_buffers(SharedMemoryAllocator<V>& allocator) {
    system.bind_buffers(allocator);
    allocator.bind_buffers(state, next, increments, normals, factors);
  }

  /// Selects the path of `thread`, and sets the initial state. Threads beyond the batch repeat its last path,
  /// so that they stay finite and reach the block's barriers.
  MEMSDE_PORTABLE void start(Index thread) {
    path = batch.first + std::min(thread, batch.live - 1);
    for (Index i = 0; i < system.dimension(); ++i) state[i] = initial[i];
  }

  MEMSDE_PORTABLE const V& get_normal(Index k, Index component) const {
    return normals[component * steps_per_counter + k % steps_per_counter];
  }

  /// Writes `increments` for step `k`. The calls must cover consecutive steps, from a multiple of 4.
  MEMSDE_PORTABLE void draw_increments(Index k) {
    for (Index component = 0; component < system.noise_dimension(); ++component) {
      if (k % steps_per_counter == 0) {
        const Normals source(seed, component);
        V* const component_normals = &normals[component * steps_per_counter];
        if (is_antithetic) {
          source.draw_antithetic_across_paths(path, 1, k, steps_per_counter, component_normals);
        } else {
          source.draw_across_paths(path, 1, k, steps_per_counter, component_normals);
        }
      }
      advance_recursion<1>(table, k, factors.data() + component * table.rank(), &get_normal(k, component),
                           &increments[component]);
    }
  }

  /// Advances `state` by step `k`.
  MEMSDE_PORTABLE void advance(Index k) {
    draw_increments(k);
    stepper->step(system, times[k], step_sizes[k], static_cast<const V*>(state.data()),
                  static_cast<const V*>(increments.data()), next.data());
    std::copy_n(next.data(), system.dimension(), state.data());
  }

 private:
  /// Returns a device array whose entry i < `count` is `get_entry(i)`.
  template <class GetEntry>
  static const std::invoke_result_t<GetEntry, Index>* upload_table(DeviceMemory<Device>& memory, Index count,
                                                                   GetEntry get_entry) {
    std::vector<std::invoke_result_t<GetEntry, Index>> values(count);
    for (Index i = 0; i < count; ++i) values[i] = get_entry(i);
    return memory.copy(values).data();
  }
};

}  // namespace memsde::detail
