// The evaluators through which the solvers call a drift or a diffusion of any type.
#pragma once

#include <algorithm>
#include <concepts>
#include <span>
#include <type_traits>
#include <vector>

#include "memsde/nn/mlp_layout_dispatch.hpp"
#include "memsde/solve/fields/lambda_field.hpp"

namespace memsde {

/// A drift or diffusion with a hand-written gradient. All arguments after `t` are spans of lanes.
///
/// `evaluate(t, x, out)` writes `outputs()` values. `vjp(t, x, out_bar, x_bar, parameters_bar)` adds to its
/// last two arguments. `parameters()` is optional. So is `depends_on_state()`, which may return false to
/// declare additive noise.
template <class Candidate, class V = Lanes<double>>
concept Field = requires(const Candidate& field, double t, std::span<const V> x, std::span<V> out) {
  { field.outputs() } -> std::convertible_to<Index>;
  field.evaluate(t, x, out);
};

namespace detail {

/// The number of `vjp` calls after which per-lane gradient sums are moved to sums in double. This bounds the
/// rounding error in float.
inline constexpr Index flush_interval = 64;

/// Evaluates a `Field` or a `LambdaField` for one thread, and accumulates its parameter gradient. The time is
/// a double, or an array with one time for each lane.
template <class Function, class V, int Dimension>
class FunctionEvaluator {
 public:
  /// `gradient_size` is the number of parameters, or 0 if no gradient is needed.
  FunctionEvaluator(Function function, ValueShape shape, Index dimension, Index gradient_size)
      : function_(std::move(function)),
        shape_(shape),
        dimension_(dimension),
        scratch_(shape.size),
        lane_gradient_(gradient_size, V(0)),
        gradient_(gradient_size) {}

  MEMSDE_PORTABLE const ValueShape& shape() const { return shape_; }

  void evaluate(double t, const V* x, V* out) {
    function_.evaluate(t, make_state_span(x), std::span(out, scratch_.size()));
  }

  /// Evaluates each lane at its own time. User code takes a scalar time, so this costs one call per lane.
  void evaluate(const double* times, const V* x, V* out) {
    for (Index lane = 0; lane < V::size; ++lane) {
      evaluate(times[lane], x, scratch_.data());
      for (Index i = 0; i < shape_.size; ++i) out[i].data()[lane] = scratch_[i].data()[lane];
    }
  }

  /// Writes the field's value to `out`, and adds the vector-Jacobian product with `out_bar` to `x_bar` and to
  /// the parameter gradient.
  template <class Time>
  void vjp(Time t, const V* x, const V* out_bar, V* out, V* x_bar) {
    evaluate(t, x, out);
    if constexpr (std::is_pointer_v<Time>) {
      for (Index lane = 0; lane < V::size; ++lane) {
        std::fill(scratch_.begin(), scratch_.end(), V(0));
        for (Index i = 0; i < shape_.size; ++i) scratch_[i].data()[lane] = out_bar[i].data()[lane];
        // Broadcast this lane's state: at t[lane], the others may be outside the field's domain.
        lane_state_.resize(dimension_);
        for (Index i = 0; i < dimension_; ++i) lane_state_[i] = x[i].data()[lane];
        backpropagate(t[lane], lane_state_.data(), scratch_.data(), x_bar);
      }
    } else {
      backpropagate(t, x, out_bar, x_bar);
    }
  }

  /// Adds the accumulated parameter gradient to `gradient`, and resets it to zero.
  void collect_gradient(double* gradient) {
    flush_gradient();
    for (double& value : gradient_) *gradient++ += std::exchange(value, 0.0);
  }

 private:
  template <class Value>
  std::span<Value> make_state_span(Value* x) const {
    return std::span(x, Dimension == Eigen::Dynamic ? dimension_ : Dimension);
  }

  void backpropagate(double t, const V* x, const V* out_bar, V* x_bar) {
    function_.vjp(t, make_state_span(x), std::span(out_bar, scratch_.size()), make_state_span(x_bar),
                  std::span(lane_gradient_));
    if (++call_count_ == flush_interval) flush_gradient();
  }

  void flush_gradient() {
    for (std::size_t i = 0; i < gradient_.size(); ++i) {
      gradient_[i] += sum_lanes(lane_gradient_[i]);
      lane_gradient_[i] = 0;
    }
    call_count_ = 0;
  }

  Function function_;
  ValueShape shape_;
  Index dimension_;
  std::vector<V> scratch_;
  std::vector<V> lane_state_;
  std::vector<V> lane_gradient_;  // the sums since the last flush, in the lanes' precision
  std::vector<double> gradient_;
  Index call_count_ = 0;
};

/// Evaluates an `Mlp` as a field, with the interface of `FunctionEvaluator`. The network's inputs are the
/// time features that its `time_input` selects, followed by the state. `Backend` runs the layers.
template <class V, class Backend = BlockMlp<V>>
class NetworkEvaluator {
 public:
  NetworkEvaluator(const Mlp& network, Index dimension, Backend backend)
      : evaluator_(std::move(backend)),
        time_input_count_(static_cast<Index>(network.options().time_input)),
        state_input_count_(network.inputs() - time_input_count_),
        shape_{network.outputs(), 0, state_input_count_ > 0} {
    require(state_input_count_ == dimension || state_input_count_ == 0, "the number of a field's Mlp inputs",
            network.inputs(), "the size of the state, ", dimension, ", plus ", time_input_count_,
            " for its time_input");
  }

  MEMSDE_PORTABLE const ValueShape& shape() const { return shape_; }

  MEMSDE_MAY_CALL_HOST
  template <class Time>
  MEMSDE_PORTABLE void evaluate(Time t, const V* x, V* out) {
    V* const inputs = evaluator_.inputs();
    if (time_input_count_ > 0) {
      if constexpr (std::is_pointer_v<Time>) {
        inputs[0] = gather_lanes<V>(t, 1, V::size);
        if (time_input_count_ == 2) {
          inputs[1] = cos(inputs[0]);
          inputs[0] = sin(inputs[0]);
        }
      } else {
        const auto angle = static_cast<V::Scalar>(t);
        inputs[0] = time_input_count_ == 2 ? std::sin(angle) : angle;
        if (time_input_count_ == 2) inputs[1] = std::cos(angle);
      }
    }
    std::copy_n(x, state_input_count_, inputs + time_input_count_);
    std::copy_n(evaluator_.forward(), shape_.size, out);
  }

  MEMSDE_MAY_CALL_HOST
  template <class Time>
  MEMSDE_PORTABLE void vjp(Time t, const V* x, const V* out_bar, V* out, V* x_bar) {
    evaluate(t, x, out);
    const V* const inputs_bar = evaluator_.backward(out_bar) + time_input_count_;
    for (Index i = 0; i < state_input_count_; ++i) x_bar[i] += inputs_bar[i];
  }

  void set_active_lanes(Index active_count) { evaluator_.set_active_lanes(active_count); }
  void collect_gradient(double* gradient) { evaluator_.collect_gradient(gradient); }

  /// Binds the backend's buffers to a GPU thread's shared memory.
  MEMSDE_PORTABLE void bind_buffers(auto& allocator) { evaluator_.bind_buffers(allocator); }

 private:
  Backend evaluator_;
  Index time_input_count_;
  Index state_input_count_;
  ValueShape shape_;
};

/// Returns `field.depends_on_state()`, or true if the field does not have that member.
template <class Source>
bool is_state_dependent([[maybe_unused]] const Source& field) {
  if constexpr (requires { field.depends_on_state(); }) {
    return field.depends_on_state();
  } else {
    return true;
  }
}

/// Returns the evaluator for the type of `field`, which must outlive it. `default_output_count` is the size
/// of `out` for a lambda `(t, x, out)`. `FunctionAdapter` wraps every field that is not an `Mlp`.
template <class V, int Dimension, template <class, class, int> class FunctionAdapter = FunctionEvaluator,
          class Source>
auto make_evaluator(const Source& field, Index dimension, Index default_output_count, bool with_gradient) {
  const Index gradient_size = with_gradient ? parameter_count(field) : 0;
  if constexpr (std::same_as<Source, Mlp>) {
    return NetworkEvaluator<V>(field, dimension, BlockMlp<V>(field, with_gradient));
  } else if constexpr (requires { typename Source::template Evaluator<V>; }) {
    require(dimension == 1, "the size of the state", dimension, "1 for a Piecewise field");
    using PiecewiseEvaluator = Source::template Evaluator<V>;
    return FunctionAdapter<PiecewiseEvaluator, V, Dimension>(PiecewiseEvaluator(field, with_gradient),
                                                             {1, 0, true}, dimension, 0);
  } else if constexpr (Field<Source, V>) {
    const ValueShape shape{field.outputs(), 0, is_state_dependent(field)};
    return FunctionAdapter<Source, V, Dimension>(field, shape, dimension, gradient_size);
  } else {
    // NOLINTNEXTLINE(misc-const-correctness): `FunctionEvaluator` moves from it
    LambdaField<Source, V, Dimension> lambda_field(field, dimension, default_output_count);
    const ValueShape shape = lambda_field.shape();
    return FunctionAdapter<decltype(lambda_field), V, Dimension>(std::move(lambda_field), shape, dimension,
                                                                 gradient_size);
  }
}

/// The shape of an evaluator's value if it is known at compile time. Otherwise its size is 0.
template <class Evaluator>
inline constexpr ValueShape static_shape{0};

template <class Source, class V, int Dimension>
inline constexpr ValueShape static_shape<FunctionEvaluator<LambdaField<Source, V, Dimension>, V, Dimension>> =
    LambdaField<Source, V, Dimension>::get_static_shape();

/// The type that `make_evaluator` returns for a field of type `Source`.
template <class V, int Dimension, class Source>
using EvaluatorType = decltype(make_evaluator<V, Dimension>(std::declval<const Source&>(), 0, 0, false));

/// Creates the evaluators of a `System` for a CPU thread.
template <class V, int Dimension>
struct HostEvaluatorFactory {
  template <class Source>
  auto operator()(const Source& field, Index dimension, Index default_output_count,
                  bool with_gradient) const {
    return make_evaluator<V, Dimension>(field, dimension, default_output_count, with_gradient);
  }
};

}  // namespace detail
}  // namespace memsde
