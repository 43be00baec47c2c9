// Ranks the candidates of a fit, and weights them.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "memsde/series/estimate/fit_stages.hpp"
#include "memsde/series/select/family.hpp"

namespace memsde::detail {

/// A forecast weights a member by exp(−cost / temperature). The likelihood alone is far too certain, because
/// no member is the true model and because it scores only one step ahead.
inline constexpr double forecast_temperature = 15;
/// A candidate with less than this weight in a forecast is not a member.
inline constexpr double min_member_weight = 0.01;
/// A family whose first member costs this much more than the best is not explored.
inline constexpr double max_member_cost = 4 * forecast_temperature;
/// The unit of the margins that favour simple members, in nats.
inline constexpr double member_margin = 2;

/// Returns half the BIC of `candidate`, plus a correction for short series and the margins that keep sampling
/// noise from displacing plain fBm. docs/ensemble.md gives the reason for each margin.
inline double compute_member_cost(const TrainedModel& candidate) {
  const SeriesModel& model = candidate.model;
  const NoiseFamily noise = candidate.report.noise;
  const bool is_linear = candidate.report.dynamics == Dynamics::linear;
  const bool has_short_filter = !model.filters.empty() && model.filters[0].lag == 1;
  const bool is_plain = (noise == NoiseFamily::fbm || noise == NoiseFamily::brownian) && !is_linear &&
                        !model.observation_scale && !has_short_filter && !model.treats_noise_as_path;
  // In an ensemble, plain fBm stands for its special cases, so they get no credit for their fixed parameters.
  // Reporting H or the drift only where it is significant would invalidate its intervals.
  const double fixed_count = !is_plain || !candidate.is_member
                                 ? 0
                                 : (noise == NoiseFamily::brownian ? 1 : 0) + (model.trains_drift ? 0 : 1);
  const double count = candidate.parameter_count + fixed_count;
  const double short_series_cost =
      candidate.is_member ? count * (count + 1) / std::max(candidate.observation_count - count - 1, 1.0) : 0;
  const int margin_count = (is_plain ? 0 : 1) + (is_linear && model.is_path() ? 1 : 0) +
                           (model.treats_noise_as_path ? 3 : 0) + (model.regression.has_trend ? 2 : 0) +
                           (is_linear && has_short_filter ? 2 : 0);
  return 0.5 * (candidate.report.bic + fixed_count * (std::log(candidate.observation_count) + 0.02)) +
         short_series_cost + candidate.mean_penalty + candidate.prior_cost + margin_count * member_margin;
}

/// Sets the prior cost of the differenced `candidates` of a path if the pilot of one of its `families`
/// rejects a unit root. A likelihood that discounts volatile periods can miss that evidence, and the
/// temperature would dilute it, though it decides every distant forecast. It does nothing if the best
/// candidate is a plain Gaussian fBm, because a rough path also fails the test.
inline void penalise_unit_roots(const std::vector<Family>& families, std::vector<TrainedModel>& candidates) {
  constexpr double critical_value = 3.4;
  double statistic = 0;
  for (const Family& family : families) {
    if (!family.base_model().is_differenced())
      statistic = std::max(statistic, family.compute_unit_root_statistic());
  }
  const SeriesModel& best = std::ranges::min_element(candidates, {}, compute_member_cost)->model;
  const bool is_plain = best.is_differenced() && best.innovations.is_gaussian() && best.filters.empty() &&
                        !best.observation_scale;
  if (statistic <= critical_value || is_plain) return;
  for (TrainedModel& candidate : candidates) {
    if (candidate.model.is_differenced())
      candidate.prior_cost = std::min(statistic * statistic, 2 * forecast_temperature);
  }
}

/// Returns the cost of `candidate` in a forecast. It charges the ARMA coefficients 1 each, as the AIC does,
/// because a long autoregression predicts well without being the true model.
inline double compute_forecast_cost(const TrainedModel& candidate) {
  const std::vector<ArmaFilter>& filters = candidate.model.filters;
  const auto coefficient_count =
      static_cast<double>(filters.empty() || filters[0].lag > 1 ? 0 : parameter_count(filters[0]));
  return compute_member_cost(candidate) -
         coefficient_count * std::max(0.5 * std::log(candidate.observation_count) - 1, 0.0);
}

/// Sorts `candidates` by increasing cost, and sets the weights in their reports. Only the first has any
/// weight unless `is_ensemble`.
inline void weight_candidates(std::vector<TrainedModel>& candidates, bool is_ensemble) {
  std::ranges::stable_sort(candidates, {}, compute_member_cost);
  const TrainedModel& best = candidates[0];
  candidates[0].report.chosen = true;
  double weight_sum = 0;
  double scenario_weight_sum = 0;
  Index member_count = 0;
  for (TrainedModel& candidate : candidates) {
    if (member_count == (is_ensemble ? limits::members : 1)) break;
    const double weight =
        std::exp((compute_forecast_cost(best) - compute_forecast_cost(candidate)) / forecast_temperature);
    // A start can converge to the same model as another candidate.
    const auto is_same = [&candidate](const TrainedModel& other) {
      return other.report.weight > 0 && other.report.noise == candidate.report.noise &&
             other.report.dynamics == candidate.report.dynamics &&
             other.report.parts == candidate.report.parts &&
             std::abs(other.report.bic - candidate.report.bic) < 1;
    };
    if (weight < min_member_weight * (weight_sum + weight) || std::ranges::any_of(candidates, is_same))
      continue;
    ++member_count;
    weight_sum += candidate.report.weight = weight;
    scenario_weight_sum += candidate.report.scenario_weight =
        std::exp(compute_member_cost(best) - compute_member_cost(candidate));
  }
  for (TrainedModel& candidate : candidates) {
    candidate.report.weight /= weight_sum;
    candidate.report.scenario_weight /= scenario_weight_sum;
  }
}

}  // namespace memsde::detail
