// Scores a fitted model on any data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "memsde/series/estimate/holdout.hpp"
#include "memsde/series/model/data_compatibility.hpp"
#include "memsde/series/predict/assessment.hpp"

namespace memsde {

/// The options of `evaluate`.
struct EvaluateOptions {
  /// The number of scenarios. 0 selects 1,000, or fewer if the longest track has more than 20,000 values.
  Index paths = 0;
  std::uint64_t seed = 0;
  /// 0 uses all cores.
  Index threads = 0;
  /// The fraction at the end of each track on which one-step forecasts are scored. 0 scores all steps.
  double holdout = 0;
};

/// The result of `evaluate`.
struct Evaluation {
  /// The best member's log-likelihood of all the data, in their units.
  double log_likelihood;
  /// The R² of the one-step forecasts. Absent if the scored values are all equal.
  std::optional<double> r2;
  /// The distances between the model's scenarios and the data.
  Scores scores;
  /// The tests on the normal scores of the best member's one-step errors.
  Diagnostics residuals;
};

/// Measures how well `model` describes `data`, which must have its kind and dimension. The model is not
/// refitted. Scenarios are simulated in `T`.
template <class T = double>
Evaluation evaluate(const FittedModel& model, const Dataset& data, const EvaluateOptions& options = {}) {
  detail::require_compatible_data(model, data);
  detail::require_exact_likelihood(model);
  detail::require_min_step_count(data.size(), data.steps());
  const Dataset history = detail::prepare_history(model, data);
  const Trajectory& track = data.track();
  const Index path_count =
      options.paths != 0 ? options.paths : std::clamp<Index>(20'000'000 / std::ssize(track.values), 4, 1000);
  const detail::SeriesLikelihood<double> likelihood(model, history,
                                                    {.seed = options.seed, .threads = options.threads});
  const std::vector<Index> skipped_steps = options.holdout == 0
                                               ? std::vector<Index>(data.tracks.size())
                                               : detail::count_training_steps(data, options.holdout);
  return {likelihood.compute_log_likelihood(model),
          detail::compute_one_step_r2<double>(model, history, skipped_steps, options.threads),
          detail::score_model_scenarios<T>(model, history, path_count, options.seed, options.threads),
          detail::diagnose_model(model, likelihood)};
}

#ifdef MEMSDE_SEPARATE_COMPILATION
extern template Evaluation evaluate<double>(const FittedModel&, const Dataset&, const EvaluateOptions&);
#endif

}  // namespace memsde
