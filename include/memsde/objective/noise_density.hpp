// The exact density of a noise's increments, and its adjoint: the pass that both likelihoods share.
#pragma once

#include <span>
#include <utility>

#include "memsde/noise/whitening.hpp"
#include "memsde/objective/innovation_density.hpp"

namespace memsde::detail {

/// Evaluates the density of the innovations of a `Whitener`, which has the interface of `Whitening`. All
/// arrays have a row for each independent sequence and a column for each step.
template <class Whitener>
class NoiseDensity {
 public:
  NoiseDensity(Whitener whitener, const Innovations& distribution)
      : whitening_(std::move(whitener)), innovation_density_(distribution, whitening_.innovations()) {}

  // `innovation_density_` refers to an array inside `whitening_`.
  NoiseDensity(const NoiseDensity&) = delete;
  NoiseDensity& operator=(const NoiseDensity&) = delete;

  const Whitener& whitening() const { return whitening_; }
  const InnovationDensity& innovation_density() const { return innovation_density_; }

  /// Returns the log-density of each increment given the earlier ones of its sequence.
  Eigen::ArrayXXd compute_log_densities() const {
    Eigen::ArrayXXd log_densities = innovation_density_.compute_log_densities();
    const Eigen::ArrayXd log_scales = whitening_.scales().log();  // the Jacobian of the whitening
    for (Index i = 0; i < log_densities.rows(); ++i) log_densities.row(i) -= log_scales.transpose();
    return log_densities;
  }

  /// Differentiates the loss −Σ weights·log_densities. Adds to the gradients of the noise's and of the
  /// distribution's parameters, and returns the cotangents of the increments. Call it at most once.
  /// `further_bar` is empty, or has the cotangents that other terms of the loss give the innovations.
  Eigen::ArrayXXd backward(Eigen::ArrayXXd weights, std::span<double> noise_gradient,
                           std::span<double> distribution_gradient, const Eigen::ArrayXXd& further_bar = {}) {
    Eigen::ArrayXd scales_bar = Eigen::ArrayXd::Zero(weights.cols());
    for (Index i = 0; i < weights.rows(); ++i) scales_bar += weights.row(i).transpose();
    scales_bar /= whitening_.scales();
    Eigen::ArrayXXd innovations_bar = innovation_density_.backward(std::move(weights), distribution_gradient);
    if (further_bar.size() > 0) innovations_bar += further_bar;
    return whitening_.backward(std::move(innovations_bar), scales_bar, noise_gradient);
  }

 private:
  Whitener whitening_;
  InnovationDensity innovation_density_;
};

/// Throws `Diverged` for a log-density that is not finite at `time`.
[[noreturn]] inline void throw_non_finite_density(double time) {
  throw Diverged(
      concat("the likelihood is not finite at time ", time,
             ": the diffusion vanishes there, a field is undefined, or the noise cannot be inverted"));
}

}  // namespace memsde::detail
