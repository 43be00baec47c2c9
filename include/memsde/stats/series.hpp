// An observed scalar series in its original units, and its validation.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "memsde/core/enum_names.hpp"
#include "memsde/core/grid.hpp"
#include "memsde/math/standardise.hpp"

namespace memsde {

/// How a series' values relate to the increments that a model describes.
enum class Kind {
  noise,     ///< Stationary increments, such as returns or yearly river levels.
  path,      ///< Levels whose differences are the increments, such as a position.
  log_path,  ///< Positive levels whose logarithms form a path, such as prices.
};

/// An observed scalar series.
struct Series {
  /// In chronological order.
  std::vector<double> values;
  Kind kind;
  /// One time for each value, or empty if the values are one time unit apart.
  std::vector<double> times;

  /// `series_kind` has no default, because a wrong kind silently gives a wrong model.
  Series(std::vector<double> series_values, Kind series_kind, std::vector<double> series_times = {})
      : values(std::move(series_values)), kind(series_kind), times(std::move(series_times)) {}

  Index size() const { return std::ssize(values); }
};

namespace detail {

constexpr auto get_enum_names(Kind) { return std::array{"noise"sv, "path"sv, "log-path"sv}; }

/// The minimum number of increments in a series that is fitted or analysed.
inline constexpr Index min_increment_count = 10;

/// Returns the number of increments in `value_count` values. A series of kind noise has one for each value,
/// because its state starts at zero.
inline Index count_steps(Kind kind, Index value_count) {
  return kind == Kind::noise ? value_count : value_count - 1;
}

/// Returns `value` on the scale on which it is modelled: its logarithm for a log-path, and itself otherwise.
inline double to_level(Kind kind, double value) { return kind == Kind::log_path ? std::log(value) : value; }

/// Returns whether the steps of `grid` are equal within 0.1%, which accepts rounded decimal years.
inline bool has_equal_steps(const Grid& grid) { return grid.longest_step() <= 1.001 * grid.shortest_step(); }

/// Throws unless `values` are finite (and positive for a log-path), and `times` are empty or increasing with
/// `component_count` values for each. `error_prefix` precedes "values" and "times" in messages.
inline void validate_observations(const std::string& error_prefix, Kind kind,
                                  const std::vector<double>& values, const std::vector<double>& times,
                                  Index component_count = 1) {
  require_all_finite(error_prefix + " values", values);
  require_between("the number of values", std::ssize(values), 0, limits::steps);
  for (std::size_t i = 0; kind == Kind::log_path && i < values.size(); ++i) {
    if (values[i] > 0) continue;
    require(false, concat(error_prefix, " values[", i, "]"), values[i],
            "positive in a log-path; remove it if it is a missing-value code");
  }
  if (times.empty()) return;
  require(std::ssize(times) * component_count == std::ssize(values), "the number of times", times.size(),
          "the number of values, ", std::ssize(values) / component_count);
  require_increasing(error_prefix + " times", times);
}

/// Throws if there are several `values` and all are equal.
inline void require_non_constant(const std::vector<double>& values) {
  if (values.size() > 1 && std::equal(values.begin() + 1, values.end(), values.begin())) {
    throw_invalid_argument("the series is constant (every value is ", values[0], "), but must vary");
  }
}

/// Throws if `step_count`, the number of increments in `value_count` values, is below `min_increment_count`.
inline void require_min_step_count(Index value_count, Index step_count) {
  if (step_count >= min_increment_count) return;
  throw_invalid_argument("the series is too short: it has ", value_count, " values, but needs ",
                         min_increment_count + value_count - step_count);
}

/// Throws unless `series` is valid, not constant, and long enough to analyse.
inline void validate(const Series& series) {
  validate_observations("the series'", series.kind, series.values, series.times);
  require_non_constant(series.values);
  require_min_step_count(series.size(), count_steps(series.kind, series.size()));
}

}  // namespace detail
}  // namespace memsde
