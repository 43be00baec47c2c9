// The initial models from which the optimiser starts.
#pragma once

#include <vector>

#include "memsde/series/estimate/fit_options.hpp"

namespace memsde::detail {

/// Returns a model with the kind, the nominal step and the calendar of `data`, and nothing else.
SeriesModel make_empty_model(const Dataset& data);

/// Gives `model` a trend that is standardised on `data`, or removes its trend. The coefficients become zeros.
void set_trend(SeriesModel& model, const Dataset& data, bool has_trend);

/// Derives initial parameters from the mean, the scale and the duration of a dataset.
class StartingModels {
 public:
  /// `prototype` is an empty model with any Box-Cox, period and `treats_noise_as_path`. `options` must
  /// outlive this object.
  StartingModels(const Dataset& observed_data, SeriesModel prototype, const FitOptions& options);

  /// The prototype with the data's scaling and covariates, and a placeholder for its SDE.
  const SeriesModel& base_model() const { return base_model_; }

  /// Returns copies of `model` with a newly initialised SDE of `family` and `dynamics`. There are several
  /// where the likelihood tends to be multimodal: memory can be short or long, and a linear drift can imitate
  /// it.
  std::vector<SeriesModel> make_starts(SeriesModel model, NoiseFamily family, Dynamics dynamics) const;

  /// Returns an SDE whose fields have the form `dynamics`, and start as constants that match the scaled data.
  FittedSde make_sde(Dynamics dynamics, const AnyNoise& noise) const;

 private:
  /// Returns one model step in the unit of time of the reported parameters.
  double get_time_unit() const { return base_model_.kind == Kind::noise ? 1 : base_model_.step; }

  /// Returns one initial noise of `family` for each start.
  std::vector<AnyNoise> make_noises(NoiseFamily family, Dynamics dynamics) const;

  const FitOptions* options_;
  SeriesModel base_model_;
  double max_duration_ = 0;  // of a track, in nominal steps
  Index max_step_count_ = 0;
  StepRange gap_range_{1, 1};
  double input_scale_ = 1;  // gives the networks' inputs unit variance
  double trend_ = 0;        // of the first component's state, per nominal step
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/estimate/starting_models.ipp"
#endif
