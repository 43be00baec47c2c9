// A latent SDE's observed tracks, and their placement on the common grid on which it is stepped.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "memsde/core/allocation.hpp"
#include "memsde/core/grid.hpp"

namespace memsde {

/// Noisy observations of one path. `values` has one row for each of `times` and one column for each
/// component. NaN marks a value that was not observed.
struct Track {
  std::vector<double> times;
  Eigen::MatrixXd values;

  Track(std::vector<double> observation_times, Eigen::MatrixXd observed_values)
      : times(std::move(observation_times)), values(std::move(observed_values)) {}
  Track(std::vector<double> observation_times, const std::vector<double>& observed_values)
      : times(std::move(observation_times)),
        values(Eigen::Map<const Eigen::VectorXd>(observed_values.data(), std::ssize(observed_values))) {}
};

namespace detail {

/// Throws unless there is a track, and all have the same columns and one row of values for each time.
inline void validate_tracks(const std::vector<Track>& tracks) {
  require(!tracks.empty(), "the number of tracks", 0, "at least 1");
  require_between("the number of a track's columns", tracks.front().values.cols(), 1, limits::dimension);
  for (const Track& track : tracks) {
    require(!track.times.empty() && track.values.rows() == std::ssize(track.times),
            "the number of a track's values", track.values.rows(), "at least 1, and that of its times, ",
            track.times.size());
    require(track.values.cols() == tracks.front().values.cols(), "the number of a track's columns",
            track.values.cols(), "that of the first track, ", tracks.front().values.cols());
  }
}

/// Validates `tracks`, and returns the grid of their times and the extra times in `knots`. Unless
/// `longest_step` is 0, each longer interval is divided into equal steps of at most that length.
inline Grid make_common_grid(const std::vector<Track>& tracks, std::vector<double> knots,
                             double longest_step) {
  validate_tracks(tracks);
  for (const Track& track : tracks) knots.insert(knots.end(), track.times.begin(), track.times.end());
  require_all_finite("the tracks' times", knots);
  std::ranges::sort(knots);
  const double time_span = knots.back() - knots.front();
  require(time_span > 0, "the span of the tracks' times", time_span, "positive");
  require(longest_step == 0 || time_span / longest_step <= limits::latent_steps, "longest_step", longest_step,
          "0, or long enough for at most ", limits::latent_steps, " steps");
  std::vector<double> times{knots.front()};
  for (const double knot : knots) {
    const double previous_time = times.back();
    if (knot - previous_time <= 1e-10 * time_span) continue;  // equal up to rounding
    const auto step_count =
        static_cast<Index>(longest_step > 0 ? std::ceil((knot - previous_time) / longest_step - 1e-6) : 1);
    for (Index i = 1; i < step_count; ++i)
      times.push_back(previous_time +
                      (knot - previous_time) * static_cast<double>(i) / static_cast<double>(step_count));
    times.push_back(knot);
  }
  require_between("the number of steps of a latent SDE", std::ssize(times) - 1, 1, limits::latent_steps);
  return Grid::at(std::move(times));
}

/// A track's values, indexed by the times of the common grid.
struct GriddedTrack {
  /// [grid index][component]. NaN where there is no observation.
  RowMatrix<double> values;
  /// [grid index k][component]: the first index from k on with an observation, or −1.
  RowMatrix<Index> next_observed_index;
  /// The grid index of the track's last time.
  Index last_index = 0;
  /// The number of values that are not NaN.
  Index observation_count = 0;

  GriddedTrack(const Track& track, const Grid& grid)
      : values(allocate_rows<double>("the size of a track", grid.steps() + 1, track.values.cols())),
        next_observed_index(values.rows(), values.cols()) {
    values.setConstant(std::numeric_limits<double>::quiet_NaN());
    for (Index i = 0; i < track.values.rows(); ++i) {
      const Index k = grid.nearest(track.times[i]);
      if (i > 0 && k <= last_index) {
        require(false, concat("a track's times[", i, "]"), track.times[i], "greater than the previous time, ",
                track.times[i - 1]);
      }
      values.row(last_index = k) = track.values.row(i);
    }
    for (Index component = 0; component < values.cols(); ++component) {
      for (Index k = grid.steps(), next_index = -1; k >= 0; --k) {
        require(!std::isinf(values(k, component)), "a track's value", values(k, component),
                "finite, or NaN if missing");
        if (!std::isnan(values(k, component))) {
          next_index = k;
          ++observation_count;
        }
        next_observed_index(k, component) = next_index;
      }
    }
    require(observation_count > 0, "the number of a track's observed values", observation_count,
            "at least 1");
  }

  /// Returns the first observed value of `component` from grid index `k` on, or `fallback` if there is none.
  double get_next_observation(Index k, Index component, double fallback) const {
    return next_observed_index(k, component) < 0 ? fallback
                                                 : values(next_observed_index(k, component), component);
  }
};

/// All tracks of a latent SDE on their common grid.
struct LatentData {
  Grid grid;
  std::vector<GriddedTrack> tracks;
  Index observation_count = 0;
  /// For each component, the root-mean-square change between consecutive observations, or 1 if there is no
  /// change.
  Eigen::ArrayXd rms_change;

  LatentData(const std::vector<Track>& input_tracks, const std::vector<double>& extra_times,
             double longest_step)
      : grid(make_common_grid(input_tracks, extra_times, longest_step)),
        rms_change(Eigen::ArrayXd::Zero(input_tracks.front().values.cols())) {
    Eigen::ArrayXd change_counts = rms_change;
    for (const Track& track : input_tracks) {
      const GriddedTrack& gridded = tracks.emplace_back(track, grid);
      observation_count += gridded.observation_count;
      // `i` is a row-major index into `gridded.values`.
      for (Index i = 0; i < grid.steps() * change_counts.size(); ++i) {
        const Index component = i % change_counts.size();
        const double change =
            gridded.get_next_observation(i / change_counts.size() + 1, component, NAN) - gridded.values(i);
        if (std::isnan(change)) continue;
        rms_change[component] += change * change;
        ++change_counts[component];
      }
    }
    for (Index i = 0; i < change_counts.size(); ++i) {
      rms_change[i] = rms_change[i] > 0 ? std::sqrt(rms_change[i] / change_counts[i]) : 1;
    }
  }

  Index dimension() const { return rms_change.size(); }
};

}  // namespace detail
}  // namespace memsde
