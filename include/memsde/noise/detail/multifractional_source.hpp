// Computes the recursion table of multifractional noise.
//
// A level B(t) is the exact kernel integral over the last step, plus a weighted sum of Ornstein-Uhlenbeck
// factors for all earlier time. This approximation is itself a Gaussian process, so its covariance is always
// valid, and a Kalman filter of its levels gives the recursion. One extra factor, which decays completely in
// one step, converts levels to increments.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/noise/detail/power_kernel_expansion.hpp"
#include "memsde/recursion/cholesky.hpp"
#include "memsde/recursion/table_stream.hpp"

namespace memsde::detail {

/// The `TableSource` of multifractional noise. Its table has the `rank_` factors of the kernel expansion, and
/// then the extra factor.
class MultifractionalSource final : public TableSource {
 public:
  /// `hurst(first, count)` returns h at `count` times of the grid, from index `first` on.
  using HurstValues = std::function<Eigen::ArrayXd(Index, Index)>;
  /// `hurst_vjp(first, bar, gradient)` is the adjoint of `hurst`, and adds to `gradient`.
  using HurstValuesVjp = std::function<void(Index, const Eigen::ArrayXd&, std::span<double>)>;

  /// If `explained_fraction` is set, the table describes the residual of the noise given the increments of a
  /// Brownian motion, and `explained_fraction` is the squared correlation of that motion with the driving
  /// one. The last entry of the gradient is then the derivative in `explained_fraction`.
  MultifractionalSource(Grid grid, HurstValues hurst, HurstValuesVjp hurst_vjp,
                        std::optional<double> explained_fraction = {})
      : grid_(std::move(grid)),
        hurst_(std::move(hurst)),
        hurst_vjp_(std::move(hurst_vjp)),
        explained_fraction_(explained_fraction) {}

  Shape shape() const override { return {rank_ + 1, false, choose_cholesky_chunk_steps(grid_.steps())}; }

  /// The carry is the negated covariance of the factors given the past levels, which `advance_cholesky`
  /// updates.
  Eigen::ArrayXd initial_carry() const override { return Eigen::ArrayXd::Zero(rank_ * rank_); }

  void fill(Index first, Table<double>& rows, Eigen::ArrayXd& carry, bool record) override;

  void fill_vjp(Index first, const Table<double>& rows, const Table<double>& rows_bar) override;

  void collect_gradient(std::span<double> gradient) override;

 private:
  /// The intermediate values for the level at the end of one step.
  struct TapeEntry {
    ValuesAndDerivatives weights;              // of the factors in the level
    ValuesAndDerivatives last_step_integrals;  // from `integrate_last_step`
    Eigen::ArrayXd readout;
    Eigen::ArrayXd cross;  // from `advance_cholesky`
    Eigen::ArrayXd carry;  // before the step

    explicit TapeEntry(Index rank)
        : weights(rank), last_step_integrals(rank + 1), cross(Eigen::ArrayXd::Zero(rank)) {}
  };

  /// Updates the members that depend only on the step length, unless `step` is unchanged.
  void set_step_length(double step);

  /// Returns the level's counterpart of `compute_driver_gain`, or its derivative in h if `integrals` holds
  /// derivatives. It reads the entry of the constant factor, which is the driving Brownian motion.
  double compute_level_gain(const Eigen::ArrayXd& integrals) const {
    return integrals[rank_ - 1] / std::sqrt(step_);
  }

  /// Subtracts from `level_` the covariance that the observed Brownian increment explains. `fraction` is the
  /// value of `explained_fraction_`.
  void subtract_explained_covariance(double fraction, const TapeEntry& entry);

  /// Adds to `explained_fraction_bar_` the derivative through `step_covariance_`, for a step of length
  /// `step`.
  void backpropagate_step_covariance(double step);

  /// The adjoint of `subtract_explained_covariance`. It adds to `explained_fraction_bar_`, and returns the
  /// contribution to the cotangent of h.
  double subtract_explained_covariance_vjp(double fraction, const TapeEntry& entry,
                                           const CovarianceRow& level_bar);

  Grid grid_;
  HurstValues hurst_;
  HurstValuesVjp hurst_vjp_;
  std::optional<double> explained_fraction_;
  double explained_fraction_bar_ = 0;
  PowerKernelExpansion expansion_{grid_};
  Index rank_ = expansion_.rates().size();
  double step_ = 0;
  Eigen::ArrayXd retention_ = Eigen::ArrayXd(rank_);
  Eigen::ArrayXd driver_gain_ = Eigen::ArrayXd(rank_);
  Eigen::ArrayXd step_covariance_ = Eigen::ArrayXd(rank_ * rank_);  // added to the factors' covariance
  CovarianceRow level_{rank_};
  std::vector<TapeEntry> tape_;
  Eigen::ArrayXd carry_bar_ = Eigen::ArrayXd::Zero(rank_ * rank_);
  std::vector<double> hurst_bar_;
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/noise/detail/multifractional_source.ipp"
#endif
