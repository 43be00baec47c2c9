// Simulates a series model from a `FilterState` on SIMD lanes of paths, and writes values in the data's
// units.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "memsde/series/predict/future_noise.hpp"
#include "memsde/solve/observers/observer.hpp"

namespace memsde::detail {

/// A model conditioned on a history.
template <class T>
struct ConditionalModel {
  FilterState<T> state;
  FutureNoise<T> noise;

  /// The first four arguments are those of `FilterState`. `origin` is a row of `time_index`.
  ConditionalModel(const SeriesModel& model, const Dataset& history, TimeIndex time_index,
                   bool approximate_fields = false, std::optional<Index> origin = std::nullopt)
      : state(model, history, std::move(time_index), approximate_fields),
        noise(state, origin.value_or(state.origin())) {}
};

/// Simulates one block of paths, one tile of steps at a time. Each tile passes through the model's stages
/// from the noise to the observations: the SDE, the observation error, the regression, the scaling, the
/// spline transform, differencing and Box-Cox.
template <class T>
class PathSampler {
  using V = Lanes<T>;

 public:
  /// Path p is written to `rows + p·stride`, with the components of each step adjacent. `filter_state` and
  /// `options` must outlive this object.
  PathSampler(const FilterState<T>& filter_state, const SimulateOptions& options,
              NoiseSampler<T> sample_noise, T* rows, Index stride)
      : filter_state_(filter_state),
        options_(options),
        sample_noise_(std::move(sample_noise)),
        rows_(rows),
        stride_(stride) {
    if (filter_state.piecewise_fields()) piecewise_fields_.emplace(*filter_state.piecewise_fields(), false);
  }

  /// Simulates `paths`, with one block for each of `samplers`. Their steps are interleaved to hide the
  /// latency of the field evaluations.
  static void sample_blocks(std::span<PathSampler> samplers, const Block& paths) {
    samplers = samplers.first(divide_ceil(paths.live, V::size));
    for (Index n = 0; n < std::ssize(samplers); ++n)
      samplers[n].start_block({paths.first + n * V::size, std::min(V::size, paths.live - n * V::size)});
    const Index step_count = samplers[0].filter_state_.step_count();
    for (Index first = 0; first < step_count; first += tile_steps) {
      const Index count = std::min(tile_steps, step_count - first);
      for (Index i = 0; i < samplers[0].dimension_; ++i) {
        for (PathSampler& sampler : samplers)
          sampler.sample_noise_(sampler.block_, i, first, count, sampler.tile_.data());
        advance_states(samplers, i, first, count);
        for (PathSampler& sampler : samplers) sampler.convert_to_observations(i, first, count);
      }
      for (const PathSampler& sampler : samplers) sampler.store_tile(first, count);
    }
  }

 private:
  /// Resets the states to the end of the history, for the paths of `block`.
  void start_block(const Block& block) {
    block_ = block;
    for (Index i = 0; i < dimension_; ++i) states_[i] = filter_state_.last_state(i);
    std::fill(level_changes_.begin(), level_changes_.end(), V(0));
  }

  /// Copies the values of `count` steps from `first` to the output. Throws `Diverged` if one is not finite.
  void store_tile(Index first, Index count) const {
    const V* const values = dimension_ == 1 ? tile_.data() : values_.data();
    V nan_accumulator = 0;  // becomes NaN if any value is not finite
    for (Index k = 0; k < count * dimension_; ++k)
      nan_accumulator = multiply_add(values[k], V(0), nan_accumulator);
    if (std::isnan(sum_lanes(nan_accumulator))) {
      throw Diverged(concat("a generated value is not finite by step ", first + count,
                            ": the model is explosive, or its values overflow the scalar type"));
    }
    Tile<T>{block_, first, count, dimension_, values}.copy_to(
        rows_ + block_.first * stride_ + first * dimension_, stride_);
  }

  /// Advances component `i` by `count` steps from `first`, and replaces the noise in each tile by the states.
  static void advance_states(std::span<PathSampler> samplers, Index i, Index first, Index count) {
    PathSampler& first_sampler = samplers[0];
    if (first_sampler.linear_dynamics_) {
      for (PathSampler& sampler : samplers) sampler.advance_linear(i, first, count);
    } else if (first_sampler.piecewise_fields_) {
      advance_nonlinear(samplers, i, first, count, [&first_sampler](const V& state) {
        return (*first_sampler.piecewise_fields_)(state);
      });
    } else {
      advance_nonlinear(samplers, i, first, count, [&first_sampler](const V& state) {
        *first_sampler.drift_.inputs() = *first_sampler.diffusion_.inputs() = state;
        return std::array{*first_sampler.drift_.forward(), *first_sampler.diffusion_.forward()};
      });
    }
  }

  /// The kernel of `advance_states` for constant or linear dynamics.
  MEMSDE_KERNEL void advance_linear(Index i, Index first, Index count) {
    const auto [intercept, slope, diffusion] = linear_dynamics_.value_or(LinearDynamics{});
    V state = states_[i];
    for (Index k = 0; k < count; ++k) {
      const GapTransition& transition = filter_state_.transition(first + k);
      const V forcing = multiply_add(V(diffusion), tile_[k], V(intercept * transition.drift_weight));
      // The slope's term is added separately, because in float 1 + slope·drift_weight could round to 1.
      state = multiply_add(V(transition.retention_factor), state,
                           multiply_add(V(slope * transition.drift_weight), state, forcing));
      tile_[k] = state;
    }
    states_[i] = state;
  }

  /// The kernel of `advance_states` for any dynamics. `fields(state)` returns the drift and the diffusion.
  template <class Fields>
  static MEMSDE_KERNEL void advance_nonlinear(std::span<PathSampler> samplers, Index i, Index first,
                                              Index count, Fields fields) {
    for (Index k = 0; k < count; ++k) {
      const GapTransition transition = samplers[0].filter_state_.transition(first + k);
      for (PathSampler& sampler : samplers) {
        V& state = sampler.states_[i];
        const auto [drift, diffusion] = fields(state);
        sampler.tile_[k] = state = multiply_add(
            diffusion, sampler.tile_[k],
            multiply_add(V(transition.drift_weight), drift, transition.retention_factor * state));
      }
    }
  }

  /// Replaces the states of component `i` in the tile by values in the data's units.
  void convert_to_observations(Index i, Index first, Index count) {
    if (!linear_dynamics_ && model_.observation_scale) add_observation_errors(i, first, count);
    const RegressionStage& regression = filter_state_.regression();
    for (Index k = 0; !regression.is_identity() && k < count; ++k)
      tile_[k] =
          regression.inverse(filter_state_.get_end_row(first + k), i, tile_[k], &unmixed_[k], tile_steps);
    restore_units(i, first, count);
    for (Index k = 0; dimension_ > 1 && k < count; ++k) values_[k * dimension_ + i] = tile_[k];
  }

  /// Adds Gaussian observation errors to the tile. For linear dynamics the noise's table already includes
  /// them.
  void add_observation_errors(Index i, Index first, Index count) {
    std::vector<V> errors(tile_steps);
    Normals(options_.seed, i, StreamPurpose::observation)
        .draw_across_paths(options_.first_path + block_.first, block_.live, first, count, errors.data());
    for (Index k = 0; k < count; ++k) tile_[k] += model_.observation_scale.value_or(0) * errors[k];
  }

  /// Inverts the scaling, applies the transform, and integrates increments or exponentiates logarithms as
  /// needed.
  MEMSDE_KERNEL void restore_units(Index i, Index first, Index count) {
    const Scaling& scaling = model_.scalings[i];
    const bool is_differenced = model_.is_differenced();
    const bool is_log_path = model_.kind == Kind::log_path;
    const BoxCox* const box_cox = model_.box_cox.empty() ? nullptr : &model_.box_cox[i];
    double last_value = is_differenced ? filter_state_.last_values()[i] : 0;
    if (is_differenced && box_cox != nullptr) last_value = box_cox->forward(last_value);
    for (Index k = 0; k < count; ++k) {
      const double gap = is_differenced ? filter_state_.gap(first + k) : 1;
      V level =
          multiply_add(tile_[k], V(scaling.scale), V(is_differenced ? scaling.trend * gap : scaling.centre));
      if (!model_.transforms.empty()) {
        const double sqrt_gap = std::sqrt(gap);
        const double inverse_sqrt_gap = 1 / sqrt_gap;
        level = map_lanes(level, [&](T latent) {
          return static_cast<T>(sqrt_gap * model_.transforms[i].value(latent * inverse_sqrt_gap));
        });
      }
      if (is_differenced) {
        level_changes_[i] += level;
        tile_[k] = is_log_path ? last_value * exp(level_changes_[i]) : last_value + level_changes_[i];
      } else {
        tile_[k] = is_log_path ? exp(level) : level;
      }
    }
    if (box_cox != nullptr) box_cox->inverse(std::span(tile_).first(count));
  }

  const FilterState<T>& filter_state_;
  const SimulateOptions& options_;
  NoiseSampler<T> sample_noise_;
  T* rows_;
  Index stride_;
  Block block_{};
  const SeriesModel& model_ = filter_state_.model();
  Index dimension_ = model_.dimension();
  std::optional<LinearDynamics> linear_dynamics_ = get_linear_dynamics(model_.sde);
  MlpEvaluator<V> drift_{model_.sde.drift, false};
  MlpEvaluator<V> diffusion_{model_.sde.diffusion, false};
  std::optional<Piecewise<2>::Evaluator<V>> piecewise_fields_;
  std::vector<V> states_ = std::vector<V>(dimension_);
  /// The change in a differenced model's levels since the last observation.
  std::vector<V> level_changes_ = std::vector<V>(dimension_);
  /// One component's current tile, which each stage transforms in place.
  std::vector<V> tile_ = std::vector<V>(tile_steps);
  /// Each component's tile after the mixing is inverted, and before the season is restored.
  std::vector<V> unmixed_ = std::vector<V>(tile_steps * dimension_);
  /// The finished tiles of all components, interleaved by step.
  std::vector<V> values_ = std::vector<V>(tile_steps * dimension_);
};

/// Simulates the future steps of `filter_state`, and writes path p to `rows + p·stride`. `make_sampler` is
/// called once for each `PathSampler`.
template <class T>
void sample_future_values(const FilterState<T>& filter_state, const SimulateOptions& options,
                          const std::function<NoiseSampler<T>()>& make_sampler, T* rows, Index stride) {
  // Piecewise fields are latency-bound. Two interleaved blocks hide that, if enough paths remain for all
  // threads.
  const Index interleaved_blocks = filter_state.piecewise_fields() && options.paths >= 1024 ? 2 : 1;
  const BlockPartition blocks(options.paths, interleaved_blocks * Lanes<T>::size);
  Threads{}.run({blocks.tasks(), options.threads}, [&] {
    std::vector<PathSampler<T>> samplers;
    samplers.reserve(interleaved_blocks);
    for (Index n = 0; n < interleaved_blocks; ++n)
      samplers.emplace_back(filter_state, options, make_sampler(), rows, stride);
    return [&blocks, samplers = std::move(samplers)](Index task) mutable {
      blocks.for_each_block(
          task, [&samplers](const Block& paths) { PathSampler<T>::sample_blocks(samplers, paths); });
    };
  });
}

/// Returns a row for each path: the last observed values of a path or log-path, followed by the simulated
/// ones.
template <class T>
RowMatrix<T> sample_series(const FilterState<T>& filter_state, const SimulateOptions& options,
                           const std::function<NoiseSampler<T>()>& make_sampler) {
  const auto initial_value_count = std::ssize(filter_state.last_values());
  RowMatrix<T> values =
      allocate_rows<T>("the size of the generated values", options.paths,
                       initial_value_count + filter_state.step_count() * filter_state.model().dimension());
  sample_future_values<T>(filter_state, options, make_sampler, values.data() + initial_value_count,
                          values.cols());
  for (Index i = 0; i < initial_value_count; ++i)
    values.col(i).setConstant(static_cast<T>(filter_state.last_values()[i]));
  return values;
}

}  // namespace memsde::detail
