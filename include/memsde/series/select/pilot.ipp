// The definitions for pilot.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "memsde/series/select/pilot.hpp"
#include "memsde/series/stages/regression.hpp"
#include "memsde/series/stages/scaling.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION PilotAutoregression::PilotAutoregression(const Eigen::ArrayXd& values, Index max_order) {
  if (values.size() == 0) return;
  const auto count = static_cast<double>(values.size());
  Eigen::ArrayXd forward = values;
  Eigen::ArrayXd backward = values;
  double total =
      -0.5 * count * (std::log(2 * std::numbers::pi * std::max(values.square().mean(), 1e-300)) + 1);
  log_likelihood = total;
  for (Index p = 1; p <= max_order; ++p) {
    // Entry i of `backward` is the error at step i of the prediction from the p − 1 later steps.
    auto later = forward.tail(values.size() - p);
    auto earlier = backward.head(values.size() - p);
    const double energy = later.square().sum() + earlier.square().sum();
    const double partial =
        std::clamp(2 * (later * earlier).sum() / std::max(energy, 1e-300), -0.9998, 0.9998);
    later -= partial * earlier;
    earlier = (1 - partial * partial) * earlier - partial * later;
    partials.push_back(partial);
    total -= 0.5 * (count - static_cast<double>(p)) * std::log1p(-partial * partial);
    if (total - log_likelihood <= static_cast<double>(p - order)) continue;
    log_likelihood = total;
    order = p;
  }
}

MEMSDE_DEFINITION std::vector<double> PilotAutoregression::get_partials(Index count) const {
  std::vector<double> result = partials;
  result.resize(count);
  return result;
}

MEMSDE_DEFINITION double PilotAutoregression::compute_persistence() const {
  double remainder = 1;
  for (const double partial : get_partials(order)) remainder *= 1 - partial;
  return 1 - remainder;
}

/// Regresses the last column of `columns` on the others by modified Gram-Schmidt. Sets the coefficients and
/// the gains of `pilot`. A column that the earlier ones span gets zeros.
inline void solve_least_squares(Eigen::ArrayXXd columns, Pilot& pilot) {
  const Index count = columns.cols() - 1;
  Eigen::MatrixXd projections = Eigen::MatrixXd::Zero(count, count + 1);
  pilot.gains.setZero(count);
  const double min_energy = 1e-14 * static_cast<double>(columns.rows());
  for (Index j = 0; j < count; ++j) {
    const double energy = columns.col(j).square().sum();
    if (energy < min_energy) continue;
    for (Index i = j + 1; i <= count; ++i) {
      projections(j, i) = (columns.col(j) * columns.col(i)).sum() / energy;
      columns.col(i) -= projections(j, i) * columns.col(j);
    }
    pilot.gains[j] = projections(j, count) * projections(j, count) * energy;
  }
  pilot.gains /= std::max(
      2 * columns.col(count).square().sum() / static_cast<double>(std::max<Index>(columns.rows() - count, 1)),
      1e-300);
  pilot.coefficients = projections.col(count);
  for (Index j = count - 1; j > 0; --j)
    pilot.coefficients.head(j) -= pilot.coefficients[j] * projections.col(j).head(j);
}

/// Fits the last column of `columns` by least squares, and then by generalised least squares under the
/// autoregression of the errors.
inline void fit_pilot(const Eigen::ArrayXXd& columns, Pilot& pilot) {
  constexpr Index max_order = 12;
  const auto fit_autoregression = [&] {
    pilot.residuals = columns.col(columns.cols() - 1);
    for (Index j = 0; j < pilot.coefficients.size(); ++j)
      pilot.residuals -= pilot.coefficients[j] * columns.col(j);
    pilot.autoregression = {pilot.residuals, std::min(max_order, columns.rows() / 10)};
    const std::vector<double> partials = pilot.autoregression.get_partials(pilot.autoregression.order);
    return ArmaStage({.autoregressive = partials, .initial = partials});
  };
  const auto whiten = [](const ArmaStage& stage, const auto& column) -> Eigen::ArrayXd {
    return stage.forward(column.transpose()).row(0).transpose();
  };
  solve_least_squares(columns, pilot);
  const ArmaStage stage = fit_autoregression();
  Eigen::ArrayXXd whitened(columns.rows(), columns.cols());
  for (Index j = 0; j < columns.cols(); ++j) whitened.col(j) = whiten(stage, columns.col(j));
  solve_least_squares(std::move(whitened), pilot);
  const ArmaStage final_stage = fit_autoregression();
  pilot.innovations = whiten(final_stage, pilot.residuals);
}

MEMSDE_DEFINITION Pilots::Pilots(const SeriesModel& model, const Dataset& data, std::uint64_t seed) {
  const TimeIndex time_index(data, model);
  const ScaledData scaled(model, data, time_index, seed);
  const Regressors regressors(model, data, time_index);
  const bool is_differenced = model.is_differenced();
  std::vector<Index> rows;
  for_each_stationary_value(data, time_index, 0, is_differenced,
                            [&rows](Index row, double) { rows.push_back(row); });
  Eigen::ArrayXXd columns(std::ssize(rows), regressors.terms.cols() + regressors.means.cols() + 2);
  Eigen::ArrayXd weights(columns.rows());
  for (Index i = 0; i < columns.rows(); ++i) {
    const double gap = is_differenced ? time_index.gap(rows[i] - 1) : 1;
    weights[i] = 1 / std::sqrt(gap);
    columns(i, 0) = gap * weights[i];
    score += scaled.log_jacobians[rows[i]];
  }
  const auto set_column = [&](Index j, const Eigen::ArrayXXd& source, Index source_column) {
    for (Index i = 0; i < columns.rows(); ++i) columns(i, j) = weights[i] * source(rows[i], source_column);
  };
  for (Index j = 0; j < regressors.terms.cols(); ++j) set_column(1 + j, regressors.terms, j);
  for (Index j = 0; j < regressors.means.cols(); ++j)
    set_column(1 + regressors.terms.cols() + j, regressors.means, j);
  double parameter_count = count_transform_parameters(model);
  for (Index component = 0; component < data.dimension(); ++component) {
    set_column(columns.cols() - 1, scaled.values, component);
    Pilot& pilot = components.emplace_back(rows);
    fit_pilot(columns, pilot);
    // The order costs what the AIC charged for it, so that a different order does not decide a comparison.
    score += pilot.autoregression.log_likelihood - static_cast<double>(pilot.autoregression.order);
    parameter_count += static_cast<double>(columns.cols());
  }
  score -= parameter_count * get_parameter_penalty();
}

MEMSDE_DEFINITION double Pilots::get_parameter_penalty() const {
  return 0.5 * std::log(static_cast<double>(components[0].rows.size() * components.size()));
}

MEMSDE_DEFINITION void Pilots::copy_coefficients(SeriesModel& model) const {
  const Index term_count = model.regression.regressor_count();
  model.regression.coefficients.resize(term_count, term_count == 0 ? 0 : model.dimension());
  for (Index i = 0; i < model.dimension(); ++i) {
    if (term_count > 0)
      model.regression.coefficients.col(i) = components[i].coefficients.segment(1, term_count);
    model.season.means.col(i) = components[i].coefficients.tail(model.season.means.rows());
  }
}

}  // namespace memsde::detail
