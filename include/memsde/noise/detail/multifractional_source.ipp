// The definitions for multifractional_source.hpp.
#pragma once

#include "memsde/noise/detail/multifractional_source.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION void MultifractionalSource::fill(Index first, Table<double>& rows, Eigen::ArrayXd& carry,
                                                   bool record) {
  const Eigen::ArrayXd alpha = hurst_(first, rows.steps() + 1) - 0.5;
  tape_.resize(rows.steps() + 1, TapeEntry(rank_));
  expansion_.compute_weights(alpha[0], tape_[0].weights);
  for (Index k = 0; k < rows.steps(); ++k) {
    TapeEntry& entry = tape_[k + 1];
    const Eigen::ArrayXd& weights = entry.weights.value;
    set_step_length(grid_.step(first + k));
    expansion_.compute_weights(alpha[k + 1], entry.weights);
    expansion_.integrate_last_step(alpha[k + 1], step_, retention_, entry.last_step_integrals);
    level_.readout = entry.readout = weights * retention_;
    level_.source = entry.last_step_integrals.value.head(rank_);
    level_.variance = entry.last_step_integrals.value[rank_];
    if (explained_fraction_) subtract_explained_covariance(*explained_fraction_, entry);
    if (record) entry.carry = carry;

    const TableRow<double> row = rows.row(k);
    advance_cholesky(level_, carry.data(), entry.cross.data(), row);
    carry -= step_covariance_;
    map_array(row.readout, rank_) = (weights - tape_[k].weights.value) - weights * level_.decay;
    row.readout[rank_] = -1;
    row.decay[rank_] = 1;
    row.gain[rank_] = *row.scale - (weights * map_array(row.gain, rank_)).sum();
  }
}

MEMSDE_DEFINITION void MultifractionalSource::fill_vjp(Index first, const Table<double>& rows,
                                                       const Table<double>& rows_bar) {
  hurst_bar_.resize(grid_.steps() + 1);
  Table<double> filter_bar = Table<double>::zeros(rank_, 1, false);
  CovarianceRow level_bar(rank_);
  Eigen::ArrayXd scratch(rank_);
  for (Index k = rows.steps() - 1; k >= 0; --k) {
    const TapeEntry& entry = tape_[k + 1];
    const TableRow<const double> row = rows.row(k);
    const TableRow<const double> bar = rows_bar.row(k);
    const auto readout_bar = map_array(bar.readout, rank_);
    map_array(filter_bar.row(0).gain, rank_) =
        map_array(bar.gain, rank_) - bar.gain[rank_] * entry.weights.value;
    *filter_bar.row(0).scale = *bar.scale + bar.gain[rank_];
    if (explained_fraction_) backpropagate_step_covariance(grid_.step(first + k));
    advance_cholesky_vjp({entry.readout.data(), row.decay, row.gain, row.scale},
                         std::as_const(filter_bar).row(0), entry.carry.data(), entry.cross.data(),
                         carry_bar_.data(), scratch, level_bar);
    scratch = (1 - map_array(row.decay, rank_)) * (readout_bar + level_bar.readout) -
              bar.gain[rank_] * map_array(row.gain, rank_);
    hurst_bar_[first + k + 1] += (scratch * entry.weights.derivative +
                                  level_bar.source * entry.last_step_integrals.derivative.head(rank_))
                                     .sum() +
                                 level_bar.variance * entry.last_step_integrals.derivative[rank_];
    if (explained_fraction_)
      hurst_bar_[first + k + 1] += subtract_explained_covariance_vjp(*explained_fraction_, entry, level_bar);
    hurst_bar_[first + k] -= (readout_bar * tape_[k].weights.derivative).sum();
  }
}

MEMSDE_DEFINITION void MultifractionalSource::collect_gradient(std::span<double> gradient) {
  hurst_vjp_(0, map_array(hurst_bar_.data(), std::ssize(hurst_bar_)), gradient);
  if (explained_fraction_) gradient.back() += explained_fraction_bar_;
}

MEMSDE_DEFINITION void MultifractionalSource::set_step_length(double step) {
  if (step == step_) return;
  step_ = step;
  const Eigen::ArrayXd& rates = expansion_.rates();
  for (Index j = 0; j < rank_; ++j) {
    retention_[j] = std::exp(-rates[j] * step);
    level_.decay[j] = -std::expm1(-rates[j] * step);
  }
  for (Index j = 0; j < rank_; ++j) {
    map_array(&step_covariance_[j * rank_], rank_) =
        (level_.decay[j] + retention_[j] * level_.decay) / (rates + rates[j]);
  }
  step_covariance_[rank_ * rank_ - 1] = step;  // the constant factor is Brownian motion
  if (!explained_fraction_) return;
  for (Index j = 0; j < rank_; ++j) driver_gain_[j] = expansion_.compute_driver_gain(j, step);
  for (Index j = 0; j < rank_; ++j) {
    for (Index i = 0; i < rank_; ++i) {
      step_covariance_[j * rank_ + i] -= *explained_fraction_ * driver_gain_[j] * driver_gain_[i];
    }
  }
}

MEMSDE_DEFINITION void MultifractionalSource::subtract_explained_covariance(double fraction,
                                                                            const TapeEntry& entry) {
  const double gain = compute_level_gain(entry.last_step_integrals.value);
  for (Index j = 0; j < rank_; ++j) level_.source[j] -= fraction * gain * driver_gain_[j];
  level_.variance -= fraction * gain * gain;
}

MEMSDE_DEFINITION void MultifractionalSource::backpropagate_step_covariance(double step) {
  set_step_length(step);
  for (Index j = 0; j < rank_; ++j) {
    for (Index i = 0; i < rank_; ++i) {
      explained_fraction_bar_ += carry_bar_[j * rank_ + i] * driver_gain_[j] * driver_gain_[i];
    }
  }
}

MEMSDE_DEFINITION double MultifractionalSource::subtract_explained_covariance_vjp(
    double fraction, const TapeEntry& entry, const CovarianceRow& level_bar) {
  const double gain = compute_level_gain(entry.last_step_integrals.value);
  double source_term_bar = 0;
  for (Index j = 0; j < rank_; ++j) source_term_bar += level_bar.source[j] * driver_gain_[j];
  explained_fraction_bar_ -= gain * (source_term_bar + level_bar.variance * gain);
  return -fraction * compute_level_gain(entry.last_step_integrals.derivative) *
         (source_term_bar + 2 * level_bar.variance * gain);
}

}  // namespace memsde::detail
