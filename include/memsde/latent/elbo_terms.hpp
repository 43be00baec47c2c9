// The closed-form terms of the ELBO, each with its derivatives.
#pragma once

#include <cmath>
#include <numbers>

#include "memsde/latent/latent_sde.hpp"
#include "memsde/simd/elementary_functions.hpp"

namespace memsde::detail {

/// The distribution of the observation error of one component. `V` is the lanes type of the errors.
template <class V>
struct ObservationDensity {
  ObservationLaw distribution;
  double scale;  ///< The standard deviation, or the scale of the Laplace distribution.
  double inverse_scale = 1 / scale;
  double log_normaliser = std::log(scale * (is_gaussian() ? std::sqrt(2 * std::numbers::pi) : 2));

  bool is_gaussian() const { return distribution == ObservationLaw::gaussian; }
  double variance() const { return (is_gaussian() ? 1 : 2) * scale * scale; }

  V log_density(const V& error) const {
    const V ratio = error * inverse_scale;
    return (is_gaussian() ? -0.5 * ratio * ratio : -abs(ratio)) - log_normaliser;
  }

  /// Returns d, the derivative of the negative log-density with respect to `error`. The derivative with
  /// respect to `scale` is (1 − `error`·d) / `scale`.
  V compute_error_derivative(const V& error) const {
    return is_gaussian() ? error * inverse_scale * inverse_scale : apply_sign(error, V(inverse_scale));
  }
};

/// The Gaussian posterior of one step's standard normal ε, given a pseudo-observation of the next state.
///
/// The next state is a prediction plus `noise_gain`·ε, and is treated as observed at a target. The target's
/// variance is that of the observation plus that of a Brownian bridge over `remaining_steps`, divided by a
/// learned precision. The prediction comes from the prior model, so the guide adapts as that is trained.
template <class V>
struct Guide {
  V noise_gain;              ///< The change of the next state per unit of ε.
  V residual;                ///< The target minus the prediction.
  double remaining_steps;    ///< From the next state to the observation, in units of this step.
  double inverse_precision;  ///< exp(−log precision).
  V target_variance;         ///< The variance of the pseudo-observation.
  V inverse_total_variance;  ///< 1 / (`target_variance` + `noise_gain`²).

  Guide(const V& gain, const V& target_residual, double step_count, double log_precision,
        double observation_variance)
      : noise_gain(gain),
        residual(target_residual),
        remaining_steps(step_count),
        inverse_precision(std::exp(-log_precision)),
        target_variance(inverse_precision *
                        (observation_variance + remaining_steps * noise_gain * noise_gain)),
        inverse_total_variance(1 / (target_variance + noise_gain * noise_gain)) {}

  /// The posterior mean of ε.
  V mean() const { return noise_gain * inverse_total_variance * residual; }
  /// The logarithm of the posterior standard deviation of ε.
  V log_scale() const { return 0.5 * log(target_variance * inverse_total_variance); }

  /// The cotangents of the constructor's arguments.
  struct Cotangents {
    V noise_gain;
    V residual;
    V log_precision;
    V observation_variance;
  };

  /// Returns the cotangents of the constructor's arguments, given those of `mean()` and `log_scale()`.
  Cotangents vjp(const V& mean_bar, const V& log_scale_bar) const {
    const V total_variance_bar = -(0.5 * log_scale_bar + mean_bar * mean()) * inverse_total_variance;
    const V variance_bar = 0.5 * log_scale_bar / target_variance + total_variance_bar;
    return {mean_bar * residual * inverse_total_variance +
                2 * noise_gain * (total_variance_bar + inverse_precision * remaining_steps * variance_bar),
            mean_bar * noise_gain * inverse_total_variance, -variance_bar * target_variance,
            inverse_precision * variance_bar};
  }
};

/// Returns KL(N(`mean`, `scale`²) ‖ N(0, 1)). `log_scale` must be the logarithm of `scale`.
template <class V>
V compute_normal_kl(const V& mean, const V& scale, const V& log_scale) {
  return 0.5 * (mean * mean + scale * scale - 1) - log_scale;
}

}  // namespace memsde::detail
