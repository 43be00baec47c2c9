// The observation times of all tracks, concatenated.
#pragma once

#include <span>
#include <vector>

#include "memsde/series/model/calendar.hpp"
#include "memsde/series/model/fitted_model.hpp"

namespace memsde::detail {

/// Returns the nominal step, in the data's time unit. For a path it is the median gap between times. For a
/// noise it is the mean of the gaps within 1.5 times the shortest, which may differ as calendar months do.
double find_nominal_step(const Dataset& data);

/// The times of a dataset's states, with one row for each state. Unless the model is a path, a track has an
/// extra row before its first value, where the state is zero. Gaps are measured in nominal steps of open
/// time.
class TimeIndex {
 public:
  /// An index without tracks.
  explicit TimeIndex(const SeriesModel& model)
      : kind_(model.kind), is_path_(model.is_path()), step_(model.step), calendar_(model.closed_weekdays) {}

  TimeIndex(const Dataset& data, const SeriesModel& model) : TimeIndex(model) {
    for (const Trajectory& track : data.tracks) append_track(track.times, data.length(track));
  }

  /// Appends a track of `length` values. Values beyond the end of `times` are one nominal step apart.
  void append_track(const std::vector<double>& times, Index length);

  bool is_path() const { return is_path_; }
  Index row_count() const { return std::ssize(times_); }
  Index track_count() const { return std::ssize(first_rows_) - 1; }
  /// `track` may equal `track_count()`, which gives `row_count()`.
  Index first_row(Index track) const { return first_rows_[track]; }
  /// The row of the first value of `track`.
  Index first_value_row(Index track) const { return first_rows_[track] + (is_path_ ? 0 : 1); }
  Index step_count(Index track) const { return first_rows_[track + 1] - first_rows_[track] - 1; }
  /// Returns the time of `row` in the data's time unit.
  double get_time(Index row) const { return times_[row]; }
  /// The gap to the next row, or zero if `row` ends a track.
  double gap(Index row) const { return gaps_[row]; }
  /// The gaps between the rows of `track`.
  std::span<const double> gaps(Index track) const {
    return std::span(gaps_).subspan(first_row(track), step_count(track));
  }

 private:
  /// Returns `to` − `from` in nominal steps. A path's gap is rounded to an integer if it is within 0.001 of
  /// one, as the gaps of printed decimal years are. A noise's is always rounded, and must be within 0.25.
  double compute_gap(double from, double to) const;

  Kind kind_;
  bool is_path_;
  double step_;
  Calendar calendar_;
  std::vector<double> times_;
  std::vector<double> gaps_;
  std::vector<Index> first_rows_{0};
};

/// Returns the index of one track of `length` values, at `times` and then at the model's nominal step.
inline TimeIndex make_time_index(const SeriesModel& model, const std::vector<double>& times, Index length) {
  TimeIndex time_index(model);
  time_index.append_track(times, length);
  return time_index;
}

/// Returns the times of `track`, or 0, `step`, 2·`step` and so on if it has none.
std::vector<double> get_observation_times(const Dataset& data, const Trajectory& track, double step);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/model/time_index.ipp"
#endif
