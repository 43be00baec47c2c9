// Converts a series model to a latent SDE and back, for `fit_latent`.
#pragma once

#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "memsde/latent/latent_sde.hpp"
#include "memsde/noise/sparse_gp.hpp"
#include "memsde/series/estimate/fit_report.hpp"
#include "memsde/series/estimate/fit_stages.hpp"
#include "memsde/series/estimate/fit_validation.hpp"

namespace memsde::detail {

/// Throws `InvalidArgument` unless the ELBO supports `data`, `options` and `sparse`.
inline void validate_latent_fit_options(const Dataset& data, const FitOptions& options,
                                        const std::optional<SparseGpOptions>& sparse) {
  require_single_gaussian_series(data, options, "the ELBO");
  require(data.kind != Kind::noise, "fit_latent: kind", get_enum_name(data.kind),
          "path or log-path for the ELBO and for sparse-GP noise. The likelihood and mbm support all kinds.");
  require(options.holdout == 0, "fit_latent: holdout", options.holdout,
          "0 for the ELBO and for sparse-GP noise");
  if (sparse && (options.noise != NoiseFamily::mbm || sparse->form != SparseForm::improved))
    throw_invalid_argument("fit_latent: sparse-GP options require the noise mbm and SparseForm::improved");
}

/// Returns a latent SDE on the data of `model`. Its prior has the fields of `model` and `noise`, which must
/// have the same parameters as the model's noise. Sets the model's `fitted_steps` to the range of the data's
/// gaps.
template <class PriorNoise>
auto convert_to_latent_sde(FittedModel& model, PriorNoise noise) {
  const StatePath path(model, model.data);
  std::vector<double> times;
  for (Index k = 0; k <= path.grid.steps(); ++k) times.push_back(path.grid.time(k));
  model.sde.fitted_steps = {path.grid.shortest_step(), path.grid.longest_step()};
  const Sde prior{model.sde.drift, model.sde.diffusion, std::move(noise), 0, model.sde.fitted_steps};
  auto latent = make_latent(prior, {{times, path.states}});
  if (model.observation_scale > 0.0) latent.observation_scale[0] = model.observation_scale.value_or(0);
  return latent;
}

/// Copies the parameters of the trained `latent` SDE to `result`, and replaces the statistics that described
/// the likelihood fit, apart from `log_likelihood`. Networks are evaluated in `T`.
template <std::floating_point T, class Latent>
void store_latent_fit(const Latent& latent, FitResult& result) {
  FittedModel& model = result.model;
  set_parameters(model.sde, get_parameters(latent.prior));
  require_stable_euler_steps<T>(model, model.data);
  model.observation_scale = latent.observation_scale[0];
  model.alternatives.resize(0, 0);
  result.residuals.reset();
  result.parameters = extract_estimates<T>(model, model, model.data);
  result.warnings = get_hurst_warnings(result);
}

/// Converts the `elbo` of the scaled states to the data's units. Unlike the likelihood, the ELBO covers the
/// first value too.
inline double convert_elbo_to_data_units(const FittedModel& model, double elbo) {
  return elbo + ScaledData(model, model.data, {model.data, model}).log_jacobians.sum();
}

}  // namespace memsde::detail
