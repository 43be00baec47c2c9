// The conditional distribution of each sparse-GP increment, given the inducing variables and recent levels.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>

#include "memsde/noise/sparse_gp/inducing_covariance.hpp"

namespace memsde::detail {

/// Computes the table of sparse-GP noise and its adjoint. Row k of the table holds the coefficients of
/// increment k on the whitened inducing variables, on the preceding levels (latest first), and on the step's
/// normal. Whitening multiplies by the inverse Cholesky factor of the inducing variables' covariance.
class SparseConditionals {
 public:
  /// Throws `Diverged` if the covariance of the inducing variables is singular or not finite.
  SparseConditionals(LevelCovariances covariances, InducingSet set);

  const InducingSet& set() const { return set_; }
  Index steps() const { return whitened_covariance_.cols() - 1; }
  Index columns() const { return set_.size() + window_size; }

  /// Returns `inducing_values` whitened. Each column holds one value of every inducing variable.
  Eigen::MatrixXd whiten(Eigen::MatrixXd inducing_values) const;

  /// Returns the table, which has `steps()` rows and `columns()` columns.
  RowMatrix<double> compute_table() const;

  /// The adjoint of the constructor and `compute_table`: returns the cotangent of the covariances.
  LevelCovariances compute_table_vjp(const RowMatrix<double>& rows_bar) const;

 private:
  /// The window of step k is the levels B(k + 1 − i) for i in [0, `window_size`).
  static constexpr int window_size = conditioning_level_count + 1;
  using WindowMatrix = Eigen::Matrix<double, window_size, window_size>;
  using WindowVector = Eigen::Matrix<double, window_size, 1>;

  /// The regression of one increment on the conditioning levels of its window, given the inducing variables.
  struct Regression {
    Eigen::LLT<WindowMatrix> conditioning_cholesky;  // of the covariance of the conditioning levels
    WindowVector residual;  // the weights of the levels in the increment minus its regression
    double scale;           // the standard deviation of that residual
  };

  /// Returns the weights of the window's levels in the increment B(k + 1) − B(k).
  static WindowVector get_increment_weights() { return WindowVector::Unit(0) - WindowVector::Unit(1); }

  static Diverged make_singular_error() {
    return Diverged{
        "the sparse-GP covariance is singular or not finite: the kernel is zero, is undefined, or "
        "is too smooth for the number of inducing points"};
  }

  /// Returns how many levels in the window of step `k` come after B(0).
  static Index count_window_levels(Index k) { return std::min<Index>(window_size, k + 1); }

  /// Returns whether step `k` is conditioned on level `i` of its window. An inducing level is excluded,
  /// because it is already known and would make the covariance singular.
  bool is_conditioning_level(Index k, Index i) const {
    return !set_.are_increments && i > 0 && i < count_window_levels(k) && !set_.contains(k + 1 - i);
  }

  /// Calls `visit(lag, k)` for each entry of the band whose levels B(k − lag) and B(k) both come after B(0).
  template <class Visit>
  void for_each_band_entry(Visit visit) const {
    for (Index k = 1; k <= steps(); ++k) {
      for (Index lag = 0; lag < count_window_levels(k - 1); ++lag) visit(lag, k);
    }
  }

  /// Computes the regression of increment `k`. Its scale is zero if the step ends at an inducing point.
  Regression regress_increment(Index k) const;

  InducingSet set_;
  Eigen::MatrixXd whitened_covariance_;  // the covariance of the whitened inducing variables with each level
  Eigen::MatrixXd residual_band_;        // `LevelCovariances::band`, conditional on the inducing variables
  Eigen::MatrixXd factor_;               // the Cholesky factor of the inducing variables' covariance
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/noise/sparse_gp/conditionals.ipp"
#endif
