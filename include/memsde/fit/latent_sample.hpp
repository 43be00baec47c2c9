// Draws paths from a latent SDE's posterior.
#pragma once

#include "memsde/latent/posterior_sampling.hpp"

namespace memsde {

/// Samples the latent state from the posterior of the track with index `track`. Beyond the track's last
/// observation, the paths are forecasts.
template <std::floating_point T = double, class Latent>
Paths<T> sample_posterior(const Latent& latent, Index track, const SimulateOptions& options = {}) {
  return detail::sample_latent_paths<T>(latent, track, options, false);
}

/// Returns the paths of `sample_posterior` with independent observation errors added.
template <std::floating_point T = double, class Latent>
Paths<T> sample_predictive(const Latent& latent, Index track, const SimulateOptions& options = {}) {
  return detail::sample_latent_paths<T>(latent, track, options, true);
}

}  // namespace memsde
