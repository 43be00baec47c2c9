// The table sources that factorise a covariance, by Schur's or Cholesky's algorithm.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "memsde/recursion/cholesky.hpp"
#include "memsde/recursion/covariance_rows.hpp"
#include "memsde/recursion/schur.hpp"
#include "memsde/recursion/table_stream.hpp"

namespace memsde::detail {

/// Factorises a time-invariant covariance in O(rank) per step. The carry is a `SchurState`.
class SchurSource final : public TableSource {
 public:
  explicit SchurSource(std::unique_ptr<CovarianceRows> covariance) : covariance_(std::move(covariance)) {}

  Shape shape() const override { return {rank_, true, chunk_steps}; }
  Eigen::ArrayXd initial_carry() const override { return initialise_schur(row_); }

  void fill(Index, Table<double>& rows, Eigen::ArrayXd& carry, bool) override {
    map_array(rows.row(0).readout, rank_) = row_.readout;
    map_array(rows.row(0).decay, rank_) = row_.decay;
    tape_.resize(carry.size(), rows.steps() + 1);
    std::copy_n(carry.data(), carry.size(), tape_.data());
    for (Index k = 0; k < rows.steps(); ++k) {
      advance_schur(row_, {&tape_(0, k), rank_}, {&tape_(0, k + 1), rank_}, rows.row(k));
    }
    std::copy_n(&tape_(0, rows.steps()), carry.size(), carry.data());
  }

  void fill_vjp(Index, const Table<double>&, const Table<double>& rows_bar) override {
    row_bar_.readout += map_array(rows_bar.row(0).readout, rank_);
    row_bar_.decay += map_array(rows_bar.row(0).decay, rank_);
    Eigen::ArrayXd previous_carry_bar(carry_bar_.size());
    for (Index k = rows_bar.steps() - 1; k >= 0; --k) {
      advance_schur_vjp(row_, {&tape_(0, k), rank_}, rows_bar.row(k), {carry_bar_.data(), rank_},
                        {previous_carry_bar.data(), rank_}, row_bar_);
      carry_bar_.swap(previous_carry_bar);
    }
  }

  void collect_gradient(std::span<double> gradient) override {
    initialise_schur_vjp({carry_bar_.data(), rank_}, row_bar_);
    covariance_->row_vjp(0, row_bar_);
    covariance_->collect_gradient(gradient);
  }

 private:
  static constexpr Index chunk_steps = 256;

  std::unique_ptr<CovarianceRows> covariance_;
  Index rank_ = covariance_->rank();
  CovarianceRow row_ = covariance_->row(0);
  CovarianceRow row_bar_{rank_};
  Eigen::ArrayXd carry_bar_ = Eigen::ArrayXd::Zero(2 * rank_ + 1);
  Eigen::ArrayXXd tape_;  // column k is the state before step k of the chunk
};

/// Factorises any covariance in O(rank²) per step. The carry is the rank × rank covariance of the memory.
class CholeskySource final : public TableSource {
 public:
  CholeskySource(std::unique_ptr<CovarianceRows> covariance, Index steps)
      : covariance_(std::move(covariance)), steps_(steps) {}

  Shape shape() const override { return {rank_, false, choose_cholesky_chunk_steps(steps_)}; }

  Eigen::ArrayXd initial_carry() const override { return Eigen::ArrayXd::Zero(rank_ * rank_); }

  void fill(Index first, Table<double>& rows, Eigen::ArrayXd& carry, bool record) override {
    tape_.resize(rank_ * (rank_ + 1), rows.steps());
    for (Index k = 0; k < rows.steps(); ++k) {
      double* const entry = tape_.col(record ? k : 0).data();
      if (record) std::copy_n(carry.data(), carry.size(), entry + rank_);
      advance_cholesky(covariance_->row(first + k), carry.data(), entry, rows.row(k));
    }
  }

  void fill_vjp(Index first, const Table<double>& rows, const Table<double>& rows_bar) override {
    Eigen::ArrayXd scratch(rank_);
    for (Index k = rows.steps() - 1; k >= 0; --k) {
      const double* const entry = tape_.col(k).data();
      advance_cholesky_vjp(rows.row(k), rows_bar.row(k), entry + rank_, entry, carry_bar_.data(), scratch,
                           row_bar_);
      covariance_->row_vjp(first + k, row_bar_);
    }
  }

  void collect_gradient(std::span<double> gradient) override { covariance_->collect_gradient(gradient); }

 private:
  std::unique_ptr<CovarianceRows> covariance_;
  Index steps_;
  Index rank_ = covariance_->rank();
  CovarianceRow row_bar_{rank_};
  Eigen::ArrayXd carry_bar_ = Eigen::ArrayXd::Zero(rank_ * rank_);
  Eigen::ArrayXXd tape_;  // a column for each step: the cross covariance, then the memory's covariance
};

/// Returns a stream of the table for the first `steps` rows of `covariance`, by the faster valid algorithm.
inline TableStream factorise_covariance(std::unique_ptr<CovarianceRows> covariance, Index steps) {
  if (covariance->is_time_invariant()) return {std::make_unique<SchurSource>(std::move(covariance)), steps};
  return {std::make_unique<CholeskySource>(std::move(covariance), steps), steps};
}

}  // namespace memsde::detail
