// The forward pass: integrates each block of paths, and passes the states to an observer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "memsde/exec/threads.hpp"
#include "memsde/solve/detail/identity.hpp"
#include "memsde/solve/detail/noise_source.hpp"
#include "memsde/solve/detail/problem.hpp"

namespace memsde::detail {

/// An executor's worker that integrates the paths of a task, and passes their states at the output `times` to
/// its part of the recorder.
template <class Problem, class Recorder>
class ForwardWorker {
  using Part = decltype(std::declval<Recorder&>().part());
  using V = Problem::V;

 public:
  ForwardWorker(const Problem& problem, const OutputTimes& times, Recorder& recorder)
      : problem_(problem),
        times_(times),
        recorder_(recorder),
        part_(recorder.part()),
        system_(problem.model, problem.run.dimension, false),
        noise_(problem.plan, system_.noise_dimension(), problem.options),
        increments_(tile_steps * system_.noise_dimension()),
        states_((tile_steps + 1) * problem.run.dimension) {}

  Part& part() { return part_; }

  /// Calls `visit` with a span of each result of `task`. It exists only if the recorder has `share`.
  template <class Visit, class SharingRecorder = Recorder>
  auto share(Index task, Visit&& visit)
      -> decltype(std::declval<SharingRecorder&>().share(part(), Block{}, visit)) {
    recorder_.share(part_, problem_.blocks().get_task_items(task), visit);
  }

  void operator()(Index task) {
    problem_.blocks().for_each_block(task, [this](const Block& block) { integrate_block(block); });
  }

  /// Integrates the paths of `block` up to the last output time, one tile of steps at a time.
  void integrate_block(const Block& block) {
    const Index dimension = system_.dimension();
    const Index steps = problem_.steps();
    noise_.start(block);
    system_.set_active_lanes(block.live);
    std::copy(problem_.initial.begin(), problem_.initial.end(), states_.begin());
    for (Index first = 0; first <= steps; first += tile_steps) {
      const Index count = std::min(tile_steps, steps - first);
      if (count > 0) noise_.draw(first, count, increments_.data());
      problem_.advance(system_, block, first, count, increments_.data(), states_.data());
      emit_tile(block, first, std::min(tile_steps, count + 1));
      std::copy_n(states_.data() + tile_steps * dimension, dimension, states_.data());
    }
  }

 private:
  /// `states_` holds `count` grid times from index `first` on. Moves the output times among them to the
  /// front, and passes those to the observer.
  void emit_tile(const Block& block, Index first, Index count) {
    const Index dimension = system_.dimension();
    const Index first_output = times_.count_before(first);
    const Index output_count = times_.count_before(first + count) - first_output;
    for (Index i = 0; !times_.is_all() && i < output_count; ++i) {
      const Index row = times_.grid_index(first_output + i) - first;
      if (row != i) std::copy_n(&states_[row * dimension], dimension, &states_[i * dimension]);
    }
    if (output_count > 0)
      part_(Tile<typename Problem::T>{block, first_output, output_count, dimension, states_.data()});
  }

  const Problem& problem_;
  const OutputTimes& times_;
  Recorder& recorder_;
  Part part_;
  Problem::Fields system_;
  AdaptiveNoiseSource<typename Problem::Plan> noise_;
  std::vector<V> increments_;  // [step][noise component]
  std::vector<V> states_;      // [time][component]
};

/// An executor that runs a whole problem on a device, instead of running its tasks on CPUs.
template <class Runner>
concept OffloadingExecutor = Runner::offloads;

/// A recorder for the checksum of one path's displacement from its initial state.
struct PathChecksumRecorder {
  std::span<const double> initial;
  Checksum checksum = {};

  auto part() {
    return [this](const auto& tile) {
      for (Index time = 0; time < tile.count; ++time) {
        for (Index i = 0; i < tile.dimension; ++i) checksum.add(tile(0, time, i) - initial[i]);
      }
    };
  }
};

/// Simulates the first path of `problem`, and returns a hash of it. This covers the inputs that cannot be
/// read directly: a lambda's captures, a prepared plan, and the settings of networks, noises and steppers.
template <class Problem>
std::uint64_t hash_first_path(const Problem& problem) {
  PathChecksumRecorder recorder{problem.initial};
  try {
    ForwardWorker(problem, problem.run.times, recorder).integrate_block({0, 1});
  } catch (...) {
    return 0;  // the run itself will throw the same exception, and the executor passes it to all processes
  }
  return recorder.checksum.get_hash();
}

/// Returns the tasks of `problem`. Their identity is computed only if an executor of type `Runner` may read
/// it.
template <class Runner, class Problem>
Tasks make_tasks(const Problem& problem) {
  Tasks tasks{problem.blocks().tasks(), problem.options.threads};
  if constexpr (needs_identity<Runner> && !OffloadingExecutor<Runner>) {
    tasks.identity =
        mix_identity(hash_model(problem.model), hash_array(problem.initial), hash_grid(problem.grid),
                     hash_options(problem.options), hash_first_path(problem));
  }
  return tasks;
}

/// Runs `tasks` on workers that each have a `part()` of `recorder`, and merges the parts if it has `merge`.
template <class Recorder, Executor Runner, class MakeWorker>
void run_recording_tasks(Recorder& recorder, const Runner& executor, const Tasks& tasks,
                         const MakeWorker& make_worker) {
  if constexpr (requires(decltype(recorder.part())& part) { recorder.merge(part); }) {
    executor.run(tasks, make_worker, [&recorder](auto& worker) { recorder.merge(worker.part()); });
  } else {
    executor.run(tasks, make_worker, NoMerge{});
  }
}

/// Simulates `problem`, and returns the result of `observer`. `run` is `problem.run` or, for `Threads`, a
/// copy with more output times. `tasks` comes from `make_tasks`.
template <class Problem, class ObserverType, Executor Runner>
auto run_forward(const Problem& problem, const decltype(Problem::run)& run, const ObserverType& observer,
                 const Runner& executor, [[maybe_unused]] const Tasks& tasks) {
  auto recorder = observer.start(run);
  if constexpr (OffloadingExecutor<Runner>) {
    executor.run_forward(problem, recorder);
  } else {
    run_recording_tasks(recorder, executor, tasks,
                        [&] { return ForwardWorker(problem, run.times, recorder); });
  }
  return recorder.finish();
}

}  // namespace memsde::detail
