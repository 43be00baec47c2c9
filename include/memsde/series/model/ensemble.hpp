// An ensemble as a weighted list of models, and the allocation of paths to them.
#pragma once

#include <vector>

#include "memsde/series/model/fitted_model.hpp"

namespace memsde::detail {

/// Models, and weights that sum to 1.
struct WeightedModels {
  std::vector<SeriesModel> models;
  std::vector<double> weights;
};

/// Returns whether `model` has other members that apply. They do not if its parameters were changed after the
/// fit.
bool is_ensemble(const FittedModel& model);

/// Returns the members of `model` that have a positive `weight`, which is one of the two in `EnsembleMember`.
/// With `parameter_uncertainty`, each member is replaced by its sigma points, which divide its weight
/// equally.
WeightedModels list_members(const FittedModel& model, double EnsembleMember::* weight,
                            bool parameter_uncertainty);

/// Returns an index into `weights` for each of `count` paths, such that every range of consecutive paths is
/// close to the proportions of `weights`. Equal weights take turns.
std::vector<Index> allocate_paths(const std::vector<double>& weights, Index count);

/// Returns `data` with its outliers replaced, if `model` does that.
Dataset prepare_history(const FittedModel& model, Dataset data);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/model/ensemble.ipp"
#endif
