// Converts a multilayer perceptron to and from JSON.
#pragma once

#include <array>
#include <vector>

#include "memsde/io/json_reader.hpp"
#include "memsde/io/json_writer.hpp"
#include "memsde/nn/mlp.hpp"

namespace memsde::detail {

/// The names of the activations in model files, in the order of `Activation`.
constexpr auto get_enum_names(Activation) {
  return std::array{"identity"sv, "tanh"sv, "relu"sv, "softplus"sv, "sigmoid"sv, "exp"sv};
}

/// Returns the layer sizes, options and parameters of `network`.
inline Json encode_network(const Mlp& network) {
  return {{"sizes", network.sizes()},
          {"activation", get_enum_name(network.options().activation)},
          {"output", get_enum_name(network.options().output)},
          {"input_scale", network.options().input_scale},
          {"parameters", encode_vector(get_parameters(network))}};
}

/// The inverse of `encode_network`. The parameter count is checked before the network is allocated, so a
/// damaged layer size cannot exhaust memory.
inline Mlp decode_mlp(const JsonReader& reader) {
  const Eigen::VectorXd parameters = reader["parameters"].read_vector();
  std::vector<Index> sizes;
  double expected_count = 0;  // a double, so that huge sizes cannot overflow
  for (const JsonReader& element : reader["sizes"].read_elements()) {
    if (!sizes.empty()) expected_count += (static_cast<double>(sizes.back()) + 1) * element.read_number();
    sizes.push_back(element.read_integer());
  }
  require(static_cast<double>(parameters.size()) == expected_count,
          "the length of " + reader["parameters"].json_path(), parameters.size(), expected_count,
          " for these layer sizes");
  Mlp network(sizes, {.activation = reader["activation"].read_enum<Activation>(),
                      .output = reader["output"].read_enum<Activation>(),
                      .input_scale = reader["input_scale"].read_positive_number()});
  set_parameters(network, parameters);
  return network;
}

}  // namespace memsde::detail
