// The Hurst exponent of a multifractional noise: a number, a user's h(t), or a network.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "memsde/math/hurst_range.hpp"
#include "memsde/noise/detail/time_function.hpp"

namespace memsde {

/// The Hurst exponent h(t). It is learnable if `Function` is `double` or `Mlp`. A network should have a
/// sigmoid output, to keep h in (0, 1).
template <TimeFunction Function>
class HurstFunction {
 public:
  /// If `horizon` is positive, `exponent` receives min(t / horizon, 1) instead of t. The noise's distribution
  /// depends on the unit of time: `time_unit` is the length of one grid unit in the noise's time.
  HurstFunction(Function exponent, double horizon = 0, double time_unit = 1)
      : function_(std::move(exponent)), horizon_(horizon), time_unit_(time_unit) {
    detail::require_positive("time_unit", time_unit);
    detail::require_horizon(horizon);
    if constexpr (Arithmetic<Function>) detail::require_hurst("hurst", function_);
    if constexpr (std::same_as<Function, Mlp>) {
      detail::require(function_.outputs() == 1, "the number of a Hurst network's outputs",
                      function_.outputs(), 1);
    }
  }

  const Function& function() const { return function_; }
  double horizon() const { return horizon_; }
  double time_unit() const { return time_unit_; }

  /// Returns `grid` shifted to start at zero, and scaled by `time_unit`.
  Grid get_kernel_grid(const Grid& grid) const {
    if (grid.is_uniform()) return Grid::uniform(0, (grid.end() - grid.start()) * time_unit_, grid.steps());
    std::vector<double> times(grid.steps() + 1);
    for (Index k = 0; k <= grid.steps(); ++k) times[k] = (grid.time(k) - grid.start()) * time_unit_;
    return Grid::at(std::move(times));
  }

  ParameterBlocks parameters() {
    ParameterBlocks blocks;
    if constexpr (std::same_as<Function, double>) {
      blocks.push_back(
          {.name = "hurst", .values = {&function_, 1}, .range = {detail::min_hurst, detail::max_hurst}});
    } else {
      detail::append_parameters(blocks, "hurst.", function_);
    }
    return blocks;
  }

  /// Returns h at `count` times of `grid`, from index `first` on, and throws if a value is outside (0, 1).
  /// The noise is zero at index 0 for any h, so that index takes the value at index 1.
  Eigen::ArrayXd values(const Grid& grid, Index first, Index count) const {
    const Eigen::MatrixXd hurst = detail::evaluate_time_function(function_, make_inputs(grid, first, count));
    detail::require(hurst.rows() == 1, "the number of a Hurst function's outputs", hurst.rows(), 1);
    for (Index k = 0; k < count; ++k) {
      if (hurst(k) > 0 && hurst(k) < 1) continue;
      const std::string argument = detail::concat("hurst at time ", grid.time(std::max<Index>(first + k, 1)));
      if constexpr (std::same_as<Function, Mlp>) {
        if (function_.options().output == Activation::sigmoid)
          throw Diverged(argument + " has reached 0 or 1");
      }
      detail::require_hurst(argument, hurst(k));
    }
    return hurst.row(0).transpose();
  }

  /// Returns h at every time of `grid`.
  Eigen::ArrayXd values(const Grid& grid) const { return values(grid, 0, grid.steps() + 1); }
  double compute_min_hurst(const Grid& grid) const { return values(grid).minCoeff(); }

  /// The adjoint of `values`: backpropagates `bar`, for the times from index `first` on, and adds to
  /// `gradient`.
  void values_vjp(const Grid& grid, Index first, const Eigen::ArrayXd& bar,
                  std::span<double> gradient) const {
    if constexpr (std::same_as<Function, double>) {
      gradient[0] += bar.sum();
    } else {
      detail::evaluate_time_function_vjp(function_, make_inputs(grid, first, bar.size()), bar.transpose(),
                                         gradient);
    }
  }

 private:
  /// Returns the arguments of the function for `values`, as a 1 × `count` matrix.
  Eigen::MatrixXd make_inputs(const Grid& grid, Index first, Index count) const {
    Eigen::MatrixXd times = detail::make_time_inputs(grid, first, count, horizon_);
    if (first == 0) times(0) = detail::make_time_inputs(grid, 1, 1, horizon_)(0);
    return times;
  }

  Function function_;
  double horizon_;
  double time_unit_;
};

}  // namespace memsde
