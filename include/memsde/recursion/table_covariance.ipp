// The definitions for table_covariance.hpp.
#pragma once

#include <utility>

#include "memsde/recursion/table_covariance.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION void invert_cholesky_step(const TableRow<const double>& in, double* covariance,
                                            CovarianceRow& out) {
  const Index rank = out.readout.size();
  const auto gain = map_array(in.gain, rank);
  out.readout = map_array(in.readout, rank);
  out.decay = map_array(in.decay, rank);
  out.variance = *in.scale * *in.scale;
  for (Index j = 0; j < rank; ++j) {
    auto column = map_array(covariance + j * rank, rank);
    const double cross = (column * out.readout).sum();
    out.variance += in.readout[j] * cross;
    out.source[j] = gain[j] * *in.scale + (1 - in.decay[j]) * cross;
    column = (1 - in.decay[j]) * (1 - out.decay) * column + gain[j] * gain;
  }
}

MEMSDE_DEFINITION TableRows::TableRows(TableStream stream)
    : stream_(std::move(stream)), rows_(rank_, stream_.steps(), false) {
  Eigen::ArrayXd covariance = Eigen::ArrayXd::Zero(rank_ * rank_);
  stream_.forward(true, [&](Index first, const Table<double>& table) {
    checkpoints_.push_back(covariance);
    for (Index k = 0; k < table.steps(); ++k) {
      invert_cholesky_step(table.row(k), covariance.data(), scratch_);
      store_row(scratch_, rows_.row(first + k));
    }
  });
}

MEMSDE_DEFINITION void TableRows::row_vjp(Index k, const CovarianceRow& bar) {
  if (rows_bar_.steps() == 0) rows_bar_ = Table<double>::zeros(rank_, rows_.steps(), false);
  store_row(bar, rows_bar_.row(k));
}

MEMSDE_DEFINITION void TableRows::collect_gradient(std::span<double> gradient) {
  if (gradient.empty()) return;
  Eigen::ArrayXd covariance_bar = Eigen::ArrayXd::Zero(rank_ * rank_);
  stream_.backward(true, gradient, [&](Index first, const Table<double>& table, Table<double>& table_bar) {
    std::vector<Eigen::ArrayXd> tape(table.steps(), checkpoints_.back());
    checkpoints_.pop_back();
    for (Index k = 1; k < table.steps(); ++k) {
      tape[k] = tape[k - 1];
      invert_cholesky_step(table.row(k - 1), tape[k].data(), scratch_);
    }
    for (Index k = table.steps() - 1; k >= 0; --k) {
      backpropagate_step(table.row(k), tape[k].data(), load_row(rows_bar_.row(first + k)),
                         covariance_bar.data(), table_bar.row(k));
    }
  });
}

MEMSDE_DEFINITION void TableRows::store_row(const CovarianceRow& row,
                                            const TableRow<double>& destination) const {
  map_array(destination.readout, rank_) = row.readout;
  map_array(destination.decay, rank_) = row.decay;
  map_array(destination.gain, rank_) = row.source;
  *destination.scale = row.variance;
}

MEMSDE_DEFINITION const CovarianceRow& TableRows::load_row(const TableRow<double>& stored) {
  scratch_.readout = map_array(stored.readout, rank_);
  scratch_.decay = map_array(stored.decay, rank_);
  scratch_.source = map_array(stored.gain, rank_);
  scratch_.variance = *stored.scale;
  return scratch_;
}

MEMSDE_DEFINITION void TableRows::backpropagate_step(const TableRow<const double>& in,
                                                     const double* covariance, const CovarianceRow& bar,
                                                     double* covariance_bar,
                                                     const TableRow<double>& in_bar) const {
  const auto readout = map_array(in.readout, rank_);
  const auto gain = map_array(in.gain, rank_);
  const Eigen::ArrayXd retention = 1 - map_array(in.decay, rank_);
  const Eigen::ArrayXd cross_bar = bar.variance * readout + retention * bar.source;
  *in_bar.scale += 2 * *in.scale * bar.variance + (gain * bar.source).sum();
  for (Index j = 0; j < rank_; ++j) {
    const auto column = map_array(covariance + j * rank_, rank_);
    auto column_bar = map_array(covariance_bar + j * rank_, rank_);
    const double cross = (column * readout).sum();
    in_bar.readout[j] += bar.readout[j] + bar.variance * cross + (column * cross_bar).sum();
    in_bar.gain[j] += *in.scale * bar.source[j] + 2 * (column_bar * gain).sum();
    in_bar.decay[j] += bar.decay[j] - cross * bar.source[j] - 2 * (column_bar * column * retention).sum();
    column_bar = retention[j] * retention * column_bar + (0.5 * readout[j]) * cross_bar +
                 (0.5 * cross_bar[j]) * readout;
  }
}

}  // namespace memsde::detail
