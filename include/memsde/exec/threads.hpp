// The `Executor` concept and its default model, which runs tasks on OpenMP threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "memsde/core/errors.hpp"
#include "memsde/exec/task_queue.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace memsde {

/// Describes one call of an executor: the tasks 0, ..., `count` − 1.
struct Tasks {
  Index count;
  /// The maximum number of threads, or 0 for all cores.
  Index threads = 0;
  /// A hash of the run's inputs. An executor that spans several processes checks that they all agree on it.
  std::uint64_t identity = 0;
};

/// The `merge` argument for tasks that write their results to disjoint memory.
struct NoMerge {
  void operator()(const auto&) const {}
};

/// `run(tasks, make_worker, merge)` calls `worker(task)` and then `merge(worker)` for every task, and creates
/// workers with `make_worker()` as needed. Merges run one at a time and in task order, which makes sums
/// independent of the thread count.
template <class Candidate>
concept Executor = requires(const Candidate& executor, Tasks tasks, void (*(*make_worker)())(Index)) {
  executor.run(tasks, make_worker, NoMerge{});
};

/// The default executor. It uses OpenMP threads, or the calling thread in a build without OpenMP.
struct Threads {
  /// Runs `tasks` as `Executor` specifies. If tasks throw, it rethrows the exception of the earliest.
  template <class MakeWorker, class Merge = NoMerge>
  void run(const Tasks& tasks, MakeWorker make_worker, Merge merge = {}) const {
    detail::require_between("threads", tasks.threads, 0, limits::threads);
    using Worker = decltype(make_worker());
    const auto as_worker = [](void* erased) -> Worker& { return *static_cast<Worker*>(erased); };
    // NOLINTNEXTLINE(misc-const-correctness): it is modified unless `Merge` is `NoMerge`
    detail::TaskQueue::Callbacks callbacks{
        .make_worker = [&] { return std::make_shared<Worker>(make_worker()); },
        .run_task = [&](void* erased, Index task) { as_worker(erased)(task); }};
    if constexpr (!std::is_same_v<Merge, NoMerge>)
      callbacks.merge = [&](void* erased) { merge(as_worker(erased)); };
    run_team(tasks, callbacks);
  }

  /// Returns the number of threads that `run` uses for `tasks`.
  static int team_size([[maybe_unused]] const Tasks& tasks) {
#ifdef _OPENMP
    const Index requested_threads = tasks.threads > 0 ? tasks.threads : omp_get_max_threads();
    return static_cast<int>(std::max<Index>(1, std::min(requested_threads, tasks.count)));
#else
    return 1;
#endif
  }

 private:
  /// The non-template part of `run`.
  static void run_team(const Tasks& tasks, const detail::TaskQueue::Callbacks& callbacks) {
    const int thread_count = team_size(tasks);
    detail::TaskQueue queue(tasks.count, thread_count, callbacks);
#ifdef _OPENMP
#pragma omp parallel num_threads(thread_count) if (thread_count > 1)
#endif
    queue.run_tasks();
    queue.rethrow_if_failed();
  }
};

namespace detail {

/// Calls `work(task)` for each task on threads. It suits a few long tasks that need no per-thread state.
inline void for_each_task(const Tasks& tasks, const std::function<void(Index)>& work) {
  Threads{}.run(tasks, [&work] { return work; });
}

}  // namespace detail
}  // namespace memsde
