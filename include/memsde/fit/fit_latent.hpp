// Fits a series that was observed with error, by maximising the evidence lower bound (ELBO).
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "memsde/fit/elbo.hpp"
#include "memsde/fit/fit.hpp"
#include "memsde/fit/train.hpp"
#include "memsde/series/estimate/latent_stage.hpp"

namespace memsde {

/// Runs `fit`, and then trains the model in `T` as a latent SDE with Gaussian observation error. `data` must
/// be one scalar path or log-path. The result's `log_likelihood` is the ELBO. With `sparse`, multifractional
/// noise is trained as a `SparseGpNoise` with those options.
template <std::floating_point T = float>
FitResult fit_latent(const Dataset& data, const FitOptions& options = {},
                     const std::optional<SparseGpOptions>& sparse = std::nullopt) {
  detail::validate_latent_fit_options(data, options, sparse);
  const auto maximise_elbo = [&options](FitResult& result, auto noise) {
    auto latent = detail::convert_to_latent_sde(result.model, std::move(noise));
    TrainOptions training = latent_training(options.elbo_iterations);
    training.weight_penalty = detail::compute_weight_penalty(result.model.data);
    training.progress = options.training.progress;
    result.summary =
        train(latent, Elbo<T>({.paths = 32, .seed = options.seed, .threads = options.threads}), training);
    detail::store_latent_fit<double>(latent, result);
    const ElboEstimate elbo = estimate_elbo<T>(latent, {.threads = options.threads});
    result.log_likelihood = detail::convert_elbo_to_data_units(result.model, elbo.value);
    result.elbo_error = elbo.standard_error;
  };

  // `fit` can mistake observation error for roughness, so the noise is selected by the BIC of the ELBO.
  std::vector families{NoiseFamily::brownian, NoiseFamily::fbm};
  if (options.start) families = {options.start->sde.noise.family()};
  if (options.noise) families = {*options.noise};
  std::optional<FitResult> best;
  std::vector<Candidate> candidates;
  for (const NoiseFamily family : families) {
    FitOptions candidate_options = options;
    candidate_options.noise = family;
    candidate_options.dynamics =
        options.dynamics.value_or(options.start ? get_dynamics(options.start->sde) : Dynamics::constant);
    FitResult result = fit<T>(data, candidate_options);
    if (result.summary.reason == StopReason::cancelled) return result;
    if (options.start && options.start->observation_scale)
      static_cast<SeriesModel&>(result.model) = *options.start;
    const AnyNoise& noise = result.model.sde.noise;
    if (sparse) {
      const auto& hurst = std::get<MultifractionalNoise<Mlp>>(noise.choice).hurst_function();
      maximise_elbo(result, SparseGpNoise(hurst, *sparse));
    } else {
      maximise_elbo(result, noise);
    }
    if (result.summary.reason == StopReason::cancelled) return result;
    candidates.push_back(detail::make_candidate_report(result.model, result.log_likelihood,
                                                       static_cast<double>(data.size()),
                                                       detail::count_structural_parameters(result.model)));
    if (best && candidates.back().bic >= candidates.front().bic) continue;
    best = std::move(result);
    candidates.front().chosen = false;
    candidates.back().chosen = true;
  }
  for (Candidate& candidate : candidates)
    candidate.weight = candidate.scenario_weight = candidate.chosen ? 1 : 0;
  best->candidates = candidates;
  return *std::move(best);
}

/// Runs `fit_latent` on one scalar series.
template <std::floating_point T = float>
FitResult fit_latent(const Series& series, const FitOptions& options = {},
                     const std::optional<SparseGpOptions>& sparse = std::nullopt) {
  return fit_latent<T>(Dataset(series), options, sparse);
}

#ifdef MEMSDE_SEPARATE_COMPILATION
extern template FitResult fit_latent<float>(const Dataset&, const FitOptions&,
                                            const std::optional<SparseGpOptions>&);
#endif

}  // namespace memsde
