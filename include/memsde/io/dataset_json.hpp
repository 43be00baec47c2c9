// Converts the data of a fitted model to and from JSON.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "memsde/io/json_reader.hpp"
#include "memsde/stats/dataset.hpp"

namespace memsde::detail {

/// Returns the value of the key "data".
inline Json encode_dataset(const Dataset& data) {
  Json tracks = Json::array();
  for (const Trajectory& track : data.tracks) {
    tracks.push_back(
        {{"name", track.name},
         {"values", track.values},
         {"times", track.times},
         {"covariates", track.covariates},
         {"dates", track.dates ? Json{{"first", track.dates->first}, {"last", track.dates->last}} : Json()}});
  }
  return {{"kind", get_enum_name(data.kind)},
          {"components", data.components},
          {"time_unit", data.time_unit},
          {"covariate_names", data.covariate_names},
          {"tracks", std::move(tracks)}};
}

/// Reads an array of strings.
inline std::vector<std::string> decode_names(const JsonReader& reader) {
  std::vector<std::string> names;
  for (const JsonReader& name : reader.read_elements()) names.push_back(name.read_string());
  return names;
}

/// Reads the value of a track's key "dates", which may be null.
inline std::optional<DateRange> decode_date_range(const JsonReader& reader) {
  if (reader.is_null()) return std::nullopt;
  const DateRange dates{reader["first"].read_number(), reader["last"].read_number()};
  require(dates.last >= dates.first, reader["last"].json_path(), dates.last, "at least the first date, ",
          dates.first);
  return dates;
}

/// The inverse of `encode_dataset`. Validates the data.
inline Dataset decode_dataset(const JsonReader& reader) {
  Dataset data(reader["kind"].read_enum<Kind>(), {}, decode_names(reader["components"]));
  data.time_unit = reader["time_unit"].read_string();
  data.covariate_names = decode_names(reader["covariate_names"]);
  for (const JsonReader& track : reader["tracks"].read_elements()) {
    data.tracks.push_back({track["values"].read_numbers(), track["times"].read_numbers(),
                           track["name"].read_string(), track["covariates"].read_numbers(),
                           decode_date_range(track["dates"])});
  }
  reader.call_with_error_path([&] { validate(data); });
  return data;
}

}  // namespace memsde::detail
