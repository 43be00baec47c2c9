// Partitions paths or observations into blocks of lanes, and the blocks into tasks.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "memsde/core/config.hpp"

namespace memsde {

/// A range of consecutive items. In a block of lanes, each item has one lane, and inactive lanes repeat the
/// last item.
struct Block {
  /// The index of the first item.
  Index first;
  /// The number of items.
  Index live;
};

namespace detail {

/// A partition of items into tasks of whole blocks. It does not depend on the thread count, so neither does
/// the order of any sum.
class BlockPartition {
 public:
  BlockPartition(Index item_count, Index lane_count, Index min_blocks_per_task = 1)
      : item_count_(item_count),
        lane_count_(lane_count),
        task_size_(lane_count * std::max(min_blocks_per_task,
                                         choose_blocks_per_task(divide_ceil(item_count, lane_count)))) {}

  /// Returns a partition in which each task holds whole groups of `group_size` items, or lies within one
  /// group. `group_size` and the lane count must be powers of two.
  BlockPartition align_to_groups(Index group_size) const {
    BlockPartition aligned = *this;
    const auto next_power_of_two = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(task_size_)));
    aligned.task_size_ = round_up(task_size_, std::min(group_size, next_power_of_two));
    return aligned;
  }

  /// The number of tasks.
  Index tasks() const { return divide_ceil(item_count_, task_size_); }

  /// Returns the range of all items of `task`.
  Block get_task_items(Index task) const {
    return {task * task_size_, std::min(task_size_, item_count_ - task * task_size_)};
  }

  /// Calls `visit(block)` for each block of `task`, in order.
  template <class Visit>
  void for_each_block(Index task, Visit visit) const {
    const Block task_items = get_task_items(task);
    for (Index offset = 0; offset < task_items.live; offset += lane_count_)
      visit(Block{task_items.first + offset, std::min(lane_count_, task_items.live - offset)});
  }

 private:
  /// Chooses a task size that gives about 256 tasks, enough to balance the load on many cores while merging
  /// stays negligible. Long runs get up to 16,384, for a cluster.
  static Index choose_blocks_per_task(Index block_count) {
    return std::max(std::min<Index>(divide_ceil(block_count, 256), 64), divide_ceil(block_count, 16'384));
  }

  Index item_count_;
  Index lane_count_;
  Index task_size_;
};

}  // namespace detail
}  // namespace memsde
