// Combines the objectives of several series that share one model.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "memsde/exec/result_serialisation.hpp"
#include "memsde/solve/detail/identity.hpp"
#include "memsde/solve/gradient.hpp"

namespace memsde {

/// An objective for `train`: the mean of `objectives`, each weighted by the number of steps of its `grid()`.
/// The executor distributes them, so under MPI every rank holds all of them and evaluates a subset.
template <class Objective, Executor Runner = Threads>
class Pooled {
 public:
  explicit Pooled(std::vector<Objective> objectives, Runner executor = {}, Index threads = 0)
      : objectives_(std::move(objectives)), executor_(std::move(executor)), threads_(threads) {
    detail::require(!objectives_.empty(), "Pooled: the number of objectives", 0, "at least 1");
    for (const Objective& objective : objectives_) {
      if constexpr (detail::needs_identity<Runner>) {
        identity_ = detail::mix_identity(identity_, detail::hash_grid(objective.grid()));
        if constexpr (requires { objective.identity(); })
          identity_ = detail::mix_identity(identity_, objective.identity());
      }
      total_step_count_ += static_cast<double>(objective.grid().steps());
      step_range_ = {std::min(step_range_.shortest, objective.grid().shortest_step()),
                     std::max(step_range_.longest, objective.grid().longest_step())};
    }
  }

  /// The shortest and the longest step of all grids.
  StepRange step_range() const { return step_range_; }

  /// Returns the weighted mean of the losses and gradients of `model`.
  template <class Model>
  Gradient operator()(const Model& model, Index iteration = 0) const {
    const Eigen::VectorXd zeros = Eigen::VectorXd::Zero(parameter_count(model) + header_size);
    Eigen::VectorXd total = zeros;
    std::uint64_t identity = identity_;
    if constexpr (detail::needs_identity<Runner>)
      identity = detail::mix_identity(identity, detail::hash_model(model), iteration);
    executor_.run(
        Tasks{std::ssize(objectives_), threads_, identity},
        [&] { return Worker<Model>{objectives_, model, iteration, zeros}; },
        [&total](Worker<Model>& worker) { detail::add_and_clear_sums(total, worker.sums); });
    Gradient result{total[0] / total_step_count_, total.tail(total.size() - header_size) / total_step_count_};
    if (total[2] > 0) result.validation = total[1] / total[2];
    return result;
  }

 private:
  /// The entries of `Worker::sums` before the gradient: the loss, the validation loss, and the number of
  /// steps of the objectives that have a validation loss.
  static constexpr Index header_size = 3;

  /// Evaluates one objective for each task, and stores its result times its number of steps in `sums`.
  template <class Model>
  struct Worker {
    const std::vector<Objective>& objectives;
    const Model& model;
    Index iteration;
    Eigen::VectorXd sums;

    void operator()(Index task) {
      const Gradient loss = objectives[task](model, iteration);
      sums << loss.value, loss.validation.value_or(0), loss.validation ? 1 : 0, loss.parameters;
      sums *= static_cast<double>(objectives[task].grid().steps());
    }

    /// Serialises `sums` for an executor that merges results across processes.
    void share(Index, auto&& visit) { detail::visit_result_arrays(visit, sums); }
  };

  std::vector<Objective> objectives_;
  Runner executor_;
  Index threads_;
  std::uint64_t identity_ = 0;
  double total_step_count_ = 0;
  StepRange step_range_{std::numeric_limits<double>::infinity(), 0};
};

}  // namespace memsde
