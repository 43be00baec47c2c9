// A family: the members that share their differencing, their transforms and their regressors.
#pragma once

#include <optional>
#include <vector>

#include "memsde/series/estimate/starting_models.hpp"
#include "memsde/series/select/pilot.hpp"

namespace memsde::detail {

/// Returns whether `data` are tracking data, where measurement error biases H even if the BIC cannot detect
/// it.
inline bool is_tracking(const Dataset& data, const FitOptions& options) {
  return data.tracks.size() > 1 && data.kind == Kind::path && options.dynamics != Dynamics::neural;
}

/// How a member of a family models memory.
struct MemberStructure {
  NoiseFamily noise = NoiseFamily::brownian;
  /// Includes the slope of linear dynamics.
  Index ar_order = 0;
  Index ma_order = 0;
  bool has_drift = true;
  bool has_observation_error = false;
  /// Whether it omits the trend and the level shifts that were detected. Those may not continue.
  bool omits_detected_terms = false;

  bool operator==(const MemberStructure&) const = default;
};

/// Selects the transforms and the regressors of a family by pilots, and initialises its members.
class Family {
 public:
  /// `prototype` is a result of `select_powers`. With `is_differenced` the members model increments. With
  /// `has_spline` they have a spline transform. `data` and `options` must outlive this object.
  Family(const Dataset& data, const SeriesModel& prototype, const FitOptions& options, bool is_differenced,
         bool has_spline);

  /// Has the family's transforms and regressors, and the parts that the options require.
  const SeriesModel& base_model() const { return base_model_; }
  const StartingModels& starting_models() const { return starts_; }
  const Pilots& pilots() const { return pilots_; }

  /// Returns about the magnitude of the augmented Dickey-Fuller statistic of the pilot's errors. A random
  /// walk exceeds 2 in about 30% of samples, and 3.4 in 1%.
  double compute_unit_root_statistic() const;
  /// Returns the lag of a stochastic season, if the period and the gaps allow one.
  std::optional<Index> get_seasonal_lag() const;
  /// Returns whether the gaps are short enough for models that simulate every step of a gap.
  bool can_divide_gaps() const { return can_divide_gaps_; }

  /// Returns the structures of the members of an ensemble. The first is the fastest to fit.
  std::vector<MemberStructure> list_structures() const;

  /// Returns the initial models of a member. They have the innovations, the stochastic season and the
  /// seasonal coefficients of `parent`, which belongs to this family. Their diffusion is not yet scaled to
  /// the data.
  std::vector<SeriesModel> make_member_starts(const MemberStructure& structure,
                                              const SeriesModel& parent) const;

 private:
  /// Returns the base model's form with its regressors and transforms, as the options and the pilots select
  /// them.
  SeriesModel select_base_model(bool is_differenced, bool has_spline) const;

  const Dataset* data_;
  const FitOptions* options_;
  StartingModels starts_;
  SeriesModel base_model_;
  Pilots pilots_;
  bool has_gaps_ = false;
  bool has_whole_gaps_ = true;
  bool can_divide_gaps_ = true;
};

/// Returns `prototype`, which is an empty model with any period, with the Box-Cox power that has the best
/// pilot of the increments or of the levels, or with none. For an ensemble it returns both if neither is
/// clearly better.
std::vector<SeriesModel> select_powers(const Dataset& data, SeriesModel prototype, const FitOptions& options,
                                       bool is_differenced);

/// Returns whether the levels or the increments of a component are never negative and have a point mass, as
/// those of rainfall and of small counts do. `model` supplies the time index.
bool has_point_mass(const Dataset& data, const SeriesModel& model, bool is_differenced);

/// Returns `model` with the parts that `options` require, and without those that they exclude.
SeriesModel apply_given_parts(SeriesModel model, const Dataset& data, const FitOptions& options);

/// Returns the initial filter of a stochastic season of `lag` steps.
inline ArmaFilter make_seasonal_filter(Index lag) { return {lag, {0.95}, {0.8}}; }

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/select/family.ipp"
#endif
