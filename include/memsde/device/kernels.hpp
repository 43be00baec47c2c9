// The device kernels: the forward pass, the backward pass, and the sum over thread blocks.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "memsde/device/path_integrator.hpp"

namespace memsde::detail {

/// Integrates one path in each thread, and stores its states at the output times.
template <class Problem, class Device>
struct ForwardKernel {
  using T = Problem::T;
  using V = Lanes<T, 0>;

  PathIntegrator<Problem, Device, false> integrator;
  Index host_lane_count;  ///< The number of paths in a host block.
  SharedMemoryLayout layout = {};
  /// `[host block][output time][component][lane]`. Device writes are coalesced, and the host reads whole
  /// tiles.
  T* values = nullptr;
  /// For each thread, the first grid index at which the state is not finite, or steps + 1 if there is none.
  std::int32_t* divergence_steps = nullptr;

  MEMSDE_PORTABLE void bind_buffers(SharedMemoryAllocator<V>& allocator) {
    integrator.bind_buffers(allocator);
  }

  MEMSDE_PORTABLE void operator()(const ThreadBlock& block) {
    SharedMemoryAllocator<V> allocator(block, layout, nullptr);
    bind_buffers(allocator);
    const Index thread = block.global_rank();
    const Index dimension = integrator.system.dimension();
    integrator.start(thread);
    T* out = values + thread / host_lane_count * host_lane_count * integrator.output_count * dimension +
             thread % host_lane_count;
    Index divergence_step = integrator.steps + 1;
    for (Index time = 0, k = 0; time < integrator.output_count; ++time) {
      for (const Index output_step = integrator.output_steps[time]; k < output_step; ++k) {
        integrator.advance(k);
        for (Index i = 0; i < dimension; ++i) {
          if (!std::isfinite(sum_lanes(integrator.state[i])))
            divergence_step = std::min(divergence_step, k + 1);
        }
      }
      for (Index i = 0; i < dimension; ++i, out += host_lane_count) integrator.state[i].store(out);
    }
    divergence_steps[thread] = static_cast<std::int32_t>(divergence_step);
  }
};

/// Backpropagates one path in each thread. A forward sweep writes every state to the tape, and a checkpoint
/// of the noise's factors at the start of each segment of about √steps steps. Then for each segment, from
/// last to first, the noise is replayed and the steps are backpropagated.
///
/// A thread's tape holds the states, the checkpoints, and a record for each step of the current segment. A
/// block's sums are the cotangents of the fields' parameters, the initial state and the noise's table.
template <class Problem, class Device>
class BackwardKernel {
  using Integrator = PathIntegrator<Problem, Device, true>;
  static constexpr bool learns_noise = Learnable<decltype(Integrator::Model::noise)>;

 public:
  using T = Problem::T;
  using V = Lanes<T, 0>;

  Integrator integrator;
  SharedMemoryLayout layout = {};
  const T* paths_bar = nullptr;  ///< One row for each path of the batch.
  V* tape = nullptr;             ///< `[block][entry][thread]`
  double* sums = nullptr;        ///< `[block][sum]`

  BackwardKernel(const Problem& problem, DeviceMemory<Device>& memory)
      : integrator(problem, memory),
        segment_steps_(round_up(static_cast<Index>(std::sqrt(problem.steps())) + 1, steps_per_counter)),
        table_size_(learns_noise ? problem.plan.table().values().size() : 0),
        state_bar_(integrator.state.size()),
        next_bar_(integrator.state.size()),
        increments_bar_(integrator.increments.size()),
        factors_bar_(learns_noise ? integrator.factors.size() : 0) {}

  /// The number of tape entries of each thread.
  MEMSDE_PORTABLE Index tape_size() const { return get_record_offset(segment_steps_); }

  MEMSDE_PORTABLE void bind_buffers(SharedMemoryAllocator<V>& allocator) {
    integrator.bind_buffers(allocator);
    allocator.bind_buffers(state_bar_, next_bar_, increments_bar_, factors_bar_);
    workspace_ = allocator.get_workspace(learns_noise ? 3 * integrator.table.rank() + 1 : 0);
    initial_sums_ = allocator.allocate_sums(dimension());
    table_sums_ = allocator.allocate_sums(table_size_);
  }

  MEMSDE_PORTABLE void operator()(const ThreadBlock& block) {
    SharedMemoryAllocator<V> allocator(block, layout, sums);
    bind_buffers(allocator);
    tape += block.index * block.size * tape_size() + block.rank;
    integrator.start(block.global_rank());
    for (Index k = 0; k < integrator.steps; ++k) {
      if (k % segment_steps_ == 0) write_tape(integrator.factors, get_checkpoint_offset(k / segment_steps_));
      write_tape(integrator.state, k * dimension());
      integrator.advance(k);
    }
    remaining_outputs_ = integrator.output_count;
    load_cotangent(integrator.steps);
    for (Index segment = divide_ceil(integrator.steps, segment_steps_) - 1; segment >= 0; --segment) {
      const Index first = segment * segment_steps_;
      const Index count = std::min(segment_steps_, integrator.steps - first);
      read_tape(integrator.factors, get_checkpoint_offset(segment));
      for (Index k = 0; k < count; ++k) replay_noise(first + k, get_record_offset(k));
      for (Index k = count - 1; k >= 0; --k) backpropagate_step(first + k, get_record_offset(k));
    }
    flush_gradient(integrator.system.drift());
    flush_gradient(integrator.system.diffusion());
    workspace_.reduce_sum(state_bar_.data(), dimension(), initial_sums_);
  }

 private:
  MEMSDE_PORTABLE Index dimension() const { return integrator.system.dimension(); }
  MEMSDE_PORTABLE Index noise_dimension() const { return integrator.system.noise_dimension(); }

  /// Returns the tape offset of the checkpoint of `segment`.
  MEMSDE_PORTABLE Index get_checkpoint_offset(Index segment) const {
    return integrator.steps * dimension() + segment * std::ssize(integrator.factors);
  }

  /// Returns the tape offset of the record of a segment's step `k`. A record holds the step's increments and,
  /// if the noise has parameters, its normals and the factors before the step.
  MEMSDE_PORTABLE Index get_record_offset(Index k) const {
    const Index record_size =
        learns_noise ? 2 * noise_dimension() + std::ssize(integrator.factors) : noise_dimension();
    return get_checkpoint_offset(divide_ceil(integrator.steps, segment_steps_)) + k * record_size;
  }

  MEMSDE_PORTABLE V& get_tape_entry(Index entry) const { return tape[entry * workspace_.block.size]; }

  MEMSDE_PORTABLE void write_tape(const BufferView<V>& values, Index entry) const {
    for (const V& value : values) get_tape_entry(entry++) = value;
  }

  MEMSDE_PORTABLE void read_tape(const BufferView<V>& values, Index entry) const {
    for (V& value : values) value = get_tape_entry(entry++);
  }

  /// Sets `state_bar_` to the loss's derivative at grid index `k`. It is zero in inactive threads and at
  /// times that are not output times. `k` must decrease from call to call.
  MEMSDE_PORTABLE void load_cotangent(Index k) {
    std::fill(state_bar_.begin(), state_bar_.end(), V(0));
    if (remaining_outputs_ == 0 || integrator.output_steps[remaining_outputs_ - 1] != k) return;
    --remaining_outputs_;
    const Index thread = workspace_.block.global_rank();
    if (thread >= integrator.batch.live) return;
    std::copy_n(paths_bar + (thread * integrator.output_count + remaining_outputs_) * dimension(),
                dimension(), state_bar_.data());
  }

  /// Regenerates the noise of step `k`, and writes the step's record.
  MEMSDE_PORTABLE void replay_noise(Index k, Index record_offset) {
    if constexpr (learns_noise) write_tape(integrator.factors, record_offset + 2 * noise_dimension());
    integrator.draw_increments(k);
    write_tape(integrator.increments, record_offset);
    for (Index j = 0; learns_noise && j < noise_dimension(); ++j)
      get_tape_entry(record_offset + noise_dimension() + j) = integrator.get_normal(k, j);
  }

  /// Takes `state_bar_` from after step `k` to before it, and accumulates parameter gradients.
  MEMSDE_PORTABLE void backpropagate_step(Index k, Index record_offset) {
    read_tape(integrator.state, k * dimension());
    read_tape(integrator.increments, record_offset);
    std::copy_n(state_bar_.data(), dimension(), next_bar_.data());
    load_cotangent(k);
    std::fill(increments_bar_.begin(), increments_bar_.end(), V(0));
    integrator.stepper->step_vjp(
        integrator.system, integrator.times[k], integrator.step_sizes[k],
        static_cast<const V*>(integrator.state.data()), static_cast<const V*>(integrator.increments.data()),
        static_cast<const V*>(next_bar_.data()), state_bar_.data(), increments_bar_.data());
    if constexpr (learns_noise) backpropagate_noise(k, record_offset);
  }

  /// Backpropagates `increments_bar_` through step `k` of the recursion. Each thread computes the cotangent
  /// of the table's row in its scratch region, and the block adds these to `table_sums_`.
  MEMSDE_PORTABLE void backpropagate_noise(Index k, Index record_offset) {
    const Index rank = integrator.table.rank();
    const Index count = 3 * rank + 1;
    read_tape(integrator.factors, record_offset + 2 * noise_dimension());
    std::fill_n(workspace_.start, count, V(0));
    const TableRow<T> thread_row_bar =
        TableLayout{rank, 1, rank, rank}.locate_row(workspace_.start->data(), 0);
    for (Index j = 0; j < noise_dimension(); ++j) {
      advance_recursion_vjp(integrator.table.row(k), rank, integrator.factors.data() + j * rank,
                            get_tape_entry(record_offset + noise_dimension() + j), increments_bar_[j],
                            factors_bar_.data() + j * rank, thread_row_bar);
    }
    const TableRow<double> row_bar = integrator.table.layout.locate_row(table_sums_, k);
    workspace_.reduce_sum(workspace_.start, count, [&row_bar, rank](Index i) -> double& {
      if (i < 2 * rank) return i < rank ? row_bar.readout[i] : row_bar.decay[i - rank];
      return i < 3 * rank ? row_bar.gain[i - 2 * rank] : *row_bar.scale;
    });
  }

  /// Flushes the gradient of an evaluator that buffers one. A network's evaluator does not.
  template <class Evaluator>
  static MEMSDE_PORTABLE void flush_gradient([[maybe_unused]] Evaluator& evaluator) {
    if constexpr (requires { evaluator.flush_gradient(); }) evaluator.flush_gradient();
  }

  Index segment_steps_;
  Index table_size_;
  Index remaining_outputs_ = 0;
  BufferView<V> state_bar_;
  BufferView<V> next_bar_;
  BufferView<V> increments_bar_;
  BufferView<V> factors_bar_;
  ThreadWorkspace<V> workspace_{};
  double* initial_sums_ = nullptr;
  double* table_sums_ = nullptr;
};

/// Adds the sums of all blocks to `total` in block order, so that the result does not depend on the batching.
struct SumKernel {
  const double* sums;  ///< `[block][sum]`
  Index block_count;
  Index sum_count;
  double* total;

  MEMSDE_PORTABLE void operator()(const ThreadBlock& block) const {
    const Index i = block.global_rank();
    if (i >= sum_count) return;
    double sum = total[i];
    for (Index index = 0; index < block_count; ++index) sum += sums[index * sum_count + i];
    total[i] = sum;
  }
};

}  // namespace memsde::detail
