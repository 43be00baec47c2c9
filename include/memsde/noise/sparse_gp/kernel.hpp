// A user-defined kernel f(t, s) for sparse-GP noise, and its Stieltjes weights by quadrature.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>

#include "memsde/noise/sparse_gp/stieltjes_weights.hpp"

namespace memsde {

/// The kernel f(t, s) of a `SparseGpNoise`. `function` is a callable `(double t, double s)` for s < t, or an
/// `Mlp` with those two inputs. It may be singular as s approaches t, if it is square-integrable.
template <class Function>
struct Kernel {
  Function function;

  ParameterBlocks parameters() {
    ParameterBlocks blocks;
    detail::append_parameters(blocks, "kernel.", function);
    return blocks;
  }

  /// Evaluates the kernel at the columns (t, s) of the 2 × n matrix `points`, and returns a 1 × n matrix.
  Eigen::MatrixXd operator()(const Eigen::MatrixXd& points) const {
    if constexpr (std::same_as<Function, Mlp>) {
      detail::require(function.outputs() == 1, "the number of a kernel network's outputs", function.outputs(),
                      1);
      return evaluate(function, points);
    } else {
      Eigen::MatrixXd values(1, points.cols());
      for (Index i = 0; i < points.cols(); ++i) values(i) = function(points(0, i), points(1, i));
      return values;
    }
  }

  /// Returns `grid` unchanged: unlike a `HurstFunction`, a kernel has no separate unit of time.
  static Grid get_kernel_grid(const Grid& grid) { return grid; }

  /// Returns the lowest local Hurst exponent on `grid`, clamped to [0.01, 0.99]. It is estimated from the
  /// kernel's power law in t − s, at distances of 0.001 and 0.002 steps.
  double compute_min_hurst(const Grid& grid) const {
    Eigen::MatrixXd points(2, 2 * grid.steps());
    for (Index i = 0; i < points.cols(); ++i) {
      points(0, i) = grid.time(i / 2 + 1);
      points(1, i) = points(0, i) - grid.step(i / 2) * (i % 2 == 0 ? 1e-3 : 2e-3);
    }
    const Eigen::MatrixXd values = (*this)(points);
    double lowest = 0.99;
    for (Index i = 0; i < points.cols(); i += 2) {
      const double hurst = 0.5 + std::log2(std::abs(values(i + 1) / values(i)));
      // A kernel that is zero here gives NaN, which std::min ignores as its second argument.
      lowest = std::min(lowest, hurst);
    }
    return std::max(lowest, 0.01);
  }
};

template <class Function>
Kernel(Function) -> Kernel<Function>;

namespace detail {

/// The Stieltjes weights of a `Kernel`, with the interface of `PowerWeights`. Each cell has two Gauss points.
/// The last cell before a level, where the kernel may be singular, instead has a graded rule in log(t − s).
/// The arguments of the constructor must outlive it.
template <class Function>
class KernelWeights {
 public:
  KernelWeights(const Kernel<Function>& kernel, const Grid& grid, const Cells& cells)
      : kernel_(kernel), grid_(grid), cells_(cells) {
    // The panels stop at the distance t − s that is comparable to the rounding error of t.
    const double max_abs_time = std::max(std::abs(grid.start()), std::abs(grid.end()));
    const double log_range =
        std::clamp(std::log(cells.lengths.minCoeff() / (1e-14 * max_abs_time)), 1.0, 30.0);
    for (Index i = 0; i < graded_point_count; ++i) {
      const Index panel = i / 2;
      const double position =
          (static_cast<double>(panel) + (i % 2 == 0 ? 0.5 - gauss_offset : 0.5 + gauss_offset)) /
          (0.5 * graded_point_count);
      distances_[i] = std::exp(-log_range * position * position);
      quadrature_weights_[i] = distances_[i] * position;
    }
    quadrature_weights_ /= quadrature_weights_.sum();
  }

  /// Writes the weights of `chunk` to `weights`, and the residual variance of the level that ends each of its
  /// steps to `residual_variances`.
  void fill(const StepChunk& chunk, Eigen::MatrixXd& weights, Eigen::ArrayXd& residual_variances, bool) {
    points_.resize(2, 2 * chunk.cell_count * chunk.level_count + graded_point_count * chunk.step_count);
    const auto set_point = [&](Index point, Index i, double s) {
      points_.col(point) << grid_.time(chunk.level(i)), s;
    };
    const Index count = for_each_cell(
        chunk,
        [&](Index point, Index i, Index cell, double length) {
          const double middle = grid_.start() + cells_.edges[chunk.first_cell + cell] + length / 2;
          set_point(point, i, middle - gauss_offset * length);
          set_point(point + 1, i, middle + gauss_offset * length);
        },
        [&](Index point, Index i, Index, double length) {
          for (Index j = 0; j < graded_point_count; ++j)
            set_point(point + j, i, grid_.time(chunk.level(i)) - length * distances_[j]);
        });
    points_.conservativeResize(2, count);
    values_ = kernel_(points_);
    for_each_cell(
        chunk,
        [&](Index point, Index i, Index cell, double length) {
          weights(cell, i) = (values_(point) + values_(point + 1)) / 2 * std::sqrt(length);
        },
        [&](Index point, Index i, Index cell, double length) {
          weights(cell, i) = average_last_cell(point) * std::sqrt(length);
          residual_variances[i] =
              (quadrature_weights_ *
               (map_array(&values_(point), graded_point_count) - average_last_cell(point)).square())
                  .sum() *
              length;
        });
  }

  /// The adjoint of the preceding `fill`. It adds to `cotangent`, which is the gradient in a network's
  /// parameters.
  void fill_vjp(const StepChunk& chunk, const Eigen::MatrixXd& weights_bar,
                const Eigen::ArrayXd& residual_variances_bar, Eigen::ArrayXd& cotangent) const {
    if constexpr (std::same_as<Function, Mlp>) {
      Eigen::MatrixXd bar(1, values_.cols());
      for_each_cell(
          chunk,
          [&](Index point, Index i, Index cell, double length) {
            bar(point) = bar(point + 1) = weights_bar(cell, i) / 2 * std::sqrt(length);
          },
          [&](Index point, Index i, Index cell, double length) {
            const auto deviations = map_array(&values_(point), graded_point_count) - average_last_cell(point);
            map_array(&bar(point), graded_point_count) =
                quadrature_weights_ * (weights_bar(cell, i) * std::sqrt(length) +
                                       2 * residual_variances_bar[i] * length * deviations);
          });
      evaluate_vjp(kernel_.function, points_, bar, as_span(cotangent));
    }
  }

  /// The size of the array `cotangent`.
  Index cotangent_size() const { return parameter_count(kernel_); }
  /// Adds `cotangent`, summed over all chunks, to `gradient`.
  static void collect_gradient(const Eigen::ArrayXd& cotangent, std::span<double> gradient) {
    map_array(gradient.data(), cotangent.size()) += cotangent;
  }

 private:
  static constexpr Index graded_point_count = 48;
  static constexpr double gauss_offset = 0.28867513459481288;  // 1/√12: from a cell's centre, in cell lengths

  /// Returns the kernel's average over a last cell, whose quadrature points start at index `point`.
  double average_last_cell(Index point) const {
    return (quadrature_weights_ * map_array(&values_(point), graded_point_count)).sum();
  }

  /// Visits each pair of a level and a preceding cell of `chunk`, with the arguments (index of the first
  /// quadrature point, level's column, cell index, cell length). It calls `visit_last` for the cell that ends
  /// at the level, and `visit_earlier` for the others. Returns the total number of points.
  template <class VisitEarlier, class VisitLast>
  Index for_each_cell(const StepChunk& chunk, VisitEarlier visit_earlier, VisitLast visit_last) const {
    Index point = 0;
    for (Index i = 0; i < chunk.level_count; ++i) {
      for (Index cell = 0, cell_count = chunk.count_preceding_cells(i); cell < cell_count; ++cell) {
        const double length = cells_.lengths[chunk.first_cell + cell];
        const bool is_last = i < chunk.step_count && cell + 1 == cell_count;
        is_last ? visit_last(point, i, cell, length) : visit_earlier(point, i, cell, length);
        point += is_last ? graded_point_count : 2;
      }
    }
    return point;
  }

  const Kernel<Function>& kernel_;
  const Grid& grid_;
  const Cells& cells_;
  Eigen::ArrayXd distances_ = Eigen::ArrayXd(graded_point_count);           // t − s, in cell lengths
  Eigen::ArrayXd quadrature_weights_ = Eigen::ArrayXd(graded_point_count);  // their sum is 1
  Eigen::MatrixXd points_;
  Eigen::MatrixXd values_;
};

/// Returns the weights of `kernel`.
template <class Function>
KernelWeights<Function> make_stieltjes_weights(const Kernel<Function>& kernel, const Grid& grid,
                                               const Cells& cells) {
  return {kernel, grid, cells};
}

}  // namespace detail
}  // namespace memsde
