// Fills in the parts of a `FitResult` that describe a trained model.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>
#include <vector>

#include "memsde/series/estimate/degenerate_data.hpp"
#include "memsde/series/estimate/fit_options.hpp"
#include "memsde/series/estimate/uncertainty.hpp"
#include "memsde/series/predict/assessment.hpp"

namespace memsde::detail {

/// Returns a warning for the first Hurst exponent in `result.parameters` that is at a bound of (0, 1) or
/// within two standard errors of one. The list is empty if there is none.
std::vector<std::string> get_hurst_warnings(const FitResult& result);

/// Repeats each drift in `result.parameters` as a trend, per unit of the data's time.
void add_drift_as_trend(FitResult& result);

/// Returns the number of pairs of sigma points for a member with `weight`. Each point costs a forecast one
/// pass over the history, so the members of an ensemble divide a fixed number. A single model has a pair for
/// each parameter.
inline Index count_sigma_point_pairs(double weight) {
  constexpr double total_pair_count = 24;
  return weight == 1 ? limits::steps : std::max<Index>(std::llround(total_pair_count * weight), 1);
}

/// Widens the standard errors in `result` of the parameters that mean the same in every member. Members that
/// fit about equally well can differ greatly in them, and in the long memory that sets their errors. Each
/// becomes the root mean square error about its estimate over the members with the same differencing and
/// Box-Cox power, if that is larger. `other_estimates` has the estimates of each of the model's other
/// members.
void widen_standard_errors(const std::vector<std::vector<Estimate>>& other_estimates, FitResult& result);

/// Sets the sigma points of the other members of `result`, and widens its standard errors by theirs.
template <std::floating_point T>
void add_member_uncertainty(FitResult& result, const Dataset& training_data, const FitOptions& options) {
  std::vector<EnsembleMember>& members = result.model.other_members;
  std::vector<std::vector<Estimate>> estimates(members.size());
  for_each_task({std::ssize(members), options.threads}, [&](Index i) {
    EnsembleMember& member = members[i];
    const SeriesLikelihood<T> likelihood(member.model, training_data,
                                         {.seed = options.seed, .threads = 1, .integrates_mean = true});
    const LaplaceApproximation<T> laplace(member.model, likelihood, 1, false);
    member.alternatives =
        laplace.compute_sigma_points(count_sigma_point_pairs(member.weight), options.seed + i + 1);
    estimates[i] = extract_estimates<T>(member.model, member.model, training_data);
    laplace.add_standard_errors(estimates[i], training_data);
  });
  widen_standard_errors(estimates, result);
}

/// Sets the log-likelihood, the residuals, the parameters, the level shifts and the warnings of `result`,
/// whose model was trained on `training_data`. If `is_at_optimum`, it also sets the standard errors and the
/// sigma points. Networks are evaluated in `T`.
template <std::floating_point T>
void describe_fit(FitResult& result, const Dataset& training_data, const FitOptions& options,
                  bool is_at_optimum) {
  FittedModel& model = result.model;
  const SeriesLikelihood<T> likelihood(
      model, training_data,
      {.seed = options.seed, .threads = options.threads, .integrates_mean = is_automatic(options)});
  require_nonzero_errors(likelihood.compute_residuals(model).errors);
  result.log_likelihood = likelihood.compute_log_likelihood(model);
  result.residuals = diagnose_model(model, likelihood);
  result.parameters = extract_estimates<T>(model, model, training_data);
  if (is_at_optimum) {
    const LaplaceApproximation<T> laplace(model, likelihood, options.threads);
    if (get_hurst_warnings(result).empty()) laplace.add_standard_errors(result.parameters, training_data);
    model.alternatives =
        laplace.compute_sigma_points(count_sigma_point_pairs(result.candidates[0].weight), options.seed);
    if (is_automatic(options)) add_member_uncertainty<T>(result, training_data, options);
  }
  if (options.trend && model.is_differenced()) add_drift_as_trend(result);
  const std::vector<double> times = get_observation_times(training_data, training_data.tracks[0], model.step);
  for (const double time : model.regression.shift_times)
    result.level_shifts.push_back({std::ranges::lower_bound(times, time) - times.begin(), time});
  result.warnings = get_hurst_warnings(result);
  if (result.summary.reason == StopReason::iteration_limit) {
    result.warnings.emplace_back("training reached its iteration limit, and may not have converged");
  }
}

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/estimate/fit_report.ipp"
#endif
