// Saves and loads score models, with the state of their training. docs/model-format.md describes the format.
#pragma once

#include <filesystem>

#include "memsde/generative/train_score.hpp"
#include "memsde/io/atomic_file.hpp"
#include "memsde/io/file_formats.hpp"
#include "memsde/io/network_json.hpp"

namespace memsde {

/// The version that `save_score_model` writes.
inline constexpr Index score_format_version = 1;

namespace detail {

/// The value of the key "network_type".
template <ScoreNetwork Network>
inline constexpr std::string_view network_type_name = std::same_as<Network, Mlp> ? "Mlp" : "ConvNet";

/// Returns the image shape, options and parameters of `network`.
inline Json encode_network(const ConvNet& network) {
  const ImageShape& image = network.image();
  return {{"height", image.height},
          {"width", image.width},
          {"channels", image.channels},
          {"widths", network.options().widths},
          {"middle_blocks", network.options().middle_blocks},
          {"parameters", encode_vector(get_parameters(network))}};
}

/// The inverse of `encode_network` for a `ConvNet`.
inline ConvNet decode_conv_net(const JsonReader& reader) {
  ConvNetOptions options{.widths = {},
                         .middle_blocks = reader["middle_blocks"].read_integer(),
                         .conditions = noise_level_feature_count};
  for (const JsonReader& width : reader["widths"].read_elements())
    options.widths.push_back(width.read_integer());
  ConvNet network(
      {reader["height"].read_integer(), reader["width"].read_integer(), reader["channels"].read_integer()},
      options);
  set_parameters(network, reader["parameters"].read_vector());
  return network;
}

/// Returns the options of `process`, and its Hurst exponent at each time of its grid.
inline Json encode_forward_process(const ForwardProcess& process) {
  const ForwardOptions& options = process.options();
  return {{"steps", options.steps},
          {"inducing", options.inducing},
          {"beta_ratio", options.beta_ratio},
          {"last_signal", options.last_signal},
          {"least_noise", options.least_noise},
          {"hurst", process.hurst()}};
}

/// The inverse of `encode_forward_process`.
inline ForwardProcess decode_forward_process(const JsonReader& reader) {
  return ForwardProcess::from_table(
      reader["hurst"].read_numbers(),
      {reader["steps"].read_integer(), reader["inducing"].read_integer(), reader["beta_ratio"].read_number(),
       reader["last_signal"].read_number(), reader["least_noise"].read_number()});
}

/// Validates `model`, and checks that its training state, if any, belongs to its network.
template <ScoreNetwork Network>
void validate_with_training_state(const ScoreModel<Network>& model) {
  model.validate();
  if (model.training) validate(*model.training, get_parameters(model));
}

/// Reads and validates a score model, whose "network_type" must be `Network`.
template <ScoreNetwork Network>
ScoreModel<Network> decode_score_model(const JsonReader& reader) {
  read_format_version(reader, score_format_name, score_format_version);
  require(reader["network_type"].read_string() == network_type_name<Network>, "network_type",
          reader["network_type"].read_string(), "the requested type, ", network_type_name<Network>);
  const auto decode_network = [&] {
    if constexpr (std::same_as<Network, Mlp>) {
      return decode_mlp(reader["network"]);
    } else {
      return decode_conv_net(reader["network"]);
    }
  };
  const JsonReader coding = reader["coding"];
  ScoreModel<Network> model{
      decode_forward_process(reader["process"]),
      decode_network(),
      {coding["levels"].read_integer(), coding["centre"].read_vector(), coding["scale"].read_vector()}};
  if (const JsonReader training = reader["training"]; !training.is_null()) {
    AdamMoments moments(0);
    moments.mean = training["mean"].read_vector();
    moments.square = training["square"].read_vector();
    moments.steps = training["steps"].read_integer();
    model.training = {training["parameters"].read_vector(), std::move(moments), get_parameters(model).norm()};
  }
  validate_with_training_state(model);
  return model;
}

}  // namespace detail

/// Writes `model` and its training state to `path` atomically, with every number exact and with permissions
/// no wider than those of `sources`. The file does not contain the training data.
///
/// Throws `InvalidArgument` if the model is invalid. For a NaN or an infinity, the message gives its JSON
/// path.
template <ScoreNetwork Network>
void save_score_model(const std::filesystem::path& path, const ScoreModel<Network>& model,
                      const SourceFiles& sources = {}) {
  using detail::encode_vector;
  detail::Json json{{"format", detail::score_format_name},
                    {"version", score_format_version},
                    {"process", detail::encode_forward_process(model.process)},
                    {"coding",
                     {{"levels", model.coding.levels},
                      {"centre", encode_vector(model.coding.centre)},
                      {"scale", encode_vector(model.coding.scale)}}},
                    {"network_type", detail::network_type_name<Network>},
                    {"network", detail::encode_network(model.score)},
                    {"training", nullptr}};
  if (const auto& state = model.training) {
    json["training"] = {{"steps", state->steps()},
                        {"parameters", encode_vector(state->parameters)},
                        {"mean", encode_vector(state->moments.mean)},
                        {"square", encode_vector(state->moments.square)}};
  }
  detail::require_finite_json(json);
  detail::validate_with_training_state(model);
  AtomicFile file(path, sources);
  file.write(json.dump() + '\n');
  file.commit();
}

/// Reads a file that `save_score_model` wrote. Throws `InvalidArgument` if it is unreadable or invalid, or if
/// its network is not a `Network`.
template <ScoreNetwork Network>
ScoreModel<Network> load_score_model(const std::filesystem::path& path) {
  return detail::read_model_file(path, [](const detail::Json& document) {
    return detail::decode_score_model<Network>(detail::JsonReader(document));
  });
}

}  // namespace memsde
