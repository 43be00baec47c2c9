// The options and the result of `fit`. Include it through fit/fit.hpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "memsde/optimise/options.hpp"
#include "memsde/series/estimate/estimates.hpp"
#include "memsde/series/stages/outliers.hpp"
#include "memsde/stats/diagnostics.hpp"
#include "memsde/stats/scenario_scores.hpp"

namespace memsde {

/// The optional parts of a model: true requires a part, and false excludes it. An unspecified part is
/// selected from the data if `FitOptions::noise` and `FitOptions::dynamics` are both unspecified, and is
/// excluded otherwise.
struct Parts {
  /// Innovations with Student's t distribution.
  std::optional<bool> student = std::nullopt;
  /// Innovations whose variance depends on the earlier ones.
  std::optional<bool> volatility = std::nullopt;
  /// A monotone spline `Transform` of the values. If false, `box_cox` is excluded too unless it is true.
  std::optional<bool> transform = std::nullopt;
  /// Gaussian observation error. Several tracks of kind path are treated as tracking data, and have it by
  /// default.
  std::optional<bool> measurement_error = std::nullopt;
  /// Innovations with a skewed t distribution. It implies `student`.
  std::optional<bool> skew = std::nullopt;
  /// A `BoxCox` transform of non-negative values.
  std::optional<bool> box_cox = std::nullopt;
  /// A model of the differences. If false, a noise is modelled in levels, and a path reverts to a mean.
  std::optional<bool> differencing = std::nullopt;
  /// The detection of a period, if `FitOptions::period` is 0.
  std::optional<bool> period_detection = std::nullopt;
  /// A seasonal pattern that changes with time. It needs a period of a whole number of steps.
  std::optional<bool> stochastic_season = std::nullopt;
  /// The detection and replacement of isolated outliers.
  std::optional<bool> outliers = std::nullopt;
  /// The detection of shifts in the level of a scalar series that is not differenced.
  std::optional<bool> level_shifts = std::nullopt;
};

/// The options of `fit` and `fit_latent`.
struct FitOptions {
  /// If this and `dynamics` are both unspecified, the result is an ensemble. Otherwise it has one member, and
  /// an unspecified noise is selected from brownian, fbm and arma.
  std::optional<NoiseFamily> noise = std::nullopt;
  /// If unspecified, it is selected from constant and linear.
  std::optional<Dynamics> dynamics = std::nullopt;
  Objective objective = Objective::likelihood;
  /// The fraction at the end of each track that is excluded from the fit and used to score one-step
  /// forecasts.
  double holdout = 0;
  std::uint64_t seed = 0;
  /// 0 uses all cores.
  Index threads = 0;
  /// The widths of the hidden layers of neural dynamics.
  std::vector<Index> hidden = {20, 20};
  /// The number of memory factors of NA-noise.
  Index rank = 1;
  /// Adam's settings, and a progress callback for all stages. `fit` sets the regularisation itself.
  TrainOptions training = {};
  /// The iterations of `fit_latent`. It needs many, because roughness and observation error separate slowly.
  Index elbo_iterations = 4000;
  Parts parts = {};
  /// The period of the seasonal mean and scale, in the data's time unit. 0 leaves it to be detected.
  double period = 0;
  /// A model to start from, such as the result of a cancelled fit.
  std::optional<SeriesModel> start = std::nullopt;
  /// Whether every member has a linear trend.
  bool trend = false;
  /// The orders of the `ArmaFilter` of every member. If unspecified, they vary over an ensemble, and are 0 in
  /// a single model.
  std::optional<Index> ar_order = std::nullopt;
  std::optional<Index> ma_order = std::nullopt;
};

namespace detail {

/// Returns whether `options` ask for an ensemble rather than a single model.
inline bool is_automatic(const FitOptions& options) {
  return !options.noise && !options.dynamics && options.objective == Objective::likelihood;
}

}  // namespace detail

/// One of the models that a fit compared.
struct Candidate {
  NoiseFamily noise;
  Dynamics dynamics;
  double log_likelihood;
  double bic;
  /// The result of `parts_of`, such as "student" and "volatility".
  std::vector<std::string> parts = {};
  /// For the best member of an ensemble, the scores of the ensemble's scenarios against the fitted data. They
  /// are a diagnostic, and do not affect the fit.
  std::optional<Scores> scores = std::nullopt;
  /// Whether it is the best member.
  bool chosen = false;
  /// Its fraction of a forecast's paths. It is 0 if the candidate is not a member.
  double weight = 0;
  /// Its fraction of the series from `generate`.
  double scenario_weight = 0;
};

/// A permanent change in the level of a series. Its size is the parameter "level_shift_N", for N from 1.
struct LevelShift {
  /// The index and the time of the first value at the new level.
  Index index;
  double time;
};

/// The result of `fit` and `fit_latent`. It converts to its `FittedModel`.
struct FitResult {
  FittedModel model;
  /// The best member's log-likelihood of the fitted values, in their units. A path's is conditional on its
  /// first value.
  double log_likelihood = 0;
  std::vector<Estimate> parameters = {};
  /// The R² of the one-step forecasts of the holdout: of a noise's values, or of a path's increments.
  std::optional<double> holdout_r2 = std::nullopt;
  /// The Monte Carlo standard error of `log_likelihood`, if that is an ELBO.
  std::optional<double> elbo_error = std::nullopt;
  /// The summary of the last training stage.
  TrainSummary summary = {};
  /// The models that were compared, before any networks were trained.
  std::vector<Candidate> candidates = {};
  std::vector<std::string> warnings = {};
  /// The tests on the residuals of the fitted values. Absent after `fit_latent`.
  std::optional<Diagnostics> residuals = std::nullopt;
  /// The fitted values that were replaced.
  std::vector<Outlier> outliers = {};
  /// Those of the best member.
  std::vector<LevelShift> level_shifts = {};
  /// The period that was found in the data, in their time unit.
  std::optional<double> detected_period = std::nullopt;

  operator const FittedModel&() const { return model; }

  /// Returns the entry of `parameters` with `name`. Throws `InvalidArgument` if there is none.
  const Estimate& parameter(std::string_view name) const {
    std::string valid_names;
    for (const Estimate& estimate : parameters) {
      if (estimate.name == name) return estimate;
      valid_names += " " + estimate.name;
    }
    detail::throw_invalid_argument("FitResult::parameter: name is \"", name,
                                   "\", but must be one of:", valid_names);
  }
};

/// Returns the names of the optional parts of `model`. "season-M-S" has M harmonics in the mean and S in the
/// scale, and "arma-P-Q" has the orders P and Q.
inline std::vector<std::string> parts_of(const SeriesModel& model) {
  std::vector<std::string> parts;
  if (model.innovations.degrees_of_freedom) parts.emplace_back("student");
  if (model.innovations.skew) parts.emplace_back("skew");
  if (model.innovations.volatility) parts.emplace_back("volatility");
  if (model.innovations.volatility && model.innovations.volatility->leverage) parts.emplace_back("leverage");
  if (!model.box_cox.empty()) parts.emplace_back("box-cox");
  if (!model.transforms.empty()) parts.emplace_back("transform");
  if (model.observation_scale) parts.emplace_back("measurement-error");
  if (model.season.period > 0) {
    parts.push_back(
        detail::concat("season-", model.season.means.rows() / 2, "-", model.season.log_scales.rows() / 2));
  }
  for (const ArmaFilter& filter : model.filters) {
    parts.push_back(filter.lag > 1 ? "stochastic-season"
                                   : detail::concat("arma-", filter.autoregressive.size(), "-",
                                                    filter.moving_average.size()));
  }
  if (model.treats_noise_as_path) parts.emplace_back("differencing");
  if (!model.trains_drift) parts.emplace_back("zero-drift");
  if (model.regression.has_trend) parts.emplace_back("trend");
  if (model.regression.covariate_count() > 0) parts.emplace_back("covariates");
  if (!model.regression.shift_times.empty()) parts.emplace_back("level-shifts");
  return parts;
}

}  // namespace memsde
