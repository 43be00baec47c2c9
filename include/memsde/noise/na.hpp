// NA-noise: Ozai and Nakagawa's ARMA-type noise with a neural-network kernel.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "memsde/core/grid.hpp"
#include "memsde/noise/detail/time_function.hpp"
#include "memsde/recursion/table.hpp"

namespace memsde {

/// dZ = −ℓ1(t)·K dt + dW and dK = −p(t)∘K dt + ℓ2(t) dW, discretised by Euler's scheme with exact decay.
///
/// With p = 0 this is equation 10 of the paper. A rate p gives the kernel ℓ1(s)·exp(−∫p)·ℓ2(u), which is
/// still a product but does not overflow when the memory is short. Each of the functions `l1`, `l2` and
/// `rate` has either one output or one for each memory factor.
template <TimeFunction Readout, TimeFunction Gain, TimeFunction Rate = double>
class NaNoise {
 public:
  /// If `horizon` is positive, the functions receive min(t / horizon, 1) instead of t. A network then has
  /// inputs of order one, and is constant beyond the times that it was trained on.
  NaNoise(Readout l1, Gain l2, Rate rate = 0.0, double horizon = 0)
      : l1_(std::move(l1)), l2_(std::move(l2)), rate_(std::move(rate)), horizon_(horizon) {
    detail::require_horizon(horizon);
    const Eigen::MatrixXd origin = Eigen::MatrixXd::Zero(1, 1);
    output_counts_ = {detail::evaluate_time_function(l1_, origin).rows(),
                      detail::evaluate_time_function(l2_, origin).rows(),
                      detail::evaluate_time_function(rate_, origin).rows()};
    detail::require_between("NaNoise: the rank", rank(), 1, limits::rank);
    for (const Index size : output_counts_) {
      detail::require(size == 1 || size == rank(), "NaNoise: the number of outputs of l1, l2 or rate", size,
                      "1 or the rank, ", rank());
    }
  }

  const Readout& l1() const { return l1_; }
  const Gain& l2() const { return l2_; }
  const Rate& rate() const { return rate_; }
  double horizon() const { return horizon_; }
  Index rank() const { return std::ranges::max(output_counts_); }

  ParameterBlocks parameters() {
    ParameterBlocks blocks;
    detail::append_parameters(blocks, "l1.", l1_);
    detail::append_parameters(blocks, "l2.", l2_);
    detail::append_parameters(blocks, "rate.", rate_);
    return blocks;
  }

  /// Writes the table rows of the steps from `first` on.
  void fill(const Grid& grid, Index first, Table<double>& rows) const {
    const Eigen::MatrixXd times = detail::make_time_inputs(grid, first, rows.steps(), horizon_);
    Eigen::MatrixXd l1 = detail::evaluate_time_function(l1_, times);
    Eigen::MatrixXd l2 = detail::evaluate_time_function(l2_, times);
    Eigen::MatrixXd rate = detail::evaluate_time_function(rate_, times);
    for (Index k = 0; k < rows.steps(); ++k) {
      const double step = grid.step(first + k);
      const TableRow<double> row = rows.row(k);
      *row.scale = std::sqrt(step);
      for (Index j = 0; j < rows.rank(); ++j) {
        row.readout[j] = -get_broadcast_entry(l1, j, k) * step;
        row.gain[j] = get_broadcast_entry(l2, j, k) * *row.scale;
        row.decay[j] = -std::expm1(-get_broadcast_entry(rate, j, k) * step);
      }
    }
  }

  /// The adjoint of `fill`: backpropagates `rows_bar`, and adds to `gradient`.
  void fill_vjp(const Grid& grid, Index first, const Table<double>& rows_bar,
                std::span<double> gradient) const {
    const Index steps = rows_bar.steps();
    const Eigen::MatrixXd times = detail::make_time_inputs(grid, first, steps, horizon_);
    Eigen::MatrixXd rate = detail::evaluate_time_function(rate_, times);
    Eigen::MatrixXd l1_bar = Eigen::MatrixXd::Zero(output_counts_[0], steps);
    Eigen::MatrixXd l2_bar = Eigen::MatrixXd::Zero(output_counts_[1], steps);
    Eigen::MatrixXd rate_bar = Eigen::MatrixXd::Zero(output_counts_[2], steps);
    for (Index k = 0; k < steps; ++k) {
      const double step = grid.step(first + k);
      const TableRow<const double> bar = rows_bar.row(k);
      for (Index j = 0; j < rows_bar.rank(); ++j) {
        get_broadcast_entry(l1_bar, j, k) -= bar.readout[j] * step;
        get_broadcast_entry(l2_bar, j, k) += bar.gain[j] * std::sqrt(step);
        get_broadcast_entry(rate_bar, j, k) +=
            bar.decay[j] * step * std::exp(-get_broadcast_entry(rate, j, k) * step);
      }
    }
    gradient = detail::evaluate_time_function_vjp(l1_, times, l1_bar, gradient);
    gradient = detail::evaluate_time_function_vjp(l2_, times, l2_bar, gradient);
    detail::evaluate_time_function_vjp(rate_, times, rate_bar, gradient);
  }

 private:
  /// Returns a function's value for `factor` at step `k`. A single output is broadcast to all factors.
  static double& get_broadcast_entry(Eigen::MatrixXd& values, Index factor, Index k) {
    return values(std::min(factor, values.rows() - 1), k);
  }

  Readout l1_;
  Gain l2_;
  Rate rate_;
  double horizon_;
  std::array<Index, 3> output_counts_{};  // of l1, l2 and rate
};

/// NA-noise with a constant ℓ1, and with networks for ℓ2 and the rate.
using NeuralNaNoise = NaNoise<double, Mlp, Mlp>;

/// The options of `neural_na_noise`.
struct NaOptions {
  /// The number of memory factors.
  Index rank = 1;
  /// The widths of the hidden layers of both networks.
  std::vector<Index> hidden = {8};
  /// The networks' `input_scale`. A smaller value requires larger weights for the same variation in time.
  double flexibility = 1;
  /// The seed of the networks' initial weights.
  std::uint64_t seed = 0;
};

/// Returns NA-noise initialised for training on `grid`. It equals Brownian motion, but avoids ℓ1 = ℓ2 = 0,
/// where the gradient is zero. The time scales of its factors are spaced geometrically from one step towards
/// the length of the grid.
inline NeuralNaNoise neural_na_noise(const Grid& grid, const NaOptions& options = {}) {
  detail::require_between("neural_na_noise: rank", options.rank, 1, limits::rank);
  std::vector<Index> sizes{1};
  for (const Index size : options.hidden) sizes.push_back(size);
  sizes.push_back(options.rank);
  Mlp gain(sizes, {.input_scale = options.flexibility, .seed = options.seed});
  Mlp rate(sizes, {.output = Activation::exp, .input_scale = options.flexibility, .seed = ~options.seed});
  gain.start_at(0);
  rate.start_at(0);
  const auto steps = static_cast<double>(grid.steps());
  const double step = (grid.end() - grid.start()) / steps;
  for (Index j = 0; j < options.rank; ++j) {
    const double fraction = static_cast<double>(j) / static_cast<double>(options.rank);
    rate.biases(rate.layers() - 1)[j] = -std::log(step) - fraction * std::log(steps);
  }
  return {1 / step, std::move(gain), std::move(rate), std::max(std::abs(grid.start()), std::abs(grid.end()))};
}

}  // namespace memsde
