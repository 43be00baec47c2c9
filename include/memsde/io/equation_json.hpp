// Converts the drift, diffusion and noise of a fitted SDE to and from JSON.
#pragma once

#include "memsde/io/network_json.hpp"
#include "memsde/series/model/fitted_model.hpp"

namespace memsde::detail {

/// Reads a drift or diffusion: a network with one output, and with one input or, if it is constant, none.
inline Mlp decode_scalar_field(const JsonReader& reader) {
  Mlp network = decode_mlp(reader);
  if (network.inputs() > 1 || network.outputs() != 1) {
    throw_invalid_argument(reader["sizes"].json_path(), " has ", network.inputs(), " inputs and ",
                           network.outputs(), " outputs, but must have 0 or 1 inputs and 1 output");
  }
  return network;
}

/// Returns the family of `any_noise` and the parameters of that family.
inline Json encode_noise(const AnyNoise& any_noise) {
  Json json{{"family", get_enum_name(any_noise.family())}};
  if (const auto* noise = std::get_if<FractionalNoise>(&any_noise.choice)) {
    json.update({{"hurst", noise->hurst()}, {"resolution", noise->resolution()}});
  }
  if (const auto* noise = std::get_if<ArmaNoise>(&any_noise.choice))
    json.update({{"p", noise->p()}, {"q", noise->q()}});
  if (const auto* noise = std::get_if<NeuralNaNoise>(&any_noise.choice)) {
    json.update({{"l1", noise->l1()},
                 {"l2", encode_network(noise->l2())},
                 {"rate", encode_network(noise->rate())},
                 {"horizon", noise->horizon()}});
  }
  if (const auto* noise = std::get_if<MultifractionalNoise<Mlp>>(&any_noise.choice)) {
    const HurstFunction<Mlp>& hurst = noise->hurst_function();
    json.update({{"hurst", encode_network(hurst.function())},
                 {"horizon", hurst.horizon()},
                 {"time_unit", hurst.time_unit()}});
  }
  if (const auto* noise = std::get_if<StationaryNoise>(&any_noise.choice)) {
    json.update({{"shortest_time", noise->shortest_time()},
                 {"longest_time", noise->longest_time()},
                 {"hurst", noise->hurst()},
                 {"corrections", noise->corrections()}});
  }
  return json;
}

/// The inverse of `encode_noise`. Each noise's constructor validates its parameters.
inline AnyNoise decode_noise(const JsonReader& reader) {
  switch (reader["family"].read_enum<NoiseFamily>()) {
    case NoiseFamily::fbm:
      return {FractionalNoise(reader["hurst"].read_number(), reader["resolution"].read_number())};
    case NoiseFamily::arma:
      return {ArmaNoise(reader["p"].read_number(), reader["q"].read_number())};
    case NoiseFamily::na:
      return {NeuralNaNoise(reader["l1"].read_number(), decode_mlp(reader["l2"]), decode_mlp(reader["rate"]),
                            reader["horizon"].read_number())};
    case NoiseFamily::mbm:
      return {MultifractionalNoise(decode_mlp(reader["hurst"]), reader["horizon"].read_number(),
                                   reader["time_unit"].read_number())};
    case NoiseFamily::stationary:
      return {StationaryNoise(reader["shortest_time"].read_number(), reader["longest_time"].read_number(),
                              reader["hurst"].read_number(), reader["corrections"].read_numbers())};
    default:
      return {BrownianNoise{}};
  }
}

}  // namespace memsde::detail
