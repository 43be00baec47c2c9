// The definitions for calendar.hpp.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "memsde/series/model/calendar.hpp"

namespace memsde::detail {

/// A time in days since 1970-01-01, which was a Thursday, as a week, a weekday and a fraction of a day.
struct WeekTime {
  static constexpr double thursday = 3;

  double week;
  unsigned weekday;
  double fraction;

  explicit WeekTime(double time)
      : week(std::floor((time + thursday) / 7)),
        weekday(static_cast<unsigned>(std::clamp(time + thursday - 7 * week, 0.0, 6.0))),
        fraction(time - std::floor(time)) {}
};

MEMSDE_DEFINITION unsigned Calendar::detect_closed_weekdays(const Dataset& data) {
  const std::vector<double>& times = data.track().times;
  if (data.time_unit != "days" || times.empty() || times.back() - times[0] < 14) return 0;
  Index daily_gap_count = 0;
  for (std::size_t i = 1; i < times.size(); ++i) daily_gap_count += times[i] - times[i - 1] < 1.1 ? 1 : 0;
  if (2 * daily_gap_count < std::ssize(times)) return 0;
  unsigned closed_weekdays = all_weekdays;
  for (const Trajectory& track : data.tracks) {
    for (const double time : track.times) closed_weekdays &= ~(1U << WeekTime(time).weekday);
  }
  return closed_weekdays;
}

MEMSDE_DEFINITION double Calendar::get_open_fraction() const { return std::popcount(open_weekdays_) / 7.0; }

MEMSDE_DEFINITION double Calendar::compute_duration(double from, double to, double step) const {
  if (open_weekdays_ == all_weekdays) return to - from;
  const double duration = to_open_time(to) - to_open_time(from);
  return is_open(from) && is_open(to) ? duration : std::max(duration, step);
}

MEMSDE_DEFINITION double Calendar::add_steps(double from, double count, double step) const {
  if (open_weekdays_ == all_weekdays || count == 0) return from + step * count;
  // The open time of a closed day is already that of the next opening.
  const double open_time = to_open_time(from) + step * (is_open(from) ? count : count - 1);
  const double open_day_count = std::popcount(open_weekdays_);
  constexpr double rounding_margin = 1e-7;  // keeps a midnight out of the day before
  const double week = std::floor((open_time + rounding_margin) / open_day_count);
  double remainder = open_time - week * open_day_count;
  unsigned later_weekdays = open_weekdays_;
  while (remainder + rounding_margin >= 1 && !std::has_single_bit(later_weekdays)) {
    later_weekdays &= later_weekdays - 1;
    remainder -= 1;
  }
  return 7 * week + std::countr_zero(later_weekdays) + std::max(remainder, 0.0) - WeekTime::thursday;
}

MEMSDE_DEFINITION bool Calendar::is_open(double time) const {
  return (open_weekdays_ & (1U << WeekTime(time).weekday)) != 0;
}

MEMSDE_DEFINITION double Calendar::to_open_time(double time) const {
  const WeekTime parts(time);
  return parts.week * std::popcount(open_weekdays_) +
         std::popcount(open_weekdays_ & ((1U << parts.weekday) - 1)) + (is_open(time) ? parts.fraction : 0);
}

}  // namespace memsde::detail
