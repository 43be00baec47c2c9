// A small U-Net for images: its shape, its layers and its weights.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "memsde/nn/mlp.hpp"

namespace memsde {

/// The dimensions of an image, which is stored in the order `[row][column][channel]`.
struct ImageShape {
  Index height;
  Index width;
  Index channels = 1;

  Index size() const { return height * width * channels; }
};

struct ConvNetOptions {
  /// The number of channels at full resolution, at half resolution, and so on.
  std::vector<Index> widths = {16, 32, 64};
  /// The number of residual blocks at the lowest resolution. Each higher resolution has one in the encoder
  /// and one in the decoder.
  Index middle_blocks = 2;
  /// The number of scalars that precede the image in the input, such as the features of a noise level.
  Index conditions = 4;
  /// The seed of the initial weights.
  std::uint64_t seed = 0;
};

namespace detail {

/// Describes one layer. Layer i reads tensor i and writes tensor i + 1. Tensor 0 is the input image.
struct ConvLayer {
  enum class Kind {
    convolution,  // 3×3, with weights [row][column][out][in]
    down,         // 2×2 with stride 2, [out][row][column][in]
    up,           // its transpose, [row][column][out][in]
  };
  static constexpr Index none = -1;

  Kind kind;
  ImageShape input_shape;
  ImageShape output_shape;
  Index residual_tensor;    // the index of the tensor that is added to the result, or `none`
  Index modulation_offset;  // of the input's gains, then shifts, in the modulator's output; or `none`
  Index weight_offset;      // in `ConvNet::weights()`

  Index weight_count() const {
    return (kind == Kind::convolution ? 9 : 4) * input_shape.channels * output_shape.channels;
  }
};

}  // namespace detail

/// A U-Net that maps conditions and an image to an image of the same shape.
///
/// The input of each 3×3 convolution but the first is SiLU((1 + gain)·x + shift), where an `Mlp` of the
/// conditions gives a gain and a shift for each channel. Here x is the pixel divided by √(1 + its mean square
/// over the channels); without that, outliers grow from layer to layer and training diverges. The initial
/// output is zero. Each resolution is padded with zeros to an even height and width.
class ConvNet {
  using Layer = detail::ConvLayer;

 public:
  explicit ConvNet(const ImageShape& image, ConvNetOptions options = {})
      : image_(image), options_(std::move(options)), modulator_(build_layers()) {
    weights_.resize(layers_.back().weight_offset + layers_.back().weight_count());
    detail::UniformInitialiser initialiser(~options_.seed);
    for (const Layer& layer : layers_) {
      const bool ends_block = layer.kind == Layer::Kind::convolution && layer.residual_tensor != Layer::none;
      if (ends_block || &layer == &layers_.back()) continue;
      const Index fan_in = layer.kind == Layer::Kind::up ? layer.input_shape.channels
                                                         : layer.weight_count() / layer.output_shape.channels;
      initialiser.fill(std::span(weights_).subspan(layer.weight_offset, layer.weight_count()),
                       std::sqrt(3.0 / static_cast<double>(fan_in)));
    }
  }

  const ImageShape& image() const { return image_; }
  const ConvNetOptions& options() const { return options_; }
  Index inputs() const { return options_.conditions + outputs(); }
  Index outputs() const { return image_.size(); }

  const std::vector<Layer>& layers() const { return layers_; }
  std::span<const double> weights() const { return weights_; }
  /// The network that maps the conditions to all gains and shifts.
  const Mlp& modulator() const { return modulator_; }

  ParameterBlocks parameters() {
    ParameterBlocks blocks{{.name = "weights", .values = weights_, .hidden = true}};
    detail::append_parameters(blocks, "modulator.", modulator_);
    return blocks;
  }

 private:
  void validate() const {
    detail::require_between("ConvNet: the height", image_.height, 1, limits::dimension);
    detail::require_between("ConvNet: the width", image_.width, 1, limits::dimension);
    detail::require_between("ConvNet: the image's channels", image_.channels, 1, limits::channels);
    detail::require_between("ConvNet: the values in an image", image_.size(), 1, limits::dimension);
    detail::require_between("ConvNet: the number of widths", std::ssize(options_.widths), 1, 8);
    for (const Index width : options_.widths)
      detail::require_between("ConvNet: a width", width, 1, limits::channels);
    detail::require_between("ConvNet: middle_blocks", options_.middle_blocks, 0, 16);
    detail::require_between("ConvNet: conditions", options_.conditions, 0, limits::channels);
  }

  /// Validates the arguments, fills `layers_`, and returns the modulator.
  Mlp build_layers() {
    validate();
    const auto pad_to_even = [](Index height, Index width, Index channels) {
      return ImageShape{detail::round_up(height, 2), detail::round_up(width, 2), channels};
    };
    ImageShape shape = pad_to_even(image_.height, image_.width, image_.channels);
    Index total_weights = 0;
    Index modulation_count = 0;
    const auto add_layer = [&](Layer::Kind kind, const ImageShape& output_shape, Index residual_tensor) {
      const bool is_activated = kind == Layer::Kind::convolution && !layers_.empty();
      layers_.push_back({kind, shape, output_shape, residual_tensor,
                         is_activated ? modulation_count : Layer::none, total_weights});
      modulation_count += is_activated ? 2 * shape.channels : 0;
      total_weights += layers_.back().weight_count();
      shape = output_shape;
    };
    const auto add_residual_block = [&] {
      const Index block_input = std::ssize(layers_);
      add_layer(Layer::Kind::convolution, shape, Layer::none);
      add_layer(Layer::Kind::convolution, shape, block_input);
    };

    add_layer(Layer::Kind::convolution, {shape.height, shape.width, options_.widths[0]}, Layer::none);
    std::vector<Index> skip_tensors;
    for (const Index width : std::span(options_.widths).subspan(1)) {
      add_residual_block();
      skip_tensors.push_back(std::ssize(layers_));
      add_layer(Layer::Kind::down, pad_to_even(shape.height / 2, shape.width / 2, width), Layer::none);
    }
    for (Index block = 0; block < options_.middle_blocks; ++block) add_residual_block();
    for (; !skip_tensors.empty(); skip_tensors.pop_back()) {
      add_layer(Layer::Kind::up, ImageShape(layers_[skip_tensors.back()].input_shape), skip_tensors.back());
      add_residual_block();
    }
    add_layer(Layer::Kind::convolution, {shape.height, shape.width, image_.channels}, Layer::none);
    detail::require_between("ConvNet: the number of weights", total_weights, 1, limits::network_parameters);
    return Mlp({options_.conditions, 2 * options_.widths[0], modulation_count}, {.seed = options_.seed})
        .start_at(0);
  }

  ImageShape image_;
  ConvNetOptions options_;
  std::vector<Layer> layers_;
  Mlp modulator_;
  std::vector<double> weights_;
};

}  // namespace memsde
