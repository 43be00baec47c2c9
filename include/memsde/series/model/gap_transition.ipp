// The definitions for gap_transition.hpp.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "memsde/series/model/gap_transition.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION Index count_substeps(double gap, double max_undivided_gap) {
  if (gap <= max_undivided_gap * (1 + 1e-3)) return 1;
  require(gap <= static_cast<double>(limits::gap_steps), "a gap between times, in nominal steps,", gap,
          "at most ", limits::gap_steps,
          ". Fit the data on one side of the gap, or split them into two tracks.");
  return std::max<Index>(std::llround(gap), 1);
}

MEMSDE_DEFINITION ObservedSteps make_observed_steps(std::span<const double> gaps, double max_undivided_gap) {
  if (std::ranges::all_of(gaps, [](double gap) { return gap == 1; })) {
    return {Grid::uniform(0, static_cast<double>(gaps.size()), std::ssize(gaps))};
  }
  std::vector<Index> starts{0};
  for (const double gap : gaps) starts.push_back(starts.back() + count_substeps(gap, max_undivided_gap));
  require_between("the number of steps within gaps", starts.back() - std::ssize(gaps), 0,
                  limits::unobserved_steps);
  std::vector<double> times{0};
  for (std::size_t k = 0; k < gaps.size(); ++k) {
    const auto count = static_cast<double>(starts[k + 1] - starts[k]);
    for (Index i = starts[k]; i < starts[k + 1]; ++i) times.push_back(times.back() + gaps[k] / count);
  }
  if (starts.back() == std::ssize(gaps)) starts.clear();
  return {Grid::at(std::move(times)), std::move(starts)};
}

MEMSDE_DEFINITION LinearObservation get_linear_observation(const SeriesModel& model) {
  LinearObservation observation{model.is_path() ? 1.0 : 0.0};
  if (const std::optional<LinearDynamics> dynamics = get_linear_dynamics(model.sde)) {
    observation.slope = dynamics->slope;
    if (model.observation_scale)
      observation.error_variance = std::pow(*model.observation_scale / dynamics->diffusion, 2);
  }
  return observation;
}

MEMSDE_DEFINITION GapTransition GapTransitionBuilder::compose_substeps(double gap) const {
  require(is_linear_, "dynamics", "neural", "constant or linear for a series of kind noise with gaps");
  const Index count = count_substeps(gap, max_undivided_gap_);
  const double step = gap / static_cast<double>(count);
  GapTransition transition;
  for (Index i = 0; i < count; ++i) {
    transition.drift_weight_derivative =
        observation_.retention(step) * transition.drift_weight_derivative + step * transition.drift_weight;
    transition.drift_weight = observation_.retention(step) * transition.drift_weight + step;
  }
  transition.retention_factor = 1 - get_decay_fraction() * transition.drift_weight;
  return transition;
}

}  // namespace memsde::detail
