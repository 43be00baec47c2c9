// Calendars on which some weekdays do not count, such as those of markets and offices.
#pragma once

#include "memsde/stats/dataset.hpp"

namespace memsde::detail {

/// Converts between days since 1970-01-01 and open time, which stands still on closed weekdays.
class Calendar {
 public:
  /// `closed_weekdays` is as in `SeriesModel`. With 0, open time is the time itself, in any unit.
  explicit Calendar(unsigned closed_weekdays) : open_weekdays_(~closed_weekdays & all_weekdays) {}

  /// Returns the weekdays on which `data` has no values, if it is at least daily and spans two weeks.
  static unsigned detect_closed_weekdays(const Dataset& data);

  /// The fraction of the week that is open.
  double get_open_fraction() const;
  /// Returns the open time from `from` to `to`. If either is on a closed day, it is at least `step`.
  double compute_duration(double from, double to, double step) const;
  /// Returns the time that is `count` steps of open time after `from`.
  double add_steps(double from, double count, double step) const;

 private:
  static constexpr unsigned all_weekdays = 0x7f;

  bool is_open(double time) const;
  double to_open_time(double time) const;

  unsigned open_weekdays_;
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/model/calendar.ipp"
#endif
