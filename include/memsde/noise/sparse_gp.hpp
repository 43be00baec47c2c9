// The sparse Gaussian process (GP) noise of Tong et al., "Learning Fractional White Noises in Neural SDEs"
// (2022).
#pragma once

#include <optional>
#include <span>
#include <utility>

#include "memsde/noise/multifractional_covariance.hpp"
#include "memsde/noise/sparse_gp/kernel.hpp"
#include "memsde/noise/sparse_gp/plan.hpp"

namespace memsde {

/// The choice of inducing variables, and of what each increment is conditioned on.
enum class SparseForm {
  /// The inducing variables are levels, and each increment is also conditioned on the last three levels.
  improved,
  /// As printed in the paper: inducing increments and independent residuals. It loses most of the memory.
  paper,
};

/// The options of `SparseGpNoise`.
struct SparseGpOptions {
  /// The number of inducing points. They are evenly spaced in step index, and the last is at the grid's end.
  Index inducing = 50;
  /// The number of cells into which each step is divided to discretise the integral.
  Index cells = 4;
  SparseForm form = SparseForm::improved;
  /// The number of threads that compute the plan and its gradient, or 0 for all cores.
  Index threads = 0;
};

/// B(t) = ∫ f(t, s) dW(s), integrated from the start of the grid. `Shape` defines f: it is a `HurstFunction`,
/// for the multifractional kernel, or a `Kernel`. Preparing the plan takes O(steps²) time, and each step of a
/// path takes O(inducing points).
template <class Shape>
class SparseGpNoise {
 public:
  explicit SparseGpNoise(Shape shape, const SparseGpOptions& options = {})
      : shape_(std::move(shape)), options_(options) {
    detail::require_between("SparseGpNoise: inducing", options.inducing, 1, limits::inducing_points);
    detail::require_between("SparseGpNoise: cells", options.cells, 1, 64);
  }

  const Shape& shape() const { return shape_; }
  const SparseGpOptions& options() const { return options_; }
  ParameterBlocks parameters() { return shape_.parameters(); }

  /// Computes the covariances of the levels on `grid`, and conditions each increment on the inducing
  /// variables.
  template <std::floating_point T>
  SparseGpPlan<T> prepare(const Grid& grid) const {
    detail::require(grid.steps() <= limits::sparse_steps, "SparseGpNoise: steps", grid.steps(), "at most ",
                    limits::sparse_steps, "; MultifractionalNoise takes more");
    detail::require_finite_parameters("the noise's ", *this);
    const detail::Cells cells(shape_.get_kernel_grid(grid), options_.cells);
    const auto weights = detail::make_stieltjes_weights(shape_, grid, cells);
    const detail::InducingSet set = make_inducing_set(grid);
    // Conditional on its inducing variables, the paper's form is an Itô process.
    const auto hurst = set.are_increments ? std::nullopt : std::optional(shape_.compute_min_hurst(grid));
    auto covariances = detail::compute_level_covariances(weights, cells, set, options_.threads);
    const detail::EigenSerialScope serial;
    return {{std::move(covariances), set}, grid, hurst};
  }

  /// Backpropagates `bar`, the cotangent of the levels' covariances, through the kernel, and adds to
  /// `gradient`. `SparseGpPlan::prepare_vjp` calls it.
  void covariances_vjp(const Grid& grid, const detail::LevelCovariances& bar,
                       std::span<double> gradient) const {
    const detail::Cells cells(shape_.get_kernel_grid(grid), options_.cells);
    const auto weights = detail::make_stieltjes_weights(shape_, grid, cells);
    const detail::InducingSet set = make_inducing_set(grid);
    detail::compute_level_covariances_vjp(weights, cells, set, options_.threads, bar, gradient);
  }

 private:
  detail::InducingSet make_inducing_set(const Grid& grid) const {
    return {grid.steps(), options_.inducing, options_.form == SparseForm::paper};
  }

  Shape shape_;
  SparseGpOptions options_;
};

template <TimeFunction Function>
SparseGpNoise(Function, SparseGpOptions = {}) -> SparseGpNoise<HurstFunction<Function>>;

}  // namespace memsde
