// Evaluates a model's drift and diffusion at every observed state, with one time step in each SIMD lane.
#pragma once

#include <array>
#include <vector>

#include "memsde/exec/blocks.hpp"
#include "memsde/exec/threads.hpp"
#include "memsde/objective/observed_path.hpp"
#include "memsde/solve/fields/system.hpp"

namespace memsde::detail {

/// The outputs of the two fields, or their cotangents, with a column for each step.
struct FieldValues {
  Eigen::ArrayXXd drift;
  Eigen::ArrayXXd diffusion;
};

/// Evaluates the fields in `T` at the start of each step of a path, in parallel. The model and the path must
/// outlive this object.
template <class Model, class T, int Size>
class PathFieldEvaluator {
  using V = Lanes<T>;
  using ModelSystem = System<Model, V, Size>;

 public:
  PathFieldEvaluator(const Model& model, const ObservedPath& path, Index threads)
      : model_(model),
        path_(path),
        system_(model, path.states.rows(), false),
        blocks_(path.grid.steps(), V::size, get_min_task_size(model) / V::size),
        tasks_{blocks_.tasks(), threads} {}

  const ModelSystem& system() const { return system_; }

  /// Returns the drift and the diffusion at the start of each step.
  FieldValues evaluate() {
    FieldValues values{Eigen::ArrayXXd(system_.drift().shape().size, path_.grid.steps()),
                       Eigen::ArrayXXd(system_.diffusion().shape().size, path_.grid.steps())};
    const auto visit = [&values](Worker& worker, const Block& block) {
      worker.evaluate(worker.system.drift(), block, values.drift);
      worker.evaluate(worker.system.diffusion(), block, values.diffusion);
    };
    run_tasks(false, visit, NoMerge{});
    return values;
  }

  /// The adjoint of `evaluate`. Adds the drift's and then the diffusion's gradient to the front of
  /// `gradient`. If `states_bar` is not null, writes the cotangent of the state at the start of each step to
  /// it.
  void evaluate_vjp(const FieldValues& bar, std::span<double> gradient, double* states_bar = nullptr) {
    const auto visit = [&bar, states_bar](Worker& worker, const Block& block) {
      std::fill(worker.x_bar.begin(), worker.x_bar.end(), V(0));
      worker.vjp(worker.system.drift(), block, bar.drift);
      worker.vjp(worker.system.diffusion(), block, bar.diffusion);
      for (Index i = 0, size = std::ssize(worker.x_bar); states_bar != nullptr && i < size; ++i) {
        scatter_lanes(worker.x_bar[i], block.live, states_bar + block.first * size + i, size);
      }
    };
    run_tasks(true, visit, [gradient](auto& task) {
      for (std::size_t i = 0; i < task.gradient_sums.size(); ++i)
        gradient[i] += std::exchange(task.gradient_sums[i], 0.0);
    });
  }

 private:
  /// One thread's field evaluators and scratch registers.
  struct Worker {
    ModelSystem system;
    std::vector<V> x = std::vector<V>(system.dimension());
    std::vector<V> x_bar = x;
    std::vector<V> out = {};
    std::vector<V> out_bar = {};
    std::array<double, V::size> times = {};

    /// Loads the states and times of the steps in `block`. Inactive lanes repeat the last time.
    void load_states(const ObservedPath& path, const Block& block) {
      const Index size = system.dimension();
      for (Index i = 0; i < size; ++i) x[i] = gather_lanes<V>(&path.states(i, block.first), size, block.live);
      for (Index lane = 0; lane < V::size; ++lane) {
        times[lane] = path.grid.time(block.first + std::min(lane, block.live - 1));
      }
    }

    /// Evaluates `field` at the loaded states, and writes the columns of `values` that `block` covers.
    void evaluate(auto& field, const Block& block, Eigen::ArrayXXd& values) {
      out.resize(values.rows());
      field.evaluate(std::as_const(times).data(), x.data(), out.data());
      for (Index i = 0; i < values.rows(); ++i) {
        scatter_lanes(out[i], block.live, &values(i, block.first), values.rows());
      }
    }

    /// Backpropagates the columns of `bar` that `block` covers through `field`, and adds to `x_bar`.
    void vjp(auto& field, const Block& block, const Eigen::ArrayXXd& bar) {
      out.resize(bar.rows());
      out_bar.resize(bar.rows());
      for (Index i = 0; i < bar.rows(); ++i) {
        out_bar[i] = gather_cotangents<V>(&bar(i, block.first), bar.rows(), block.live);
      }
      field.vjp(std::as_const(times).data(), x.data(), out_bar.data(), out.data(), x_bar.data());
    }
  };

  /// Calls `visit(worker, block)` for each block of a task, and accumulates the parameter gradients.
  template <class Visit>
  struct Task {
    const PathFieldEvaluator& evaluator;
    const Visit& visit;
    Worker worker;
    std::vector<double> gradient_sums;  // empty without gradients

    void operator()(Index task) {
      evaluator.blocks_.for_each_block(task, [this](const Block& block) {
        worker.load_states(evaluator.path_, block);
        visit(worker, block);
      });
      if (!gradient_sums.empty()) worker.system.collect_gradient(gradient_sums.data());
    }
  };

  /// Returns the number of steps whose evaluation costs more than dispatching a task to a thread.
  static Index get_min_task_size(const Model& model) {
    return field_parameter_count(model) > 100 ? 2048 : 16'384;
  }

  /// Calls `visit` for all blocks in parallel, and `merge` after each task.
  template <class Visit, class Merge>
  void run_tasks(bool with_gradient, const Visit& visit, Merge merge) const {
    const auto make_task = [&] {
      return Task<Visit>{*this,
                         visit,
                         {ModelSystem(model_, path_.states.rows(), with_gradient)},
                         std::vector<double>(with_gradient ? field_parameter_count(model_) : 0)};
    };
    Threads{}.run(tasks_, make_task, merge);
  }

  const Model& model_;
  const ObservedPath& path_;
  ModelSystem system_;
  BlockPartition blocks_;
  Tasks tasks_;
};

}  // namespace memsde::detail
