// Runs a `ConvNet` and its gradient on lanes of images.
#pragma once

#include <algorithm>
#include <vector>

#include "memsde/nn/conv/conv_layer.hpp"
#include "memsde/nn/mlp_evaluator.hpp"

namespace memsde::detail {

/// One thread's copy of a `ConvNet`, with the interface of `MlpEvaluator`. It stores each layer's input
/// before activation, and recomputes the activation in the backward pass.
template <class V>
class ConvEvaluator {
 public:
  ConvEvaluator(const ConvNet& network, bool with_gradient)
      : image_(network.image()),
        condition_count_(network.options().conditions),
        weight_count_(std::ssize(network.weights())),
        layers_(network.layers()),
        modulator_(network.modulator(), with_gradient),
        modulation_bar_(network.modulator().outputs()),
        inputs_(network.inputs()),
        results_(network.inputs()) {
    const auto add_tensor = [&](const ImageShape& shape, Index residual_tensor) {
      tensors_.emplace_back(shape.size(), V(0));
      // A residual sum and its skip input share one cotangent buffer: their cotangents are equal until the
      // input's other uses add to it.
      bar_indices_.push_back(residual_tensor == ConvLayer::none ? std::ssize(bars_)
                                                                : bar_indices_[residual_tensor]);
      if (residual_tensor == ConvLayer::none) bars_.emplace_back(with_gradient ? shape.size() : 0);
    };
    add_tensor(layers_.front().input_shape, ConvLayer::none);
    for (const ConvLayer& layer : layers_) {
      add_tensor(layer.output_shape, layer.residual_tensor);
      layer_evaluators_.emplace_back(layer);
      workspace_.resize(std::max(std::ssize(workspace_), layer_evaluators_.back().get_workspace_size()));
      bordered_.resize(std::max(std::ssize(bordered_), add_border(layer.input_shape).size()));
    }
    bordered_bar_.resize(with_gradient ? bordered_.size() : 0);
    load(network);
  }

  /// Reloads the weights from `network`, which must have the same shape.
  void load(const ConvNet& network) {
    modulator_.load(network.modulator());
    for (std::size_t i = 0; i < layers_.size(); ++i)
      layer_evaluators_[i].load(&network.weights()[layers_[i].weight_offset], workspace_.data());
  }

  /// The array to fill with the conditions and then the image before `forward`.
  V* inputs() { return inputs_.data(); }

  /// Runs the network and returns the output image.
  const V* forward() {
    std::copy_n(inputs_.data(), condition_count_, modulator_.inputs());
    modulation_ = modulator_.forward();
    copy_image(&inputs_[condition_count_], image_, tensors_.front().data(), layers_.front().input_shape);
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const Index residual_tensor = layers_[i].residual_tensor;
      layer_evaluators_[i].forward(
          prepare_input(i), residual_tensor == ConvLayer::none ? nullptr : tensors_[residual_tensor].data(),
          tensors_[i + 1].data(), workspace_.data());
    }
    copy_image(tensors_.back().data(), layers_.back().output_shape, results_.data(), image_);
    return results_.data();
  }

  /// Returns the inputs' cotangents for `output_bar`. It may be called repeatedly after one `forward`.
  const V* backpropagate(const V* output_bar) { return run_backward(output_bar, false); }

  /// Like `backpropagate`, and also accumulates the parameter gradient. Call it at most once after each
  /// `forward`.
  const V* backward(const V* output_bar) { return run_backward(output_bar, true); }

  /// Adds the accumulated gradient to `gradient`, in parameter order, and resets the accumulators.
  void collect_gradient(double* gradient) {
    for (std::size_t i = 0; i < layers_.size(); ++i)
      layer_evaluators_[i].collect_gradient(gradient + layers_[i].weight_offset);
    modulator_.collect_gradient(gradient + weight_count_);
  }

 private:
  /// Returns `shape` with a one-pixel border on every side.
  static ImageShape add_border(const ImageShape& shape) {
    return {shape.height + 2, shape.width + 2, shape.channels};
  }

  /// Copies the image's pixels between its original shape and the shape padded to even dimensions.
  void copy_image(const V* source, const ImageShape& source_shape, V* destination,
                  const ImageShape& destination_shape) const {
    for (Index row = 0; row < image_.height; ++row) {
      std::copy_n(source + row * source_shape.width * image_.channels, image_.width * image_.channels,
                  destination + row * destination_shape.width * image_.channels);
    }
  }

  /// The sigmoid function, computed through `tanh`.
  static MEMSDE_INLINE V logistic(const V& x) { return multiply_add(tanh(0.5 * x), V(0.5), V(0.5)); }

  /// Returns 1 / √(1 + the mean square of the channels of `pixel`).
  static MEMSDE_INLINE V compute_normalisation(const V* pixel, Index channels) {
    V squares = 0;
    for (Index c = 0; c < channels; ++c) squares = multiply_add(pixel[c], pixel[c], squares);
    return 1 / sqrt(multiply_add(squares, V(1 / static_cast<double>(channels)), V(1)));
  }

  /// Returns the input of the linear map of layer `i`. For a 3×3 convolution, that is tensor `i` after its
  /// activation, if it has one, with a border of zeros.
  MEMSDE_KERNEL const V* prepare_input(std::size_t i) {
    const ConvLayer layer = layers_[i];
    const V* input = tensors_[i].data();
    if (layer.kind != ConvLayer::Kind::convolution) return input;
    const Index channels = layer.input_shape.channels;
    V* output = std::fill_n(bordered_.data(), (layer.input_shape.width + 3) * channels, V(0));
    for (Index row = 0; row < layer.input_shape.height; ++row) {
      for (Index column = 0; column < layer.input_shape.width;
           ++column, input += channels, output += channels) {
        if (layer.modulation_offset == ConvLayer::none) {
          std::copy_n(input, channels, output);
          continue;
        }
        const V* const gains = modulation_ + layer.modulation_offset;
        const V normalisation = compute_normalisation(input, channels);
        for (Index c = 0; c < channels; ++c) {
          const V x = multiply_add(input[c] * normalisation, 1 + gains[c], gains[channels + c]);
          output[c] = x * logistic(x);
        }
      }
      output = std::fill_n(output, 2 * channels, V(0));
    }
    std::fill_n(output, (layer.input_shape.width + 1) * channels, V(0));
    return bordered_.data();
  }

  /// The adjoint of `prepare_input`: reads `bordered_bar_`, and adds to `input_bar` and `modulation_bar_`.
  MEMSDE_KERNEL void prepare_input_vjp(std::size_t i, V* input_bar) {
    const ConvLayer layer = layers_[i];
    const Index channels = layer.input_shape.channels;
    const V* input = tensors_[i].data();
    const V* bar = bordered_bar_.data() + (layer.input_shape.width + 3) * channels;
    for (Index row = 0; row < layer.input_shape.height; ++row, bar += 2 * channels) {
      for (Index column = 0; column < layer.input_shape.width;
           ++column, input += channels, input_bar += channels, bar += channels) {
        if (layer.modulation_offset == ConvLayer::none) {
          for (Index c = 0; c < channels; ++c) input_bar[c] += bar[c];
          continue;
        }
        const V* const gains = modulation_ + layer.modulation_offset;
        V* const gains_bar = &modulation_bar_[layer.modulation_offset];
        const V normalisation = compute_normalisation(input, channels);
        V radial_bar = 0;
        for (Index c = 0; c < channels; ++c) {
          const V normalised = input[c] * normalisation;
          const V x = multiply_add(normalised, 1 + gains[c], gains[channels + c]);
          const V gate = logistic(x);
          const V x_bar = bar[c] * gate * multiply_add(x, 1 - gate, V(1));
          const V normalised_bar = x_bar * (1 + gains[c]);
          radial_bar = multiply_add(normalised_bar, normalised, radial_bar);
          input_bar[c] = multiply_add(normalised_bar, normalisation, input_bar[c]);
          gains_bar[c] = multiply_add(x_bar, normalised, gains_bar[c]);
          gains_bar[channels + c] += x_bar;
        }
        radial_bar *= normalisation * normalisation * (-1 / static_cast<double>(channels));
        for (Index c = 0; c < channels; ++c) input_bar[c] = multiply_add(radial_bar, input[c], input_bar[c]);
      }
    }
  }

  /// Returns the inputs' cotangents, and accumulates the parameter gradient if `with_weights`.
  const V* run_backward(const V* output_bar, bool with_weights) {
    std::ranges::fill(modulation_bar_, V(0));
    std::vector<bool> is_zeroed(bars_.size());
    const auto get_bar = [&](std::size_t tensor) {  // zeroes on first use, for cache locality
      std::vector<V>& bar = bars_[bar_indices_[tensor]];
      if (!is_zeroed[bar_indices_[tensor]]) std::ranges::fill(bar, V(0));
      is_zeroed[bar_indices_[tensor]] = true;
      return bar.data();
    };
    copy_image(output_bar, image_, get_bar(layers_.size()), layers_.back().output_shape);
    for (std::size_t i = layers_.size(); i-- > 0;) {
      const V* const input = with_weights ? prepare_input(i) : nullptr;
      if (layers_[i].kind == ConvLayer::Kind::convolution) {
        std::fill_n(bordered_bar_.begin(), add_border(layers_[i].input_shape).size(), V(0));
        layer_evaluators_[i].backward(input, get_bar(i + 1), bordered_bar_.data(), workspace_.data());
        prepare_input_vjp(i, get_bar(i));
      } else {
        layer_evaluators_[i].backward(input, get_bar(i + 1), get_bar(i), workspace_.data());
      }
    }
    const V* const bar = modulation_bar_.data();
    std::copy_n(with_weights ? modulator_.backward(bar) : modulator_.backpropagate(bar), condition_count_,
                results_.data());
    copy_image(get_bar(0), layers_.front().input_shape, &results_[condition_count_], image_);
    return results_.data();
  }

  ImageShape image_;
  Index condition_count_;
  Index weight_count_;
  std::vector<ConvLayer> layers_;
  std::vector<ConvLayerEvaluator<V>> layer_evaluators_;
  MlpEvaluator<V> modulator_;
  const V* modulation_ = nullptr;
  std::vector<V> modulation_bar_;
  std::vector<V> inputs_;
  std::vector<V> results_;
  std::vector<std::vector<V>> tensors_;
  std::vector<std::vector<V>> bars_;
  std::vector<Index> bar_indices_;  // for each tensor, its index in `bars_`
  std::vector<V> bordered_;
  std::vector<V> bordered_bar_;
  std::vector<V> workspace_;
};

}  // namespace memsde::detail
