// A GPU thread block, and reductions over the workspaces that its threads have in shared memory.
#pragma once

#include "memsde/simd/lane_operations.hpp"

namespace memsde::detail {

/// The limits on the number of threads in a block. The minimum is one warp.
inline constexpr int min_block_size = 32;
inline constexpr int max_block_size = 128;

/// One thread's view of its block. All threads of a block must reach the same calls of `synchronise`.
struct ThreadBlock {
  Index index;  ///< CUDA's blockIdx.x.
  int rank;     ///< CUDA's threadIdx.x.
  int size;     ///< CUDA's blockDim.x.
  void* shared_memory;
  void (*barrier)();  ///< Replaces __syncthreads when the block is emulated on the host.

  /// The thread's index within the whole launch.
  MEMSDE_PORTABLE Index global_rank() const { return index * size + rank; }

  /// Waits until all threads of the block have called it.
  MEMSDE_PORTABLE void synchronise() const {
#ifdef __CUDA_ARCH__
    __syncthreads();
#else
    barrier();
#endif
  }
};

/// One thread's region of shared memory: `size` values from `start` on. The regions of a block's threads are
/// adjacent, in order of rank.
template <class V>
struct ThreadWorkspace {
  ThreadBlock block;
  Index size;
  V* start;

  /// Maps `address` in this thread's workspace to the same offset in the workspace of rank 0.
  MEMSDE_PORTABLE const V* map_to_first_thread(const V* address) const { return address - block.rank * size; }

  /// For each i < `count`, adds the sum of `values[i]` over the block's threads to `get_target(i)`. `values`
  /// must be in the workspace, and all threads must call this. The order is fixed, and no atomics are used.
  template <class GetTarget>
  MEMSDE_PORTABLE void reduce_sum(const V* values, Index count, GetTarget get_target) const {
    block.synchronise();
    for (Index i = block.rank; i < count; i += block.size) {
      const V* value = map_to_first_thread(values) + i;
      double sum = 0;
      for (int thread = 0; thread < block.size; ++thread, value += size) sum += sum_lanes(*value);
      get_target(i) += sum;
    }
    block.synchronise();
  }

  /// The same reduction, into `sums[i]`.
  MEMSDE_PORTABLE void reduce_sum(const V* values, Index count, double* sums) const {
    reduce_sum(values, count, [sums](Index i) -> double& { return sums[i]; });
  }
};

}  // namespace memsde::detail
