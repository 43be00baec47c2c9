// Exact multifractional noise, from the Cholesky factor of its dense covariance matrix.
#pragma once

#include <Eigen/Cholesky>
#include <memory>
#include <utility>
#include <vector>

#include "memsde/core/eigen_serial_scope.hpp"
#include "memsde/noise/multifractional.hpp"
#include "memsde/simd/matrix_kernels.hpp"

namespace memsde {

/// The plan of `ExactMultifractionalNoise`. A path's state is all its normals so far, so step k costs O(k).
template <std::floating_point T>
class CholeskyPlan {
 public:
  using Scalar = T;

  /// `hurst` has one value for each time of `grid`. Throws `Diverged` if the covariance is numerically
  /// singular.
  CholeskyPlan(const Eigen::ArrayXd& hurst, Grid grid) : grid_(std::move(grid)), hurst_(hurst.minCoeff()) {
    // The scalar is double. Its dependence on T spares programs without this plan from compiling Eigen::LLT.
    using Matrix = Eigen::Matrix<std::common_type_t<T, double>, Eigen::Dynamic, Eigen::Dynamic>;
    const Index steps = grid_.steps();
    Matrix levels(steps, steps);
    for (Index j = 0; j < steps; ++j) {
      for (Index k = j; k < steps; ++k) {
        levels(k, j) = multifractional_covariance(
            grid_.time(j + 1) - grid_.start(), grid_.time(k + 1) - grid_.start(), hurst[j + 1], hurst[k + 1]);
      }
    }
    // The factorisation overwrites `levels`. Differences of its rows are the factor of the increments.
    const detail::EigenSerialScope serial;
    if (Eigen::LLT<Eigen::Ref<Matrix>>(levels).info() != Eigen::Success) {
      throw Diverged(
          "ExactMultifractionalNoise: the covariance is singular in double precision; use longer steps or a "
          "lower Hurst exponent");
    }
    auto rows = std::make_shared<std::vector<T>>();
    rows->reserve(steps * (steps + 1) / 2);
    for (Index k = 0; k < steps; ++k) {
      for (Index j = 0; j <= k; ++j)
        rows->push_back(static_cast<T>(levels(k, j) - (j < k ? levels(k - 1, j) : 0)));
    }
    rows_ = std::move(rows);
  }

  const Grid& grid() const { return grid_; }
  double hurst() const { return hurst_; }
  Index state_size() const { return grid_.steps(); }

  /// Appends `normal` to `state`, and returns the increment of step `k`.
  template <class V>
  V step(Index k, V* state, const V& normal) const {
    state[k] = normal;
    return detail::dot(rows_->data() + k * (k + 1) / 2, state, k + 1);
  }

 private:
  Grid grid_;
  double hurst_;
  std::shared_ptr<const std::vector<T>> rows_;  // the increments' Cholesky factor, packed by rows
};

/// Exact multifractional noise on any grid, as a reference for `MultifractionalNoise`. Preparing it takes
/// O(steps³) time, and it has no gradient.
template <TimeFunction Function>
class ExactMultifractionalNoise {
 public:
  explicit ExactMultifractionalNoise(Function hurst) : approximation_(std::move(hurst)) {}

  template <std::floating_point T>
  CholeskyPlan<T> prepare(const Grid& grid) const {
    detail::require(grid.steps() <= limits::dense_steps, "ExactMultifractionalNoise: steps", grid.steps(),
                    "at most ", limits::dense_steps, "; MultifractionalNoise takes more");
    return {approximation_.hurst_function().values(grid), grid};
  }

  /// Returns a noise on the recursion with nearly the same covariance, for algorithms that need the
  /// recursion.
  const MultifractionalNoise<Function>& stepwise() const { return approximation_; }

 private:
  MultifractionalNoise<Function> approximation_;
};

}  // namespace memsde
