// The definitions for model_file.hpp.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "memsde/io/dataset_json.hpp"
#include "memsde/io/equation_json.hpp"
#include "memsde/io/file_formats.hpp"
#include "memsde/io/model_file.hpp"
#include "memsde/io/model_migration.hpp"
#include "memsde/io/series_components_json.hpp"
#include "memsde/series/model/time_index.hpp"

namespace memsde {
namespace detail {

/// Returns the SDE and the other components of `model`, without its data.
inline Json encode_series_model(const SeriesModel& model) {
  const FittedSde& sde = model.sde;
  require(sde.drift.options().time_input == TimeInput::none &&
              sde.diffusion.options().time_input == TimeInput::none,
          "a saved network's time_input", "set", "none");
  Json json{
      {"noise", encode_noise(sde.noise)},
      {"drift", encode_network(sde.drift)},
      {"diffusion", encode_network(sde.diffusion)},
      {"fitted_steps", {{"shortest", sde.fitted_steps.shortest}, {"longest", sde.fitted_steps.longest}}}};
  json.update(encode_series_components(model));
  return json;
}

/// The inverse of `encode_series_model`. Checks that the model is consistent with `data`, except for its
/// times.
inline SeriesModel decode_series_model(const JsonReader& reader, const Dataset& data) {
  const auto decode_at = [&](const std::string& key, auto decode) {
    return reader[key].call_with_error_path([&] { return decode(reader[key]); });
  };
  const JsonReader steps = reader["fitted_steps"];
  SeriesModel model{data.kind,
                    {decode_at("drift", decode_scalar_field),
                     decode_at("diffusion", decode_scalar_field),
                     decode_at("noise", decode_noise),
                     0,
                     {steps["shortest"].read_number(), steps["longest"].read_number()}}};
  decode_series_components(reader, data, model);
  return model;
}

/// Throws if the times of `data` are inconsistent with the step or the closed weekdays of `model`, which was
/// read from `reader`.
inline void require_consistent_times(const JsonReader& reader, const SeriesModel& model,
                                     const Dataset& data) {
  reader["step"].call_with_error_path([&] { const TimeIndex time_index(data, model); });
}

/// Returns an element of "other_members".
inline Json encode_member(const EnsembleMember& member) {
  Json json{{"weight", member.weight}, {"scenario_weight", member.scenario_weight}};
  json.update(encode_series_model(member.model));
  json["alternatives"] = encode_matrix(member.alternatives);
  return json;
}

/// The inverse of `encode_member`. The member must have the step and the closed weekdays of `best`, so the
/// data's times need no further check.
inline EnsembleMember decode_member(const JsonReader& reader, const FittedModel& best) {
  EnsembleMember member{decode_series_model(reader, best.data), reader["weight"].read_unit_interval_number(),
                        reader["scenario_weight"].read_unit_interval_number()};
  require(member.model.step == best.step, reader["step"].json_path(), member.model.step,
          "the best member's, ", best.step);
  require(member.model.closed_weekdays == best.closed_weekdays, reader["closed_weekdays"].json_path(),
          member.model.closed_weekdays, "the best member's, ", best.closed_weekdays);
  member.alternatives = decode_matrix(reader["alternatives"], parameter_count(member.model));
  return member;
}

/// Reads the value of the key "other_members", and checks that each kind of weight sums to at most 1.
inline std::vector<EnsembleMember> decode_other_members(const JsonReader& reader, const FittedModel& best) {
  std::vector<EnsembleMember> members;
  double weight_sum = 0;
  double scenario_weight_sum = 0;
  for (const JsonReader& element : reader.read_elements(limits::members - 1)) {
    members.push_back(decode_member(element, best));
    weight_sum += members.back().weight;
    scenario_weight_sum += members.back().scenario_weight;
  }
  constexpr double max_sum = 1 + 1e-9;  // allows for rounding errors
  require(weight_sum <= max_sum, "the sum of other_members[].weight", weight_sum, "at most 1");
  require(scenario_weight_sum <= max_sum, "the sum of other_members[].scenario_weight", scenario_weight_sum,
          "at most 1");
  return members;
}

/// Reads and validates a document of any supported version.
inline FittedModel decode_fitted_model(Json document) {
  const JsonReader reader(document);
  const Index version = read_format_version(reader, model_format_name, model_format_version);
  if (version <= 1) upgrade_from_version_1(document);
  if (version <= 2) upgrade_from_version_2(document);
  Dataset data = decode_dataset(reader["data"]);
  FittedModel model{decode_series_model(reader, data), std::move(data)};
  require_consistent_times(reader, model, model.data);
  model.alternatives = decode_matrix(reader["alternatives"], parameter_count(model));
  if (const JsonReader mean_model = reader["mean_model"]; !mean_model.is_null()) {
    model.mean_model = decode_series_model(mean_model, model.data);
    require_consistent_times(mean_model, *model.mean_model, model.data);
  }
  model.other_members = decode_other_members(reader["other_members"], model);
  model.replaces_outliers = reader["replaces_outliers"].read_bool();
  return model;
}

/// Checks the fields of `model` that a file does not store: its kind, and parameters such as those of a
/// season without a period. Messages have `prefix` before the field's name.
inline void validate_unsaved_fields(const std::string& prefix, const SeriesModel& model,
                                    const Dataset& data) {
  require(model.kind == data.kind, prefix + "kind", get_enum_name(model.kind), "the data's, ",
          get_enum_name(data.kind));
  require_finite_parameters(prefix, model);
}

}  // namespace detail

MEMSDE_DEFINITION std::string to_json(const FittedModel& model) {
  using detail::Json;
  Json document{{"format", detail::model_format_name}, {"version", model_format_version}};
  document.update(detail::encode_series_model(model));
  document["alternatives"] = detail::encode_matrix(model.alternatives);
  document["mean_model"] = model.mean_model ? detail::encode_series_model(*model.mean_model) : Json();
  document["replaces_outliers"] = model.replaces_outliers;
  document["other_members"] = Json::array();
  for (const EnsembleMember& member : model.other_members)
    document["other_members"].push_back(detail::encode_member(member));
  document["data"] = detail::encode_dataset(model.data);
  detail::require_finite_json(document);
  detail::validate_unsaved_fields("the model's ", model, model.data);
  if (model.mean_model) detail::validate_unsaved_fields("the mean model's ", *model.mean_model, model.data);
  for (std::size_t i = 0; i < model.other_members.size(); ++i) {
    detail::validate_unsaved_fields(detail::concat("other_members[", i, "].model."),
                                    model.other_members[i].model, model.data);
  }
  std::string text = document.dump(1, '\t', false, Json::error_handler_t::replace) + '\n';
  // Decoding validates the model, so that an edited one cannot replace a file with one that does not load.
  detail::decode_fitted_model(std::move(document));
  return text;
}

MEMSDE_DEFINITION void save_model(const std::filesystem::path& path, const FittedModel& model,
                                  const SourceFiles& sources) {
  AtomicFile file(path, sources);
  file.write(to_json(model));
  file.commit();
}

MEMSDE_DEFINITION FittedModel load_model(const std::filesystem::path& path) {
  return detail::read_model_file(path, detail::decode_fitted_model);
}

}  // namespace memsde
