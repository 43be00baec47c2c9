// The stages of a series model that are constant during training: from observed values to values of order
// one.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "memsde/math/standardise.hpp"
#include "memsde/series/model/time_index.hpp"

namespace memsde::detail {

/// Calls `visit(row, value)` for each level of `component`, or, if `is_differenced`, for each increment
/// divided by the square root of its gap. `row` indexes `time_index`, whose last track may extend beyond
/// `data`.
template <class Visit>
void for_each_stationary_value(const Dataset& data, const TimeIndex& time_index, Index component,
                               bool is_differenced, Visit visit) {
  for (Index t = 0; t < time_index.track_count(); ++t) {
    const Trajectory& track = data.tracks[t];
    const Index first = time_index.first_value_row(t);
    double previous = 0;
    for (Index i = 0; i < data.length(track); ++i) {
      const double level = to_level(data.kind, track.values[i * data.dimension() + component]);
      if (!is_differenced) visit(first + i, level);
      if (is_differenced && i > 0)
        visit(first + i, (level - previous) / std::sqrt(time_index.gap(first + i - 1)));
      previous = level;
    }
  }
}

/// Returns the values that `for_each_stationary_value` visits.
std::vector<double> extract_stationary_values(const Dataset& data, const TimeIndex& time_index,
                                              Index component, bool is_differenced);

/// Returns the mean and the standard deviation of `values`.
inline MeanAndDeviation compute_moments(const std::vector<double>& values) {
  return compute_moments(Eigen::ArrayXd(view_as_array(values)));
}

/// Returns `data` with the `BoxCox` of `model` applied to each value.
Dataset apply_box_cox(const SeriesModel& model, Dataset data);

/// Returns the number of parameters in the transforms of `model`.
inline double count_transform_parameters(const SeriesModel& model) {
  std::size_t count = model.box_cox.size();
  // Two of a spline's knots are redundant with the mean and the scale.
  for (const Transform& transform : model.transforms) count += transform.value_knots().size() - 2;
  return static_cast<double>(count);
}

/// Returns the scaling of `component`. The centre is the mean level. The scale is the standard deviation of a
/// noise's values, or of a path's detrended increments over one nominal step. A noise has no trend. Throws
/// `InvalidArgument` if the scale is at the level of rounding error.
Scaling estimate_scaling(const Dataset& data, const TimeIndex& time_index, Index component);

/// The data after Box-Cox, differencing, the spline transform and the scaling.
struct ScaledData {
  /// A row for each row of the time index that the data cover, and a column for each component.
  Eigen::ArrayXXd values;
  /// For each row, the term that turns a log-density of `values` into one of the observed values.
  Eigen::ArrayXd log_jacobians;
  /// If a noise is treated as a path, the log-density of the first value of each track under a normal
  /// distribution of the levels. It makes the likelihood comparable with that of a model of the levels.
  double initial_log_density = 0;

  /// With a `seed`, ties are dequantised if the model has a transform or non-Gaussian innovations. Such a
  /// model could otherwise give them an unbounded density.
  ScaledData(const SeriesModel& model, const Dataset& data, const TimeIndex& time_index,
             std::optional<std::uint64_t> seed = std::nullopt);
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/stages/scaling.ipp"
#endif
