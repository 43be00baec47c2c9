// Runs a multilayer perceptron and its gradient on lanes of samples.
#pragma once

#include <algorithm>
#include <vector>

#include "memsde/nn/layers.hpp"

namespace memsde::detail {

/// One thread's copy of a network in the precision of `V`, with its scratch space.
///
/// Each backward pass leaves a record of its activations and their cotangents on a tape. When the tape is
/// full, one matrix product for each layer gives the weight gradients, which keeps their sums in registers.
template <class V>
class MlpEvaluator {
  using T = V::Scalar;

 public:
  MlpEvaluator(const Mlp& network, bool with_gradient) : layers_(pack_layers<T>(network, with_gradient)) {
    bar_offset_ = count_activations(layers_);
    record_size_ = 2 * bar_offset_ + 1;  // odd, so that records map to different cache sets
    // Ones, because the entry after each layer's inputs is the constant that multiplies its bias.
    tape_.assign(with_gradient ? tape_capacity * record_size_ : bar_offset_, V(1));
    record_ = tape_.data();
    zeros_.resize(*std::max_element(network.sizes().begin(), network.sizes().end()));
  }

  MlpEvaluator(const MlpEvaluator&) = delete;
  MlpEvaluator(MlpEvaluator&&) noexcept = default;

  /// Reloads the weights from `network`, which must have the same shape.
  void load(const Mlp& network) {
    for (Index layer_index = 0; layer_index < network.layers(); ++layer_index)
      layers_[layer_index].load(network, layer_index);
  }

  /// The array to fill with the inputs before `forward`.
  V* inputs() { return record_; }

  /// Runs the network and returns its outputs.
  MEMSDE_KERNEL const V* forward() { return evaluate_layers(layers_, record_); }

  /// Returns the inputs' cotangents for `output_bar`. It may be called repeatedly after one `forward`.
  const V* backpropagate(const V* output_bar) {
    V* const bar = record_ + bar_offset_;
    backpropagate_layers(layers_, zeros_.data(), record_, output_bar, bar);
    return bar;
  }

  /// Like `backpropagate`, and also accumulates the parameter gradient. Call it at most once after each
  /// `forward`.
  const V* backward(const V* output_bar) {
    const V* const bar = backpropagate(output_bar);
    advance_record();
    return bar;
  }

  /// Accumulates the gradient of one sample whose passes ran elsewhere. `get_inputs(i)` and
  /// `get_output_bars(i)` point to the inputs of layer i and to the cotangents of its outputs. Call
  /// `finish_samples` before the next `forward`.
  template <class GetInputs, class GetOutputBars>
  void add_sample(GetInputs get_inputs, GetOutputBars get_output_bars) {
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const Layer& layer = layers_[i];
      const auto copy_to_lane = [this](const T* source, Index count, V* destination) {
        for (Index unit = 0, lane = sample_count_; unit < count; ++unit)
          destination[unit].data()[lane] = source[unit];
      };
      copy_to_lane(get_inputs(i), layer.inputs.rows, record_ + layer.input_start);
      copy_to_lane(get_output_bars(i), layer.outputs.rows, record_ + bar_offset_ + layer.output_start);
    }
    if (++sample_count_ == V::size) advance_record();
  }

  /// Completes a record that `add_sample` has partly filled, with zero cotangents in the unused lanes.
  void finish_samples() {
    if (sample_count_ == 0) return;
    for (V* bar = record_ + bar_offset_; bar < record_ + record_size_; ++bar)
      std::fill(bar->data() + sample_count_, bar->data() + V::size, T{0});
    advance_record();
  }

  /// Adds the accumulated gradient to `gradient`, in parameter order, and resets the accumulators.
  void collect_gradient(double* gradient) {
    finish_samples();
    flush_tape();
    for (Layer& layer : layers_) gradient = layer.collect_gradient(gradient);
  }

 private:
  static constexpr Index tape_capacity = 16;

  using Layer = PackedLayer<T>;

  /// Advances to the next record, and flushes the tape if it is full.
  void advance_record() {
    sample_count_ = 0;
    record_ += record_size_;
    if (++record_count_ == tape_capacity) flush_tape();
  }

  /// Adds the recorded samples to each layer's gradient, and empties the tape.
  MEMSDE_KERNEL void flush_tape() {
    for (Layer& layer : layers_) {
      add_outer_products(tape_.data() + bar_offset_ + layer.output_start, layer.outputs.rows,
                         tape_.data() + layer.input_start, layer.inputs.rows + 1, record_count_, record_size_,
                         layer.gradient.data());
    }
    record_count_ = 0;
    record_ = tape_.data();
  }

  std::vector<Layer> layers_;
  std::vector<T> zeros_;
  std::vector<V> tape_;
  V* record_;  // the current record: the activations, and then their cotangents
  Index bar_offset_;
  Index record_size_;
  Index record_count_ = 0;
  Index sample_count_ = 0;  // lanes of the current record that `add_sample` has filled
};

}  // namespace memsde::detail
