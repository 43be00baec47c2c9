// A multilayer perceptron: its shape and its weights.
#pragma once

#include <cstdint>
#include <numbers>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "memsde/core/parameters.hpp"
#include "memsde/nn/activation.hpp"

namespace memsde {

/// The time features that precede the state in the input of a network used as a field: none, t, or sin t and
/// cos t. The value is their number.
enum class TimeInput { none = 0, linear = 1, circular = 2 };

struct MlpOptions {
  /// The activation of the hidden layers.
  Activation activation = Activation::tanh;
  /// The activation of the last layer.
  Activation output = Activation::identity;
  TimeInput time_input = TimeInput::none;
  /// A fixed factor on the inputs. Choose it to bring them to order one.
  double input_scale = 1;
  /// The seed of the initial weights.
  std::uint64_t seed = 0;
};

namespace detail {

/// Draws initial weights that are the same on every platform. The C++ standard specifies the output of
/// `std::mt19937_64`, but not that of its distributions.
class UniformInitialiser {
 public:
  explicit UniformInitialiser(std::uint64_t seed) : engine_(seed) {}

  /// Fills `weights` with uniform values in [−`bound`, `bound`).
  void fill(std::span<double> weights, double bound) {
    for (double& weight : weights) weight = bound * (static_cast<double>(engine_() >> 11U) * 0x1p-52 - 1);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace detail

/// A multilayer perceptron. `Mlp({1, 20, 20, 1})` has two hidden layers, `Mlp({1, 1})` is an affine function,
/// and `Mlp({0, 1})` is a constant.
class Mlp {
 public:
  /// `sizes` lists the number of inputs and then the number of outputs of each layer. The weights are random.
  explicit Mlp(std::vector<Index> sizes, const MlpOptions& options = {})
      : sizes_(std::move(sizes)), options_(options) {
    detail::require_between("Mlp: the number of sizes", std::ssize(sizes_), 2, limits::dimension);
    detail::require_between("Mlp: the number of inputs", inputs(), static_cast<Index>(options.time_input),
                            limits::dimension);
    detail::require_positive("Mlp: input_scale", options.input_scale);
    offsets_.push_back(0);
    for (Index layer = 0; layer < layers(); ++layer) {
      detail::require_between("Mlp: a layer's size", sizes_[layer + 1], 1, limits::dimension);
      offsets_.push_back(offsets_.back() + (sizes_[layer] + 1) * sizes_[layer + 1]);
    }
    detail::require_between("Mlp: the number of parameters", offsets_.back(), 1, limits::network_parameters);
    values_.resize(offsets_.back());
    initialise_parameters();
  }

  const std::vector<Index>& sizes() const { return sizes_; }
  const MlpOptions& options() const { return options_; }
  Index layers() const { return std::ssize(sizes_) - 1; }
  Index inputs() const { return sizes_.front(); }
  Index outputs() const { return sizes_.back(); }
  Activation activation(Index layer) const {
    return layer + 1 == layers() ? options_.output : options_.activation;
  }

  /// The weight matrix of `layer`: row-major, with one row for each output.
  std::span<double> weights(Index layer) { return {values_.data() + get_offset(layer), weight_count(layer)}; }
  std::span<const double> weights(Index layer) const { return const_cast<Mlp&>(*this).weights(layer); }
  std::span<double> biases(Index layer) {
    return {values_.data() + get_offset(layer) + weight_count(layer), values_.data() + offsets_[layer + 1]};
  }
  std::span<const double> biases(Index layer) const { return const_cast<Mlp&>(*this).biases(layer); }

  /// Makes every output equal `bias` before its activation, for any input. The hidden layers keep their
  /// random weights, so the gradient does not vanish.
  Mlp& start_at(double bias) {
    for (double& weight : weights(layers() - 1)) weight = 0;
    for (double& value : biases(layers() - 1)) value = bias;
    return *this;
  }

  /// Returns the blocks "layer0.weights", "layer0.biases", and so on.
  ParameterBlocks parameters() {
    ParameterBlocks blocks;
    for (Index layer = 0; layer < layers(); ++layer) {
      const std::string name = detail::concat("layer", layer);
      blocks.push_back({.name = name + ".weights", .values = weights(layer), .hidden = layers() > 1});
      blocks.push_back({.name = name + ".biases", .values = biases(layer), .hidden = layer + 1 < layers()});
    }
    return blocks;
  }

 private:
  /// Returns the offset of the parameters of `layer`, after checking that it exists.
  Index get_offset(Index layer) const {
    detail::require_between("Mlp: layer", layer, 0, layers() - 1);
    return offsets_[layer];
  }

  std::size_t weight_count(Index layer) const { return sizes_[layer] * sizes_[layer + 1]; }

  /// Draws weights with variance 1 / fan-in, and biases with a third of that.
  void initialise_parameters() {
    detail::UniformInitialiser initialiser(options_.seed);
    for (Index layer = 0; layer < layers(); ++layer) {
      const double standard_deviation = 1 / std::sqrt(static_cast<double>(std::max<Index>(sizes_[layer], 1)));
      initialiser.fill(weights(layer), std::numbers::sqrt3 * standard_deviation);
      initialiser.fill(biases(layer), standard_deviation);
    }
  }

  std::vector<Index> sizes_;
  MlpOptions options_;
  std::vector<Index> offsets_;
  std::vector<double> values_;
};

}  // namespace memsde
