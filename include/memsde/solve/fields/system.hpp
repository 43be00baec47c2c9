// Evaluates the increment drift·dt + diffusion·dz of a model, and its adjoint.
#pragma once

#include <algorithm>
#include <type_traits>

#include "memsde/core/buffer.hpp"
#include "memsde/solve/fields/field.hpp"
#include "memsde/solve/sde.hpp"

namespace memsde::detail {

/// Returns the number of parameters of the drift and the diffusion. They precede the noise's in a gradient.
template <class Model>
Index field_parameter_count(const Model& model) {
  return parameter_count(model.drift) + parameter_count(model.diffusion);
}

/// One thread's evaluators of a model's drift and diffusion. This is a stepper's only interface to the model.
/// `V` is the lanes type, and `Dimension` is the size of the state or Eigen::Dynamic.
template <class Model, class V, int Dimension, class EvaluatorFactory = HostEvaluatorFactory<V, Dimension>>
class System {
 public:
  using Number = V;

  /// Throws `InvalidArgument` if the fields' output sizes do not match `dimension`.
  System(const Model& model, Index dimension, bool with_gradient, EvaluatorFactory create_evaluator = {})
      : drift_(create_evaluator(model.drift, dimension, dimension, with_gradient)),
        diffusion_(create_evaluator(model.diffusion, dimension, count_diffusion_entries(model, dimension),
                                    with_gradient)),
        dimension_(dimension),
        drift_parameter_count_(parameter_count(model.drift)),
        column_count_(model.noise_dimension > 0 ? model.noise_dimension : diffusion_.shape().columns),
        drift_values_(drift_.shape().size),
        drift_bar_(drift_values_.size()),
        diffusion_values_(diffusion_.shape().size),
        diffusion_bar_(diffusion_values_.size()) {
    const ValueShape& drift = drift_.shape();
    require(drift.size == dimension || (drift.size == 1 && !drift.depends_on_state),
            "the number of the drift's outputs", drift.size, "the size of the state, ", dimension);
    const Index output_count = diffusion_.shape().size;
    if (has_full_diffusion()) {
      require(output_count == dimension * column_count_, "the number of the diffusion's outputs",
              output_count, dimension, " rows of ", column_count_);
    } else {
      require(output_count == 1 || output_count == dimension, "the number of the diffusion's outputs",
              output_count, "1 or the size of the state, ", dimension,
              ", unless noise_dimension makes them a matrix");
    }
  }

  MEMSDE_PORTABLE Index dimension() const { return Dimension == Eigen::Dynamic ? dimension_ : Dimension; }
  MEMSDE_PORTABLE Index noise_dimension() const { return has_full_diffusion() ? column_count_ : dimension(); }
  /// Whether the diffusion is a full matrix, rather than a scalar or a diagonal.
  MEMSDE_PORTABLE bool has_full_diffusion() const { return column_count_ > 0; }
  /// Whether the diffusion is independent of the state.
  bool is_additive() const { return !diffusion_.shape().depends_on_state; }

  /// Returns a buffer of at least `size` entries for a stepper's stages. On a CPU it grows in the first step.
  /// For a GPU, the host calls `resize_scratch` before the launch.
  MEMSDE_MAY_CALL_HOST
  MEMSDE_PORTABLE V* scratch([[maybe_unused]] Index size) {
    if constexpr (!V::is_single) {
      if (std::ssize(scratch_) < size) resize_scratch(size);
    }
    return scratch_.data();
  }

  [[gnu::noinline]] void resize_scratch(Index size) { scratch_.resize(size); }

  MEMSDE_PORTABLE auto& drift() { return drift_; }
  MEMSDE_PORTABLE auto& diffusion() { return diffusion_; }

  /// The index of the drift's output for component `i`: 0 if there is only one output, and otherwise `i`.
  MEMSDE_PORTABLE Index drift_entry(Index i) const {
    return i > 0 && (drift_size > 0 ? drift_size : drift_.shape().size) > 1 ? i : 0;
  }
  /// The same index for a scalar or diagonal diffusion.
  MEMSDE_PORTABLE Index diagonal_entry(Index i) const {
    return i > 0 && (diffusion_size > 0 ? diffusion_size : diffusion_.shape().size) > 1 ? i : 0;
  }

  /// Sets the number of lanes that hold distinct paths. The remaining lanes must repeat the last active one,
  /// and their cotangents must be zero.
  void set_active_lanes(Index active_count) {
    if constexpr (requires { drift_.set_active_lanes(active_count); }) drift_.set_active_lanes(active_count);
    if constexpr (requires { diffusion_.set_active_lanes(active_count); })
      diffusion_.set_active_lanes(active_count);
  }

  /// Writes `out` = drift(t, x)·dt + diffusion(t, x)·dz.
  MEMSDE_MAY_CALL_HOST
  MEMSDE_FLATTEN_THROUGH void increment(double t, double dt, const V* x, const V* dz, V* out) {
    auto&& drift = select_scratch_array<drift_size>(drift_values_);
    auto&& diffusion = select_scratch_array<diffusion_size>(diffusion_values_);
    drift_.evaluate(t, x, drift.data());
    diffusion_.evaluate(t, x, diffusion.data());
    for (Index i = 0; i < dimension(); ++i) {
      V sum = drift[drift_entry(i)] * dt;
      for_each_entry(i, [&](Index entry, Index j) { sum = multiply_add(diffusion[entry], dz[j], sum); });
      out[i] = sum;
    }
  }

  /// The adjoint of `increment`. Adds to `x_bar`, `dz_bar` and the fields' parameter gradients.
  MEMSDE_MAY_CALL_HOST
  MEMSDE_PORTABLE void increment_vjp(double t, double dt, const V* x, const V* dz, const V* out_bar, V* x_bar,
                                     V* dz_bar) {
    auto&& drift = select_scratch_array<drift_size>(drift_values_);
    auto&& drift_bar = select_scratch_array<drift_size>(drift_bar_);
    auto&& diffusion = select_scratch_array<diffusion_size>(diffusion_values_);
    auto&& diffusion_bar = select_scratch_array<diffusion_size>(diffusion_bar_);
    std::fill(drift_bar.begin(), drift_bar.end(), V(0));
    std::fill(diffusion_bar.begin(), diffusion_bar.end(), V(0));
    for (Index i = 0; i < dimension(); ++i) {
      drift_bar[drift_entry(i)] += out_bar[i] * dt;
      for_each_entry(i, [&](Index entry, Index j) { diffusion_bar[entry] += out_bar[i] * dz[j]; });
    }
    diffusion_.vjp(t, x, diffusion_bar.data(), diffusion.data(), x_bar);
    drift_.vjp(t, x, drift_bar.data(), drift.data(), x_bar);
    for (Index i = 0; i < dimension(); ++i) {
      for_each_entry(i, [&](Index entry, Index j) { dz_bar[j] += out_bar[i] * diffusion[entry]; });
    }
  }

  /// Adds the accumulated gradients of the drift and then the diffusion to `gradient`, and resets them.
  void collect_gradient(double* gradient) {
    drift_.collect_gradient(gradient);
    diffusion_.collect_gradient(gradient + drift_parameter_count_);
  }

  /// Binds the buffers to a GPU thread's shared memory.
  MEMSDE_PORTABLE void bind_buffers(auto& allocator) {
    allocator.bind_buffers(drift_values_, drift_bar_, diffusion_values_, diffusion_bar_, scratch_);
    drift_.bind_buffers(allocator);
    diffusion_.bind_buffers(allocator);
  }

 private:
  template <class Source>
  using Evaluator = std::invoke_result_t<EvaluatorFactory, const Source&, Index, Index, bool>;

  /// The number of a field's outputs if it is known at compile time, and otherwise 0. If these and
  /// `Dimension` are known, the values stay in registers and the compiler shares subexpressions between the
  /// two fields.
  static constexpr Index drift_size = static_shape<Evaluator<decltype(Model::drift)>>.size;
  static constexpr Index diffusion_size = static_shape<Evaluator<decltype(Model::diffusion)>>.size;

  /// Returns the output count of a diffusion lambda `(t, x, out)`: a full matrix if `model.noise_dimension`
  /// is set, and otherwise a diagonal.
  static Index count_diffusion_entries(const Model& model, Index dimension) {
    require_between("Sde: noise_dimension", model.noise_dimension, 0, limits::dimension);
    return dimension * std::max<Index>(model.noise_dimension, 1);
  }

  /// Calls `visit(entry, j)` for each output index `entry` of the diffusion that multiplies `dz[j]` in row
  /// `i`.
  template <class Visit>
  MEMSDE_PORTABLE_INLINE void for_each_entry(Index i, Visit visit) const {
    constexpr bool must_be_full = Dimension > 0 && diffusion_size > Dimension;
    constexpr bool must_be_diagonal = Dimension > 0 && diffusion_size == 1;
    if (must_be_diagonal || (!must_be_full && !has_full_diffusion())) return visit(diagonal_entry(i), i);
    const Index columns = Dimension > 0 && diffusion_size > 0 ? diffusion_size / Dimension : column_count_;
    for (Index j = 0; j < columns; ++j) visit(i * columns + j, j);
  }

  Evaluator<decltype(Model::drift)> drift_;
  Evaluator<decltype(Model::diffusion)> diffusion_;
  Index dimension_;
  Index drift_parameter_count_;
  Index column_count_;
  Buffer<V> drift_values_;
  Buffer<V> drift_bar_;
  Buffer<V> diffusion_values_;
  Buffer<V> diffusion_bar_;
  Buffer<V> scratch_;
};

}  // namespace memsde::detail
