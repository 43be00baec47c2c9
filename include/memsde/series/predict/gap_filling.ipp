// The definitions for gap_filling.hpp.
#pragma once

#include "memsde/series/predict/gap_filling.hpp"
#include "memsde/series/stages/match_transform.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION FilledSeries subdivide_gaps(const Dataset& data, const SeriesModel& model) {
  const std::vector<double> times = get_observation_times(data, data.tracks[0], model.step);
  const TimeIndex time_index(data, model);
  const ObservedSteps steps = make_observed_steps(time_index.gaps(0), 1);
  const Calendar calendar(model.closed_weekdays);
  const Index first_row = time_index.first_value_row(0);
  FilledSeries filled{{times[0]}, {0}};
  for (Index i = 1; i < std::ssize(times); ++i) {
    const Index substep_count = steps.start(i + first_row) - steps.start(i + first_row - 1);
    const double substep =
        calendar.compute_duration(times[i - 1], times[i], model.step) / static_cast<double>(substep_count);
    for (Index j = 1; j < substep_count; ++j)
      filled.times.push_back(calendar.add_steps(times[i - 1], static_cast<double>(j), substep));
    filled.observed.push_back(std::ssize(filled.times));
    filled.times.push_back(times[i]);
  }
  return filled;
}

MEMSDE_DEFINITION std::vector<double> interpolate_covariates(const Dataset& data,
                                                             const FilledSeries& filled) {
  const std::vector<double>& known = data.tracks[0].covariates;
  const Index count = std::ssize(data.covariate_names);
  std::vector<double> covariates(known.begin(), known.begin() + count);
  for (Index i = 1; count > 0 && i < std::ssize(filled.observed); ++i) {
    const Index substep_count = filled.observed[i] - filled.observed[i - 1];
    for (Index substep = 1; substep <= substep_count; ++substep) {
      const double fraction = static_cast<double>(substep) / static_cast<double>(substep_count);
      for (Index j = i * count; j < (i + 1) * count; ++j)
        covariates.push_back(std::lerp(known[j - count], known[j], fraction));
    }
  }
  return covariates;
}

MEMSDE_DEFINITION bool is_running_total(const Dataset& data) {
  return data.kind != Kind::noise && data.dimension() == 1 && data.steps() >= min_increment_count &&
         std::ranges::is_sorted(data.tracks[0].values);
}

MEMSDE_DEFINITION void rescale_to_totals(const std::vector<double>& totals, FilledSeries& filled) {
  std::vector<double> increments(totals.size() - 1);
  for (std::size_t i = 0; i < increments.size(); ++i) increments[i] = totals[i + 1] - totals[i];
  std::ranges::sort(increments);
  const double resolution = detect_resolution(increments);
  for (Index path = 0; path < filled.values.rows(); ++path) {
    double* const row = &filled.values(path, 0);
    for (Index i = std::ssize(totals) - 1; i > 0; --i) {
      const Index first = filled.observed[i - 1];
      const Index count = filled.observed[i] - first;
      std::vector<double> sums{0};
      for (Index j = 1; j <= count; ++j)
        sums.push_back(sums.back() + std::max(row[first + j] - row[first + j - 1], 0.0));
      for (Index j = 1; j < count; ++j) {
        const double fraction =
            sums.back() > 0 ? sums[j] / sums.back() : static_cast<double>(j) / static_cast<double>(count);
        const double change = fraction * (totals[i] - totals[i - 1]);
        row[first + j] =
            std::min(totals[i - 1] + (resolution > 0 ? resolution * std::round(change / resolution) : change),
                     totals[i]);
      }
    }
  }
}

MEMSDE_DEFINITION SeriesModel make_bridge_model(SeriesModel model, bool keeps_marginal) {
  require(get_linear_dynamics(model.sde).has_value(), "fill_gaps: dynamics", "neural", "constant or linear");
  model.sde.fitted_steps.longest = 1;
  if (keeps_marginal || !model.is_differenced()) return model;
  model.transforms.clear();
  model.season.log_scales.setZero();
  return model;
}

}  // namespace memsde::detail
