// The linear part of one layer of a `ConvNet`, and its adjoint, on lanes of images.
#pragma once

#include <algorithm>
#include <vector>

#include "memsde/nn/conv/conv_net.hpp"
#include "memsde/nn/conv/winograd.hpp"
#include "memsde/simd/matrix_kernels.hpp"

namespace memsde::detail {

/// Evaluates the linear map of one `ConvLayer`, and its adjoint.
///
/// The larger of the layer's two tensors is divided into 2×2 tiles. Each batch of tiles takes three passes:
/// gather each tile's inputs into records, multiply the records by matrices, and scatter the results. A 3×3
/// convolution has Winograd's 16 matrices, and its input must have a one-pixel border of zeros. The other
/// kinds have one matrix.
template <class V>
class ConvLayerEvaluator {
  using T = V::Scalar;
  using Register = Lanes<T, 1>;
  using Kind = ConvLayer::Kind;

 public:
  explicit ConvLayerEvaluator(const ConvLayer& layer)
      : layer_(layer),
        input_count_(layer.input_shape.channels * (layer.kind == Kind::down ? 4 : 1)),
        output_count_(layer.output_shape.channels * (layer.kind == Kind::up ? 4 : 1)),
        record_size_((input_count_ + output_count_) | 1),  // odd, so that records map to different cache sets
        matrices_(layer.kind == Kind::convolution ? 16 : 1, PackedMatrix<T>(output_count_, input_count_)),
        zeros_(std::max(input_count_, output_count_)) {
    const ImageShape& larger_shape = layer.kind == Kind::up ? layer.output_shape : layer.input_shape;
    tiles_per_row_ = larger_shape.width / 2;
    tile_count_ = larger_shape.height / 2 * tiles_per_row_;
  }

  /// Returns the length of the `workspace` that the other methods need, in elements of type `V`.
  Index get_workspace_size() const {
    return std::ssize(matrices_) *
           std::max(get_matrix_stride(gradient_batch_tiles), get_filter_stride() / V::size);
  }

  /// Packs the layer's `weights`, after Winograd's filter transform for a convolution.
  MEMSDE_KERNEL void load(const double* weights, V* workspace) {
    if (layer_.kind != Kind::convolution) return matrices_[0].load(weights);
    const Index size = matrix_size();
    const Index stride = get_filter_stride();
    T* const filters = workspace->data();
    MEMSDE_VECTORISE
    for (Index k = 0; k < size; ++k) {
      winograd::transform_tile<winograd::transform_filter<T>>(
          [=](int i, int j) { return static_cast<T>(weights[(3 * i + j) * size + k]); },
          [=](int i, int j, T value) { filters[(4 * i + j) * stride + k] = value; });
    }
    for (Index m = 0; m < 16; ++m) matrices_[m].load(filters + m * stride);
  }

  /// Sets `output` to the linear map of `input`, plus `residual` unless that is null.
  void forward(const V* input, const V* residual, V* output, V* workspace) const {
    for_each_batch(forward_batch_tiles, workspace, [&](const TileBatch& batch) {
      read_inputs(batch, input);
      for (Index m = 0; m < std::ssize(matrices_); ++m) multiply(batch, m, false);
      write_outputs(batch, residual, output);
    });
  }

  /// Adds the cotangent of the input to `input_bar`. Unless `input` is null, also accumulates the weight
  /// gradient.
  void backward(const V* input, const V* output_bar, V* input_bar, V* workspace) {
    if (input != nullptr) gradient_.resize(matrices_.size() * matrix_size());
    for_each_batch(input == nullptr ? forward_batch_tiles : gradient_batch_tiles, workspace,
                   [&](const TileBatch& batch) {
                     if (input != nullptr) read_inputs(batch, input);
                     write_outputs_vjp(batch, output_bar);
                     for (Index m = 0; m < std::ssize(matrices_); ++m) {
                       const V* const records = batch.records + m * batch.stride;
                       if (input != nullptr) {
                         add_outer_products(records + input_count_, output_count_, records, input_count_,
                                            batch.count, record_size_, &gradient_[m * matrix_size()]);
                       }
                       multiply(batch, m, true);
                     }
                     read_inputs_vjp(batch, input_bar);
                   });
  }

  /// Adds the accumulated weight gradient to `gradient`, and resets the accumulator.
  MEMSDE_KERNEL void collect_gradient(double* gradient) {
    const Index size = gradient_.empty() ? 0 : matrix_size();
    const double* const sums = gradient_.data();
    if (layer_.kind == Kind::convolution) {
      MEMSDE_VECTORISE
      for (Index k = 0; k < size; ++k) {
        winograd::transform_tile<winograd::transform_filter_vjp<double>>(
            [=](int i, int j) { return sums[(4 * i + j) * size + k]; },
            [=](int i, int j, double value) { gradient[(3 * i + j) * size + k] += value; });
      }
    } else {
      for (Index k = 0; k < size; ++k) gradient[k] += sums[k];
    }
    std::ranges::fill(gradient_, 0.0);
  }

 private:
  /// The maximum tiles in a batch. Small batches stay in cache. The weight gradient uses larger ones, to
  /// amortise its reductions across the lanes.
  static constexpr Index forward_batch_tiles = 4;
  static constexpr Index gradient_batch_tiles = 28;

  /// `count` consecutive tiles, starting at `first`. A record holds one tile's inputs and then its outputs,
  /// for one matrix.
  struct TileBatch {
    Index first;
    Index count;
    V* records;
    Index stride;  // between the records of consecutive matrices
  };

  /// Maps the position (i, j) in a tile to an offset in scalars.
  struct TileIndexer {
    Index start;
    Index row_stride;
    Index column_stride;

    Index operator()(int i, int j) const { return start + i * row_stride + j * column_stride; }
  };

  Index matrix_size() const { return input_count_ * output_count_; }
  /// Returns the distance in scalars between transformed filters: an odd multiple of `V::size`.
  Index get_filter_stride() const { return (divide_ceil(matrix_size(), V::size) | 1) * V::size; }
  /// Returns the distance between the records of consecutive matrices, which is odd.
  Index get_matrix_stride(Index record_count) const { return (record_count * record_size_) | 1; }

  /// Divides the tiles into nearly equal batches of at most `max_tiles`, and calls `visit(batch)` for each.
  template <class Visit>
  void for_each_batch(Index max_tiles, V* workspace, Visit visit) const {
    const Index length = divide_ceil(tile_count_, divide_ceil(tile_count_, max_tiles));
    for (Index first = 0; first < tile_count_; first += length) {
      visit(TileBatch{first, std::min(length, tile_count_ - first), workspace, get_matrix_stride(length)});
    }
  }

  /// In each record of matrix `matrix_index`, computes the outputs from the inputs or, if `transposed`, the
  /// reverse.
  void multiply(const TileBatch& batch, Index matrix_index, bool transposed) const {
    const PackedMatrix<T>& matrix = matrices_[matrix_index];
    V* record = batch.records + matrix_index * batch.stride;
    for (Index tile = 0; tile < batch.count; ++tile, record += record_size_) {
      if (transposed) {
        multiply_dense(matrix.transposed.data(), zeros_.data(), record + input_count_, output_count_, record,
                       matrix.inputs, IdentityEpilogue{});
      } else {
        multiply_dense(matrix.forward.data(), zeros_.data(), record, input_count_, record + input_count_,
                       matrix.outputs, IdentityEpilogue{});
      }
    }
  }

  /// Calls `visit(pixels, records, side)` for each register of each tile's first pixel, in the output tensor
  /// if `at_output` and otherwise in the input. `pixels` and `records` index the tensor and the workspace,
  /// and `side` is the tile's side in pixels.
  template <class Visit>
  MEMSDE_INLINE void for_each_register(const TileBatch& batch, bool at_output, Visit visit) const {
    const ImageShape& image = at_output ? layer_.output_shape : layer_.input_shape;
    const bool is_convolution = layer_.kind == Kind::convolution;
    const Index side = is_convolution || at_output == (layer_.kind == Kind::up) ? 2 : 1;
    const Index pixel_stride = image.channels * V::size;
    const Index row_stride = (image.width + (is_convolution && !at_output ? 2 : 0)) * pixel_stride;
    const Index entry_stride = is_convolution ? batch.stride * V::size : pixel_stride;
    for (Index t = 0; t < batch.count; ++t) {
      const Index tile = batch.first + t;
      const Index corner = side * (tile / tiles_per_row_ * row_stride + tile % tiles_per_row_ * pixel_stride);
      const Index record = (t * record_size_ + (at_output ? input_count_ : 0)) * V::size;
      for (Index k = 0; k < pixel_stride; k += Register::size) {
        visit(TileIndexer{corner + k, row_stride, pixel_stride},
              TileIndexer{record + k, (is_convolution ? 4 : 2) * entry_stride, entry_stride}, side);
      }
    }
  }

  /// Moves each tile of `batch` with `load(pixel, record)` and `store(pixel, record, value)`. A convolution
  /// applies `Transform` in between, and the other kinds only copy.
  template <auto Transform, class Load, class Store>
  MEMSDE_INLINE void transfer_tiles(const TileBatch& batch, bool at_output, Load load, Store store) const {
    if (layer_.kind == Kind::convolution) {
      for_each_register(batch, at_output, [=](TileIndexer pixels, TileIndexer records, Index) {
        winograd::transform_tile<Transform>(
            [=](int i, int j) { return load(pixels(i, j), records(i, j)); },
            [=](int i, int j, const Register& value) { store(pixels(i, j), records(i, j), value); });
      });
      return;
    }
    for_each_register(batch, at_output, [=](TileIndexer pixels, TileIndexer records, Index side) {
      for (int k = 0; k < side * side; ++k) {
        const Index pixel = pixels(k / 2, k % 2);
        const Index record = records(k / 2, k % 2);
        store(pixel, record, load(pixel, record));
      }
    });
  }

  /// Gathers the tiles of `image` into the records of `batch`.
  template <auto Transform>
  MEMSDE_KERNEL void gather_tiles(const TileBatch batch, bool at_output, const T* image) const {
    T* const records = batch.records->data();
    transfer_tiles<Transform>(
        batch, at_output, [=](Index pixel, Index) { return Register::load(image + pixel); },
        [=](Index, Index record, const Register& value) { value.store(records + record); });
  }

  /// Scatters the records of `batch` into `image`, adding `residual` unless it is null.
  template <auto Transform>
  MEMSDE_KERNEL void scatter_tiles(const TileBatch batch, bool at_output, const T* residual, T* image) const {
    const T* const records = batch.records->data();
    transfer_tiles<Transform>(
        batch, at_output, [=](Index, Index record) { return Register::load(records + record); },
        [=](Index pixel, Index, const Register& value) {
          (residual == nullptr ? value : value + Register::load(residual + pixel)).store(image + pixel);
        });
  }

  void read_inputs(const TileBatch& batch, const V* input) const {
    gather_tiles<winograd::transform_input<Register>>(batch, false, input->data());
  }

  void read_inputs_vjp(const TileBatch& batch, V* input_bar) const {
    scatter_tiles<winograd::transform_input_vjp<Register>>(batch, false, input_bar->data(),
                                                           input_bar->data());
  }

  void write_outputs(const TileBatch& batch, const V* residual, V* output) const {
    scatter_tiles<winograd::transform_output<Register>>(
        batch, true, residual == nullptr ? nullptr : residual->data(), output->data());
  }

  void write_outputs_vjp(const TileBatch& batch, const V* output_bar) const {
    gather_tiles<winograd::transform_output_vjp<Register>>(batch, true, output_bar->data());
  }

  ConvLayer layer_;
  Index input_count_;
  Index output_count_;
  Index record_size_;
  Index tiles_per_row_;
  Index tile_count_;
  std::vector<PackedMatrix<T>> matrices_;
  std::vector<T> zeros_;
  std::vector<double> gradient_;
};

}  // namespace memsde::detail
