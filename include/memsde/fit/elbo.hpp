// The evidence lower bound (ELBO) of a latent SDE, as an estimate and as an objective for `train`.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "memsde/latent/elbo_batch.hpp"
#include "memsde/optimise/options.hpp"

namespace memsde {

/// Options of `Elbo`.
struct ElboOptions {
  /// The number of posterior paths for each track.
  Index paths = 32;
  /// The number of tracks in each iteration, taken cyclically, or 0 for all tracks.
  Index batch = 0;
  /// The weight of the KL divergence rises linearly to 1 over this many iterations.
  Index annealing = 0;
  std::uint64_t seed = 0;
  /// 0 for all cores. The results do not depend on it.
  Index threads = 0;
};

/// Options of `estimate_elbo`.
struct ElboEstimateOptions {
  /// The number of posterior paths for each track.
  Index paths = 1024;
  std::uint64_t seed = 0;
  /// 0 for all cores. The results do not depend on it.
  Index threads = 0;
};

/// The result of `estimate_elbo`, in nats, summed over all tracks.
struct ElboEstimate {
  double value;           ///< `log_likelihood` minus `divergence`.
  double standard_error;  ///< The Monte Carlo standard error of `value`.
  double log_likelihood;  ///< The expected log-likelihood of the observations under the posterior.
  double divergence;      ///< The KL divergence of the posterior from the prior.
  Index observations;     ///< The number of observed values.
};

/// An objective for `train`: the negative ELBO per observed value. Paths are integrated in the precision `T`.
template <std::floating_point T = double>
class Elbo {
 public:
  explicit Elbo(const ElboOptions& options = {}) : options_(options) {
    detail::require_between("Elbo: paths", options.paths, 1, Index{1} << 30);
    detail::require(options.batch >= 0, "Elbo: batch", options.batch, "at least 0");
    detail::require(options.annealing >= 0, "Elbo: annealing", options.annealing, "at least 0");
  }

  /// Returns the loss and its gradient. `iteration` selects the tracks, the random numbers and the annealing
  /// weight. The result's `validation` is the loss without annealing.
  template <class Latent>
  Gradient operator()(const Latent& latent, Index iteration = 0) const {
    const detail::LatentProblem<Latent, T> problem(latent, options_.seed);
    const Index track_count = std::ssize(latent.posteriors);
    const Index batch_size = options_.batch == 0 ? track_count : std::min(options_.batch, track_count);
    const double path_weight = static_cast<double>(track_count) /
                               static_cast<double>(batch_size * options_.paths) /
                               static_cast<double>(latent.data->observation_count);
    const double kl_weight =
        std::min(1.0, static_cast<double>(iteration + 1) / static_cast<double>(options_.annealing + 1));
    return detail::compute_elbo_gradient(
        problem, {iteration, batch_size, options_.paths, path_weight, kl_weight}, options_.threads);
  }

 private:
  ElboOptions options_;
};

/// Returns Adam's options for a latent SDE: the learning rate decays by a factor of 50 over `iterations`, and
/// the last parameters are returned, because the objective is stochastic.
inline TrainOptions latent_training(Index iterations = 1000) {
  return {
      .max_iterations = iterations, .learning_rate = 0.03, .final_learning_rate = 0.0006, .keep_last = true};
}

/// Estimates the ELBO of `latent` by Monte Carlo. Throws `Diverged` if a path is not finite.
template <std::floating_point T = double, class Latent>
ElboEstimate estimate_elbo(const Latent& latent, const ElboEstimateOptions& options = {}) {
  detail::require_between("estimate_elbo: paths", options.paths, 2, Index{1} << 30);
  // The complement of the seed gives paths that are independent of those that `Elbo` trained on.
  const detail::LatentProblem<Latent, T> problem(latent, ~options.seed);
  const detail::ElboStatistics statistics =
      detail::compute_elbo_statistics(problem, options.paths, options.threads);
  const double value = statistics.log_likelihood - statistics.divergence;
  if (!std::isfinite(value)) throw Diverged("the ELBO is not finite: a posterior path diverged");
  return {value, statistics.standard_error, statistics.log_likelihood, statistics.divergence,
          latent.data->observation_count};
}

}  // namespace memsde
