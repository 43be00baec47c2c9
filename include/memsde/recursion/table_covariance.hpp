// Recovers a noise's covariance rows from its table, which is the inverse of the Cholesky factorisation.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "memsde/recursion/recursive_noise.hpp"

namespace memsde::detail {

/// The inverse of `advance_cholesky`: converts the table row `in` to the covariance row `out`. `covariance`
/// is the rank × rank covariance of the memory, and is advanced by one step.
void invert_cholesky_step(const TableRow<const double>& in, double* covariance, CovarianceRow& out);

/// The covariance of a noise that is defined by its table. It computes and stores all rows on construction.
class TableRows final : public CovarianceRows {
 public:
  explicit TableRows(TableStream stream);

  Index rank() const override { return rank_; }
  bool is_time_invariant() const override { return false; }
  const CovarianceRow& row(Index k) override { return load_row(rows_.row(k)); }

  void row_vjp(Index k, const CovarianceRow& bar) override;

  void collect_gradient(std::span<double> gradient) override;

 private:
  /// Copies `row` to a row of `rows_` or `rows_bar_`.
  void store_row(const CovarianceRow& row, const TableRow<double>& destination) const;

  /// Copies a row of `rows_` or `rows_bar_` to `scratch_`, and returns that.
  const CovarianceRow& load_row(const TableRow<double>& stored);

  /// The adjoint of `invert_cholesky_step`, where `covariance` is the value before the step and `bar` is the
  /// cotangent of its result. It updates `covariance_bar` from after the step to before it, and adds to
  /// `in_bar`.
  void backpropagate_step(const TableRow<const double>& in, const double* covariance,
                          const CovarianceRow& bar, double* covariance_bar,
                          const TableRow<double>& in_bar) const;

  TableStream stream_;
  Index rank_ = stream_.rank();
  // These two tables store covariance rows: `gain` holds the source, and `scale` holds the variance.
  Table<double> rows_;
  Table<double> rows_bar_;
  CovarianceRow scratch_{rank_};
  std::vector<Eigen::ArrayXd> checkpoints_;  // the memory's covariance before each chunk
};

/// Returns the covariance rows of any noise on the recursion. They refer to `noise`, which must outlive them.
template <RecursiveNoise Noise>
std::unique_ptr<CovarianceRows> open_covariance(const Noise& noise, const Grid& grid) {
  if constexpr (NoiseVariant<Noise>) {
    return visit([&grid](const auto& alternative) { return open_covariance(alternative, grid); },
                 noise.choice);
  } else if constexpr (MixtureNoise<Noise>) {
    return make_mixture_rows(noise, grid);
  } else {
    return std::make_unique<TableRows>(open_table(noise, grid));
  }
}

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/recursion/table_covariance.ipp"
#endif
