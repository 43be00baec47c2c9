// Computes, from the Stieltjes weights, the entries of the levels' covariance that sparse-GP noise needs.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "memsde/core/eigen_serial_scope.hpp"
#include "memsde/exec/threads.hpp"
#include "memsde/noise/sparse_gp/stieltjes_weights.hpp"

namespace memsde::detail {

/// The number of preceding levels on which each increment is conditioned.
inline constexpr Index conditioning_level_count = 3;

/// The inducing variables. Each is the level at one of the grid indices `levels` or, if `are_increments` is
/// true (the paper's form), the increment that ends at that index.
struct InducingSet {
  std::vector<Index> levels;
  bool are_increments;

  /// Spaces min(`requested_count`, `steps`) indices evenly. The last is `steps`.
  InducingSet(Index steps, Index requested_count, bool increments) : are_increments(increments) {
    const Index count = std::min(requested_count, steps);
    for (Index j = 1; j <= count; ++j) levels.push_back((2 * j * steps + count) / (2 * count));
  }

  Index size() const { return std::ssize(levels); }
  bool contains(Index k) const { return std::ranges::binary_search(levels, k); }

  /// Calls `visit(j, k, sign)` for each term sign·B(k) of each inducing variable j. It omits B(0), which is
  /// zero.
  template <class Visit>
  void for_each_term(Visit visit) const {
    for (Index j = 0; j < size(); ++j) {
      visit(j, levels[j], 1.0);
      if (are_increments && levels[j] > 1) visit(j, levels[j] - 1, -1.0);
    }
  }
};

/// Covariances of the levels, or their cotangents. Both matrices have a column for each grid index k.
struct LevelCovariances {
  Eigen::MatrixXd inducing;  // (j, k) is the covariance of inducing variable j with B(k)
  Eigen::MatrixXd band;      // (lag, k) is the covariance of B(k − lag) with B(k)

  LevelCovariances(Index inducing_count, Index steps)
      : inducing(Eigen::MatrixXd::Zero(inducing_count, steps + 1)),
        band(Eigen::MatrixXd::Zero(conditioning_level_count + 1, steps + 1)) {}
};

/// Computes one chunk's contribution to the covariances, each of which is a sum over all cells. Storing all
/// weights would take O(steps²) memory, so a task computes only those of its chunk. `Weights` is
/// `PowerWeights` or `KernelWeights`.
template <class Weights>
class ChunkWorker {
 public:
  ChunkWorker(Weights weights, const Cells& cells, const InducingSet& set)
      : weights_(std::move(weights)),
        cells_(cells),
        set_(set),
        values_(cells.max_chunk_size(), cells.steps()) {}

  /// Writes the contribution of chunk number `task` to `contribution`. Entries for earlier levels are not
  /// written.
  void forward(Index task, LevelCovariances& contribution) {
    const EigenSerialScope serial;
    compute_chunk_weights(task, false);
    contribution.inducing.bottomRightCorner(inducing_.cols(), chunk_.level_count).noalias() =
        inducing_.transpose() * values();
    for (Index i = 0; i < chunk_.level_count; ++i) {
      for (Index lag = 0; lag <= conditioning_level_count; ++lag) {
        contribution.band(lag, chunk_.level(i)) = lag <= i ? values().col(i).dot(values().col(i - lag)) : 0;
      }
    }
    for_each_residual_entry(
        [&](auto& entry, Index i, double sign) { entry += sign * residual_variances_[i]; }, contribution);
  }

  /// Adds the entries of `contribution` that the last `forward` wrote to `total`.
  void add_contribution(const LevelCovariances& contribution, LevelCovariances& total) const {
    total.inducing.bottomRightCorner(inducing_.cols(), chunk_.level_count) +=
        contribution.inducing.bottomRightCorner(inducing_.cols(), chunk_.level_count);
    total.band.rightCols(chunk_.level_count) += contribution.band.rightCols(chunk_.level_count);
  }

  /// Backpropagates `bar` through chunk number `task`, and adds to `cotangent`, which is the argument of
  /// `Weights::collect_gradient`.
  void backward(Index task, const LevelCovariances& bar, Eigen::ArrayXd& cotangent) {
    const EigenSerialScope serial;
    compute_chunk_weights(task, true);
    values_bar_.resize(values_.rows(), values_.cols());
    auto values_bar = values_bar_.topLeftCorner(chunk_.cell_count, chunk_.level_count);
    const auto inducing_bar = bar.inducing.bottomRightCorner(inducing_.cols(), chunk_.level_count);
    values_bar.noalias() = inducing_ * inducing_bar;
    inducing_.noalias() = values() * inducing_bar.transpose();  // reused for its cotangent
    for_each_term([&](Index j, Index i, double sign) { values_bar.col(i) += sign * inducing_.col(j); });
    for (Index i = 0; i < chunk_.level_count; ++i) {
      for (Index lag = 0; lag <= std::min(conditioning_level_count, i); ++lag) {
        values_bar.col(i) += bar.band(lag, chunk_.level(i)) * values().col(i - lag);
        values_bar.col(i - lag) += bar.band(lag, chunk_.level(i)) * values().col(i);
      }
    }
    residual_variances_.setZero();  // reused for its cotangent
    for_each_residual_entry(
        [&](double entry, Index i, double sign) { residual_variances_[i] += sign * entry; }, bar);
    weights_.fill_vjp(chunk_, values_bar_, residual_variances_, cotangent);
  }

 private:
  auto values() const { return values_.topLeftCorner(chunk_.cell_count, chunk_.level_count); }

  /// Computes the weights of the levels and of the inducing variables for chunk number `task`.
  void compute_chunk_weights(Index task, bool record) {
    chunk_ = cells_.get_chunk(task);
    residual_variances_.resize(chunk_.step_count);
    values_.leftCols(chunk_.step_count).setZero();  // these levels precede some of the chunk's cells
    weights_.fill(chunk_, values_, residual_variances_, record);
    const auto first_dependent = std::ranges::upper_bound(set_.levels, chunk_.first_step);
    inducing_.setZero(chunk_.cell_count, set_.levels.end() - first_dependent);
    for_each_term([this](Index j, Index i, double sign) { inducing_.col(j) += sign * values().col(i); });
  }

  /// Calls `visit(j, i, sign)` for each term of each inducing variable that depends on the chunk. j is the
  /// variable's column in `inducing_`, and i is the level's column in `values_`.
  template <class Visit>
  void for_each_term(Visit visit) const {
    set_.for_each_term([&](Index j, Index k, double sign) {
      if (k > chunk_.first_step) visit(j - (set_.size() - inducing_.cols()), k - chunk_.level(0), sign);
    });
  }

  /// Calls `visit(entry, i, sign)` for each entry of `covariances` that includes the residual variance of the
  /// level that ends step i of the chunk.
  template <class Visit, class Covariances>
  void for_each_residual_entry(Visit visit, Covariances& covariances) const {
    for (Index i = 0; i < chunk_.step_count; ++i) visit(covariances.band(0, chunk_.level(i)), i, 1.0);
    for_each_term([&](Index j, Index i, double sign) {
      if (i < chunk_.step_count)
        visit(covariances.inducing(j + set_.size() - inducing_.cols(), chunk_.level(i)), i, sign);
    });
  }

  Weights weights_;
  const Cells& cells_;
  const InducingSet& set_;
  StepChunk chunk_{};
  Eigen::MatrixXd values_;  // the weights: a row for each cell, and a column for each level
  Eigen::MatrixXd values_bar_;
  Eigen::MatrixXd inducing_;  // the weights of the inducing variables that depend on the chunk
  Eigen::ArrayXd residual_variances_;
};

/// Returns the covariances of the levels, computed on `threads` threads with one task for each chunk.
template <class Weights>
LevelCovariances compute_level_covariances(const Weights& weights, const Cells& cells, const InducingSet& set,
                                           Index threads) {
  struct Task {
    ChunkWorker<Weights> worker;
    LevelCovariances contribution;
    void operator()(Index task) { worker.forward(task, contribution); }
  };
  LevelCovariances total(set.size(), cells.steps());
  Threads{}.run(
      {cells.chunk_count(), threads},
      [&] { return Task{{weights, cells, set}, {set.size(), cells.steps()}}; },
      [&total](const Task& task) { task.worker.add_contribution(task.contribution, total); });
  return total;
}

/// The adjoint of `compute_level_covariances`: backpropagates `bar`, and adds to the kernel's `gradient`.
template <class Weights>
void compute_level_covariances_vjp(const Weights& weights, const Cells& cells, const InducingSet& set,
                                   Index threads, const LevelCovariances& bar, std::span<double> gradient) {
  struct Task {
    ChunkWorker<Weights> worker;
    const LevelCovariances& bar;
    Eigen::ArrayXd cotangent;
    void operator()(Index task) { worker.backward(task, bar, cotangent.setZero()); }
  };
  Eigen::ArrayXd total = Eigen::ArrayXd::Zero(weights.cotangent_size());
  Threads{}.run(
      {cells.chunk_count(), threads},
      [&] { return Task{{weights, cells, set}, bar, Eigen::ArrayXd(weights.cotangent_size())}; },
      [&total](const Task& task) { total += task.cotangent; });
  weights.collect_gradient(total, gradient);
}

}  // namespace memsde::detail
