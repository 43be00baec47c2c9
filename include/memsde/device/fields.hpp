// The evaluators of a drift or a diffusion on a device, which sum their gradients over a thread block.
#pragma once

#include <algorithm>
#include <concepts>
#include <span>
#include <type_traits>
#include <vector>

#include "memsde/device/mlp.hpp"
#include "memsde/solve/fields/field.hpp"

namespace memsde::detail {

/// The device counterpart of `FunctionEvaluator`.
template <class Function, class V, int Dimension>
class DeviceFunctionEvaluator {
  static_assert(std::is_trivially_copyable_v<Function>,
                "a field is copied bytewise to the GPU, so it must be trivially copyable: no Piecewise, "
                "std::vector or Eigen member");

 public:
  DeviceFunctionEvaluator(const Function& function, ValueShape shape, Index dimension, Index gradient_size)
      : function_(function), shape_(shape), dimension_(dimension), gradient_(gradient_size) {}

  MEMSDE_PORTABLE const ValueShape& shape() const { return shape_; }

  /// Allocates the per-thread gradient in shared memory, and the block's sums for it.
  MEMSDE_PORTABLE void bind_buffers(SharedMemoryAllocator<V>& allocator) {
    if constexpr (requires { function_.bind_buffers(allocator); }) function_.bind_buffers(allocator);
    allocator.bind_buffers(gradient_);
    workspace_ = allocator.get_workspace();
    sums_ = allocator.allocate_sums(std::ssize(gradient_));
  }

  MEMSDE_PORTABLE_INLINE void evaluate(double t, const V* x, V* out) {
    function_.evaluate(t, std::span(x, dimension()), std::span(out, shape_.size));
  }

  MEMSDE_PORTABLE void vjp(double t, const V* x, const V* out_bar, V* out, V* x_bar) {
    evaluate(t, x, out);
    function_.vjp(t, std::span(x, dimension()), std::span(out_bar, shape_.size),
                  std::span(x_bar, dimension()), std::span(gradient_.data(), gradient_.size()));
    if (++call_count_ == flush_interval) flush_gradient();
  }

  /// Adds the gradients of the block's threads to the block's sums, and resets them. All threads must call
  /// it.
  MEMSDE_PORTABLE void flush_gradient() {
    workspace_.reduce_sum(gradient_.data(), std::ssize(gradient_), sums_);
    std::fill(gradient_.begin(), gradient_.end(), V(0));
    call_count_ = 0;
  }

 private:
  MEMSDE_PORTABLE Index dimension() const { return Dimension == Eigen::Dynamic ? dimension_ : Dimension; }

  Function function_;
  ValueShape shape_;
  Index dimension_;
  BufferView<V> gradient_;
  ThreadWorkspace<V> workspace_{};
  double* sums_ = nullptr;
  Index call_count_ = 0;
};

/// A constant field in device memory. The host flattens it, because device code cannot call Eigen.
struct FlatConstant {
  const double* values;

  template <class X, class Out>
  MEMSDE_PORTABLE void evaluate(double, X, Out out) const {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = values[i];
  }

  template <class... Spans>
  MEMSDE_PORTABLE void vjp(double, Spans...) const {}
};

/// Creates the evaluators of a `System` for the threads of a device.
template <class V, int Dimension, class Device>
struct DeviceEvaluatorFactory {
  DeviceMemory<Device>& memory;

  template <class Source>
  auto operator()(const Source& field, Index dimension, Index default_output_count,
                  bool with_gradient) const {
    if constexpr (std::same_as<Source, Mlp>) {
      return NetworkEvaluator<V, DeviceMlp<V>>(field, dimension, DeviceMlp<V>(field, with_gradient, memory));
    } else if constexpr (ConstantValue<Source>) {
      const ValueShape shape = get_constant_shape(field);
      std::vector<double> values(shape.size);
      flatten_value(field, values.data());
      return DeviceFunctionEvaluator<FlatConstant, V, Dimension>({memory.copy(values).data()}, shape,
                                                                 dimension, 0);
    } else {
      return make_evaluator<V, Dimension, DeviceFunctionEvaluator>(field, dimension, default_output_count,
                                                                   with_gradient);
    }
  }
};

/// Adds the device's `sums` for `field` to `gradient`, in the order of the field's parameters.
template <class V, class Source>
void add_field_gradient(const Source& field, const double* sums, double* gradient) {
  if constexpr (std::same_as<Source, Mlp>) {
    DeviceMlp<V>::add_gradient(field, sums, gradient);
  } else {
    for (Index i = 0, count = parameter_count(field); i < count; ++i) gradient[i] += sums[i];
  }
}

}  // namespace memsde::detail
