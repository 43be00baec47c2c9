// Hashes the inputs of a run for `Tasks::identity`, by which `Mpi` detects ranks with different inputs.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

#include "memsde/exec/result_serialisation.hpp"
#include "memsde/exec/threads.hpp"
#include "memsde/solve/fields/lambda_field.hpp"
#include "memsde/solve/options.hpp"

namespace memsde::detail {

/// Whether an executor may read `Tasks::identity`. `Threads` does not, so its runs skip the hashing.
template <class Runner>
inline constexpr bool needs_identity = !std::same_as<Runner, Threads>;

/// Returns a hash of the size and the entries of `values`.
inline std::uint64_t hash_array(std::span<const double> values) {
  std::uint64_t hash = mix_identity(values.size());
  for (const double value : values) hash = mix_identity(hash, value);
  return hash;
}

/// Returns a hash of every time of `grid`.
inline std::uint64_t hash_grid(const Grid& grid) {
  std::uint64_t hash = 0;
  for (Index k = 0; k <= grid.steps(); ++k) hash = mix_identity(hash, grid.time(k));
  return hash;
}

/// Returns a hash of `options`, except for `threads`, on which no result depends.
inline std::uint64_t hash_options(const SimulateOptions& options) {
  return mix_identity(options.paths, options.seed, options.first_path, hash_array(options.times),
                      options.sampling.group());
}

/// Returns a hash of the shape and the entries of a constant field, and 0 for any other field.
template <class Source>
std::uint64_t hash_constant_field([[maybe_unused]] const Source& field) {
  if constexpr (ConstantValue<Source>) {
    const ValueShape shape = get_constant_shape(field);
    std::vector<double> entries(shape.size);
    flatten_value(field, entries.data());
    return mix_identity(shape.columns, hash_array(entries));
  } else {
    return 0;
  }
}

/// Returns a hash of the parameters of `model` and, for an `Sde`, of its constant fields and its settings.
template <class Model>
std::uint64_t hash_model(const Model& model) {
  std::uint64_t hash = 0;
  for (const ParameterBlock& block : get_parameter_blocks(model))
    hash = mix_identity(hash, hash_array(block.values));
  if constexpr (requires { model.commuting; }) {
    hash = mix_identity(hash, hash_constant_field(model.drift), hash_constant_field(model.diffusion),
                        model.noise_dimension, model.fitted_steps.shortest, model.fitted_steps.longest,
                        model.commuting);
  }
  return hash;
}

/// Summarises computed values, for inputs that cannot be read directly, such as a lambda's captures.
class Checksum {
 public:
  void add(double value) {
    sum_ += value;
    square_sum_ += value * value;
  }

  /// Returns a hash of the sum and the sum of squares. Both are rounded to 24 significant bits, because
  /// different processors may round the last bits of the values differently.
  std::uint64_t get_hash() const { return mix_identity(round_bits(sum_), round_bits(square_sum_)); }

 private:
  /// Returns the sign, the exponent and the rounded significand. Unlike a float, this cannot overflow.
  static std::uint64_t round_bits(double value) {
    constexpr unsigned dropped_bits = 53 - 24;
    return (std::bit_cast<std::uint64_t>(value) + (std::uint64_t{1} << (dropped_bits - 1))) >> dropped_bits;
  }

  double sum_ = 0;
  double square_sum_ = 0;
};

}  // namespace memsde::detail
