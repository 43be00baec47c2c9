// Converts the Box-Cox, regression and ARMA stages of a series model to and from JSON.
#pragma once

#include <utility>

#include "memsde/io/matrix_json.hpp"
#include "memsde/series/model/fitted_model.hpp"

namespace memsde::detail {

/// Returns an element of "box_cox".
inline Json encode_box_cox(const BoxCox& box_cox) {
  return {{"power", box_cox.power},
          {"centre", box_cox.centre},
          {"shift", box_cox.shift},
          {"minimum", box_cox.minimum},
          {"maximum", box_cox.maximum}};
}

/// The inverse of `encode_box_cox`.
inline BoxCox decode_box_cox(const JsonReader& reader) {
  return {reader["power"].read_unit_interval_number(), reader["centre"].read_positive_number(),
          reader["shift"].read_non_negative_number(), reader["minimum"].read_non_negative_number(),
          reader["maximum"].read_positive_number()};
}

/// Returns an element of "filters".
inline Json encode_filter(const ArmaFilter& filter) {
  return {{"lag", filter.lag},
          {"autoregressive", filter.autoregressive},
          {"moving_average", filter.moving_average},
          {"initial", filter.initial}};
}

/// The inverse of `encode_filter`.
inline ArmaFilter decode_filter(const JsonReader& reader) {
  ArmaFilter filter{reader["lag"].read_integer(), reader["autoregressive"].read_numbers(),
                    reader["moving_average"].read_numbers(), reader["initial"].read_numbers()};
  reader.call_with_error_path([&] { filter.validate(); });
  return filter;
}

/// Returns the value of the key "regression".
inline Json encode_regression(const Regression& regression) {
  Json standardisations = Json::array();
  for (const auto& [centre, scale] : regression.standardisations)
    standardisations.push_back({{"centre", centre}, {"scale", scale}});
  // A matrix without rows may still have a column for each component.
  const bool has_coefficients = regression.coefficients.size() > 0;
  return {{"has_trend", regression.has_trend},
          {"standardisations", std::move(standardisations)},
          {"shift_times", regression.shift_times},
          {"coefficients", has_coefficients ? encode_matrix(regression.coefficients) : Json::array()}};
}

/// The inverse of `encode_regression`. Checks that it has the covariates and the components of `data`.
inline Regression decode_regression(const JsonReader& reader, const Dataset& data) {
  Regression regression{.has_trend = reader["has_trend"].read_bool()};
  const JsonReader standardisations = reader["standardisations"];
  for (const JsonReader& element : standardisations.read_elements()) {
    regression.standardisations.push_back(
        {element["centre"].read_number(), element["scale"].read_positive_number()});
  }
  const Index expected_count = std::ssize(data.covariate_names) + (regression.has_trend ? 1 : 0);
  require(std::ssize(regression.standardisations) == expected_count,
          "the length of " + standardisations.json_path(), regression.standardisations.size(), expected_count,
          ", one for the time if has_trend is true and one for each of data.covariate_names");
  for (const JsonReader& time : reader["shift_times"].read_elements(limits::level_shifts))
    regression.shift_times.push_back(time.read_number());

  const JsonReader coefficients = reader["coefficients"];
  if (regression.regressor_count() > 0) {
    read_component_elements(coefficients, data.dimension());
  } else {
    require(coefficients.read_elements().empty(), "the length of " + coefficients.json_path(),
            coefficients.read_elements().size(), "0, because there are no regressors");
  }
  regression.coefficients = decode_matrix(coefficients, regression.regressor_count());
  return regression;
}

}  // namespace memsde::detail
