// The definitions for data_compatibility.hpp.
#pragma once

#include "memsde/series/model/data_compatibility.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION void require_compatible_data(const SeriesModel& model, const Dataset& data) {
  validate(data);
  require(data.kind == model.kind, "the kind of the data", get_enum_name(data.kind), "the model's, ",
          get_enum_name(model.kind));
  require(data.dimension() == model.dimension(), "the number of components", data.dimension(),
          "the model's, ", model.dimension());
  require(std::ssize(data.covariate_names) == model.regression.covariate_count(), "the number of covariates",
          data.covariate_names.size(), "the model's, ", model.regression.covariate_count());
  for (const Trajectory& track : data.tracks) {
    for (Index i = 0; i < std::ssize(track.values); ++i) {
      require(track.values[i] >= 0 || !is_non_negative(model, i % model.dimension()), "a value",
              track.values[i],
              "at least 0, because the model's transform was fitted to non-negative data. Refit the model.");
    }
  }
}

MEMSDE_DEFINITION void require_exact_likelihood(const SeriesModel& model) {
  if (!model.observation_scale || get_linear_dynamics(model.sde)) return;
  throw_invalid_argument(
      "the model has neural dynamics and observation error, but an exact likelihood with observation error "
      "needs constant or linear dynamics. Use sample_predictive on a latent SDE instead.");
}

}  // namespace memsde::detail
