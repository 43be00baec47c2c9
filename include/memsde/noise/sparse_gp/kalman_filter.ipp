// The definitions for kalman_filter.hpp.
#pragma once

#include "memsde/noise/sparse_gp/kalman_filter.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION SparseFilter::SparseFilter(const RowMatrix<double>& sparse_table, Index inducing_count)
    : sparse_table_(sparse_table),
      inducing_count_(inducing_count),
      scale_column_(sparse_table.cols() - 1),
      rows_(sparse_table.rows(), sparse_table.cols() + inducing_count),
      covariance_(-Eigen::MatrixXd::Identity(inducing_count, inducing_count)),
      cross_(inducing_count),
      scratch_(inducing_count) {
  rows_.leftCols(sparse_table.cols()) = sparse_table;
  CovarianceRow in(inducing_count);
  for (Index k = 0; k < rows_.rows(); ++k) {
    in.readout = map_array(&sparse_table(k, 0), inducing_count);
    in.variance = sparse_table(k, scale_column_) * sparse_table(k, scale_column_);
    advance_cholesky(in, covariance_.data(), cross_.data(),
                     {&rows_(k, 0), scratch_.data(), &rows_(k, scale_column_ + 1), &rows_(k, scale_column_)});
  }
  if (!rows_.allFinite())
    throw Diverged(
        "the sparse-GP noise has a step whose variance, given the preceding steps, is not positive");
}

MEMSDE_DEFINITION RowMatrix<double> SparseFilter::table_vjp(const RowMatrix<double>& rows_bar) {
  RowMatrix<double> bar = rows_bar.leftCols(sparse_table_.cols());
  Eigen::MatrixXd covariance_bar = Eigen::MatrixXd::Zero(inducing_count_, inducing_count_);
  const Eigen::ArrayXd zeros = Eigen::ArrayXd::Zero(inducing_count_);
  CovarianceRow in_bar(inducing_count_);
  for (Index k = rows_.rows() - 1; k >= 0; --k) {
    const auto gain = map_array(&rows_(k, scale_column_ + 1), inducing_count_);
    for (Index j = 0; j < inducing_count_; ++j) covariance_.col(j).array() -= gain[j] * gain;
    cross_ = -rows_(k, scale_column_) * gain;
    const auto get_row = [&](const RowMatrix<double>& table) -> TableRow<const double> {
      return {&table(k, 0), zeros.data(), &table(k, scale_column_ + 1), &table(k, scale_column_)};
    };
    advance_cholesky_vjp(get_row(rows_), get_row(rows_bar), covariance_.data(), cross_.data(),
                         covariance_bar.data(), scratch_, in_bar);
    map_array(&bar(k, 0), inducing_count_) = in_bar.readout;
    bar(k, scale_column_) = 2 * sparse_table_(k, scale_column_) * in_bar.variance;
  }
  return bar;
}

}  // namespace memsde::detail
