// Upgrades the JSON document of a series model from each earlier format version to the next one.
// The keys are written out here, so that a change to the current encoders cannot change an upgrade.
#pragma once

#include "memsde/io/json_reader.hpp"
#include "memsde/series/model/time_index.hpp"

namespace memsde::detail {

/// Adds the keys of version 2 to a version 1 `document`. Version 1 has a single scalar series, and no
/// transform, season, Student-t innovations or volatility.
inline void upgrade_from_version_1(Json& document) {
  const JsonReader reader(document);
  const JsonReader series = reader["series"];
  const JsonReader scaling = reader["scaling"];
  const Dataset data = Series(series["values"].read_numbers(), series["kind"].read_enum<Kind>(),
                              series["times"].read_numbers());
  validate(data);
  Json new_keys = Json::parse(R"({
    "scalings": [{"trend": 0}], "transforms": [], "season": null, "mixing": {"offsets": [], "weights": []},
    "observation_scale": null, "degrees_of_freedom": null, "volatility": null, "alternatives": [],
    "mean_model": null, "data": {"components": [""], "time_unit": "", "tracks": [{"name": ""}]}})");
  new_keys["step"] =
      data.kind == Kind::noise ? find_nominal_step(data) : scaling["step"].read_positive_number();
  new_keys["scalings"][0]["centre"] = scaling["centre"].read_number();
  new_keys["scalings"][0]["scale"] = scaling["scale"].read_positive_number();
  if (const double scale = reader["observation_scale"].read_number(); scale != 0)
    new_keys["observation_scale"] = scale;
  new_keys["data"]["kind"] = get_enum_name(data.kind);
  new_keys["data"]["tracks"][0]["values"] = data.tracks[0].values;
  new_keys["data"]["tracks"][0]["times"] = data.tracks[0].times;
  document.update(new_keys);
}

/// Adds the keys of version 3 to a version 2 `document`, with the values that disable each new feature.
/// Values of the wrong type are skipped, so that the decoder reports them with their JSON path.
inline void upgrade_from_version_2(Json& document) {
  const Json series_model_keys = Json::parse(R"({
    "skew": null, "box_cox": [], "filters": [],
    "regression": {"has_trend": false, "standardisations": [], "shift_times": [], "coefficients": []},
    "treats_noise_as_path": false, "trains_drift": true, "has_stable_slope": false, "closed_weekdays": 0})");
  document.update(series_model_keys);
  document["replaces_outliers"] = false;
  document["other_members"] = Json::array();
  if (document.contains("mean_model") && document["mean_model"].is_object())
    document["mean_model"].update(series_model_keys);

  // This throws unless "data" is an object with the array "tracks".
  JsonReader{document}["data"]["tracks"].read_elements();
  document["data"]["covariate_names"] = Json::array();
  for (Json& track : document["data"]["tracks"]) {
    if (!track.is_object()) continue;
    track["covariates"] = Json::array();
    track["dates"] = nullptr;
  }
}

}  // namespace memsde::detail
