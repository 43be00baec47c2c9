// Converts a series to the input of the Hurst estimators: detrended increments of unit variance.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "memsde/stats/series.hpp"

namespace memsde::detail {

/// A series' increments without linear trend or units.
struct StandardisedIncrements {
  /// Their sum is 0 and their mean square is 1.
  Eigen::ArrayXd values;
  /// Starts at 0, with a mean step of 1.
  Grid grid;
  /// The magnitude of the rounding error in `values`.
  double rounding_error;
};

/// Returns the times of `series`, rescaled to start at 0 with a mean step of 1. Throws if the series is of
/// kind noise and its times are unevenly spaced.
inline Grid make_unit_step_grid(const Series& series) {
  const Index steps = count_steps(series.kind, series.size());
  if (!series.times.empty()) {
    const Grid original_grid = Grid::at(series.times);
    if (!has_equal_steps(original_grid)) {
      require(
          series.kind != Kind::noise, "the longest gap between times", original_grid.longest_step(),
          "the same as the shortest, ", original_grid.shortest_step(),
          ", in a series of kind noise; use fit, which models gaps, or omit the times to ignore the gaps");
      const double mean_step = (original_grid.end() - original_grid.start()) / static_cast<double>(steps);
      std::vector<double> times = series.times;
      for (double& time : times) time = (time - original_grid.start()) / mean_step;
      return Grid::at(std::move(times));
    }
  }
  return Grid::uniform(0, static_cast<double>(steps), steps);
}

/// Validates `series` and returns its detrended, standardised increments. Throws if they are only rounding
/// error.
inline StandardisedIncrements compute_standardised_increments(const Series& series) {
  validate(series);
  const Grid grid = make_unit_step_grid(series);
  Eigen::ArrayXd values(series.size());
  double max_magnitude = series.kind == Kind::log_path ? 1 : std::numeric_limits<double>::min();
  for (Index i = 0; i < values.size(); ++i) {
    values[i] = to_level(series.kind, series.values[i]);
    max_magnitude = std::max(max_magnitude, std::abs(values[i]));
  }
  const double scale =
      std::ldexp(1.0, std::ilogb(max_magnitude));  // a power of two, so that dividing is exact
  for (double& value : values) value /= scale;
  if (series.kind != Kind::noise) {
    for (Index k = 0; k < grid.steps(); ++k) values[k] = values[k + 1] - values[k];
    values.conservativeResize(grid.steps());
  }
  // The second pass removes the rounding error that the first leaves if the mean is large.
  for (int pass = 0; pass < 2; ++pass) {
    const double trend = values.sum() / grid.end();
    for (Index k = 0; k < grid.steps(); ++k) values[k] -= trend * grid.step(k);
  }
  const double deviation = compute_moments(values).deviation;
  const double rounding_error = 4 * std::numeric_limits<double>::epsilon() * (max_magnitude / scale);
  require(deviation > rounding_error, "the standard deviation of the series' increments", deviation * scale,
          "above rounding error: the series is constant or a straight line");
  values /= deviation;
  return {std::move(values), grid, rounding_error / deviation};
}

/// Throws, naming `method`, unless the time steps of `increments` are equal.
inline void require_equal_steps(const StandardisedIncrements& increments, std::string_view method) {
  if (increments.grid.is_uniform()) return;
  throw_invalid_argument("the times are unevenly spaced, but ", method,
                         " requires equal time steps; the method likelihood accepts uneven times");
}

}  // namespace memsde::detail
