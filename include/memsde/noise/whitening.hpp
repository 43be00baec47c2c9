// Inverts the recursion for its innovations, which gives the exact one-step predictions of observed
// increments.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "memsde/recursion/recursive_noise.hpp"
#include "memsde/recursion/step.hpp"

namespace memsde {

/// Whitens observed increments in linear time. For the adjoint it stores checkpoints, not the whole table.
class Whitening {
 public:
  /// `increments` has a column for each step of `grid`, and a row for each independent sequence of the noise.
  /// If `backward` is called, `noise` must still be alive.
  template <RecursiveNoise Source>
  Whitening(const Source& noise, const Grid& grid, Eigen::ArrayXXd increments)
      : Whitening(detail::open_table(noise, grid), std::move(increments)) {}

  /// Whitens with the coefficients of `stream`. If `remaining_table` is not null, `stream` may have more
  /// steps than `increments`: their coefficients are copied to it, and `backward` must not be called.
  template <class T = double>
  Whitening(detail::TableStream stream, Eigen::ArrayXXd increments, Table<T>* remaining_table = nullptr)
      : stream_(std::move(stream)),
        innovations_(std::move(increments)),
        scales_(innovations_.cols()),
        memory_(Eigen::ArrayXXd::Zero(stream_.rank(), innovations_.rows())) {
    const Index observed_count = innovations_.cols();
    detail::require(observed_count == stream_.steps() || remaining_table != nullptr,
                    "Whitening: the number of increments", observed_count, "the grid's ", stream_.steps());
    if (remaining_table != nullptr)
      *remaining_table =
          Table<T>(stream_.rank(), stream_.steps() - observed_count, stream_.is_time_invariant());
    stream_.forward(remaining_table == nullptr, [&](Index first, const Table<double>& rows) {
      const Index count = std::clamp<Index>(observed_count - first, 0, rows.steps());
      if (remaining_table == nullptr) checkpoints_.push_back(memory_);
      whiten(first, count, rows);
      if (count < rows.steps())
        remaining_table->assign(first + count - observed_count, rows, count, rows.steps() - count);
    });
  }

  /// The ε of the recursion: independent standard normals if the noise is the true one.
  const Eigen::ArrayXXd& innovations() const { return innovations_; }
  /// The standard deviation of each increment, conditional on the earlier ones.
  const Eigen::ArrayXd& scales() const { return scales_; }
  /// The memory factors after the last step, with a column for each sequence.
  const Eigen::ArrayXXd& memory() const { return memory_; }

  /// The adjoint, given the cotangents of `innovations()` and `scales()`. Adds the gradient of the noise's
  /// parameters to `gradient`, and returns the cotangents of the increments. Call it at most once.
  Eigen::ArrayXXd backward(Eigen::ArrayXXd innovations_bar, const Eigen::ArrayXd& scales_bar,
                           std::span<double> gradient) {
    const Index rank = stream_.rank();
    Eigen::ArrayXXd memory_bar = Eigen::ArrayXXd::Zero(rank, innovations_.rows());
    std::vector<double> tape;
    stream_.backward(true, gradient, [&](Index first, const Table<double>& rows, Table<double>& rows_bar) {
      tape.resize(rank * (rows.steps() + 1));
      for (Index k = 0; k < rows.steps(); ++k) *rows_bar.row(k).scale = scales_bar[first + k];
      for (Index sequence = 0; sequence < innovations_.rows(); ++sequence) {
        // Recompute the memory before each step of this chunk from the chunk's checkpoint.
        std::copy_n(checkpoints_.back().data() + sequence * rank, rank, tape.data());
        for (Index k = 0; k < rows.steps(); ++k) {
          double* const memory = tape.data() + k * rank;
          update_state(rows.row(k), innovations_(sequence, first + k), memory, memory + rank);
        }
        double* const bar = memory_bar.data() + sequence * rank;
        for (Index k = rows.steps() - 1; k >= 0; --k) {
          const TableRow<const double> row = rows.row(k);
          double& increment_bar = innovations_bar(sequence, first + k);
          increment_bar = (increment_bar + dot_factors(row.gain, bar)) * (1 / *row.scale);
          // Whitening inverts the forward step, so that step's adjoint applies with the opposite sign.
          detail::advance_recursion_vjp(row, rank, tape.data() + k * rank, innovations_(sequence, first + k),
                                        -increment_bar, bar, rows_bar.row(k));
        }
      }
      checkpoints_.pop_back();
    });
    return innovations_bar;
  }

 private:
  double dot_factors(const double* a, const double* b) const {
    return (detail::map_array(a, stream_.rank()) * detail::map_array(b, stream_.rank())).sum();
  }

  /// Advances the memory factors by one step. `next_memory` may equal `memory`.
  void update_state(const TableRow<const double>& row, double innovation, const double* memory,
                    double* next_memory) const {
    for (Index j = 0, rank = stream_.rank(); j < rank; ++j) {
      next_memory[j] = detail::advance_factor(memory[j], row.decay[j], row.gain[j], innovation);
    }
  }

  /// Replaces the increments of `count` steps from `first` by their innovations. `rows` starts at step
  /// `first`.
  void whiten(Index first, Index count, const Table<double>& rows) {
    for (Index k = 0; k < count; ++k) {
      const TableRow<const double> row = rows.row(k);
      scales_[first + k] = *row.scale;
      for (Index sequence = 0; sequence < innovations_.rows(); ++sequence) {
        double* const memory = memory_.data() + sequence * stream_.rank();
        double& value = innovations_(sequence, first + k);
        value = (value - dot_factors(row.readout, memory)) * (1 / *row.scale);
        update_state(row, value, memory, memory);
      }
    }
  }

  detail::TableStream stream_;
  Eigen::ArrayXXd innovations_;
  Eigen::ArrayXd scales_;
  Eigen::ArrayXXd memory_;
  std::vector<Eigen::ArrayXXd> checkpoints_;
};

}  // namespace memsde
