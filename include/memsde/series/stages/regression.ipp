// The definitions for regression.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "memsde/series/stages/regression.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION Eigen::ArrayXXd compute_fourier_terms(const TimeIndex& time_index, double period,
                                                        Index column_count) {
  Eigen::ArrayXXd basis(time_index.row_count(), column_count);
  for (Index row = 0; column_count > 0 && row < basis.rows(); ++row) {
    const double angle = 2 * std::numbers::pi * std::fmod(time_index.get_time(row), period) / period;
    basis(row, 0) = std::cos(angle);
    basis(row, 1) = std::sin(angle);
  }
  for (Index j = 2; j < column_count; j += 2) {
    basis.col(j) = basis.col(j - 2) * basis.col(0) - basis.col(j - 1) * basis.col(1);
    basis.col(j + 1) = basis.col(j - 1) * basis.col(0) + basis.col(j - 2) * basis.col(1);
  }
  return basis;
}

/// Returns `Regressors::terms` before differencing.
inline Eigen::ArrayXXd compute_regression_terms(const Regression& regression, const Dataset& data,
                                                const TimeIndex& time_index) {
  const Index covariate_count = regression.covariate_count();
  const Index trend_count = regression.has_trend ? 1 : 0;
  Eigen::ArrayXXd terms = Eigen::ArrayXXd::Zero(time_index.row_count(), regression.regressor_count());
  for (Index t = 0; terms.cols() > 0 && t < time_index.track_count(); ++t) {
    const std::vector<double>& covariates = data.tracks[t].covariates;
    const Index first = time_index.first_value_row(t);
    const Index length = time_index.first_row(t + 1) - first;
    require(length * covariate_count <= std::ssize(covariates), "the number of times", length, "at most ",
            std::ssize(covariates) / std::max<Index>(covariate_count, 1),
            ", for which the covariates are known");
    for (Index i = 0; i < length; ++i) {
      const double time = time_index.get_time(first + i);
      Index j = 0;
      for (const auto [centre, scale] : regression.standardisations) {
        const double value = j < trend_count ? time : covariates[i * covariate_count + j - trend_count];
        terms(first + i, j++) = (value - centre) / scale;
      }
      for (const double shift_time : regression.shift_times)
        terms(first + i, j++) = time >= shift_time ? 1 : 0;
    }
  }
  return terms;
}

MEMSDE_DEFINITION Regressors::Regressors(const SeriesModel& model, const Dataset& data,
                                         const TimeIndex& time_index)
    : terms(compute_regression_terms(model.regression, data, time_index)) {
  const Season& season = model.season;
  const Eigen::ArrayXXd basis = compute_fourier_terms(
      time_index, season.period, std::max(season.means.rows(), season.log_scales.rows()));
  means = basis.leftCols(season.means.rows());
  log_scales = basis.leftCols(season.log_scales.rows());
  if (model.dimension() > 1) offset.setOnes(time_index.row_count());
  if (!model.is_differenced()) return;
  for (Eigen::ArrayXXd* const columns : {&means, &terms}) {
    for (Index j = 0; j < columns->cols(); ++j) {
      for (Index row = columns->rows() - 1; row > 0; --row) (*columns)(row, j) -= (*columns)(row - 1, j);
    }
  }
  for (Index row = 1; row < offset.size(); ++row) offset[row] = time_index.gap(row - 1);
}

/// Adds basis·coefficients to `sum`.
inline void add_basis(const Eigen::ArrayXXd& basis, const Eigen::MatrixXd& coefficients,
                      Eigen::ArrayXXd& sum) {
  for (Index i = 0; i < sum.cols(); ++i) {
    for (Index j = 0; j < basis.cols(); ++j) sum.col(i) += coefficients(j, i) * basis.col(j);
  }
}

/// The adjoint of `add_basis` for column `component`: writes basisᵀ·bar to that column of `coefficients_bar`.
inline void add_basis_vjp(const Eigen::ArrayXXd& basis, const Eigen::ArrayXd& bar, Index component,
                          Eigen::MatrixXd& coefficients_bar) {
  for (Index j = 0; j < basis.cols(); ++j) coefficients_bar(j, component) = (basis.col(j) * bar).sum();
}

MEMSDE_DEFINITION RegressionStage::RegressionStage(const SeriesModel& model, const Regressors& regressors,
                                                   const TimeIndex& time_index)
    : model_(model), regressors_(regressors), time_index_(time_index) {
  if (model.dimension() == 1 && model.season.period == 0 && regressors.terms.cols() == 0) return;
  centres_.setZero(time_index.row_count(), model.dimension());
  add_basis(regressors.means, model.season.means, centres_);
  add_basis(regressors.terms, model.regression.coefficients, centres_);
  for (Index i = 1; i < model.dimension(); ++i)
    centres_.col(i) += model.mixing.offsets[i - 1] * regressors.offset;
  if (regressors.log_scales.cols() == 0) return;
  log_scales_.setZero(time_index.row_count(), model.dimension());
  add_basis(regressors.log_scales, model.season.log_scales, log_scales_);
  inverse_scales_ = (-log_scales_).exp();
}

MEMSDE_DEFINITION Eigen::ArrayXXd RegressionStage::forward(const Eigen::ArrayXXd& scaled_values) {
  if (is_identity()) return scaled_values;
  const Index row_count = scaled_values.rows();
  residuals_ = scaled_values - centres_.topRows(row_count);
  if (inverse_scales_.size() > 0) residuals_ *= inverse_scales_.topRows(row_count);
  clear_first_rows(residuals_);
  Eigen::ArrayXXd states = Eigen::ArrayXXd::Zero(row_count, scaled_values.cols());
  for (Index i = 0; i < scaled_values.cols(); ++i) {
    for (Index j = 0; j <= i; ++j) states.col(i) += model_.mixing(i, j) * residuals_.col(j);
  }
  return states;
}

MEMSDE_DEFINITION Eigen::ArrayXd RegressionStage::log_jacobian() const {
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(time_index_.row_count());
  for (Index i = 1; i < model_.dimension(); ++i) sum += model_.mixing.log_diagonal(i);
  for (Index i = 0; i < log_scales_.cols(); ++i) sum -= log_scales_.col(i);
  return sum;
}

MEMSDE_DEFINITION void RegressionStage::vjp(Eigen::ArrayXXd states_bar, const Eigen::ArrayXd& weights,
                                            SeriesModel& model_bar) const {
  if (is_identity()) return;
  clear_first_rows(states_bar);
  for (Index j = 0; j < states_bar.cols(); ++j) {
    Eigen::ArrayXd residual_bar = Eigen::ArrayXd::Zero(states_bar.rows());
    for (Index i = j; i < states_bar.cols(); ++i) {
      residual_bar += model_.mixing(i, j) * states_bar.col(i);
      if (i == 0) continue;
      const double entry_bar = (states_bar.col(i) * residuals_.col(j)).sum();
      model_bar.mixing.weights[Mixing::row_start(i) + j] =
          i == j ? entry_bar * model_.mixing(i, i) - weights.sum() : entry_bar;
    }
    Eigen::ArrayXd centre_bar = -residual_bar;
    if (inverse_scales_.size() > 0) {
      centre_bar *= inverse_scales_.col(j);
      add_basis_vjp(regressors_.log_scales, weights - residual_bar * residuals_.col(j), j,
                    model_bar.season.log_scales);
    }
    if (j > 0) model_bar.mixing.offsets[j - 1] = (centre_bar * regressors_.offset).sum();
    add_basis_vjp(regressors_.means, centre_bar, j, model_bar.season.means);
    add_basis_vjp(regressors_.terms, centre_bar, j, model_bar.regression.coefficients);
  }
}

MEMSDE_DEFINITION void RegressionStage::clear_first_rows(Eigen::ArrayXXd& values) const {
  if (model_.is_path() && !model_.is_differenced()) return;
  for (Index track = 0; track < time_index_.track_count(); ++track)
    values.row(time_index_.first_row(track)).setZero();
}

MEMSDE_DEFINITION Eigen::MatrixXd compute_loadings(const SeriesModel& model) {
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(model.dimension(), model.dimension());
  for (Index i = 1; i < inverse.rows(); ++i) {
    for (Index j = 0; j < i; ++j) inverse.row(i) -= model.mixing(i, j) * inverse.row(j);
    inverse.row(i) /= model.mixing(i, i);
  }
  return inverse;
}

}  // namespace memsde::detail
