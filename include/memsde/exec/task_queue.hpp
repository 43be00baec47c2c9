// Distributes numbered tasks to threads, and merges their results in task order.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "memsde/core/config.hpp"

namespace memsde::detail {

/// A work queue with a reorder buffer. A thread that finishes a task before its predecessors leaves its
/// worker in the buffer and continues with another, so one slow thread does not block the rest. The buffer
/// holds two tasks for each thread, which bounds the memory.
class TaskQueue {
 public:
  /// A type-erased worker.
  using Worker = std::shared_ptr<void>;

  /// The operations on workers. `merge` may be empty.
  struct Callbacks {
    std::function<Worker()> make_worker;
    std::function<void(void*, Index)> run_task;
    std::function<void(void*)> merge = {};
  };

  TaskQueue(Index task_count, Index thread_count, const Callbacks& callbacks)
      : callbacks_(callbacks), end_task_(task_count), reorder_buffer_(2 * thread_count) {}

  /// Runs tasks until none is left. Each thread calls it once. Exceptions are stored for `rethrow_if_failed`.
  void run_tasks() {
    Worker worker;
    std::unique_lock lock(mutex_);
    while (true) {
      can_start_task_.wait(lock, [this] {
        return !callbacks_.merge || next_task_ >= end_task_ ||
               next_task_ < merged_count_ + std::ssize(reorder_buffer_);
      });
      if (next_task_ >= end_task_) return;
      const Index task = next_task_++;
      if (!worker && !idle_workers_.empty()) {
        worker = std::move(idle_workers_.back());
        idle_workers_.pop_back();
      }
      run_unlocked(lock, task, [&] {
        if (!worker) worker = callbacks_.make_worker();
        callbacks_.run_task(worker.get(), task);
      });
      if (!callbacks_.merge) continue;
      get_buffer_entry(task) = std::exchange(worker, nullptr);
      merge_finished_tasks(lock);
    }
  }

  /// Rethrows the exception of the earliest failed task, as a serial run would have.
  void rethrow_if_failed() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  /// Returns the entry of `task` in the reorder buffer. It is null unless the task is waiting to be merged.
  Worker& get_buffer_entry(Index task) { return reorder_buffer_[task % std::ssize(reorder_buffer_)]; }

  /// Runs `work` with `lock` released. If it throws, stores the exception and ends the queue at `task`.
  template <class Work>
  void run_unlocked(std::unique_lock<std::mutex>& lock, Index task, Work work) {
    std::exception_ptr error;
    lock.unlock();
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (!error || task >= end_task_) return;
    end_task_ = task;
    error_ = error;
    can_start_task_.notify_all();
  }

  /// Merges finished tasks in order, as far as possible. A task's entry is null during its merge, so that
  /// only one thread merges at a time.
  void merge_finished_tasks(std::unique_lock<std::mutex>& lock) {
    while (merged_count_ < end_task_ && get_buffer_entry(merged_count_)) {
      Worker worker = std::exchange(get_buffer_entry(merged_count_), nullptr);
      run_unlocked(lock, merged_count_, [&] { callbacks_.merge(worker.get()); });
      idle_workers_.push_back(std::move(worker));
      ++merged_count_;
      can_start_task_.notify_all();
    }
  }

  const Callbacks& callbacks_;
  std::mutex mutex_;
  std::condition_variable can_start_task_;
  Index next_task_ = 0;
  Index merged_count_ = 0;
  Index end_task_;  // the task count, or the earliest failed task
  std::vector<Worker> reorder_buffer_;
  std::vector<Worker> idle_workers_;
  std::exception_ptr error_;
};

}  // namespace memsde::detail
