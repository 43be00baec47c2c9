// An executor that runs a problem on a device in batches, and downloads the paths and the gradient sums.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "memsde/device/kernels.hpp"
#include "memsde/solve/gradient.hpp"

namespace memsde::detail {

/// The parameters of a kernel launch that do not depend on the number of paths.
struct LaunchConfig {
  int block_size;
  Index shared_bytes;  ///< For each block.
};

/// Measures and sets `kernel.layout`, and returns the largest block size whose shared memory is small enough.
/// The block size, and hence the order of summation, does not depend on the number of paths or batches.
template <class Kernel, class Device>
LaunchConfig configure_launch(Kernel& kernel, const Device& device) {
  // Most GPUs keep several blocks of this size resident on one multiprocessor.
  const Index preferred_bytes = std::min<Index>(64 << 10, device.shared_memory_bytes());
  SharedMemoryAllocator<typename Kernel::V> measuring_allocator;
  kernel.bind_buffers(measuring_allocator);
  kernel.layout = measuring_allocator.layout();
  const Index bytes = kernel.layout.workspace_size() * Index{sizeof(typename Kernel::V)};
  const Index max_bytes = device.shared_memory_bytes() / min_block_size;
  require(bytes <= max_bytes, "Cuda: the working memory of one path", concat(bytes, " bytes"), "at most ",
          max_bytes, " on this GPU: use narrower networks, fewer components, or float");
  int block_size = max_block_size;
  while (block_size > min_block_size && block_size * bytes > preferred_bytes) block_size /= 2;
  return {block_size, block_size * bytes};
}

/// A host worker that downloads a task's paths from a batch, and passes them to its part of the recorder in
/// the same tiles as `ForwardWorker`.
template <class Problem, class Recorder, class Device>
class BatchReader {
  using Part = decltype(std::declval<Recorder&>().part());
  using T = Problem::T;
  using V = Problem::V;

 public:
  /// `values` is the device array that `ForwardKernel` wrote for the batch that starts at task `first_task`.
  BatchReader(const Problem& problem, Recorder& recorder, const DeviceMemory<Device>& memory, const T* values,
              Index first_task)
      : problem_(problem),
        memory_(memory),
        values_(values),
        first_task_(first_task),
        part_(recorder.part()) {}

  Part& part() { return part_; }

  /// `task` counts from the start of the batch.
  void operator()(Index task) {
    constexpr Index copy_bytes = 1 << 20;  // amortises a copy's latency, and fits in the cache
    const Index time_count = problem_.run.times.size();
    const Index dimension = problem_.run.dimension;
    const Index row_size = time_count * dimension;
    const Index batch_start = problem_.blocks().get_task_items(first_task_).first;
    const Block paths = problem_.blocks().get_task_items(first_task_ + task);
    const Index block_count = divide_ceil(paths.live, V::size);
    const Index blocks_per_copy = std::min(block_count, divide_ceil(copy_bytes, row_size * Index{sizeof(V)}));
    staging_buffer_.resize(blocks_per_copy * row_size);
    problem_.blocks().for_each_block(first_task_ + task, [&](const Block& block) {
      const Index block_index = (block.first - paths.first) / V::size;
      if (block_index % blocks_per_copy == 0) {
        memory_.download(values_ + (block.first - batch_start) * row_size,
                         std::min(blocks_per_copy, block_count - block_index) * row_size * V::size,
                         staging_buffer_.data());
      }
      for (Index first = 0; first < time_count; first += tile_steps) {
        part_(Tile<T>{block, first, std::min(tile_steps, time_count - first), dimension,
                      &staging_buffer_[block_index % blocks_per_copy * row_size + first * dimension]});
      }
    });
  }

 private:
  const Problem& problem_;
  const DeviceMemory<Device>& memory_;
  const T* values_;
  Index first_task_;
  Part part_;
  std::vector<V> staging_buffer_;
};

/// An executor that runs whole problems on a `Device`. That type's default constructor opens the device. It
/// has `available`, `allocate`, `clear`, `upload`, `download`, `shared_memory_bytes` and `launch`.
template <class Device>
struct DeviceExecutor {
  /// The device memory to use at a time, in bytes. Larger runs are split into batches, with identical
  /// results.
  Index batch_bytes = Index{2} << 30;

  static constexpr bool offloads = true;

  static bool available() { return Device::available(); }

  /// Satisfies the `Executor` concept. A device cannot run arbitrary tasks, so a call does not compile.
  template <class MakeWorker, class Merge = NoMerge>
  void run(const Tasks&, MakeWorker, Merge = {}) const {
    static_assert(sizeof(MakeWorker) == 0, "a GPU runs only simulate, gradient, greeks and marginal");
  }

  /// Simulates all paths and passes them to `recorder`. Throws `Diverged` if a path is not finite.
  template <class Problem, class Recorder>
  void run_forward(const Problem& problem, Recorder& recorder) const {
    using T = Problem::T;
    DeviceMemory<Device> memory;
    ForwardKernel<Problem, Device> kernel{{problem, memory}, Problem::V::size};
    const LaunchConfig config = configure_launch(kernel, memory.device());
    const BlockPartition blocks = problem.blocks();
    const Index row_size = problem.run.times.size() * problem.run.dimension;
    const Index task_paths = blocks.get_task_items(0).live;
    const Index tasks_per_batch = count_parts_per_batch(
        blocks.tasks(), task_paths, row_size * Index{sizeof(T)} + Index{sizeof(std::int32_t)});
    const Index thread_count = round_up(tasks_per_batch * task_paths, max_block_size);
    kernel.values = memory.template allocate<T>(thread_count * row_size);
    kernel.divergence_steps = memory.template allocate<std::int32_t>(thread_count);
    std::vector<std::int32_t> divergence_steps(thread_count);

    for (Index task = 0; task < blocks.tasks(); task += tasks_per_batch) {
      const Index first = task * task_paths;
      const Index active_count = std::min(tasks_per_batch * task_paths, problem.run.paths - first);
      kernel.integrator.batch = {problem.run.first_path + first, active_count};
      memory.device().launch(kernel,
                             divide_ceil(round_up(active_count, kernel.host_lane_count), config.block_size),
                             config.block_size, config.shared_bytes);
      memory.download(kernel.divergence_steps, active_count, divergence_steps.data());
      for (Index path = 0; path < active_count; ++path) {
        if (divergence_steps[path] <= problem.steps())
          problem.throw_diverged(first + path, divergence_steps[path]);
      }
      run_recording_tasks(
          recorder, Threads{}, {divide_ceil(active_count, task_paths), problem.options.threads}, [&] {
            return BatchReader<Problem, Recorder, Device>(problem, recorder, memory, kernel.values, task);
          });
    }
  }

  /// Backpropagates `paths_bar`, and writes the sums over all paths to `adjoints`, which must be zero.
  template <class Problem>
  void run_backward(const Problem& problem, const Paths<typename Problem::T>& paths_bar,
                    Adjoints<Problem>& adjoints) const {
    using T = Problem::T;
    DeviceMemory<Device> memory;
    BackwardKernel<Problem, Device> kernel(problem, memory);
    const LaunchConfig config = configure_launch(kernel, memory.device());
    const Index row_size = paths_bar.values.cols();
    const Index sum_count = kernel.layout.sum_count;
    const Index path_bytes = (kernel.tape_size() + row_size) * Index{sizeof(T)} +
                             sum_count * Index{sizeof(double)} / config.block_size;
    const Index thread_count = count_parts_per_batch(divide_ceil(problem.run.paths, config.block_size),
                                                     config.block_size, path_bytes) *
                               config.block_size;
    auto* const device_paths_bar = memory.template allocate<T>(thread_count * row_size);
    auto* const total = memory.template allocate<double>(sum_count);
    kernel.paths_bar = device_paths_bar;
    kernel.tape = memory.template allocate<Lanes<T, 0>>(thread_count * kernel.tape_size());
    kernel.sums = memory.template allocate<double>(thread_count / config.block_size * sum_count);
    memory.clear(total, sum_count);

    for (Index first = 0; first < problem.run.paths; first += thread_count) {
      const Index active_count = std::min(thread_count, problem.run.paths - first);
      const Index block_count = divide_ceil(active_count, config.block_size);
      kernel.integrator.batch = {problem.run.first_path + first, active_count};
      memory.upload(paths_bar.values.data() + first * row_size, active_count * row_size, device_paths_bar);
      memory.clear(kernel.sums, block_count * sum_count);
      memory.device().launch(kernel, block_count, config.block_size, config.shared_bytes);
      memory.device().launch(SumKernel{kernel.sums, block_count, sum_count, total},
                             divide_ceil(sum_count, max_block_size), max_block_size, 0);
    }
    Eigen::VectorXd sums(sum_count);
    memory.download(total, sum_count, sums.data());
    unpack_sums(problem, sums, adjoints);
  }

 private:
  /// Returns how many of `part_count` parts fit into `batch_bytes`, but at least one.
  Index count_parts_per_batch(Index part_count, Index paths_per_part, Index path_bytes) const {
    require_between("Cuda: batch_bytes", batch_bytes, 1, limits::array_bytes);
    return std::clamp<Index>(batch_bytes / path_bytes / paths_per_part, 1, part_count);
  }

  /// Distributes `sums`, in the layout of `BackwardKernel`, to the members of `adjoints`.
  template <class Problem>
  static void unpack_sums(const Problem& problem, const Eigen::VectorXd& sums, Adjoints<Problem>& adjoints) {
    using V = Lanes<typename Problem::T, 0>;
    const Index drift_parameter_count = parameter_count(problem.model.drift);
    const Index field_parameter_total = adjoints.fields.size();
    add_field_gradient<V>(problem.model.drift, sums.data(), adjoints.fields.data());
    add_field_gradient<V>(problem.model.diffusion, sums.data() + drift_parameter_count,
                          adjoints.fields.data() + drift_parameter_count);
    adjoints.initial = sums.segment(field_parameter_total, problem.run.dimension);
    std::copy(sums.begin() + field_parameter_total + problem.run.dimension, sums.end(),
              adjoints.noise.values().data());
  }
};

}  // namespace memsde::detail
