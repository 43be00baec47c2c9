// Evaluates and backpropagates an `Mlp` on a device, with its activations in shared memory.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "memsde/device/memory.hpp"
#include "memsde/device/shared_memory_layout.hpp"
#include "memsde/nn/layers.hpp"

namespace memsde::detail {

/// A view of a `PackedLayer` in device memory.
template <class T>
struct LayerView {
  RowTiles outputs;
  RowTiles inputs;
  std::span<const T> forward;
  std::span<const T> transposed;
  std::span<const T> biases;
  Index input_start;
  Index output_start;
  Activation activation;
};

/// The device counterpart of `MlpEvaluator`. The workspaces of a block's threads serve as its tape, so each
/// layer's weight gradient is one matrix product over the threads, computed one tile per thread.
template <class V>
class DeviceMlp {
  using T = V::Scalar;
  using Layers = std::span<const LayerView<T>>;

 public:
  template <class Device>
  DeviceMlp(const Mlp& network, bool with_gradient, DeviceMemory<Device>& memory)
      : parameter_count_(with_gradient ? parameter_count(network) : 0) {
    const std::vector<PackedLayer<T>> packed = pack_layers<T>(network, with_gradient);
    std::vector<LayerView<T>> views;
    views.reserve(packed.size());
    for (const PackedLayer<T>& layer : packed) {
      views.push_back({layer.outputs, layer.inputs, memory.copy(layer.forward), memory.copy(layer.transposed),
                       memory.copy(layer.biases), layer.input_start, layer.output_start, layer.activation});
    }
    layers_ = memory.copy(views);
    activation_count_ = count_activations(packed);
    zeros_ = memory.copy(std::vector<T>(activation_count_)).data();
  }

  /// Reserves scratch for the activations and their cotangents, and the block's sums for the gradient.
  MEMSDE_PORTABLE void bind_buffers(SharedMemoryAllocator<V>& allocator) {
    workspace_ = allocator.get_workspace(parameter_count_ > 0 ? 2 * activation_count_ : activation_count_);
    sums_ = allocator.allocate_sums(parameter_count_);
  }

  MEMSDE_PORTABLE V* inputs() { return workspace_.start; }
  /// Evaluates the network at `inputs()`, and returns its outputs.
  MEMSDE_PORTABLE const V* forward() { return run_forward(layers_, workspace_.start); }

  /// Follows `forward`. Adds the weight gradient to the block's sums, and returns the cotangent of the
  /// inputs.
  MEMSDE_PORTABLE const V* backward(const V* output_bar) {
    V* const activations_bar = workspace_.start + activation_count_;
    run_backward(layers_, zeros_, workspace_, output_bar, activations_bar, sums_);
    return activations_bar;
  }

  /// Adds the device's `sums` to `gradient`, in the order of the network's parameters.
  static void add_gradient(const Mlp& network, const double* sums, double* gradient) {
    for (PackedLayer<T>& layer : pack_layers<T>(network, true)) {
      std::copy_n(sums, layer.gradient.size(), layer.gradient.begin());
      sums += layer.gradient.size();
      gradient = layer.collect_gradient(gradient);
    }
  }

 private:
  // These two are static and take their arguments by value, so that the caller's members can stay in
  // registers.
  static MEMSDE_PORTABLE MEMSDE_KERNEL const V* run_forward(Layers layers, V* values) {
    return evaluate_layers(layers, values);
  }

  /// Backpropagates this thread's `output_bar`, then adds the whole block's weight gradient to `sums`.
  static MEMSDE_PORTABLE MEMSDE_KERNEL void run_backward(Layers layers, const T* zeros,
                                                         ThreadWorkspace<V> workspace, const V* output_bar,
                                                         V* activations_bar, double* sums) {
    backpropagate_layers(layers, zeros, workspace.start, output_bar, activations_bar);
    for (const LayerView<T>& layer : layers) workspace.start[layer.output_start - 1] = 1;  // the bias's input
    workspace.block.synchronise();
    constexpr int tile_size = 2;
    // Tiles are assigned round-robin across all layers, so that small layers go to different warps.
    int tile = workspace.block.rank;
    for (const LayerView<T>& layer : layers) {
      const Index rows = layer.outputs.rows;
      const Index columns = layer.inputs.rows + 1;
      const auto tiles_per_row = static_cast<int>(divide_ceil(columns, tile_size));
      const auto tile_count = static_cast<int>(divide_ceil(rows, tile_size)) * tiles_per_row;
      for (; tile < tile_count; tile += workspace.block.size) {
        const Index i = Index{tile_size} * (tile / tiles_per_row);
        const Index j = Index{tile_size} * (tile % tiles_per_row);
        dispatch_constant<tile_size>(rows - i, [&](auto height) {
          dispatch_constant<tile_size>(columns - j, [&](auto width) {
            add_outer_product_tile<decltype(height)::value, decltype(width)::value>(
                workspace.map_to_first_thread(activations_bar) + layer.output_start + i,
                workspace.map_to_first_thread(workspace.start) + layer.input_start + j, workspace.block.size,
                workspace.size, sums + i * columns + j, columns);
          });
        });
      }
      tile -= tile_count;
      sums += rows * columns;
    }
    workspace.block.synchronise();
  }

  Layers layers_;
  const T* zeros_;
  Index activation_count_;
  Index parameter_count_;
  ThreadWorkspace<V> workspace_{};
  double* sums_ = nullptr;
};

}  // namespace memsde::detail
