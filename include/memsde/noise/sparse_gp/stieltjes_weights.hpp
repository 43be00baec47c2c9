// Stieltjes weights, which discretise a level B(t) = ∫ f(t, s) dW(s) as a weighted sum of independent
// normals, one for each cell. A cell is a subinterval of a step.
//
// A weight is the kernel's average over its cell, times the square root of the cell's length. The left-point
// rule would have an error of about 0.2 in the lag-1 correlation. Averaging loses variance in the cell that
// ends at t, so each level also has an independent term with that variance, called its residual variance.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "memsde/math/special_functions.hpp"
#include "memsde/noise/detail/hurst_function.hpp"
#include "memsde/recursion/table.hpp"

namespace memsde::detail {

/// The cells of a few consecutive steps, and the levels that depend on them, which are all the levels after
/// the start of `first_step`. A matrix of the chunk's weights has a row for each cell and a column for each
/// level.
struct StepChunk {
  Index first_step;
  Index step_count;
  Index first_cell;
  Index cell_count;
  Index level_count;

  /// Returns the grid index of the level in column `column`.
  Index level(Index column) const { return first_step + 1 + column; }
  /// Returns how many of the chunk's cells precede the level in column `column`.
  Index count_preceding_cells(Index column) const {
    return std::min(cell_count, (column + 1) * (cell_count / step_count));
  }
};

/// A partition of each step of a grid into `per_step` cells. A step's cells are equal unless the next step is
/// shorter. Then they shrink towards the step's end, because the two levels that bound the next step are
/// correlated at its finer scale.
struct Cells {
  Index per_step;
  Eigen::ArrayXd edges;  // measured from the start of the grid
  Eigen::ArrayXd lengths;

  Cells(const Grid& grid, Index cells)
      : per_step(cells), edges(grid.steps() * cells + 1), lengths(edges.size() - 1) {
    for (Index k = 0; k < grid.steps(); ++k) {
      const double ratio = grid.step(k) / grid.step(std::min(k + 1, grid.steps() - 1));
      const double grading = ratio > 1 && cells > 1 ? 1 + std::log(ratio) / std::log(cells) : 1;
      const auto distance_to_step_end = [&](Index i) {
        return grid.step(k) * std::pow(1 - static_cast<double>(i) / static_cast<double>(cells), grading);
      };
      for (Index i = 0; i < cells; ++i) {
        lengths[k * cells + i] = distance_to_step_end(i) - distance_to_step_end(i + 1);
        edges[k * cells + i] = grid.time(k) - grid.start() + (grid.step(k) - distance_to_step_end(i));
      }
    }
    edges[lengths.size()] = grid.end() - grid.start();
  }

  Index steps() const { return lengths.size() / per_step; }
  /// Returns the maximum number of cells in a chunk, which is small enough for its weights to stay in cache.
  Index max_chunk_size() const {
    return std::min(lengths.size(), std::max<Index>(1, 72 / per_step) * per_step);
  }
  Index chunk_count() const { return divide_ceil(lengths.size(), max_chunk_size()); }

  /// Returns the chunk with the given `index`.
  StepChunk get_chunk(Index index) const {
    const Index first = index * max_chunk_size();
    const Index cells = std::min(max_chunk_size(), lengths.size() - first);
    return {first / per_step, cells / per_step, first, cells, steps() - first / per_step};
  }
};

/// The weights of the kernel (t − s)^(h(t) − ½) / Γ(h(t) + ½), from its closed-form antiderivative. The
/// arguments of the constructor must outlive it.
template <class Function>
class PowerWeights {
 public:
  PowerWeights(const HurstFunction<Function>& hurst, const Grid& grid, const Cells& cells)
      : function_(hurst),
        grid_(grid),
        cells_(cells),
        hurst_(hurst.values(grid)),
        inverse_gammas_(hurst_.unaryExpr([](double h) { return 1 / std::tgamma(h + 1.5); })),
        digammas_(hurst_.unaryExpr([](double h) { return digamma(h + 1.5); })),
        inverse_sqrt_lengths_(cells.lengths.rsqrt()),
        log_distances_(cells.edges.tail(cells.lengths.size()).reverse().log()),
        integrals_(cells.max_chunk_size() + 1) {}

  /// Writes the weights of `chunk` to `values`, and the residual variance of the level that ends each of its
  /// steps to `residual_variances`. If `record` is true, it stores their derivatives in h for `fill_vjp`.
  void fill(const StepChunk& chunk, Eigen::MatrixXd& values, Eigen::ArrayXd& residual_variances,
            bool record) {
    if (record) derivatives_.resize(values.rows(), values.cols());
    residual_variance_derivatives_.resize(chunk.step_count);
    for (Index i = 0; i < chunk.level_count; ++i) {
      const Index k = chunk.level(i);
      const Index count = chunk.count_preceding_cells(i);
      const bool is_in_chunk = i < chunk.step_count;
      // Integrate the kernel from each edge to the level's time. From an edge at that time, the integral is
      // zero.
      const auto logs = map_array(compute_log_distances(chunk, k), is_in_chunk ? count : count + 1);
      integrals_[count] = 0;
      integrals_.head(logs.size()) = ((hurst_[k] + 0.5) * logs).exp() * inverse_gammas_[k];
      // A lazy expression: it is evaluated again below, after `integrals_` has become the derivatives.
      const auto differences = (integrals_.head(count) - integrals_.segment(1, count)) *
                               inverse_sqrt_lengths_.segment(chunk.first_cell, count);
      values.col(i).head(count) = differences;
      const double last_weight = values(count - 1, i);
      const double alpha = hurst_[k] - 0.5;
      const double ratio = last_weight * alpha / hurst_[k];
      if (is_in_chunk) residual_variances[i] = ratio * ratio * hurst_[k] / 2;
      if (!record) continue;
      integrals_.head(logs.size()) *= logs - digammas_[k];
      derivatives_.col(i).head(count) = differences;
      if (is_in_chunk)
        residual_variance_derivatives_[i] =
            ratio * (alpha * derivatives_(count - 1, i) + last_weight - ratio / 2);
    }
  }

  /// The adjoint of the preceding `fill`, which had `record` set. It adds to `cotangent`, which has the
  /// cotangent of h at each time of the grid.
  void fill_vjp(const StepChunk& chunk, const Eigen::MatrixXd& values_bar,
                const Eigen::ArrayXd& residual_variances_bar, Eigen::ArrayXd& cotangent) const {
    for (Index i = 0; i < chunk.level_count; ++i) {
      cotangent[chunk.level(i)] += values_bar.col(i)
                                       .head(chunk.count_preceding_cells(i))
                                       .dot(derivatives_.col(i).head(chunk.count_preceding_cells(i)));
    }
    cotangent.segment(chunk.level(0), chunk.step_count) +=
        residual_variances_bar * residual_variance_derivatives_;
  }

  /// The size of the array `cotangent`.
  Index cotangent_size() const { return hurst_.size(); }
  /// Backpropagates `cotangent`, summed over all chunks, and adds to the parameters' `gradient`.
  void collect_gradient(const Eigen::ArrayXd& cotangent, std::span<double> gradient) const {
    function_.values_vjp(grid_, 0, cotangent, gradient);
  }

 private:
  /// Returns the logs of the distances from the chunk's cell edges to time `k`. On equal steps they are a
  /// segment of the precomputed logs for the last time.
  const double* compute_log_distances(const StepChunk& chunk, Index k) {
    const Index preceding_cell_count = k * cells_.per_step - chunk.first_cell;
    if (grid_.is_uniform()) return log_distances_.data() + log_distances_.size() - preceding_cell_count;
    const Index count = std::min(preceding_cell_count, chunk.cell_count + 1);
    log_distances_.head(count) =
        (cells_.edges[k * cells_.per_step] - cells_.edges.segment(chunk.first_cell, count)).log();
    return log_distances_.data();
  }

  const HurstFunction<Function>& function_;
  const Grid& grid_;
  const Cells& cells_;
  Eigen::ArrayXd hurst_;
  Eigen::ArrayXd inverse_gammas_;
  Eigen::ArrayXd digammas_;
  Eigen::ArrayXd inverse_sqrt_lengths_;
  Eigen::ArrayXd log_distances_;
  Eigen::ArrayXd integrals_;
  Eigen::MatrixXd derivatives_;
  Eigen::ArrayXd residual_variance_derivatives_;
};

/// Returns the weights of the multifractional kernel with the exponent `hurst`.
template <class Function>
PowerWeights<Function> make_stieltjes_weights(const HurstFunction<Function>& hurst, const Grid& grid,
                                              const Cells& cells) {
  return {hurst, grid, cells};
}

}  // namespace memsde::detail
