// Measures how well a model describes a dataset, by its scenarios, its residuals and its one-step forecasts.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numbers>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/series/likelihood/series_likelihood.hpp"
#include "memsde/series/predict/forecaster.hpp"
#include "memsde/series/predict/generator.hpp"
#include "memsde/stats/diagnostics.hpp"
#include "memsde/stats/scenario_scores.hpp"

namespace memsde::detail {

/// Returns `extract_stationary_values` of `component` for each row of `scenarios`, which have the times of
/// the longest track of `data`. `model` supplies the nominal step and the calendar.
template <class T>
RowMatrix<T> extract_stationary_rows(const RowMatrix<T>& scenarios, const Dataset& data,
                                     const SeriesModel& model, Index component, bool is_differenced) {
  Dataset scenario(data.kind, {data.track()}, data.components);
  const TimeIndex time_index(scenario, model);
  RowMatrix<T> rows(scenarios.rows(), scenario.size() - (is_differenced ? 1 : 0));
  for (Index path = 0; path < scenarios.rows(); ++path) {
    std::copy_n(&scenarios(path, 0), scenarios.cols(), scenario.tracks[0].values.begin());
    T* next = &rows(path, 0);
    for_each_stationary_value(scenario, time_index, component, is_differenced,
                              [&next](Index, double value) { *next++ = value; });
  }
  if (!rows.allFinite())
    throw Diverged("a generated value underflows the scalar type, so its logarithm is not finite");
  return rows;
}

/// Scores `scenarios` against the values of a noise or the increments of a path, and returns the scores of
/// the component with the largest total variation. Only the total variation uses all tracks. The other scores
/// use the longest, and are NaN if it is too short or constant.
template <class T>
Scores score_worst_component(const RowMatrix<T>& scenarios, const Dataset& data, const SeriesModel& model,
                             Index threads) {
  const bool is_differenced = data.kind != Kind::noise;
  const Dataset longest_track(data.kind, {data.track()}, data.components);
  Scores worst_scores{};
  for (Index i = 0; i < data.dimension(); ++i) {
    const RowMatrix<T> rows = extract_stationary_rows(scenarios, data, model, i, is_differenced);
    const std::vector<double> observed =
        extract_stationary_values(longest_track, {longest_track, model}, i, is_differenced);
    Scores scores{NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    if (longest_track.steps() >= min_increment_count &&
        std::ranges::min(observed) < std::ranges::max(observed)) {
      scores = score_scenarios(map_array(observed.data(), std::ssize(observed)), rows, {.threads = threads});
    }
    if (data.tracks.size() > 1) {
      scores.total_variation =
          total_variation(extract_stationary_values(data, {data, model}, i, is_differenced), as_span(rows));
    }
    if (i == 0 || scores.total_variation > worst_scores.total_variation) worst_scores = scores;
  }
  return worst_scores;
}

/// Tests the normal scores of the one-step errors of `model`, over all tracks and components.
template <std::floating_point T>
Diagnostics diagnose_model(const SeriesModel& model, const SeriesLikelihood<T>& likelihood) {
  const Eigen::ArrayXXd scores = likelihood.compute_residuals(model).normal_scores;
  const TimeIndex& time_index = likelihood.time_index();
  std::vector<Eigen::ArrayXd> sequences;
  for (Index track = 0; track < time_index.track_count(); ++track) {
    for (Index i = 0; i < model.dimension() && time_index.step_count(track) > 0; ++i) {
      sequences.emplace_back(
          scores.col(i).segment(time_index.first_row(track), time_index.step_count(track)));
    }
  }
  return diagnose(sequences);
}

/// Returns the mean of the one-step forecast of each value of `data`, on the scale of `to_level`. It has a
/// row for each time of each track and a column for each component. Networks are evaluated in `T`.
template <std::floating_point T>
Eigen::ArrayXXd compute_one_step_means(const SeriesModel& model, const Dataset& data, Index threads) {
  // The mean of a transformed forecast is computed by the trapezoid rule over the innovation's normal score.
  std::vector<std::pair<double, double>> nodes{{0, 1}};  // each innovation and its weight
  if (!model.transforms.empty() || !model.box_cox.empty()) {
    const double max_score = has_finite_moments(model) ? 6 : 3.1;  // the latter winsorises 0.1%
    nodes.clear();
    for (int i = -24; i <= 24; ++i) {
      const double normal = i / 4.0;
      nodes.emplace_back(model.innovations.from_normal_score(std::clamp(normal, -max_score, max_score)),
                         std::exp(-0.5 * normal * normal) / (4 * std::sqrt(2 * std::numbers::pi)));
    }
  }
  const SeriesLikelihood<T> likelihood(model, data, {.threads = threads});
  const SeriesResiduals residuals = likelihood.compute_residuals(model);
  const TimeIndex& time_index = likelihood.time_index();
  const Dataset levels = apply_box_cox(model, data);
  const bool is_differenced = model.is_differenced();
  std::vector<Lanes<double, 1>> values(nodes.size());
  Eigen::ArrayXXd means(data.size(), data.dimension());
  for (Index i = 0; i < data.dimension(); ++i) {
    const Scaling& scaling = model.scalings[i];
    Index entry = 0;
    double previous_level = 0;
    for_each_stationary_value(levels, time_index, i, false, [&](Index row, double level) {
      const bool is_first =
          row == 0 || time_index.gap(row - 1) == 0;  // of a path, which has no forecast for it
      const double gap = is_differenced && !is_first ? time_index.gap(row - 1) : 1;
      const double mean =
          (likelihood.scaled_values()(row, i) - (is_first ? 0 : residuals.errors(row - 1, i))) *
              scaling.scale +
          (is_differenced ? scaling.trend * gap : scaling.centre);
      for (std::size_t j = 0; j < nodes.size(); ++j) {
        double value = is_first ? scaling.centre
                                : mean + residuals.deviations(row - 1, i) * scaling.scale * nodes[j].first;
        if (!model.transforms.empty() && !is_first)
          value = std::sqrt(gap) * model.transforms[i].value(value / std::sqrt(gap));
        if (is_differenced && !is_first) value += previous_level;
        values[j] = value;
      }
      if (!model.box_cox.empty()) model.box_cox[i].inverse(std::span(values));
      // The differences keep the quadrature's error relative to the deviation.
      const double centre = values[nodes.size() / 2].data()[0];
      double sum = 0;
      for (std::size_t j = 0; j < nodes.size(); ++j) sum += nodes[j].second * (values[j].data()[0] - centre);
      means(entry++, i) = centre + sum;
      previous_level = level;
    });
  }
  return means;
}

/// Returns the R² of the one-step forecasts of a noise's values or a path's increments, averaged over the
/// components. It omits the first `skipped_steps[i]` steps of track i, and returns nothing if the remaining
/// values are all equal. Networks are evaluated in `T`.
template <std::floating_point T>
std::optional<double> compute_one_step_r2(const FittedModel& model, const Dataset& data,
                                          const std::vector<Index>& skipped_steps, Index threads) {
  const WeightedModels list = model.mean_model ? WeightedModels{{*model.mean_model}, {1}}
                                               : list_members(model, &EnsembleMember::weight, false);
  Eigen::ArrayXXd means = Eigen::ArrayXXd::Zero(data.size(), data.dimension());
  for (std::size_t m = 0; m < list.models.size(); ++m)
    means += list.weights[m] * compute_one_step_means<T>(list.models[m], data, threads);
  const bool is_path = data.kind != Kind::noise;
  double sum = 0;
  for (Index i = 0; i < data.dimension(); ++i) {
    std::vector<double> observed;
    std::vector<double> predicted;
    Index first_entry = 0;
    for (std::size_t t = 0; t < data.tracks.size(); ++t) {
      const Trajectory& track = data.tracks[t];
      const auto get_level = [&](Index k) {
        return to_level(data.kind, track.values[k * data.dimension() + i]);
      };
      for (Index k = skipped_steps[t] + (is_path ? 1 : 0); k < data.length(track); ++k) {
        const double previous_level = is_path ? get_level(k - 1) : 0;
        observed.push_back(get_level(k) - previous_level);
        predicted.push_back(means(first_entry + k, i) - previous_level);
      }
      first_entry += data.length(track);
    }
    if (observed.empty() || std::ranges::min(observed) == std::ranges::max(observed)) return std::nullopt;
    sum += r_squared(observed, predicted);
  }
  return sum / static_cast<double>(data.dimension());
}

/// Returns the scores of `path_count` scenarios of `model`, simulated in `T`, against `data`.
template <class T>
Scores score_model_scenarios(const FittedModel& model, const Dataset& data, Index path_count,
                             std::uint64_t seed, Index threads) {
  const RowMatrix<T> scenarios =
      Generator<T>(model, data, data.track(), 0)({.paths = path_count, .seed = seed, .threads = threads});
  return score_worst_component(scenarios, data, model, threads);
}

}  // namespace memsde::detail
