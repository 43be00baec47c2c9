// Samples the missing values of a track, conditional on the observations on both sides of each gap.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "memsde/recursion/step.hpp"
#include "memsde/series/model/ensemble.hpp"
#include "memsde/series/predict/path_sampler.hpp"

namespace memsde {

/// The result of `fill_gaps`.
struct FilledSeries {
  /// The track's times, with each gap divided into nominal steps.
  std::vector<double> times = {};
  /// The indices in `times` of the track's observations.
  std::vector<Index> observed = {};
  /// A row for each path, in the order of `Trajectory::values`. Every row contains the observed values.
  RowMatrix<double> values = {};
};

namespace detail {

/// Returns the `times` and the `observed` indices for `data`, which is one track of `model`.
FilledSeries subdivide_gaps(const Dataset& data, const SeriesModel& model);

/// Returns the covariates of the only track of `data` at the times of `filled`, by linear interpolation.
std::vector<double> interpolate_covariates(const Dataset& data, const FilledSeries& filled);

/// Returns whether `data` is one scalar path that never decreases, such as a running total.
bool is_running_total(const Dataset& data);

/// Converts each row of `filled.values`, a sample that is not conditional on `totals`, to one that passes
/// through them and never decreases. Each gap's total change is divided in proportion to the row's positive
/// increments.
void rescale_to_totals(const std::vector<double>& totals, FilledSeries& filled);

/// Returns `model` in a form that divides every gap into nominal steps. Unless `keeps_marginal`, a
/// differenced model also loses its transform and its seasonal scale, because the increment across a gap does
/// not determine the sum of the transformed or rescaled increments within it. Throws `InvalidArgument` for
/// neural dynamics.
SeriesModel make_bridge_model(SeriesModel model, bool keeps_marginal);

/// A view of a table with its gains and readouts exchanged. Running the recursion on it in reverse time
/// multiplies by the transpose of the table's linear map from normals to increments.
template <class T>
struct TransposedTable {
  const Table<T>& table;

  Index rank() const { return table.rank(); }

  TableRow<const T> row(Index k) const {
    TableRow<const T> result = table.row(k);
    std::swap(result.gain, result.readout);
    return result;
  }
};

/// Samples the noise at every substep, conditional on the noise that was observed across each gap. It uses
/// Matheron's rule: an unconditional sample, plus the best linear prediction from that sample's residuals.
template <std::floating_point T>
class ConditionalNoise {
  using V = Lanes<T>;

 public:
  /// `final_state` has filtered all observations. `initial` is at the first time, and has every substep
  /// in its future. Both must outlive this object.
  ConditionalNoise(const FilterState<T>& final_state, const ConditionalModel<T>& initial)
      : observed_increments_(final_state.past_increments()),
        model_(initial.state.model()),
        future_noise_(initial.noise),
        steps_(make_observed_steps(final_state.time_index().gaps(0), 1)),
        observation_(get_linear_observation(model_)),
        plan_(initial.noise.get_plan(0)) {
    const Innovations& distribution = model_.innovations;
    const SeriesWhitening whitening(model_, steps_, observed_increments_.transpose());
    const InnovationDensity density(distribution, whitening.innovations());
    volatilities_ = whitening.innovations();
    for (Index i = 0; i < volatilities_.size(); ++i) {
      volatilities_(i) = std::sqrt(density.variance(i % model_.dimension(), i / model_.dimension()));
    }
  }

  /// Returns the increment of `component` at every substep, with one path of `block` in each lane.
  std::vector<V> sample_component(const SimulateOptions& options, const Block& block, Index component) const {
    std::vector<V> normals(round_up(steps_.grid.steps(), tile_steps));
    Normals(options.seed, component)
        .draw_across_paths(options.first_path + block.first, block.live, 0, std::ssize(normals),
                           normals.data());
    for (Index k = 0; k < steps_.count(); ++k) {
      for (Index i = steps_.start(k); i < steps_.start(k + 1); ++i) {
        normals[i] = plan_.standardise(normals[i]) * volatilities_(component, k);
      }
    }
    // Whitening followed by its adjoint multiplies the residuals by the inverse of their covariance.
    SeriesWhitening whitening(model_, steps_, compute_residuals(apply_colouring_filter(normals), component));
    add_correction(whitening.backward(whitening.innovations(), Eigen::ArrayXd::Zero(steps_.count()), {}),
                   normals);
    return apply_colouring_filter(normals);
  }

 private:
  double get_retention_factor(Index substep) const {
    return observation_.retention(steps_.grid.step(substep));
  }

  /// Returns the noise increments that the recursion produces from `normals`.
  std::vector<V> apply_colouring_filter(std::vector<V> normals) const {
    std::vector<V> memory(plan_.state_size(), V(0));
    plan_.recursion().advance(0, steps_.grid.steps(), memory.data(), normals.data(), normals.data());
    std::vector<V> filter_state(future_noise_.filter_state_size(), V(0));
    AssignmentList list;
    for (Index i = 0; !filter_state.empty() && i < steps_.grid.steps(); ++i)
      normals[i] = future_noise_.apply_filters(i, filter_state.data(), normals[i], list);
    return normals;
  }

  /// Returns the observed noise of each gap minus that which the substeps' `increments` accumulate, with a
  /// row for each lane.
  Eigen::ArrayXXd compute_residuals(const std::vector<V>& increments, Index component) const {
    Eigen::ArrayXXd residuals(V::size, steps_.count());
    for (Index k = 0; k < steps_.count(); ++k) {
      V accumulated = 0;
      for (Index i = steps_.start(k); i < steps_.start(k + 1); ++i)
        accumulated = get_retention_factor(i) * accumulated + increments[i];
      (observed_increments_(k, component) - accumulated).store(&residuals(0, k));
    }
    return residuals;
  }

  /// Multiplies `weights`, one for each gap, by the transposes of the accumulation and of the colouring
  /// filter, and adds the result to `normals`.
  void add_correction(const Eigen::ArrayXXd& weights, std::vector<V>& normals) const {
    const TransposedTable<T> transposed{plan_.recursion().table()};
    std::vector<V> filter_state_bar(future_noise_.filter_state_size(), V(0));
    AssignmentList list;
    std::vector<V> memory_bar(plan_.state_size(), V(0));
    for (Index k = steps_.count() - 1; k >= 0; --k) {
      V weight = V::load(&weights(0, k));
      for (Index i = steps_.start(k + 1) - 1; i >= steps_.start(k); --i) {
        const V input_bar = filter_state_bar.empty() ? weight
                                                     : future_noise_.apply_filters_transposed(
                                                           i, filter_state_bar.data(), weight, list);
        V correction;
        advance_recursion<1>(transposed, i, memory_bar.data(), &input_bar, &correction);
        normals[i] += correction;
        weight *= get_retention_factor(i);
      }
    }
  }

  const Eigen::ArrayXXd& observed_increments_;
  const SeriesModel& model_;
  const FutureNoise<T>& future_noise_;
  ObservedSteps steps_;
  LinearObservation observation_;
  DrivenPlan<T> plan_;
  Eigen::ArrayXXd volatilities_;  // a row for each component, and a column for each gap
};

/// Implements `fill_gaps` (fit/fill_gaps.hpp) for `track`, which is one of the model's.
template <std::floating_point T>
FilledSeries fill_track_gaps(const FittedModel& model, const Trajectory& track,
                             const SimulateOptions& options) {
  const Dataset data = prepare_history(model, select_single_track(model.data, track));
  require(data.size() > 1, "fill_gaps: the length of the track", 1, "at least 2");
  FilledSeries filled = subdivide_gaps(data, model);
  Dataset initial_history = make_initial_history(model, data);
  initial_history.tracks[0].covariates = interpolate_covariates(data, filled);
  const bool is_total = is_running_total(data);
  const SeriesModel bridge_model = make_bridge_model(model, is_total);
  const ConditionalModel<T> initial(bridge_model, initial_history,
                                    make_time_index(model, filled.times, std::ssize(filled.times)));
  if (is_total) {
    filled.values =
        sample_series<T>(initial.state, options, [&] { return initial.noise.make_sampler(options); });
    rescale_to_totals(data.tracks[0].values, filled);
  } else {
    const FilterState<T> final_state(bridge_model, data, TimeIndex(data, model));
    const ConditionalNoise<T> noise(final_state, initial);
    filled.values = sample_series<T>(initial.state, options, [&]() -> NoiseSampler<T> {
      return [&, increments = std::vector<std::vector<Lanes<T>>>(model.dimension())](
                 const Block& block, Index component, Index first, Index count, Lanes<T>* out) mutable {
        if (first == 0) increments[component] = noise.sample_component(options, block, component);
        std::copy_n(increments[component].begin() + first, count, out);
      };
    });
  }
  // The samples match the observations only up to rounding error, so store the exact values.
  for (Index i = 0; i < std::ssize(track.values); ++i) {
    const Index column = filled.observed[i / model.dimension()] * model.dimension() + i % model.dimension();
    filled.values.col(column).setConstant(track.values[i]);
  }
  return filled;
}

}  // namespace detail
}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/predict/gap_filling.ipp"
#endif
