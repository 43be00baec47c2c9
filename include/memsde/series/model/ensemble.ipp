// The definitions for ensemble.hpp.
#pragma once

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "memsde/series/model/ensemble.hpp"
#include "memsde/series/stages/outliers.hpp"

namespace memsde::detail {

/// Returns whether column 0 of `alternatives` has the parameters of `model`.
inline bool has_fitted_parameters(const SeriesModel& model, const Eigen::MatrixXd& alternatives) {
  return alternatives.cols() > 0 && alternatives.rows() == parameter_count(model) &&
         alternatives.col(0) == get_parameters(model);
}

MEMSDE_DEFINITION bool is_ensemble(const FittedModel& model) {
  return !model.other_members.empty() &&
         (model.alternatives.cols() == 0 || has_fitted_parameters(model, model.alternatives));
}

MEMSDE_DEFINITION WeightedModels list_members(const FittedModel& model, double EnsembleMember::* weight,
                                              bool parameter_uncertainty) {
  WeightedModels list;
  const auto append = [&](const SeriesModel& member, const Eigen::MatrixXd& alternatives,
                          double member_weight) {
    if (member_weight <= 0) return;
    const bool uses_sigma_points =
        parameter_uncertainty && alternatives.cols() > 2 && has_fitted_parameters(member, alternatives);
    const Index count = uses_sigma_points ? alternatives.cols() - 1 : 1;
    for (Index j = 1; j <= count; ++j) {
      list.models.push_back(member);
      if (uses_sigma_points) set_parameters(list.models.back(), alternatives.col(j));
      list.weights.push_back(member_weight / static_cast<double>(count));
    }
  };
  const std::span<const EnsembleMember> others =
      is_ensemble(model) ? model.other_members : std::span<const EnsembleMember>();
  double best_weight = 1;
  for (const EnsembleMember& member : others) best_weight -= member.*weight;
  append(model, model.alternatives, best_weight);
  for (const EnsembleMember& member : others) append(member.model, member.alternatives, member.*weight);
  return list;
}

MEMSDE_DEFINITION std::vector<Index> allocate_paths(const std::vector<double>& weights, Index count) {
  // The Sainte-Laguë method: path j of a model is due at (j + ½) / weight.
  using DuePath = std::pair<double, Index>;
  std::priority_queue<DuePath, std::vector<DuePath>, std::greater<>> queue;
  for (Index i = 0; i < std::ssize(weights); ++i) queue.emplace(0.5 / weights[i], i);
  std::vector<Index> indices(count);
  for (Index& index : indices) {
    const DuePath next = queue.top();
    queue.pop();
    index = next.second;
    queue.emplace(next.first + 1 / weights[index], index);
  }
  return indices;
}

MEMSDE_DEFINITION Dataset prepare_history(const FittedModel& model, Dataset data) {
  if (model.replaces_outliers) replace_outliers(data, model.season.period);
  return data;
}

}  // namespace memsde::detail
