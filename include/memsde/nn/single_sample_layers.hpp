// Evaluates a network on one sample at a time, with a layer's units in the lanes.
#pragma once

#include <algorithm>
#include <vector>

#include "memsde/nn/mlp.hpp"
#include "memsde/simd/matrix_kernels.hpp"

namespace memsde::detail {

/// A matrix and a bias vector, packed so that each register holds consecutive rows of one column.
template <class T>
class SingleSampleMatrix {
 public:
  using Register = Lanes<T, 1>;

  /// Packs the matrix `get_entry(row, column)` and the vector `get_bias(row)`.
  template <class GetEntry, class GetBias>
  SingleSampleMatrix(Index rows, Index columns, GetEntry get_entry, GetBias get_bias)
      : rows_(rows),
        columns_(columns),
        tiles_(divide_ceil(rows, Register::size)),
        weights_(tiles_.rows * columns) {
    biases_.resize(tiles_.rows);
    for (Index i = 0; i < rows; ++i) biases_[0].data()[i] = static_cast<T>(get_bias(i));
    tiles_.for_each([&](Index first, Index height) {
      for (Index group = first; group < first + height; ++group) {
        const Index first_row = group * Register::size;
        const Index row_count = std::min(Register::size, rows - first_row);
        for (Index j = 0; j < columns; ++j) {
          T* const column_values = weights_[first * columns + j * height + group - first].data();
          for (Index lane = 0; lane < row_count; ++lane)
            column_values[lane] = static_cast<T>(get_entry(first_row + lane, j));
        }
      }
    });
  }

  /// Sets `output` to bias + matrix · `input`. It sums in the same order as `multiply_dense`, so the bits are
  /// the same. `output` must be padded to whole registers.
  MEMSDE_KERNEL void multiply(const T* input, T* output) const {
    const auto multiply_tile = [&](Index first, auto height, auto partial_sums) {
      multiply_dense_tile<height, partial_sums>(
          weights_.data() + first * columns_, &biases_[first], input, columns_,
          [=](Index i, const Register& sum) { sum.store(output + (first + i) * Register::size); });
    };
    constexpr std::integral_constant<int, 1> one;
    if (rows_ > 2)
      return tiles_.for_each([&](Index first, auto height) { multiply_tile(first, height, one); });
    dispatch_constant<2>(rows_, [&](auto rows) {
      for (Index first = 0; first < tiles_.rows; ++first)
        multiply_tile(first, one, std::integral_constant<int, count_partial_sums(rows)>{});
    });
  }

 private:
  Index rows_;
  Index columns_;
  RowTiles tiles_;
  std::vector<Register> weights_;
  std::vector<Register> biases_;
};

/// The layers of a network in the single-sample layout. A sample is an array of `V` that holds the inputs and
/// then each layer's outputs, each padded to a multiple of `V::size`.
template <class V>
class SingleSampleLayers {
  using T = V::Scalar;

 public:
  [[gnu::noinline]] SingleSampleLayers(const Mlp& network, bool with_gradient) {
    for (const Index unit_count : network.sizes())
      offsets_.push_back(offsets_.back() + divide_ceil(unit_count, V::size));
    for (Index layer_index = 0; layer_index < network.layers(); ++layer_index) {
      const Index inputs = network.sizes()[layer_index];
      const Index outputs = network.sizes()[layer_index + 1];
      const double scale = layer_index == 0 ? network.options().input_scale : 1;
      const auto get_weight = [=, weights = network.weights(layer_index)](Index i, Index j) {
        return scale * weights[i * inputs + j];
      };
      activations_.push_back(network.activation(layer_index));
      forward_.emplace_back(outputs, inputs, get_weight,
                            [biases = network.biases(layer_index)](Index i) { return biases[i]; });
      if (!with_gradient) continue;
      transposed_.emplace_back(
          inputs, outputs, [&](Index j, Index i) { return get_weight(i, j); }, [](Index) { return 0; });
    }
  }

  /// The length of a sample, in elements of type `V`.
  Index sample_size() const { return offsets_.back(); }

  /// Returns the inputs of `layer` in `sample`, or the network's outputs if `layer` is the layer count.
  T* get_units(V* sample, std::size_t layer) const { return (sample + offsets_[layer])->data(); }

  /// Runs `count` consecutive samples. Each layer runs on all samples in turn, so their dependency chains
  /// overlap.
  void forward(V* samples, Index count) const {
    for (std::size_t i = 0; i < forward_.size(); ++i) {
      for (V* sample = samples; sample < samples + count * sample_size(); sample += sample_size()) {
        forward_[i].multiply(get_units(sample, i), get_units(sample, i + 1));
        if (activations_[i] != Activation::identity)
          apply_activation(activations_[i], sample + offsets_[i + 1], get_padded_width(i + 1));
      }
    }
  }

  /// Backpropagates through `count` samples. `bars` has the layout of `samples`, and holds the outputs'
  /// cotangents on entry.
  void backpropagate(const V* samples, V* bars, Index count) const {
    for (std::size_t i = transposed_.size(); i-- > 0;) {
      for (Index offset = 0; offset < count * sample_size(); offset += sample_size()) {
        apply_activation_vjp(activations_[i], samples + offset + offsets_[i + 1],
                             bars + offset + offsets_[i + 1], get_padded_width(i + 1));
        transposed_[i].multiply(get_units(bars + offset, i + 1), get_units(bars + offset, i));
      }
    }
  }

 private:
  /// Returns the padded length of the inputs of `layer`, in elements of type `V`.
  Index get_padded_width(std::size_t layer) const { return offsets_[layer + 1] - offsets_[layer]; }

  std::vector<Index> offsets_ = {0};
  std::vector<Activation> activations_;
  std::vector<SingleSampleMatrix<T>> forward_;
  std::vector<SingleSampleMatrix<T>> transposed_;
};

}  // namespace memsde::detail
