// Activation functions and their derivatives.
#pragma once

#include "memsde/simd/elementary_functions.hpp"

namespace memsde {

/// The element-wise function that follows a layer's affine map.
enum class Activation { identity, tanh, relu, softplus, sigmoid, exp };

namespace detail {

/// Applies `activation` to `values[0..count)` in place.
template <class V>
MEMSDE_PORTABLE MEMSDE_KERNEL void apply_activation(Activation activation, V* values, Index count) {
  const auto apply_to_all = [=](auto function) {
    for (Index i = 0; i < count; ++i) values[i] = function(values[i]);
  };
  switch (activation) {
    case Activation::identity:
      return;
    case Activation::tanh:
      return apply_to_all([](const V& x) { return tanh(x); });
    case Activation::relu:
      return apply_to_all([](const V& x) { return max(x, 0); });
    case Activation::softplus:
      return apply_to_all([](const V& x) { return softplus(x); });
    case Activation::sigmoid:
      return apply_to_all([](const V& x) { return sigmoid(x); });
    case Activation::exp:
      return apply_to_all([](const V& x) { return exp(x); });
  }
}

/// Multiplies `bar[0..count)` by the derivative of `activation`. It is computed from the activated `values`,
/// so the forward pass need not store its inputs.
template <class V>
MEMSDE_PORTABLE MEMSDE_KERNEL void apply_activation_vjp(Activation activation, const V* values, V* bar,
                                                        Index count) {
  const auto apply_to_all = [=](auto derivative) {
    for (Index i = 0; i < count; ++i) bar[i] *= derivative(values[i]);
  };
  switch (activation) {
    case Activation::identity:
      return;
    case Activation::tanh:
      return apply_to_all([](const V& y) { return 1 - y * y; });
    case Activation::relu:
      return apply_to_all([](const V& y) { return where(y > 0, 1, 0); });
    case Activation::softplus:
      return apply_to_all([](const V& y) { return where(y < 1e-5, y - 0.5 * y * y, 1 - exp(-y)); });
    case Activation::sigmoid:
      return apply_to_all([](const V& y) { return y * (1 - y); });
    case Activation::exp:
      return apply_to_all([](const V& y) { return y; });
  }
}

}  // namespace detail
}  // namespace memsde
