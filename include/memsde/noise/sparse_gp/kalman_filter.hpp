// Sparse-GP noise with its inducing variables marginalised out.
//
// A Kalman filter of the inducing variables generates the same distribution one step at a time. Its state
// holds their conditional mean, and every step has its own normal, whose distribution a latent SDE's guide
// can change.
#pragma once

#include "memsde/recursion/cholesky.hpp"

namespace memsde::detail {

/// Converts the table of `SparseConditionals`, whose rows are [inducing coefficients, level coefficients,
/// scale], to the filter's table. There the scale is that of the innovation, and each row ends with the
/// Kalman gains. The filter is `advance_cholesky` with zero decay, started from the negated prior covariance.
class SparseFilter {
 public:
  /// Runs the filter. `sparse_table` must outlive this object.
  SparseFilter(const RowMatrix<double>& sparse_table, Index inducing_count);

  const RowMatrix<double>& table() const { return rows_; }

  /// Returns the cotangent of `sparse_table`, given the cotangent `rows_bar` of `table()`. It needs no tape,
  /// because a step without decay is reversible. Call it at most once: it reverses the filter's state.
  RowMatrix<double> table_vjp(const RowMatrix<double>& rows_bar);

 private:
  const RowMatrix<double>& sparse_table_;
  Index inducing_count_;
  Index scale_column_;
  RowMatrix<double> rows_;
  Eigen::MatrixXd covariance_;
  Eigen::ArrayXd cross_;
  Eigen::ArrayXd scratch_;
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/noise/sparse_gp/kalman_filter.ipp"
#endif
