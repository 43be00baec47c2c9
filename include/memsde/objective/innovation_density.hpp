// The density of whitened increments under an `Innovations` distribution, and its adjoint.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "memsde/noise/innovations.hpp"

namespace memsde::detail {

/// Evaluates the density of each innovation given the earlier ones of its sequence. All arrays have a row for
/// each independent sequence and a column for each step.
class InnovationDensity {
 public:
  /// Runs the volatility filter, if there is one. `innovations` must outlive this object.
  InnovationDensity(const Innovations& distribution, const Eigen::ArrayXXd& innovations);

  /// The conditional variance of the innovation at step `k`.
  double variance(Index sequence, Index k) const {
    return distribution_.volatility
               ? 1 / (inverse_deviations_(sequence, k) * inverse_deviations_(sequence, k))
               : 1;
  }

  /// Returns the fast and the slow moving average before step `k`, which may equal the step count. They are
  /// the start of a `DrivenPlan`'s state.
  std::vector<double> get_averages(Index sequence, Index k) const;

  /// Returns the conditional log-density of each innovation.
  Eigen::ArrayXXd compute_log_densities() const;

  /// Maps the innovations to values that are independent standard normals if the distribution is correct.
  Eigen::ArrayXXd compute_normal_scores() const;

  /// Differentiates the loss −Σ weights·log_densities. Adds the gradient of the distribution's parameters to
  /// `gradient`, and returns the cotangents of the innovations.
  Eigen::ArrayXXd backward(Eigen::ArrayXXd weights, std::span<double> gradient) const;

 private:
  /// Computes `fast_sums_`, `slow_sums_`, `inverse_deviations_` and `log_variances_`.
  void run_volatility_filter(const Volatility& volatility);

  /// Returns innovation / √variance.
  Eigen::ArrayXXd compute_residuals() const;

  /// The adjoint of the t density. Replaces `weights` by the cotangents of the innovations, writes
  /// `variances_bar` if there is volatility, and returns the cotangents of ν and the skew.
  std::array<double, 2> skewed_t_vjp(const SkewedT& skewed_t, Eigen::ArrayXXd& weights,
                                     Eigen::ArrayXXd& variances_bar) const;

  /// The adjoint of the volatility filter. Adds to `innovations_bar` and to the filter's `gradient`.
  void volatility_vjp(const Volatility& volatility, Eigen::ArrayXXd variances_bar,
                      Eigen::ArrayXXd& innovations_bar, std::span<double> gradient) const;

  Innovations distribution_;
  const Eigen::ArrayXXd& innovations_;
  std::optional<SkewedT> skewed_t_;  // its skew is 0 for the symmetric t
  Eigen::ArrayXXd log_kernels_;      // the log of `SkewedT::compute_kernel` of the residuals
  // The remaining arrays are empty, with null data, if there is no volatility.
  Eigen::ArrayXXd fast_sums_;  // the moving average divided by its rate, before each step and after the last
  Eigen::ArrayXXd slow_sums_;
  Eigen::ArrayXXd inverse_deviations_;  // 1 / √variance
  Eigen::ArrayXXd log_variances_;
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/objective/innovation_density.ipp"
#endif
