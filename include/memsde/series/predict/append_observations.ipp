// The definitions for append_observations.hpp.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "memsde/series/model/data_compatibility.hpp"
#include "memsde/series/model/time_index.hpp"
#include "memsde/series/predict/append_observations.hpp"

namespace memsde::detail {

inline constexpr double seconds_in_day = 86'400;

MEMSDE_DEFINITION std::string format_iso_date(double days) {
  namespace chrono = std::chrono;
  if (!std::isfinite(days) || days < -719'162 || days > 2'932'896) return to_string(days);
  const auto pad_number = [](long long number, std::size_t width) {
    const std::string digits = to_string(number);
    return std::string(width - digits.size(), '0') + digits;
  };
  const chrono::sys_seconds instant{chrono::seconds(std::llround(days * seconds_in_day))};
  const chrono::sys_days midnight = chrono::floor<chrono::days>(instant);
  const chrono::year_month_day date(midnight);
  std::string text = concat(pad_number(int{date.year()}, 4), "-", pad_number(unsigned{date.month()}, 2), "-",
                            pad_number(unsigned{date.day()}, 2));
  if (instant == midnight) return text;
  const chrono::hh_mm_ss time(instant - midnight);
  return concat(text, "T", pad_number(time.hours().count(), 2), ":", pad_number(time.minutes().count(), 2),
                ":", pad_number(time.seconds().count(), 2));
}

/// Returns the days by which a row without a date advances `dates`, the range of `row_count` rows. An
/// overestimate would refuse valid rows later, so the mean interval is rounded down to whole days. One of
/// less than a day counts only if it is a whole number of seconds, as that of evenly spaced rows is.
inline double estimate_date_step(const DateRange& dates, Index row_count) {
  if (row_count < 2) return 0;
  constexpr double tolerance = 1e-6;
  const double mean_days = (dates.last - dates.first) / static_cast<double>(row_count - 1);
  if (mean_days + tolerance >= 1) return std::floor(mean_days + tolerance);
  const double seconds = std::round(mean_days * seconds_in_day);
  return std::abs(mean_days * seconds_in_day - seconds) < tolerance ? seconds / seconds_in_day : 0;
}

/// Throws unless `dates` is a valid range that starts after the last date of `track`, a track of `data`.
inline void require_later_dates(const Dataset& data, const Trajectory& track, const DateRange& dates) {
  require_finite("observe: the first new date", dates.first);
  require(std::isfinite(dates.last) && dates.last >= dates.first, "observe: the last new date",
          format_iso_date(dates.last), "at least the first, ", format_iso_date(dates.first));
  double last_date = track.dates ? track.dates->last : std::numeric_limits<double>::lowest();
  if (data.time_unit == "days" && !track.times.empty()) last_date = std::max(last_date, track.times.back());
  constexpr double tolerance = 1e-10;  // in days; exceeds the rounding error of an estimated date
  if (dates.first > last_date + tolerance) return;
  throw_invalid_argument("observe: the first new date", track.name.empty() ? "" : " of track " + track.name,
                         " is ", format_iso_date(dates.first), ", but must be after the model's last date, ",
                         format_iso_date(last_date));
}

/// Extends the date range of `track` over the rows of `new_track`. Call it before appending their values.
inline void append_dates(const Dataset& data, Trajectory& track, const Trajectory& new_track) {
  if (new_track.dates) {
    require_later_dates(data, track, *new_track.dates);
    track.dates = {track.dates.value_or(*new_track.dates).first, new_track.dates->last};
  } else if (track.dates) {
    track.dates->last +=
        static_cast<double>(data.length(new_track)) * estimate_date_step(*track.dates, data.length(track));
  }
}

/// Extends `times` to `length` elements with the next nominal times of `model`.
inline void append_nominal_times(const SeriesModel& model, std::vector<double>& times, Index length) {
  if (std::ssize(times) == length) return;
  const TimeIndex time_index = make_time_index(model, times, length);
  const Index first_value_row = time_index.row_count() - length;
  for (Index i = std::ssize(times); i < length; ++i)
    times.push_back(time_index.get_time(first_value_row + i));
}

/// Throws unless `new_data` has the covariates of `model`, in order, and is compatible with every member.
inline void require_appendable_data(const FittedModel& model, const Dataset& new_data) {
  const auto format_names = [](const std::vector<std::string>& names) {
    std::string text;
    for (const std::string& name : names) text += concat(text.empty() ? "\"" : ", \"", name, "\"");
    return concat("[", text, "]");
  };
  require(new_data.covariate_names == model.data.covariate_names, "observe: the list of covariate names",
          format_names(new_data.covariate_names), "the model's, ", format_names(model.data.covariate_names));
  require_compatible_data(model, new_data);
  for (const EnsembleMember& member : model.other_members) require_compatible_data(member.model, new_data);
}

MEMSDE_DEFINITION void append_observations(FittedModel& model, const Dataset& new_data) {
  require_appendable_data(model, new_data);
  Dataset data = model.data;
  std::map<std::string, std::size_t> index_by_name;
  for (std::size_t i = 0; i < data.tracks.size(); ++i) index_by_name.emplace(data.tracks[i].name, i);
  const bool has_times = !data.tracks[0].times.empty();
  for (const Trajectory& new_track : new_data.tracks) {
    require(has_times || new_track.times.empty(), "observe: the number of new times", new_track.times.size(),
            "0, because the model was fitted without times");
    if (new_track.name.empty() && data.tracks.size() != 1) {
      throw_invalid_argument("observe: the new values need a track name, because the model has ",
                             data.tracks.size(), " tracks");
    }
    const std::size_t index =
        index_by_name.emplace(new_track.name, new_track.name.empty() ? 0 : data.tracks.size()).first->second;
    if (index == data.tracks.size()) data.tracks.push_back({{}, {}, new_track.name});
    Trajectory& track = data.tracks[index];
    if (!new_track.times.empty() && !track.times.empty()) {
      require(new_track.times[0] > track.times.back(), "observe: the first new time", new_track.times[0],
              "after the model's last time, ", track.times.back());
    }
    append_dates(data, track, new_track);
    track.values.insert(track.values.end(), new_track.values.begin(), new_track.values.end());
    track.times.insert(track.times.end(), new_track.times.begin(), new_track.times.end());
    track.covariates.insert(track.covariates.end(), new_track.covariates.begin(), new_track.covariates.end());
    if (has_times) append_nominal_times(model, track.times, data.length(track));
  }
  validate(data);
  const TimeIndex time_index(data, model);  // throws if a new gap is invalid
  model.data = std::move(data);
}

}  // namespace memsde::detail
