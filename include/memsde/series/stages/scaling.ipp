// The definitions for scaling.hpp.
#pragma once

#include <algorithm>
#include <limits>
#include <numbers>
#include <optional>

#include "memsde/series/stages/match_transform.hpp"
#include "memsde/series/stages/scaling.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION std::vector<double> extract_stationary_values(const Dataset& data,
                                                                const TimeIndex& time_index, Index component,
                                                                bool is_differenced) {
  std::vector<double> values;
  for_each_stationary_value(data, time_index, component, is_differenced,
                            [&](Index, double value) { values.push_back(value); });
  return values;
}

MEMSDE_DEFINITION Dataset apply_box_cox(const SeriesModel& model, Dataset data) {
  for (Trajectory& track : data.tracks) {
    for (Index i = 0; !model.box_cox.empty() && i < std::ssize(track.values); ++i)
      track.values[i] = model.box_cox[i % data.dimension()].forward(track.values[i]);
  }
  return data;
}

MEMSDE_DEFINITION Scaling estimate_scaling(const Dataset& data, const TimeIndex& time_index,
                                           Index component) {
  std::vector<double> values = extract_stationary_values(data, time_index, component, false);
  const MeanAndDeviation moments = compute_moments(values);
  const auto [min_level, max_level] = std::ranges::minmax(values);
  const double magnitude = std::max({-min_level, max_level, data.kind == Kind::log_path ? 1.0 : 0.0});
  Scaling scaling{moments.mean, moments.deviation};
  if (time_index.is_path()) {
    double duration = 0;
    for_each_stationary_value(data, time_index, component, true, [&](Index row, double value) {
      scaling.trend += value * std::sqrt(time_index.gap(row - 1));
      duration += time_index.gap(row - 1);
    });
    scaling.trend /= duration;
    values.clear();
    for_each_stationary_value(data, time_index, component, true, [&](Index row, double value) {
      values.push_back(value - scaling.trend * std::sqrt(time_index.gap(row - 1)));
    });
    scaling.scale = compute_moments(values).deviation;
  }
  require(
      scaling.scale > 4 * std::numeric_limits<double>::epsilon() * magnitude && std::isfinite(scaling.scale),
      concat("fit: the standard deviation of the increments",
             data.dimension() > 1 ? " of component \"" + data.components[component] + '"' : ""),
      scaling.scale, "finite and above rounding error: the fitted values are constant or a straight line");
  return scaling;
}

MEMSDE_DEFINITION ScaledData::ScaledData(const SeriesModel& model, const Dataset& data,
                                         const TimeIndex& time_index, std::optional<std::uint64_t> seed)
    : values(Eigen::ArrayXXd::Zero(data.size() + (model.is_path() ? 0 : time_index.track_count()),
                                   data.dimension())),
      log_jacobians(Eigen::ArrayXd::Zero(values.rows())) {
  const bool is_differenced = model.is_differenced();
  const std::optional<Dataset> box_cox_data =
      model.box_cox.empty() ? std::nullopt : std::optional(apply_box_cox(model, data));
  const Dataset& levels = box_cox_data ? *box_cox_data : data;
  for (Index i = 0; i < data.dimension(); ++i) {
    const Scaling& scaling = model.scalings[i];
    log_jacobians -= std::log(scaling.scale);
    std::vector<double> dequantised_values;
    if (seed && (!model.transforms.empty() || !model.innovations.is_gaussian()))
      dequantised_values =
          dequantise(extract_stationary_values(levels, time_index, i, is_differenced), *seed + i);
    auto next = dequantised_values.begin();
    for_each_stationary_value(levels, time_index, i, is_differenced, [&](Index row, double value) {
      if (!dequantised_values.empty()) value = *next++;
      if (!model.transforms.empty()) {
        const auto [latent, derivative] = model.transforms[i].invert(value);
        value = latent;
        log_jacobians[row] -= std::log(derivative);
      }
      const double gap = is_differenced ? time_index.gap(row - 1) : 0;
      values(row, i) =
          (is_differenced ? value * std::sqrt(gap) - scaling.trend * gap : value - scaling.centre) /
          scaling.scale;
    });
    if (data.kind == Kind::log_path || box_cox_data) {
      for_each_stationary_value(data, time_index, i, false, [&](Index row, double level) {
        log_jacobians[row] += box_cox_data ? model.box_cox[i].log_jacobian(level) : -level;
      });
    }
    if (!model.treats_noise_as_path) continue;
    const MeanAndDeviation moments = compute_moments(extract_stationary_values(levels, time_index, i, false));
    for (Index t = 0; moments.deviation > 0 && t < time_index.track_count(); ++t) {
      const double score = (levels.tracks[t].values[i] - moments.mean) / moments.deviation;
      initial_log_density += (box_cox_data ? model.box_cox[i].log_jacobian(data.tracks[t].values[i]) : 0) -
                             0.5 * (score * score + std::log(2 * std::numbers::pi)) -
                             std::log(moments.deviation);
    }
  }
}

}  // namespace memsde::detail
