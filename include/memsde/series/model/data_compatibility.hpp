// Checks that a fitted model can be applied to data.
#pragma once

#include "memsde/series/model/fitted_model.hpp"

namespace memsde::detail {

/// Returns whether a transform of `component` restricts its values to be non-negative.
inline bool is_non_negative(const SeriesModel& model, Index component) {
  return !model.box_cox.empty() ||
         (!model.transforms.empty() && model.transforms[component].non_negative() && !model.is_differenced());
}

/// Throws `InvalidArgument` unless `data` is valid, and has the kind, the dimension, the covariates and the
/// sign of `model`.
void require_compatible_data(const SeriesModel& model, const Dataset& data);

/// Throws `InvalidArgument` if `model` has both neural dynamics and observation error, which leave it without
/// an exact likelihood.
void require_exact_likelihood(const SeriesModel& model);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/model/data_compatibility.ipp"
#endif
