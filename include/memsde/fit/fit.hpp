// Selects and fits a series model. It also provides `evaluate` and `generate`.
#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "memsde/fit/evaluate.hpp"
#include "memsde/fit/generate.hpp"
#include "memsde/series/estimate/fit_options.hpp"
#include "memsde/series/estimate/fit_report.hpp"
#include "memsde/series/estimate/fit_validation.hpp"
#include "memsde/series/select/member_search.hpp"

namespace memsde {

/// Fits a model to `data` in their own units. The result is an ensemble of members, each at the maximum of
/// its penalised exact likelihood, unless `options` specifies the noise or the dynamics. For a single model,
/// it then trains any networks by Adam, in `NetworkScalar`. Throws `InvalidArgument` for invalid data or
/// options, and `Diverged` if no model has a finite maximum of the likelihood.
template <std::floating_point NetworkScalar = float>
FitResult fit(const Dataset& data, const FitOptions& options = {}) {
  using Scalar = std::common_type_t<double, NetworkScalar>;  // of all stages but Adam's
  detail::validate(data);
  if (data.tracks.size() == 1) detail::require_non_constant(data.tracks[0].values);
  detail::require_min_step_count(data.size(), data.steps());
  const std::vector<Index> training_steps = detail::count_training_steps(data, options.holdout);
  Dataset training_data = detail::truncate_tracks(data, training_steps);
  detail::require(training_data.steps() >= detail::min_increment_count &&
                      (options.holdout == 0 || data.steps() - training_data.steps() >= 2),
                  "fit: holdout", options.holdout, "such that at least ", detail::min_increment_count,
                  " of the ", data.steps(), " steps are fitted and 2 are held out");
  const SeriesModel empty_model = detail::make_empty_model(data);
  detail::validate_fit_options(training_data, options, empty_model);
  const detail::StartingModels starts(training_data, empty_model, options);
  if (options.dynamics.value_or(Dynamics::linear) == Dynamics::linear)
    detail::require_autoregression_residuals(starts.base_model(), training_data);
  const bool replaces_outliers = options.parts.outliers.value_or(detail::is_automatic(options));
  std::vector<Outlier> outliers =
      replaces_outliers ? detail::replace_outliers(training_data, options.period) : std::vector<Outlier>();

  detail::MemberSearch<Scalar> search(training_data, detail::add_period(empty_model, training_data, options),
                                      options);
  std::vector<detail::TrainedModel> candidates = search.run();
  detail::weight_candidates(candidates, detail::is_automatic(options));
  FitResult result{.model = {candidates[0].model, data},
                   .summary = candidates[0].summary,
                   .outliers = std::move(outliers)};
  FittedModel& model = result.model;
  for (const detail::TrainedModel& candidate : candidates) {
    const Candidate& report = result.candidates.emplace_back(candidate.report);
    if (!report.chosen && report.weight > 0)
      model.other_members.push_back({candidate.model, report.weight, report.scenario_weight});
  }
  if (search.is_cancelled()) result.summary.reason = StopReason::cancelled;
  bool is_at_optimum = !search.is_cancelled();
  model.replaces_outliers = replaces_outliers;
  if (options.period == 0 && model.season.period > 0) result.detected_period = model.season.period;

  if (is_at_optimum && options.objective == Objective::marginal) {
    // Algorithm 1 starts from the initial parameters, not from the maximum-likelihood estimates.
    const Candidate report = candidates[0].report;
    SeriesModel start = starts.make_starts(model, report.noise, report.dynamics)[0];
    start.sde.noise = starts.make_starts(model, report.noise, Dynamics::constant)[0].sde.noise;
    static_cast<SeriesModel&>(model) = options.start.value_or(start);
    is_at_optimum = false;
    result.candidates.clear();
    result.summary = detail::fit_marginals<NetworkScalar>(model, training_data, options);
  } else if (is_at_optimum && detail::has_networks(model)) {
    result.summary = detail::fit_networks<NetworkScalar>(model, training_data, options);
    is_at_optimum = result.summary.best_iteration == 0 && !options.start &&
                    result.summary.reason != StopReason::cancelled;
  }
  detail::require_stable_euler_steps<Scalar>(model, data);
  detail::describe_fit<Scalar>(result, training_data, options, is_at_optimum);
  if (is_at_optimum && detail::is_automatic(options)) {
    const Index path_count = std::clamp<Index>(100'000 / training_data.size(), 2, 32);
    result.candidates[0].scores = detail::score_model_scenarios<Scalar>(model, training_data, path_count,
                                                                        options.seed, options.threads);
  }
  if (options.holdout > 0) {
    Dataset history = data;
    detail::apply_replacements(result.outliers, history);
    result.holdout_r2 = detail::compute_one_step_r2<Scalar>(model, history, training_steps, options.threads);
  }
  return result;
}

/// Fits a model to one scalar series.
template <std::floating_point NetworkScalar = float>
FitResult fit(const Series& series, const FitOptions& options = {}) {
  return fit<NetworkScalar>(Dataset(series), options);
}

#ifdef MEMSDE_SEPARATE_COMPILATION
extern template FitResult fit<float>(const Dataset&, const FitOptions&);
#endif

}  // namespace memsde
