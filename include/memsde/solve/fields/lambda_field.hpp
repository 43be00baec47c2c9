// Adapts constants and lambdas to the `Field` interface, with automatic differentiation.
#pragma once

#include <array>
#include <span>
#include <type_traits>
#include <variant>

#include "memsde/autodiff/tape.hpp"
#include "memsde/core/buffer.hpp"
#include "memsde/core/parameters.hpp"
#include "memsde/solve/fields/field_value.hpp"
#include "memsde/solve/fields/state.hpp"

namespace memsde {

/// A lambda `(t, x, theta)` whose `theta` can be trained:
/// `Parametric{std::array{0.5, 1.0}, [](auto, auto x, auto theta) { return theta[0] * (theta[1] - x); }}`.
template <std::size_t Count, class Function>
struct Parametric {
  std::array<double, Count> theta;
  Function function;
  /// The interval within which training keeps each entry of `theta`. Unbounded by default.
  std::array<Range, Count> ranges = {};

  ParameterBlocks parameters() {
    ParameterBlocks blocks;
    for (std::size_t i = 0; i < Count; ++i) {
      blocks.push_back(
          {.name = detail::concat("theta[", i, "]"), .values = {&theta[i], 1}, .range = ranges[i]});
    }
    return blocks;
  }
};

template <std::size_t Count, class Function, class... Ranges>
Parametric(std::array<double, Count>, Function, Ranges...) -> Parametric<Count, Function>;

namespace detail {

/// A field that is given by its value.
template <class Source>
concept ConstantValue = Arithmetic<Source> || TupleLike<Source> || EigenDense<Source>;

/// Returns the parameters of a `Parametric`, and an empty array for any other field.
template <class Source>
std::array<double, 0> get_theta(const Source&) {
  return {};
}

template <std::size_t Count, class Function>
std::array<double, Count> get_theta(const Parametric<Count, Function>& field) {
  return field.theta;
}

/// Calls a lambda as `(t, x, out...)`, or a `Parametric` as `(t, x, theta, out...)`.
template <class Source, class Theta, class X, class... Out>
MEMSDE_FLATTEN_THROUGH auto invoke_field(const Source& source, const Theta&, double t, const X& x, Out... out)
    -> decltype(source(t, x, out...)) {
  return source(t, x, out...);
}

template <std::size_t Count, class Function, class Theta, class X, class... Out>
MEMSDE_FLATTEN_THROUGH auto invoke_field(const Parametric<Count, Function>& source, const Theta& theta,
                                         double t, const X& x, Out... out)
    -> decltype(source.function(t, x, theta, out...)) {
  return source.function(t, x, theta, out...);
}

/// Returns the argument `x` of a lambda: a number for `Dimension` 1, a `State` for another fixed dimension,
/// and a span for a dynamic one.
template <int Dimension, class X>
MEMSDE_PORTABLE_INLINE auto make_state_argument(std::span<const X> x) {
  if constexpr (Dimension == Eigen::Dynamic) {
    return x;
  } else if constexpr (Dimension == 1) {
    return x[0];
  } else {
    State<X, Dimension> state;
    for (int i = 0; i < Dimension; ++i) state[i] = x[i];
    return state;
  }
}

/// Wraps a constant, a lambda or a `Parametric` as a `Field` for one thread.
template <class Source, class V, int Dimension>
class LambdaField {
  using T = V::Scalar;
  using Theta = decltype(get_theta(std::declval<const Source&>()));
  using Argument = decltype(make_state_argument<Dimension>(std::span<const V>{}));

  /// Selects reverse mode. Forward mode costs one pass for each input, which is faster for few inputs. A GPU
  /// thread has no memory for a tape.
  static constexpr bool uses_tape = !V::is_single && (Dimension != 1 || std::tuple_size_v<Theta> > 4);
  using DualNumber = Dual<V, std::conditional_t<uses_tape, typename Tape<V>::Tangent, V>>;

  template <class... Arguments>
  static constexpr bool is_callable_with =
      requires(const Source& source, Theta theta, Arguments... arguments) {
        invoke_field(source, theta, 0.0, arguments...);
      };

 public:
  /// Returns the shape of a number or of a lambda's return type. For any other source the size is 0.
  static constexpr ValueShape get_static_shape() {
    if constexpr (Arithmetic<Source>) {
      return {};
    } else if constexpr (!ConstantValue<Source> && is_callable_with<Argument>) {
      return get_type_shape<std::remove_cvref_t<decltype(invoke_field(std::declval<const Source&>(), Theta{},
                                                                      0.0, std::declval<Argument>()))>>();
    } else {
      return {0};
    }
  }

  /// `default_output_count` is the size of `out` for a lambda `(t, x, out)`.
  LambdaField(const Source& source, Index dimension, Index default_output_count)
      : source_(source),
        theta_(get_theta(source)),
        shape_(get_shape(default_output_count)),
        x_(dimension),
        out_(shape_.size) {}

  const ValueShape& shape() const { return shape_; }

  MEMSDE_FLATTEN_THROUGH void evaluate(double t, std::span<const V> x, std::span<V> out) const {
    evaluate_source(t, x, theta_, out);
  }

  /// Adds the vector-Jacobian product with `out_bar` to `x_bar` and `theta_bar`.
  MEMSDE_PORTABLE void vjp(double t, std::span<const V> x, std::span<const V> out_bar, std::span<V> x_bar,
                           std::span<V> theta_bar) {
    if constexpr (!ConstantValue<Source>) {
      std::array<DualNumber, std::tuple_size_v<Theta>> theta;
      auto&& state = select_scratch_array<Dimension>(x_);
      auto&& out = select_scratch_array<get_static_shape().size>(out_);
      for (std::size_t i = 0; i != theta.size(); ++i) theta[i] = theta_[i];
      for (std::size_t i = 0; i < x.size(); ++i) state[i] = x[i];
      const auto for_each_input = [&](auto visit) {
        for (std::size_t i = 0; may_depend_on_state() && i < state.size(); ++i) visit(state[i], x_bar[i]);
        MEMSDE_UNROLL
        for (std::size_t i = 0; i != std::tuple_size_v<Theta>; ++i) visit(theta[i], theta_bar[i]);
      };
      const auto evaluate_duals = [&] {
        evaluate_source(t, std::span<const DualNumber>(state.data(), state.size()), theta,
                        std::span<DualNumber>(out.data(), out.size()));
      };
      if constexpr (uses_tape) {
        tape_.start();
        for_each_input([this](DualNumber& input, V& input_bar) { input.tangent = tape_.input(input_bar); });
        evaluate_duals();
        if (!tape_.is_ill_conditioned()) {
          for (std::size_t i = 0; i < out.size(); ++i) out[i].tangent.accumulate_cotangent(out_bar[i]);
          return tape_.backpropagate();
        }
        // Reverse mode would lose small terms next to very large derivatives that cancel.
        for (std::size_t i = 0; i < out.size(); ++i) out_[i] = out[i];
        accumulate_by_forward_mode(out_bar, x_bar);
        accumulate_by_forward_mode(out_bar, theta_bar);
      } else {
        for_each_input([&](DualNumber& input, V& input_bar) {
          input.tangent = 1;
          evaluate_duals();
          input.tangent = 0;
          for (std::size_t i = 0; i < out.size(); ++i) input_bar += out_bar[i] * out[i].tangent;
        });
      }
    }
  }

  /// Binds the buffers to a GPU thread's shared memory.
  MEMSDE_PORTABLE void bind_buffers(auto& allocator) { allocator.bind_buffers(x_, out_); }

 private:
  MEMSDE_PORTABLE static constexpr bool may_depend_on_state() {
    constexpr ValueShape static_shape = get_static_shape();
    return static_shape.size == 0 || static_shape.depends_on_state;
  }

  /// Adds the vector-Jacobian product to `inputs_bar`, with one forward pass over the tape for each input.
  [[gnu::noinline]] void accumulate_by_forward_mode(std::span<const V> out_bar, std::span<V> inputs_bar) {
    for (V& input_bar : inputs_bar) {
      tape_.propagate_tangents(input_bar);
      for (std::size_t i = 0; i < out_.size(); ++i)
        input_bar += out_bar[i] * out_[i].tangent.get_derivative(input_bar);
    }
  }

  ValueShape get_shape(Index default_output_count) const {
    if constexpr (ConstantValue<Source>) {
      return get_constant_shape(source_);
    } else if constexpr (is_callable_with<Argument>) {
      return get_static_shape();
    } else {
      static_assert(
          is_callable_with<Argument, std::span<V>> || (Dimension == 1 && is_callable_with<T>),
          "a field must be a constant, an Mlp, a lambda (t, x) or (t, x, out), a Parametric or a Field");
      return {default_output_count, 0, true};
    }
  }

  /// Writes the source's value to `out`. `X` is `V`, or `DualNumber` for derivatives.
  template <class X, class Parameters>
  MEMSDE_FLATTEN_THROUGH void evaluate_source(double t, std::span<const X> x, const Parameters& theta,
                                              std::span<X> out) const {
    if constexpr (ConstantValue<Source>) {
      flatten_value(source_, out.data());
    } else if constexpr (is_callable_with<Argument>) {
      flatten_value(invoke_field(source_, theta, t, make_state_argument<Dimension>(x)), out.data());
    } else if constexpr (is_callable_with<Argument, std::span<V>>) {
      for (X& value : out) value = 0;
      invoke_field(source_, theta, t, make_state_argument<Dimension>(x), out);
    } else if constexpr (Dimension == 1 && is_callable_with<T>) {
      static_assert(std::is_same_v<X, V>, "gradients need a generic lambda: declare its x as auto");
      out[0] =
          map_lanes(x[0], [&](T value) { return static_cast<T>(invoke_field(source_, theta, t, value)); });
    }
  }

  std::conditional_t<V::is_single, Source, const Source&> source_;  // a GPU needs a copy, not a reference
  Theta theta_;
  ValueShape shape_;
  Buffer<V, DualNumber> x_;
  Buffer<V, DualNumber> out_;
  std::conditional_t<uses_tape, Tape<V>, std::monostate> tape_;
};

}  // namespace detail
}  // namespace memsde
