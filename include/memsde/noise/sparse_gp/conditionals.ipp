// The definitions for conditionals.hpp.
#pragma once

#include <cmath>
#include <utility>

#include "memsde/noise/sparse_gp/conditionals.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION SparseConditionals::SparseConditionals(LevelCovariances covariances, InducingSet set)
    : set_(std::move(set)),
      whitened_covariance_(std::move(covariances.inducing)),
      residual_band_(std::move(covariances.band)),
      factor_(Eigen::MatrixXd::Zero(set_.size(), set_.size())) {
  set_.for_each_term(
      [this](Index j, Index k, double sign) { factor_.col(j) += sign * whitened_covariance_.col(k); });
  const Eigen::LLT<Eigen::MatrixXd> cholesky(factor_);
  if (cholesky.info() != Eigen::Success || !factor_.allFinite()) throw make_singular_error();
  factor_ = cholesky.matrixL();
  factor_.triangularView<Eigen::Lower>().solveInPlace(whitened_covariance_);
  for_each_band_entry([this](Index lag, Index k) {
    residual_band_(lag, k) -= whitened_covariance_.col(k).dot(whitened_covariance_.col(k - lag));
  });
}

MEMSDE_DEFINITION Eigen::MatrixXd SparseConditionals::whiten(Eigen::MatrixXd inducing_values) const {
  factor_.triangularView<Eigen::Lower>().solveInPlace(inducing_values);
  return inducing_values;
}

MEMSDE_DEFINITION RowMatrix<double> SparseConditionals::compute_table() const {
  RowMatrix<double> rows = RowMatrix<double>::Zero(steps(), columns());
  for (Index k = 0; k < steps(); ++k) {
    const Regression regression = regress_increment(k);
    for (Index i = 0; i < count_window_levels(k); ++i)
      rows.row(k).head(set_.size()) +=
          regression.residual[i] * whitened_covariance_.col(k + 1 - i).transpose();
    for (Index i = 1; i < window_size; ++i)
      rows(k, set_.size() + i - 1) = get_increment_weights()[i] - regression.residual[i];
    rows(k, columns() - 1) = regression.scale;
  }
  if (!rows.allFinite()) throw make_singular_error();
  return rows;
}

MEMSDE_DEFINITION LevelCovariances
SparseConditionals::compute_table_vjp(const RowMatrix<double>& rows_bar) const {
  const EigenSerialScope serial;
  LevelCovariances bar(set_.size(), steps());
  Eigen::MatrixXd& whitened_bar = bar.inducing;
  for (Index k = 0; k < steps(); ++k) {
    const Regression regression = regress_increment(k);
    const auto inducing_bar = rows_bar.row(k).head(set_.size()).transpose();
    WindowVector regression_bar = WindowVector::Zero();
    for (Index i = 0; i < count_window_levels(k); ++i) {
      whitened_bar.col(k + 1 - i) += regression.residual[i] * inducing_bar;
      if (is_conditioning_level(k, i))
        regression_bar[i] =
            rows_bar(k, set_.size() + i - 1) - inducing_bar.dot(whitened_covariance_.col(k + 1 - i));
    }
    // The regression coefficients minimise the variance, so its derivative through them is zero.
    const double variance_bar =
        regression.scale > 0 ? rows_bar(k, columns() - 1) / (2 * regression.scale) : 0;
    const WindowVector left_factor =
        regression.conditioning_cholesky.solve(regression_bar) + variance_bar * regression.residual;
    for (Index i = 0; i < count_window_levels(k); ++i) {
      for (Index j = 0; j < count_window_levels(k); ++j)
        bar.band(std::abs(i - j), k + 1 - std::min(i, j)) += left_factor[i] * regression.residual[j];
    }
  }
  for_each_band_entry([&](Index lag, Index k) {
    whitened_bar.col(k) -= bar.band(lag, k) * whitened_covariance_.col(k - lag);
    whitened_bar.col(k - lag) -= bar.band(lag, k) * whitened_covariance_.col(k);
  });

  // Backpropagate through the triangular solve and the Cholesky factorisation.
  Eigen::MatrixXd factor_bar =
      (whitened_bar * whitened_covariance_.transpose()).triangularView<Eigen::Lower>();
  factor_bar = -0.5 * Eigen::MatrixXd(factor_bar.selfadjointView<Eigen::Lower>());
  factor_.transpose().triangularView<Eigen::Upper>().solveInPlace(factor_bar);
  factor_bar.transposeInPlace();
  set_.for_each_term([&](Index j, Index k, double sign) { whitened_bar.col(k) += sign * factor_bar.col(j); });
  factor_.transpose().triangularView<Eigen::Upper>().solveInPlace(whitened_bar);
  return bar;
}

MEMSDE_DEFINITION SparseConditionals::Regression SparseConditionals::regress_increment(Index k) const {
  WindowMatrix covariance = WindowMatrix::Zero();
  WindowMatrix conditioning_covariance = WindowMatrix::Identity();
  WindowVector mask = WindowVector::Zero();
  for (Index i = 0; i < count_window_levels(k); ++i) mask[i] = is_conditioning_level(k, i) ? 1 : 0;
  for (Index i = 0; i < count_window_levels(k); ++i) {
    for (Index j = 0; j < count_window_levels(k); ++j) {
      covariance(i, j) = residual_band_(std::abs(i - j), k + 1 - std::min(i, j));
      if (mask[i] * mask[j] > 0) conditioning_covariance(i, j) = covariance(i, j);
    }
  }
  Regression regression{Eigen::LLT<WindowMatrix>(conditioning_covariance), get_increment_weights(), 0};
  if (regression.conditioning_cholesky.info() != Eigen::Success) throw make_singular_error();
  regression.residual -= regression.conditioning_cholesky.solve(
      WindowVector(mask.cwiseProduct(covariance * get_increment_weights())));
  if (!set_.contains(k + 1))
    regression.scale = std::sqrt(std::max(regression.residual.dot(covariance * regression.residual), 0.0));
  return regression;
}

}  // namespace memsde::detail
