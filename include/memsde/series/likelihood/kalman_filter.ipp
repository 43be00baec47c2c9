// The definitions for kalman_filter.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "memsde/series/likelihood/kalman_filter.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION KalmanFilter::KalmanFilter(TableStream stream, StateSpace space, const ObservedSteps& steps,
                                             Eigen::ArrayXXd increments, FutureGains* future)
    : stream_(std::move(stream)),
      space_(std::move(space)),
      steps_(&steps),
      increments_(std::move(increments)),
      innovations_(increments_.rows(), increments_.cols()),
      scales_(increments_.cols()),
      final_means_(Eigen::ArrayXXd::Zero(increments_.rows(), space_.size())),
      state_{final_means_, Eigen::ArrayXXd::Zero(space_.size(), space_.size())},
      bar_(state_),
      cotangents_(space_.parameter_count()),
      column_(space_.size()),
      column_bar_(space_.size()),
      sums_(increments_.rows()) {
  const Index observed_count = increments_.cols();
  const Index first_future_step = steps.start(observed_count);
  if (future != nullptr) {
    future->table =
        Table<double>(stream_.rank(), stream_.steps() - first_future_step, stream_.is_time_invariant());
    future->gains.resize(space_.size(), steps.count() - observed_count);
  }
  stream_.forward(future == nullptr, [&](Index first, const Table<double>& rows) {
    if (future == nullptr) checkpoints_.push_back(state_);
    for (Index i = 0; i < rows.steps(); ++i) {
      const Index k = state_.k;
      advance(first + i, rows.row(i), false);
      if (first + i + 1 == first_future_step) final_means_ = state_.means;
      if (future == nullptr || k < observed_count) continue;
      future->table.assign(first + i - first_future_step, rows, i, 1);
      if (state_.k > k) future->gains.col(k - observed_count) = column_;
    }
  });
}

MEMSDE_DEFINITION Eigen::ArrayXXd KalmanFilter::backward(Eigen::ArrayXXd innovations_bar,
                                                         const Eigen::ArrayXd& scales_bar,
                                                         std::span<double> gradient) {
  const TableRow<double> row_cotangents = space_.locate_row_cotangents(cotangents_.data());
  stream_.backward(true, gradient, [&](Index first, const Table<double>& rows, Table<double>& rows_bar) {
    state_ = std::move(checkpoints_.back());
    checkpoints_.pop_back();
    for (Index i = 0; i < rows.steps(); ++i) advance(first + i, rows.row(i), true);
    for (Index i = rows.steps() - 1; i >= 0; --i) {
      if (first + i < steps_->start(state_.k)) observe_vjp(innovations_bar, scales_bar[--state_.k]);
      space_.list_assignments(*steps_, state_.k, first + i, rows.row(i), list_);
      for (Index j = std::ssize(list_.assignments) - 1; j >= 0; --j) assign_vjp(list_.assignments[j]);
      const TableRow<double> row_bar = rows_bar.row(i);
      for (Index j = 0; j < stream_.rank(); ++j) {
        row_bar.readout[j] += std::exchange(row_cotangents.readout[j], 0);
        row_bar.decay[j] += std::exchange(row_cotangents.decay[j], 0);
        row_bar.gain[j] += std::exchange(row_cotangents.gain[j], 0);
      }
      *row_bar.scale += std::exchange(*row_cotangents.scale, 0);
    }
  });
  return innovations_bar;
}

MEMSDE_DEFINITION void KalmanFilter::advance(Index step, const TableRow<const double>& row, bool record) {
  space_.list_assignments(*steps_, state_.k, step, row, list_);
  for (const AssignmentList::Assignment& assignment : list_.assignments) assign(assignment, record);
  if (step + 1 < steps_->start(state_.k + 1)) return;
  observe(record);
  ++state_.k;
}

MEMSDE_DEFINITION void KalmanFilter::combine_covariances(std::span<const AssignmentList::Term> terms) {
  column_.setZero();
  for (const AssignmentList::Term& term : terms)
    column_ += term.coefficient * state_.covariance.col(term.source);
}

MEMSDE_DEFINITION void KalmanFilter::assign(const AssignmentList::Assignment& assignment, bool record) {
  const Index target = assignment.target;
  const auto terms = list_.get_terms(assignment);
  combine_covariances(terms);
  // The floor keeps the covariances of entries that are known exactly from decaying into subnormal numbers.
  double variance = assignment.variance + 1e-30;
  sums_.setZero();
  for (const AssignmentList::Term& term : terms) {
    variance += term.coefficient * column_[term.source];
    sums_ += term.coefficient * state_.means.col(term.source);
  }
  if (record) {
    push(&state_.covariance(0, target), column_.size());
    push(&state_.means(0, target), sums_.size());
  }
  column_[target] = variance;
  state_.covariance.col(target) = column_;
  state_.covariance.row(target) = column_.transpose();
  state_.means.col(target) = sums_;
}

MEMSDE_DEFINITION void KalmanFilter::observe(bool record) {
  const Index k = state_.k;
  const double scale = std::sqrt(state_.covariance(StateSpace::observed_entry, StateSpace::observed_entry));
  column_ = state_.covariance.col(StateSpace::observed_entry) * (1 / scale);
  if (record) push(column_.data(), column_.size());
  for (Index j = 0; j < column_.size(); ++j) {
    if (std::abs(column_[j]) > 1e-20) state_.covariance.col(j) -= column_[j] * column_;
  }
  if (k >= increments_.cols()) return;
  scales_[k] = scale;
  innovations_.col(k) = (increments_.col(k) - state_.means.col(StateSpace::observed_entry)) * (1 / scale);
  for (Index i = 0; i < sums_.size(); ++i) state_.means.row(i) += innovations_(i, k) * column_.transpose();
}

MEMSDE_DEFINITION void KalmanFilter::assign_vjp(const AssignmentList::Assignment& assignment) {
  const Index target = assignment.target;
  const auto terms = list_.get_terms(assignment);
  pop(&state_.means(0, target), sums_.size());
  pop(column_.data(), column_.size());
  state_.covariance.col(target) = column_;
  state_.covariance.row(target) = column_.transpose();
  combine_covariances(terms);

  column_bar_ = bar_.covariance.col(target);
  const double variance_bar = std::exchange(column_bar_[target], 0);
  sums_ = bar_.means.col(target);
  bar_.covariance.col(target).setZero();
  bar_.covariance.row(target).setZero();
  bar_.means.col(target).setZero();
  if (target == StateSpace::error_entry) cotangents_[StateSpace::error_variance_parameter] += variance_bar;
  for (const AssignmentList::Term& term : terms) {
    bar_.means.col(term.source) += term.coefficient * sums_;
    if (term.parameter < 0) continue;
    const double covariance_part =
        (column_bar_ * state_.covariance.col(term.source)).sum() + variance_bar * column_[term.source];
    cotangents_[term.parameter] +=
        term.derivative * (2 * covariance_part + (sums_ * state_.means.col(term.source)).sum());
  }
  for (const AssignmentList::Term& term : terms)
    column_bar_[term.source] += 0.5 * variance_bar * term.coefficient;
  for (const AssignmentList::Term& term : terms) {
    bar_.covariance.col(term.source) += term.coefficient * column_bar_;
    bar_.covariance.row(term.source) += term.coefficient * column_bar_.transpose();
  }
}

MEMSDE_DEFINITION void KalmanFilter::observe_vjp(Eigen::ArrayXXd& innovations_bar, double scale_bar) {
  constexpr Index observed = StateSpace::observed_entry;
  const Index k = state_.k;
  const double inverse_scale = 1 / scales_[k];
  pop(column_.data(), column_.size());
  column_bar_.setZero();
  for (Index j = 0; j < column_.size(); ++j) {
    if (std::abs(column_[j]) <= 1e-20) continue;
    state_.covariance.col(j) += column_[j] * column_;
    column_bar_ -= (2 * column_[j]) * bar_.covariance.col(j);
  }
  for (Index i = 0; i < sums_.size(); ++i) {
    const double innovation = innovations_(i, k);
    state_.means.row(i) -= innovation * column_.transpose();
    column_bar_ += innovation * bar_.means.row(i).transpose();
    double& increment_bar = innovations_bar(i, k);
    increment_bar = (increment_bar + (bar_.means.row(i).transpose() * column_).sum()) * inverse_scale;
    bar_.means(i, observed) -= increment_bar;
    scale_bar -= increment_bar * innovation;
  }
  column_bar_ *= inverse_scale;
  column_bar_[observed] += 0.5 * inverse_scale * (scale_bar - (column_bar_ * column_).sum());
  bar_.covariance.col(observed) += 0.5 * column_bar_;
  bar_.covariance.row(observed) += 0.5 * column_bar_.transpose();
}

MEMSDE_DEFINITION void KalmanFilter::pop(double* values, Index count) {
  std::copy(tape_.end() - count, tape_.end(), values);
  tape_.resize(tape_.size() - count);
}

}  // namespace memsde::detail
