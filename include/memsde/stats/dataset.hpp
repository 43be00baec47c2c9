// One or more observed series, scalar or vector, that share a model.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "memsde/stats/series.hpp"

namespace memsde {

/// The dates of the first and the last row of a track, in days since 1970-01-01.
struct DateRange {
  double first;
  double last;
};

/// One observed series (a track) of a `Dataset`.
struct Trajectory {
  /// In chronological order: all components at the first time, then all at the second, and so on.
  std::vector<double> values;
  /// The observation times, or empty if they are one time unit apart.
  std::vector<double> times = {};
  std::string name = {};
  /// All of the dataset's covariates at the first time, then all at the second, and so on.
  std::vector<double> covariates = {};
  /// For rows that have dates but no `times`. `observe` uses it to refuse rows that the model already has.
  std::optional<DateRange> dates = std::nullopt;
};

/// Tracks of the same kind and with the same components.
struct Dataset {
  Kind kind;
  std::vector<Trajectory> tracks;
  /// The names of the components, such as {"x", "y"}. A scalar series has one name, which may be empty.
  std::vector<std::string> components;
  /// A label that is saved with a model. With "days", times count from 1970-01-01, and `fit` skips the
  /// weekdays that never occur.
  std::string time_unit;
  /// The names of the explanatory variables on which `fit` regresses the values.
  std::vector<std::string> covariate_names;

  Dataset(Kind series_kind, std::vector<Trajectory> observed_tracks,
          std::vector<std::string> component_names = {""})
      : kind(series_kind), tracks(std::move(observed_tracks)), components(std::move(component_names)) {}

  /// A dataset with `series` as its only track.
  Dataset(const Series& series) : Dataset(series.kind, {{series.values, series.times}}) {}

  /// The number of components.
  Index dimension() const { return std::ssize(components); }
  /// The number of observation times in `track`.
  Index length(const Trajectory& track) const { return std::ssize(track.values) / dimension(); }
  /// The number of increments in `track`.
  Index steps(const Trajectory& track) const { return detail::count_steps(kind, length(track)); }

  /// The number of observation times in all tracks.
  Index size() const {
    Index count = 0;
    for (const Trajectory& track : tracks) count += length(track);
    return count;
  }

  /// The number of increments in all tracks.
  Index steps() const { return size() - (kind == Kind::noise ? 0 : std::ssize(tracks)); }

  /// Returns the track called `name`, or the first longest track if `name` is empty. Throws if there is none.
  const Trajectory& track(const std::string& name = "") const {
    const auto get_value_count = [](const Trajectory& candidate) { return candidate.values.size(); };
    const auto found = name.empty() ? std::ranges::max_element(tracks, {}, get_value_count)
                                    : std::ranges::find(tracks, name, &Trajectory::name);
    detail::require(found != tracks.end(), "the track", "\"" + name + "\"",
                    "the name of one of the model's tracks, such as \"", tracks.empty() ? "" : tracks[0].name,
                    "\"");
    return *found;
  }
};

namespace detail {

/// Throws unless `data` is a valid history to condition a model on. It may be constant, or too short to fit.
inline void validate(const Dataset& data) {
  require_between("the number of components", data.dimension(), 1, limits::series_components);
  require(!data.tracks.empty(), "the number of tracks", 0, "at least 1");
  for (const Trajectory& track : data.tracks) {
    const std::string error_prefix =
        data.tracks.size() == 1 ? "the series'" : concat("track ", track.name, "'s");
    if (track.values.empty())
      throw_invalid_argument(error_prefix, " list of values is too short: it is empty");
    require(std::ssize(track.values) % data.dimension() == 0, error_prefix + " number of values",
            track.values.size(), "a multiple of the number of components, ", data.dimension());
    require(track.times.empty() == data.tracks[0].times.empty(), error_prefix + " number of times",
            track.times.size(), "0 in every track or in none");
    validate_observations(error_prefix, data.kind, track.values, track.times, data.dimension());
    const Index covariate_value_count = data.length(track) * std::ssize(data.covariate_names);
    require(std::ssize(track.covariates) == covariate_value_count,
            error_prefix + " number of covariate values", track.covariates.size(), covariate_value_count,
            ", one for each time and covariate name");
    require_all_finite(error_prefix + " covariates", track.covariates);
  }
  require_between("the number of covariates", std::ssize(data.covariate_names), 0, limits::covariates);
  require_between("the number of values", data.size() * data.dimension(), 1, limits::steps);
}

}  // namespace detail
}  // namespace memsde
