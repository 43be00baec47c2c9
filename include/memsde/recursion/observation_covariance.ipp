// The definitions for observation_covariance.hpp.
#pragma once

#include "memsde/recursion/observation_covariance.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION void SummedRow::add(const CovarianceRow& next, double step_retention) {
  row.variance = step_retention * (step_retention * row.variance + 2 * (next.readout * row.source).sum()) +
                 next.variance;
  row.readout = step_retention * row.readout + next.readout * (1 - row.decay);
  row.source = step_retention * (1 - next.decay) * row.source + next.source;
  row.decay += next.decay * (1 - row.decay);
  retention *= step_retention;
}

MEMSDE_DEFINITION double SummedRow::add_vjp(const CovarianceRow& next, double step_retention, SummedRow& bar,
                                            CovarianceRow& next_bar) const {
  CovarianceRow& sum_bar = bar.row;
  const double step_retention_bar =
      2 * sum_bar.variance * (step_retention * row.variance + (next.readout * row.source).sum()) +
      (sum_bar.readout * row.readout + sum_bar.source * (1 - next.decay) * row.source).sum() +
      bar.retention * retention;
  next_bar.variance = sum_bar.variance;
  next_bar.readout = 2 * step_retention * sum_bar.variance * row.source + sum_bar.readout * (1 - row.decay);
  next_bar.source = sum_bar.source;
  next_bar.decay = sum_bar.decay * (1 - row.decay) - step_retention * sum_bar.source * row.source;
  sum_bar.decay = sum_bar.decay * (1 - next.decay) - sum_bar.readout * next.readout;
  sum_bar.source = step_retention * (2 * sum_bar.variance * next.readout + (1 - next.decay) * sum_bar.source);
  sum_bar.readout *= step_retention;
  sum_bar.variance *= step_retention * step_retention;
  bar.retention *= step_retention;
  return step_retention_bar;
}

MEMSDE_DEFINITION const CovarianceRow& ObservedRows::row(Index k) {
  sum_steps(k, false);
  if (!observation_.error_variance) return sum_.row;
  const double error_variance = *observation_.error_variance;
  row_.readout << sum_.row.readout, -sum_.retention * error_variance;
  row_.decay << sum_.row.decay, 1;
  row_.source << sum_.row.source, 1;
  row_.variance = sum_.row.variance + error_variance * (1 + sum_.retention * sum_.retention);
  return row_;
}

MEMSDE_DEFINITION void ObservedRows::row_vjp(Index k, const CovarianceRow& bar) {
  sum_steps(k, true);
  sum_bar_.row.readout = bar.readout.head(noise_rank_);
  sum_bar_.row.decay = bar.decay.head(noise_rank_);
  sum_bar_.row.source = bar.source.head(noise_rank_);
  sum_bar_.row.variance = bar.variance;
  sum_bar_.retention = 0;
  if (observation_.error_variance) {
    const double retention = sum_.retention;
    const double readout_bar = bar.readout[noise_rank_];
    error_variance_bar_ += bar.variance * (1 + retention * retention) - readout_bar * retention;
    sum_bar_.retention = *observation_.error_variance * (2 * retention * bar.variance - readout_bar);
  }
  const Index first = steps_.start(k);
  for (Index i = steps_.start(k + 1) - 1; i > first; --i) {
    const double step = steps_.grid.step(i);
    slope_bar_ += step * tape_[i - first - 1].add_vjp(noise_->row(i), observation_.retention(step), sum_bar_,
                                                      step_bar_);
    noise_->row_vjp(i, step_bar_);
  }
  slope_bar_ += steps_.grid.step(first) * sum_bar_.retention;
  noise_->row_vjp(first, sum_bar_.row);
}

MEMSDE_DEFINITION void ObservedRows::collect_gradient(std::span<double> gradient) {
  noise_->collect_gradient(gradient.first(gradient.size() - 2));
  gradient[gradient.size() - 2] += slope_bar_;
  gradient.back() += error_variance_bar_;
}

MEMSDE_DEFINITION void ObservedRows::sum_steps(Index k, bool record) {
  const Index first = steps_.start(k);
  sum_.row = noise_->row(first);
  sum_.retention = observation_.retention(steps_.grid.step(first));
  for (Index i = first + 1; i < steps_.start(k + 1); ++i) {
    if (record && std::ssize(tape_) < i - first) tape_.push_back(sum_);
    if (record) tape_[i - first - 1] = sum_;
    sum_.add(noise_->row(i), observation_.retention(steps_.grid.step(i)));
  }
}

}  // namespace memsde::detail
