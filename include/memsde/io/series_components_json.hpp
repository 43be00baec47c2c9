// Converts the components of a series model other than its SDE to and from JSON.
#pragma once

#include <cmath>
#include <vector>

#include "memsde/io/matrix_json.hpp"
#include "memsde/io/stages_json.hpp"
#include "memsde/series/model/fitted_model.hpp"

namespace memsde::detail {

/// A series model has at most one ordinary and one seasonal filter.
inline constexpr Index max_filter_count = 2;

/// Returns every field of `model` except its kind and its SDE.
inline Json encode_series_components(const SeriesModel& model) {
  Json json{
      {"step", model.step},
      {"scalings", Json::array()},
      {"transforms", Json::array()},
      {"season", nullptr},
      {"mixing",
       {{"offsets", encode_vector(model.mixing.offsets)}, {"weights", encode_vector(model.mixing.weights)}}},
      {"observation_scale", encode_optional(model.observation_scale)},
      {"degrees_of_freedom", encode_optional(model.innovations.degrees_of_freedom)},
      {"volatility", nullptr},
      {"skew", encode_optional(model.innovations.skew)},
      {"box_cox", Json::array()},
      {"regression", encode_regression(model.regression)},
      {"filters", Json::array()},
      {"treats_noise_as_path", model.treats_noise_as_path},
      {"trains_drift", model.trains_drift},
      {"has_stable_slope", model.has_stable_slope},
      {"closed_weekdays", model.closed_weekdays}};
  for (const BoxCox& box_cox : model.box_cox) json["box_cox"].push_back(encode_box_cox(box_cox));
  for (const ArmaFilter& filter : model.filters) json["filters"].push_back(encode_filter(filter));
  for (const Scaling& scaling : model.scalings) {
    json["scalings"].push_back(
        {{"centre", scaling.centre}, {"scale", scaling.scale}, {"trend", scaling.trend}});
  }
  for (const Transform& transform : model.transforms) {
    json["transforms"].push_back({{"latent", transform.latent_knots()},
                                  {"values", transform.value_knots()},
                                  {"non_negative", transform.non_negative()},
                                  {"resolution", transform.resolution()}});
  }
  // A non-finite period is encoded too, so that it is reported instead of being saved as "no season".
  if (const Season& season = model.season; season.period > 0 || !std::isfinite(season.period)) {
    json["season"] = {{"period", season.period},
                      {"means", encode_matrix(season.means)},
                      {"log_scales", encode_matrix(season.log_scales)}};
  }

  if (const auto volatility = model.innovations.volatility) {
    json["volatility"] = {{"strength", volatility->strength},
                          {"fast_share", volatility->fast_share},
                          {"fast_rate", volatility->fast_rate},
                          {"slow_rate", volatility->slow_rate},
                          {"leverage", encode_optional(volatility->leverage)}};
  }
  return json;
}

/// Reads a season's Fourier coefficients: `dimension` columns, each with a cosine and a sine term for every
/// harmonic.
inline Eigen::MatrixXd decode_harmonics(const JsonReader& reader, Index dimension) {
  const std::vector<JsonReader> columns = read_component_elements(reader, dimension);
  const auto term_count = std::ssize(columns[0].read_elements());
  require(term_count % 2 == 0 && term_count <= 2 * limits::harmonics,
          "the length of " + columns[0].json_path(), term_count, "even, and at most ", 2 * limits::harmonics);
  return decode_matrix(reader, term_count);
}

/// Reads the keys "degrees_of_freedom", "skew" and "volatility" of a series model.
inline Innovations decode_innovations(const JsonReader& reader) {
  Innovations innovations;
  innovations.degrees_of_freedom = reader["degrees_of_freedom"].read_optional_number();
  innovations.skew = reader["skew"].read_optional_number();
  if (const JsonReader volatility = reader["volatility"]; !volatility.is_null()) {
    innovations.volatility = {volatility["strength"].read_number(), volatility["fast_share"].read_number(),
                              volatility["fast_rate"].read_number(), volatility["slow_rate"].read_number(),
                              volatility["leverage"].read_optional_number()};
  }
  reader.call_with_error_path([&] { innovations.validate(); });
  return innovations;
}

/// Reads the keys "box_cox", "transforms" and "scalings", which map the values of `data` to states, into
/// `model`.
inline void decode_value_stages(const JsonReader& reader, const Dataset& data, SeriesModel& model) {
  for (const JsonReader& element : read_optional_component_elements(reader["box_cox"], data.dimension()))
    model.box_cox.push_back(decode_box_cox(element));
  require(model.box_cox.empty() || data.kind != Kind::log_path,
          "the length of " + reader["box_cox"].json_path(), model.box_cox.size(),
          "0, because data.kind is log-path");
  for (const JsonReader& element : read_optional_component_elements(reader["transforms"], data.dimension())) {
    model.transforms.push_back(element.call_with_error_path([&] {
      return Transform(element["latent"].read_numbers(), element["values"].read_numbers(),
                       element["non_negative"].read_bool(), element["resolution"].read_number());
    }));
  }
  model.scalings.clear();
  for (const JsonReader& element : read_component_elements(reader["scalings"], data.dimension())) {
    model.scalings.push_back({element["centre"].read_number(), element["scale"].read_positive_number(),
                              element["trend"].read_number()});
  }
}

/// The inverse of `encode_series_components`, for a model of `data`. Writes into `model`.
inline void decode_series_components(const JsonReader& reader, const Dataset& data, SeriesModel& model) {
  const Index dimension = data.dimension();
  model.step = reader["step"].read_positive_number();
  const JsonReader closed_weekdays = reader["closed_weekdays"];
  constexpr Index all_weekdays = 0b111'1111;
  require_between(closed_weekdays.json_path(), closed_weekdays.read_integer(), 0, all_weekdays - 1);
  model.closed_weekdays = static_cast<unsigned>(closed_weekdays.read_integer());
  model.treats_noise_as_path = reader["treats_noise_as_path"].read_bool();
  require(!model.treats_noise_as_path || data.kind == Kind::noise, reader["treats_noise_as_path"].json_path(),
          "true", "false, because data.kind is ", get_enum_name(data.kind));
  model.trains_drift = reader["trains_drift"].read_bool();
  model.has_stable_slope = reader["has_stable_slope"].read_bool();

  decode_value_stages(reader, data, model);
  if (const JsonReader season = reader["season"]; !season.is_null()) {
    model.season = {season["period"].read_positive_number(), decode_harmonics(season["means"], dimension),
                    decode_harmonics(season["log_scales"], dimension)};
  }
  model.regression = decode_regression(reader["regression"], data);
  model.mixing = {reader["mixing"]["offsets"].read_vector(dimension - 1),
                  reader["mixing"]["weights"].read_vector(Mixing::row_start(dimension))};
  if (const JsonReader scale = reader["observation_scale"]; !scale.is_null())
    model.observation_scale = scale.read_non_negative_number();
  for (const JsonReader& element : reader["filters"].read_elements(max_filter_count))
    model.filters.push_back(decode_filter(element));
  model.innovations = decode_innovations(reader);
}

}  // namespace memsde::detail
