// How a series model steps across the gaps between observations.
#pragma once

#include <cmath>
#include <span>

#include "memsde/recursion/observation_covariance.hpp"
#include "memsde/series/model/time_index.hpp"

namespace memsde::detail {

/// Returns the longest gap, in nominal steps, that `model` takes as one step. It divides longer gaps into
/// substeps of about one nominal step.
inline double get_max_undivided_gap(const SeriesModel& model) {
  if (!model.is_path()) return 1;
  return get_dynamics(model.sde) == Dynamics::linear ? model.sde.fitted_steps.longest : HUGE_VAL;
}

/// Returns the longest gap over which the noise of `model` takes one step. ARMA filters act on nominal steps.
inline double get_max_noise_step(const SeriesModel& model) {
  return model.filters.empty() ? get_max_undivided_gap(model) : 1;
}

/// Returns the number of substeps into which `gap` is divided. Both arguments are in nominal steps.
Index count_substeps(double gap, double max_undivided_gap);

/// Returns the grid of all substeps of a track with `gaps`, and which of them end in an observation.
ObservedSteps make_observed_steps(std::span<const double> gaps, double max_undivided_gap);

/// Returns the linear state equation and the observation error of `model`, in units of its diffusion. Neural
/// dynamics have no linear form, so they get a zero slope and no observation error.
LinearObservation get_linear_observation(const SeriesModel& model);

/// The coefficients of the step across one gap:
/// next = retention_factor·x + drift_weight·drift(x) + diffusion(x)·(the noise accumulated over the gap).
struct GapTransition {
  double retention_factor = 0;
  double drift_weight = 0;
  double drift_weight_derivative = 0;  // with respect to the slope of a linear drift
};

/// Computes the `GapTransition` of a model for any gap.
class GapTransitionBuilder {
 public:
  explicit GapTransitionBuilder(const SeriesModel& model)
      : observation_(get_linear_observation(model)),
        max_undivided_gap_(get_max_undivided_gap(model)),
        is_linear_(get_linear_dynamics(model.sde).has_value()),
        is_differenced_(model.is_differenced()) {}

  /// Returns the transition across `gap` nominal steps.
  GapTransition operator()(double gap) const {
    if (gap <= max_undivided_gap_) return {is_differenced_ ? 0 : observation_.base_retention, gap};
    return compose_substeps(gap);
  }

  /// Returns the fraction of the state that a step discards before the drift acts: 1 for a noise, and 0 for a
  /// path.
  double get_decay_fraction() const { return 1 - observation_.base_retention; }

 private:
  /// Returns the composition of the linear substeps into which `gap` is divided.
  GapTransition compose_substeps(double gap) const;

  LinearObservation observation_;
  double max_undivided_gap_;
  bool is_linear_;
  bool is_differenced_;
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/model/gap_transition.ipp"
#endif
