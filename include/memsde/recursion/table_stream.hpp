// Computes a noise's table in chunks, so that a long series never needs the whole table in memory.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "memsde/recursion/table.hpp"

namespace memsde::detail {

/// Computes the table rows of consecutive chunks of steps, and their adjoint. All state that passes from one
/// chunk to the next is in the array `carry`, so a copy of `carry` is a checkpoint.
class TableSource {
 public:
  /// The layout of the table, and the maximum number of steps in a chunk.
  struct Shape {
    Index rank;
    bool is_time_invariant;
    Index chunk_steps;
  };

  virtual ~TableSource() = default;
  virtual Shape shape() const = 0;
  /// Returns the carry before the first chunk. It is empty if the chunks are independent.
  virtual Eigen::ArrayXd initial_carry() const { return {}; }
  /// Writes `rows` for the steps from `first` on, and advances `carry` past them. If `record` is true, it
  /// also stores the intermediate values that `fill_vjp` needs.
  virtual void fill(Index first, Table<double>& rows, Eigen::ArrayXd& carry, bool record) = 0;
  /// Backpropagates `rows_bar` through one chunk. It is called for the chunks from last to first. If the
  /// carry is not empty, each call follows a `fill` of that chunk with `record` set.
  virtual void fill_vjp(Index first, const Table<double>& rows, const Table<double>& rows_bar) = 0;
  /// Adds the gradient in the noise's parameters to `gradient`. Call it after the first chunk's `fill_vjp`.
  virtual void collect_gradient(std::span<double> gradient) = 0;
};

/// Iterates over the chunks of a `TableSource`: forwards, or backwards from checkpoints of its carry.
class TableStream {
 public:
  TableStream(std::unique_ptr<TableSource> source, Index steps)
      : source_(std::move(source)), shape_(source_->shape()), steps_(steps) {
    require_between("the rank of a noise", shape_.rank, 0, limits::rank);
  }

  Index rank() const { return shape_.rank; }
  Index steps() const { return steps_; }
  bool is_time_invariant() const { return shape_.is_time_invariant; }

  /// Calls `visit(first, rows)` for each chunk, where `first` is the chunk's first step. Set
  /// `keep_checkpoints` if `backward` follows, which otherwise repeats this pass.
  template <class Visit>
  void forward(bool keep_checkpoints, Visit visit) {
    checkpoints_.clear();
    Eigen::ArrayXd carry = source_->initial_carry();
    for (Index first = 0; first < steps_; first += shape_.chunk_steps) {
      if (keep_checkpoints) checkpoints_.push_back(carry);
      resize(rows_, first);
      source_->fill(first, rows_, carry, false);
      require_finite_rows(first);
      visit(first, std::as_const(rows_));
    }
  }

  /// Calls `visit(first, rows, rows_bar)` for each chunk from last to first. The visitor writes cotangents to
  /// `rows_bar`, which starts at zero, and the resulting parameter gradient is added to `gradient`. If
  /// `reads_rows` is false, `rows` may not be computed.
  template <class Visit>
  void backward(bool reads_rows, std::span<double> gradient, Visit visit) {
    const bool recomputes_rows = reads_rows || source_->initial_carry().size() > 0;
    if (recomputes_rows && checkpoints_.empty()) forward(true, [](Index, const Table<double>&) {});
    Table<double> rows_bar;
    for (Index chunk = divide_ceil(steps_, shape_.chunk_steps) - 1; chunk >= 0; --chunk) {
      const Index first = chunk * shape_.chunk_steps;
      resize(rows_, first);
      resize(rows_bar, first);
      rows_bar.values().setZero();
      if (recomputes_rows) source_->fill(first, rows_, checkpoints_[chunk], true);
      visit(first, std::as_const(rows_), rows_bar);
      if (!gradient.empty()) source_->fill_vjp(first, rows_, rows_bar);
    }
    checkpoints_.clear();
    if (!gradient.empty()) source_->collect_gradient(gradient);
  }

 private:
  /// Gives `table` the size of the chunk that starts at step `first`.
  void resize(Table<double>& table, Index first) const {
    const Index count = std::min(shape_.chunk_steps, steps_ - first);
    if (table.steps() != count) table = Table<double>::zeros(shape_.rank, count, shape_.is_time_invariant);
  }

  /// Throws `Diverged` if the current chunk has a NaN or an infinity. Either one times zero is NaN.
  void require_finite_rows(Index first) const {
    if (!std::isnan((rows_.values().array() * 0.0).sum())) return;
    throw Diverged(concat("the noise has a coefficient that is not finite, between steps ", first, " and ",
                          first + rows_.steps(), ": check its parameters and the scale of the times"));
  }

  std::unique_ptr<TableSource> source_;
  TableSource::Shape shape_;
  Index steps_;
  Table<double> rows_;
  std::vector<Eigen::ArrayXd> checkpoints_;
};

}  // namespace memsde::detail
