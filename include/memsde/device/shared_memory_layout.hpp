// Assigns a kernel's buffers to offsets in each thread's shared-memory workspace.
#pragma once

#include <algorithm>

#include "memsde/core/buffer.hpp"
#include "memsde/device/thread_block.hpp"

namespace memsde::detail {

/// The memory that a kernel needs. A thread's workspace is a scratch region followed by persistent buffers.
struct SharedMemoryLayout {
  Index scratch_size = 0;  ///< Values that any part of the kernel may overwrite during its own calls.
  Index buffer_size = 0;   ///< Values in the buffers, each of which has one owner.
  Index sum_count = 0;     ///< Gradient sums of each block, which are doubles in global memory.

  /// The number of values for each thread. It is odd, so that a warp's accesses have no bank conflicts.
  MEMSDE_PORTABLE Index workspace_size() const { return (scratch_size + buffer_size) | 1; }
};

/// A bump allocator for one thread's workspace and its block's sums.
///
/// A kernel's `bind_buffers(allocator)` runs twice. On the host, a default-constructed allocator only
/// measures the layout. On the device, each thread repeats the same calls with that layout, and receives
/// addresses.
template <class V>
class SharedMemoryAllocator {
 public:
  SharedMemoryAllocator() = default;

  /// Fills the thread's workspace with zeros. `sums` is null, or has `layout.sum_count` entries for each
  /// block.
  MEMSDE_PORTABLE SharedMemoryAllocator(const ThreadBlock& block, const SharedMemoryLayout& layout,
                                        double* sums)
      : workspace_{block, layout.workspace_size(),
                   static_cast<V*>(block.shared_memory) + block.rank * layout.workspace_size()},
        layout_{.scratch_size = layout.scratch_size},
        sums_(sums == nullptr ? nullptr : sums + block.index * layout.sum_count) {
    std::fill_n(workspace_.start, workspace_.size, V(0));
  }

  /// The sizes that have been allocated so far.
  const SharedMemoryLayout& layout() const { return layout_; }

  /// Returns the workspace, whose first `scratch_size` values the caller may use as scratch.
  MEMSDE_PORTABLE const ThreadWorkspace<V>& get_workspace(Index scratch_size = 0) {
    layout_.scratch_size = std::max(layout_.scratch_size, scratch_size);
    return workspace_;
  }

  /// Points each of `buffers` at the next free range of the workspace.
  template <class... Values>
  MEMSDE_PORTABLE void bind_buffers(BufferView<Values>&... buffers) {
    (bind_buffer(buffers), ...);
  }

  /// Returns the block's next `count` sums, or null if there is no array of sums.
  MEMSDE_PORTABLE double* allocate_sums(Index count) {
    layout_.sum_count += count;
    return sums_ == nullptr ? nullptr : sums_ + (layout_.sum_count - count);
  }

 private:
  template <class Value>
  MEMSDE_PORTABLE void bind_buffer(BufferView<Value>& buffer) {
    if (workspace_.start != nullptr)
      buffer.set_data(
          reinterpret_cast<Value*>(workspace_.start + layout_.scratch_size + layout_.buffer_size));
    layout_.buffer_size += static_cast<Index>(buffer.size() * sizeof(Value) / sizeof(V));
  }

  ThreadWorkspace<V> workspace_{};
  SharedMemoryLayout layout_;
  double* sums_ = nullptr;
};

}  // namespace memsde::detail
