// The packed layers of an `Mlp`, and the forward and backward passes through them.
//
// Both passes work on an activation record: an array of lanes with each layer's inputs, each followed by the
// constant 1 that multiplies its bias, and then the network's outputs.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "memsde/nn/mlp.hpp"
#include "memsde/simd/matrix_kernels.hpp"

namespace memsde::detail {

/// One layer's weights and biases in precision `T`, with the accumulator of their gradient.
template <class T>
struct PackedLayer : PackedMatrix<T> {
  Index input_start;   // the offset of the inputs in an activation record
  Index output_start;  // the offset of the outputs
  Activation activation;
  double input_scale;
  std::vector<T> biases;

  std::vector<double> gradient;  // row-major, outputs × (inputs + 1), with the bias in the last column

  /// Packs layer `layer_index` of `network`, whose inputs are at `input_offset` in an activation record.
  PackedLayer(const Mlp& network, Index layer_index, Index input_offset, bool with_gradient)
      : PackedMatrix<T>(network.sizes()[layer_index + 1], network.sizes()[layer_index], with_gradient),
        input_start(input_offset),
        output_start(input_offset + network.sizes()[layer_index] + 1),
        activation(network.activation(layer_index)),
        input_scale(layer_index == 0 ? network.options().input_scale : 1),
        biases(network.biases(layer_index).size()),
        gradient(with_gradient ? network.weights(layer_index).size() + biases.size() : 0) {
    load(network, layer_index);
  }

  /// Reloads the weights and biases. `input_scale` is multiplied into the weights.
  void load(const Mlp& network, Index layer_index) {
    std::ranges::transform(network.biases(layer_index), biases.begin(),
                           [](double bias) { return static_cast<T>(bias); });
    PackedMatrix<T>::load(network.weights(layer_index).data(), input_scale);
  }

  /// Adds `gradient` to `sums` in parameter order and resets it to zero. Returns the end of this layer's
  /// entries in `sums`.
  double* collect_gradient(double* sums) {
    const Index columns = this->inputs.rows;
    const Index rows = this->outputs.rows;
    for (Index i = 0; i < rows; ++i) {
      const double* const row = gradient.data() + i * (columns + 1);
      for (Index j = 0; j < columns; ++j) sums[i * columns + j] += input_scale * row[j];
      sums[rows * columns + i] += row[columns];
    }
    std::ranges::fill(gradient, 0.0);
    return sums + gradient.size();
  }
};

/// Packs all layers of `network`. The backward pass needs `with_gradient`.
template <class T>
std::vector<PackedLayer<T>> pack_layers(const Mlp& network, bool with_gradient) {
  std::vector<PackedLayer<T>> layers;
  layers.reserve(network.layers());
  for (Index layer_index = 0; layer_index < network.layers(); ++layer_index) {
    layers.emplace_back(network, layer_index, layer_index == 0 ? 0 : layers.back().output_start,
                        with_gradient);
  }
  return layers;
}

/// Returns the length of an activation record.
template <class T>
Index count_activations(const std::vector<PackedLayer<T>>& layers) {
  return layers.back().output_start + layers.back().outputs.rows;
}

/// Fills `activation_record` from the inputs at its start, and returns a pointer to the outputs. In float,
/// tanh is fused into the product while the sums are in registers. In double it would need too many
/// registers.
template <class Layers, class V>
MEMSDE_PORTABLE_INLINE const V* evaluate_layers(const Layers& layers, V* activation_record) {
  for (const auto& layer : layers) {
    V* const layer_output = activation_record + layer.output_start;
    const auto multiply = [&](auto epilogue) {
      multiply_dense(layer.forward.data(), layer.biases.data(), activation_record + layer.input_start,
                     layer.inputs.rows, layer_output, layer.outputs, epilogue);
    };
    if constexpr (std::is_same_v<typename V::Scalar, float>) {
      if (layer.activation == Activation::tanh) {
        multiply([](Index, const V& sum) { return tanh(sum); });
        continue;
      }
    }
    multiply(IdentityEpilogue{});
    if (layer.activation != Activation::identity)
      apply_activation(layer.activation, layer_output, layer.outputs.rows);
  }
  return activation_record + layers.back().output_start;
}

/// Backpropagates `output_bar` into `bar`, which has the layout of `activation_record`. `zeros` must be as
/// long as the widest layer.
template <class Layers, class V>
MEMSDE_PORTABLE_INLINE void backpropagate_layers(const Layers& layers, const typename V::Scalar* zeros,
                                                 const V* activation_record, const V* output_bar, V* bar) {
  std::copy_n(output_bar, layers.back().outputs.rows, bar + layers.back().output_start);
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    V* const layer_output_bar = bar + layer->output_start;
    apply_activation_vjp(layer->activation, activation_record + layer->output_start, layer_output_bar,
                         layer->outputs.rows);
    multiply_dense(layer->transposed.data(), zeros, layer_output_bar, layer->outputs.rows,
                   bar + layer->input_start, layer->inputs, IdentityEpilogue{});
  }
}

}  // namespace memsde::detail
