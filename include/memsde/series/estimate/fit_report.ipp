// The definitions for fit_report.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "memsde/series/estimate/fit_report.hpp"
#include "memsde/stats/hurst/bounds.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION std::vector<std::string> get_hurst_warnings(const FitResult& result) {
  if (result.model.sde.noise.family() == NoiseFamily::stationary) return {};
  for (const Estimate& hurst : result.parameters) {
    if (!hurst.name.starts_with("hurst")) continue;
    if (is_at_bound(hurst.value)) return {format_bound_warning(hurst.value, result.model.kind)};
    if (std::min(hurst.value, 1 - hurst.value) < 2 * hurst.standard_error.value_or(0)) {
      return {"hurst is within two standard errors of a bound, so the model may not suit the series"};
    }
  }
  return {};
}

MEMSDE_DEFINITION void widen_standard_errors(const std::vector<std::vector<Estimate>>& other_estimates,
                                             FitResult& result) {
  // H is not among these, because it means something else beside a filter or a measurement error.
  constexpr std::array shared_names{"mean",           "long_run_mean", "slope",
                                    "reversion_rate", "trend",         "coefficient_"};
  const FittedModel& best = result.model;
  const auto get_power = [](const SeriesModel& model) {
    return model.box_cox.empty() ? 1 : model.box_cox[0].power;
  };
  // The forecast's weights keep members that the data reject, and the untempered ones almost only the best.
  const auto get_weight = [](const auto& member) {
    return std::sqrt(member.weight * member.scenario_weight);
  };
  // The logarithm of a trend's standard error has about H·log(n) in it. Satterthwaite's approximation turns
  // the variance of that term into a wider quantile:
  // at 95%, by (1.96² + 1)/2 times that variance. The trend compares halves that are about n/4 from the
  // middle.
  const auto hurst = std::ranges::find(result.parameters, "hurst", &Estimate::name);
  const double log_deviation =
      hurst == result.parameters.end()
          ? 0
          : hurst->standard_error.value_or(0) * std::log(static_cast<double>(best.data.size()) / 4);
  const double trend_factor =
      1 + 2.4 * std::min(log_deviation * log_deviation, 0.1);  // the expansion is for small variances
  for (Estimate& estimate : result.parameters) {
    const auto is_prefix = [&estimate](std::string_view prefix) { return estimate.name.starts_with(prefix); };
    if (!estimate.standard_error || std::ranges::none_of(shared_names, is_prefix)) continue;
    const double error = *estimate.standard_error;
    double weight_sum = get_weight(result.candidates[0]);
    double sum = weight_sum;  // of the squared errors, relative to `error`
    for (std::size_t i = 0; i < other_estimates.size(); ++i) {
      const EnsembleMember& member = best.other_members[i];
      const auto other = std::ranges::find(other_estimates[i], estimate.name, &Estimate::name);
      if (other == other_estimates[i].end() || member.model.is_differenced() != best.is_differenced() ||
          get_power(member.model) != get_power(best))
        continue;
      weight_sum += get_weight(member);
      sum += get_weight(member) *
             std::pow(
                 std::hypot(other->standard_error.value_or(error), other->value - estimate.value) / error, 2);
    }
    estimate.standard_error = error * std::sqrt(std::max(sum / weight_sum, 1.0)) *
                              (estimate.name.starts_with("trend") ? trend_factor : 1);
  }
}

MEMSDE_DEFINITION void add_drift_as_trend(FitResult& result) {
  const SeriesModel& model = result.model;
  const double factor =
      Calendar(model.closed_weekdays).get_open_fraction() / (model.kind == Kind::noise ? model.step : 1);
  for (std::size_t i = 0, count = result.parameters.size(); i < count; ++i) {
    Estimate trend = result.parameters[i];
    if (!trend.name.starts_with("drift")) continue;
    trend.name.replace(0, 5, "trend");
    trend.value *= factor;
    if (trend.standard_error) *trend.standard_error *= factor;
    result.parameters.push_back(trend);
  }
}

}  // namespace memsde::detail
