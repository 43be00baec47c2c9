// A series model applied to a history: the starting point of scenarios and forecasts.
#pragma once

#include <array>
#include <concepts>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/series/likelihood/series_inversion.hpp"
#include "memsde/series/stages/regression.hpp"
#include "memsde/series/stages/scaling.hpp"
#include "memsde/solve/piecewise.hpp"

namespace memsde::detail {

/// The state of a model at an origin, and the deterministic coefficients of the future steps. An index `k`
/// counts those steps from 0. The origin is the end of the history unless it is moved.
template <std::floating_point T>
class FilterState {
 public:
  /// `history` is one track, which for a noise may be empty. `time_index` and the track's covariates cover it
  /// and the future steps. With `approximate_fields`, neural fields are replaced by piecewise cubics where
  /// those are accurate.
  FilterState(SeriesModel model, const Dataset& history, TimeIndex time_index,
              bool approximate_fields = false)
      : model_(std::move(model)),
        time_index_(std::move(time_index)),
        regressors_(model_, history, time_index_),
        regression_(model_, regressors_, time_index_),
        inversion_(model_, time_index_, regression_.forward(ScaledData(model_, history, time_index_).values),
                   0),
        values_(model_.is_path() ? history.tracks[0].values : std::vector<double>()) {
    move_origin(past_increments().rows(), time_index_.step_count(0) - past_increments().rows());
    if (approximate_fields) fit_piecewise_fields();
  }

  // Its members refer to each other.
  FilterState(const FilterState&) = delete;

  /// Makes the `step_count` steps from row `origin` of the time index the future ones.
  void move_origin(Index origin, Index step_count) {
    origin_ = origin;
    const GapTransitionBuilder transition_builder(model_);
    transitions_.clear();
    for (Index k = 0; k < step_count; ++k) transitions_.push_back(transition_builder(gap(k)));
  }

  const SeriesModel& model() const { return model_; }
  const TimeIndex& time_index() const { return time_index_; }
  const RegressionStage& regression() const { return regression_; }
  /// The noise increments of the whole history, with a row for each step and a column for each component.
  const Eigen::ArrayXXd& past_increments() const { return inversion_.increments(); }

  Index origin() const { return origin_; }
  /// The number of future steps.
  Index step_count() const { return std::ssize(transitions_); }
  /// The row of the time index at which step `k` ends.
  Index get_end_row(Index k) const { return origin_ + k + 1; }
  double gap(Index k) const { return time_index_.gap(origin_ + k); }
  const GapTransition& transition(Index k) const { return transitions_[k]; }

  double last_state(Index component) const { return inversion_.states()(origin_, component); }
  /// The observation of each component at the origin, in the data's units. Empty unless the model is a path.
  std::span<const double> last_values() const {
    if (!model_.is_path()) return {};
    return std::span(values_).subspan(origin_ * model_.dimension(), model_.dimension());
  }

  /// The approximations of the drift and the diffusion, if they were requested and are accurate.
  const std::optional<Piecewise<2>>& piecewise_fields() const { return piecewise_fields_; }

 private:
  /// Approximates both networks to 1e-6 within 16 standard deviations of the data's mean. If that fails, the
  /// networks themselves are used.
  void fit_piecewise_fields() {
    const FittedSde& sde = model_.sde;
    if (!is_smooth_scalar_function(sde.drift) || !is_smooth_scalar_function(sde.diffusion)) return;
    const double max_abs_input = 16 / sde.drift.options().input_scale;
    try {
      piecewise_fields_.emplace(std::array{sde.drift, sde.diffusion}, -max_abs_input, max_abs_input, 1e-6);
    } catch (const InvalidArgument&) {
      piecewise_fields_.reset();
    }
  }

  SeriesModel model_;
  TimeIndex time_index_;
  Regressors regressors_;
  RegressionStage regression_;
  SeriesInversion<double> inversion_;
  std::vector<double> values_;
  Index origin_ = 0;
  std::vector<GapTransition> transitions_;
  std::optional<Piecewise<2>> piecewise_fields_;
};

/// Returns `track` as the only track of a dataset with the kind, the components and the covariates of `data`.
inline Dataset select_single_track(const Dataset& data, Trajectory track) {
  Dataset result(data.kind, {std::move(track)}, data.components);
  result.covariate_names = data.covariate_names;
  return result;
}

/// Returns the history from which a new series starts: the first value of the only track of `data`, or no
/// value unless `model` is a path. It keeps all the covariates.
inline Dataset make_initial_history(const SeriesModel& model, Dataset data) {
  data.tracks[0].values.resize(model.is_path() ? data.dimension() : 0);
  return data;
}

}  // namespace memsde::detail
