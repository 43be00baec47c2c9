// The forward SDE of a score model, which turns data into noise: equation 14 of Tong et al. (2022).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "memsde/noise/brownian.hpp"
#include "memsde/noise/sparse_gp.hpp"
#include "memsde/random/normals.hpp"
#include "memsde/solve/sde.hpp"

namespace memsde {

/// Options of `ForwardProcess`.
struct ForwardOptions {
  /// The number of steps of the sparse-GP noise on [0, 1]. β, ζ and ν are constant within each step.
  Index steps = 1000;
  /// The number of inducing points, at most half of `steps`.
  Index inducing = 50;
  /// β rises linearly over [0, 1] by this factor.
  double beta_ratio = 200;
  /// The value of `signal(1)`: the fraction of the data that remains at time 1. It determines the scale of β.
  double last_signal = 1e-3;
  /// The minimum noise level that is modelled, as a standard deviation relative to that of the data.
  double least_noise = 2e-3;
};

/// The SDE dX = (−½βζ²X + √β·ν) dt + √β·ζ dW on [0, 1], in each component. Given the inducing values u, X(t)
/// is normal with mean `signal(t)`·X(0) + `shift(t, u)` and standard deviation `noise(t)`.
///
/// Inducing values are a matrix with one row for each inducing point and one column for each component.
class ForwardProcess {
 public:
  /// The variance-preserving process with Brownian noise: ζ = 1 and ν = 0.
  explicit ForwardProcess(BrownianNoise = {}, const ForwardOptions& options = {})
      : options_(validate_options(options)) {
    zeta_.setOnes(options.steps);
    nu_.resize(options.steps, 0);
    compute_schedule();
  }

  /// The process with fractional noise. `hurst` is a number, or a function of t in [0, 1].
  template <TimeFunction Function>
  explicit ForwardProcess(const Function& hurst, const ForwardOptions& options = {})
      : options_(validate_options(options)) {
    const Eigen::ArrayXd values = HurstFunction(hurst).values(grid());
    hurst_.assign(values.begin(), values.end());
    tabulate_noise();
    compute_schedule();
  }

  /// Reconstructs a process from the values of its `hurst()` and `options()`.
  static ForwardProcess from_table(const std::vector<double>& hurst, const ForwardOptions& options) {
    if (hurst.empty()) return ForwardProcess(BrownianNoise{}, options);
    detail::require(std::ssize(hurst) - 1 == options.steps, "the number of Hurst exponents", hurst.size(),
                    "one more than steps, which is ", options.steps);
    return ForwardProcess(TabulatedHurst{hurst}, options);
  }

  const ForwardOptions& options() const { return options_; }
  Grid grid() const { return Grid::uniform(0, 1, options_.steps); }
  /// The Hurst exponent at each grid time. Empty for Brownian noise, which has no inducing points either.
  const std::vector<double>& hurst() const { return hurst_; }
  Index inducing_points() const { return nu_.cols(); }

  double beta(double t) const { return beta_[find_nominal_step(t)]; }
  double zeta(double t) const { return zeta_[find_nominal_step(t)]; }

  /// Returns ∫βζ² from 0 to `t`. A model depends on the Hurst exponent only through this schedule.
  double decay(double t) const {
    const Index k = find_nominal_step(t);
    return decay_[k] + decay_rate(k) * (t - time(k));
  }
  /// The coefficient of X(0) in X(`t`).
  double signal(double t) const { return std::exp(-0.5 * decay(t)); }
  /// The standard deviation of X(`t`) given X(0) and the inducing values.
  double noise(double t) const { return std::sqrt(-std::expm1(-decay(t))); }

  /// Returns the time at which `noise` reaches `least_noise`.
  double first_time() const {
    const double target_decay = -std::log1p(-options_.least_noise * options_.least_noise);
    const Index k = std::lower_bound(decay_.begin() + 1, decay_.end(), target_decay) - decay_.begin() - 1;
    return time(k) + (target_decay - decay_[k]) / decay_rate(k);
  }

  /// Returns the contribution of `inducing` to the mean of X(`t`), with one entry for each of its columns.
  Eigen::VectorXd shift(double t, const Eigen::MatrixXd& inducing) const {
    return whiten(inducing).transpose().lazyProduct(compute_shift_weights(t));
  }

  /// Draws inducing values for `components` components from their prior.
  Eigen::MatrixXd draw_inducing(Index components, std::uint64_t seed) const {
    detail::require_between("draw_inducing: components", components, 1, limits::dimension);
    /// Validates `inducing` and returns the standard normals that generate it.
    Eigen::MatrixXd whitened(inducing_points(), components);
    for (Index j = 0; j < components; ++j) {
      Normals(seed, j, StreamPurpose::noise_start)
          .draw_along_path(0, 0, inducing_points(), whitened.col(j).data());
    }
    return factor_.lazyProduct(whitened);
  }

  /// Returns the most probable inducing values whose shift at time 1 is `last_shift`.
  Eigen::MatrixXd inducing_for(const Eigen::VectorXd& last_shift) const {
    if (inducing_points() == 0)
      detail::throw_invalid_argument(
          "inducing_for: the process has Brownian noise, which has no inducing values");
    detail::require_all_finite("inducing_for: the shift", detail::as_span(last_shift));
    const Eigen::VectorXd weights = compute_shift_weights(1);
    const Eigen::VectorXd unit_shift_inducing = factor_.lazyProduct(weights) / weights.squaredNorm();
    return unit_shift_inducing.lazyProduct(last_shift.transpose());
  }

  /// Returns the `Sde` of one component, given its `inducing` values, for use with `simulate`.
  auto equation(const Eigen::VectorXd& inducing = {}) const {
    const Eigen::VectorXd nu = nu_.lazyProduct(whiten(inducing));
    return Sde{[self = *this, nu](double t, const auto& x) {
                 const Index k = self.find_nominal_step(t);
                 return -0.5 * self.decay_rate(k) * x + std::sqrt(self.beta_[k]) * nu[k];
               },
               [self = *this](double t, const auto&) {
                 return std::sqrt(self.decay_rate(self.find_nominal_step(t)));
               },
               BrownianNoise{}};
  }

 private:
  /// A Hurst function that returns the nearest of equally spaced `values` on [0, 1].
  struct TabulatedHurst {
    std::vector<double> values;

    double operator()(double t) const {
      return values[std::lround(t * static_cast<double>(values.size() - 1))];
    }
  };

  /// Returns `options` after checking them, so that it can be called in a member initialiser.
  static ForwardOptions validate_options(const ForwardOptions& options) {
    detail::require_between("ForwardProcess: steps", options.steps, 2, limits::sparse_steps);
    detail::require_positive("ForwardProcess: beta_ratio", options.beta_ratio);
    for (const auto& [name, value] : {std::pair{"ForwardProcess: last_signal", options.last_signal},
                                      std::pair{"ForwardProcess: least_noise", options.least_noise}}) {
      detail::require(value >= 1e-6 && value <= 0.5, name, value, "from 1e-6 to 0.5");
    }
    return options;
  }

  double time(Index k) const { return static_cast<double>(k) / static_cast<double>(options_.steps); }
  double step_length() const { return time(1); }
  /// βζ² in step `k`.
  double decay_rate(Index k) const { return beta_[k] * zeta_[k] * zeta_[k]; }

  /// Returns the index of the step that contains `t`. A time within rounding error below a step's start
  /// belongs to that step.
  Index find_nominal_step(double t) const {
    detail::require(t >= 0 && t <= 1 + 1e-12, "ForwardProcess: the time", t, "from 0 to 1");
    return std::min(static_cast<Index>(t * static_cast<double>(options_.steps) + 1e-9), options_.steps - 1);
  }

  /// Computes `zeta_`, `nu_` and `factor_` from `hurst_`. It uses `SparseForm::paper`, the only form whose ν
  /// depends on the inducing values alone.
  void tabulate_noise() {
    // A step that ends at an inducing point has ζ = 0, so at most half of the steps may do so.
    detail::require_between("ForwardProcess: inducing", options_.inducing, 1, options_.steps / 2);
    const SparseGpNoise source(TabulatedHurst{hurst_},
                               {.inducing = options_.inducing, .form = SparseForm::paper});
    const SparseGpPlan<double> plan = source.prepare<double>(grid());
    nu_ = plan.whitened_weights() / step_length();
    zeta_.resize(options_.steps);
    for (Index k = 0; k < options_.steps; ++k) zeta_[k] = plan.zeta(k);
    factor_.resize(inducing_points(), inducing_points());
    Index j = 0;
    for (const double t : plan.inducing_times())
      factor_.row(j++) = nu_.row(find_nominal_step(t - step_length()));
  }

  /// Computes `beta_` and `decay_`, scaled so that `signal(1)` equals `last_signal`.
  void compute_schedule() {
    beta_.resize(options_.steps);
    decay_.setZero(options_.steps + 1);
    for (Index k = 0; k < options_.steps; ++k) {
      beta_[k] = std::lerp(1.0, options_.beta_ratio, time(k) + step_length() / 2);
      decay_[k + 1] = decay_[k] + decay_rate(k) * step_length();
    }
    const double factor = -2 * std::log(options_.last_signal) / decay_[options_.steps];
    beta_ *= factor;
    decay_ *= factor;
  }

  /// Returns the coefficients of the shift at time `t` on the whitened inducing values, by exact integration
  /// of each step.
  Eigen::VectorXd compute_shift_weights(double t) const {
    Eigen::VectorXd weights = Eigen::VectorXd::Zero(inducing_points());
    const Index last_step = find_nominal_step(t);
    for (Index k = 0; k <= last_step; ++k) {
      const double duration = k < last_step ? step_length() : t - time(k);
      const double reversion_rate = 0.5 * decay_rate(k);
      const double discounted_duration =
          reversion_rate > 0 ? -std::expm1(-reversion_rate * duration) / reversion_rate : duration;
      weights = std::exp(-reversion_rate * duration) * weights +
                std::sqrt(beta_[k]) * discounted_duration * nu_.row(k).transpose();
    }
    return weights;
  }

  Eigen::MatrixXd whiten(Eigen::MatrixXd inducing) const {
    detail::require(inducing.rows() == inducing_points(), "the number of rows of inducing values",
                    inducing.rows(), "the number of inducing points, ", inducing_points());
    detail::require_all_finite("the inducing values", detail::as_span(inducing));
    const detail::EigenSerialScope serial;
    if (inducing.size() > 0) factor_.triangularView<Eigen::Lower>().solveInPlace(inducing);
    return inducing;
  }

  ForwardOptions options_;
  std::vector<double> hurst_;
  Eigen::VectorXd beta_;
  Eigen::VectorXd zeta_;
  Eigen::VectorXd decay_;   ///< At each grid time.
  RowMatrix<double> nu_;    ///< [step][inducing point]: ν's coefficients on the whitened inducing values.
  Eigen::MatrixXd factor_;  ///< Lower triangular. Maps whitened values to inducing values: ν at their steps.
};

}  // namespace memsde
