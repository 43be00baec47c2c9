// Noises whose components are correlated.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "memsde/exec/result_serialisation.hpp"
#include "memsde/noise/detail/correlation_cholesky.hpp"
#include "memsde/noise/plan.hpp"

namespace memsde {

/// The `JointPlan` of `Correlated`. It multiplies each step's normals by the Cholesky factor of the
/// correlation matrix, and passes each result to its component's plan in `Inner`.
template <class Inner>
class CorrelatedPlan {
 public:
  using Scalar = Inner::Scalar;

  /// `correlations` holds the strictly lower triangle of the `size` × `size` correlation matrix, row by row.
  CorrelatedPlan(Inner inner, const std::vector<double>& correlations, Index size)
      : inner_(std::move(inner)),
        cholesky_factor_(detail::factorise_correlations(correlations, size)),
        size_(size) {
    detail::require_component_count(inner_, size);
  }

  const Grid& grid() const { return inner_.grid(); }
  Index dimension() const { return size_; }
  Index streams() const { return size_; }
  Index state_size() const { return size_ * inner_.state_size(); }
  std::optional<double> hurst() const { return inner_.hurst(); }

  /// Takes `count` steps from step `first`, with the array layouts that `JointPlan` specifies.
  template <class V>
  void advance(Index first, Index count, V* state, const V* normals, Index stride, V* increments) const {
    constexpr Index chunk_steps = 32;
    std::array<V, chunk_steps> chunk;
    for (Index i = 0; i < size_; ++i, state += inner_.state_size()) {
      for (Index offset = 0; offset < count; offset += chunk_steps) {
        const Index steps = std::min(chunk_steps, count - offset);
        for (Index k = 0; k < steps; ++k) chunk[k] = correlate_normals(i, normals + offset + k, stride);
        detail::get_component_plan(inner_, i).advance(first + offset, steps, state, chunk.data(),
                                                      chunk.data());
        for (Index k = 0; k < steps; ++k) increments[(offset + k) * size_ + i] = chunk[k];
      }
    }
  }

  /// The cotangents of the components' plans and of the Cholesky factor.
  struct Cotangent {
    decltype(std::declval<Inner>().zero_cotangent()) inner;
    std::vector<double> cholesky_factor;

    void share(auto& visit) { detail::visit_result_arrays(visit, inner, cholesky_factor); }

    void merge_and_clear(Cotangent& other) {
      detail::add_and_clear_sums(inner, other.inner);
      detail::add_and_clear_sums(cholesky_factor, other.cholesky_factor);
    }
  };

  Cotangent zero_cotangent() const {
    return {inner_.zero_cotangent(), std::vector<double>(cholesky_factor_.size())};
  }

  /// The adjoint of step `k`, where `state` is the state before the step. It updates `state_bar` from after
  /// the step to before it, and adds to `cotangent`.
  template <class V>
  void step_vjp(Index k, const V* state, const V* normals, Index stride, const V* increments_bar,
                V* state_bar, Cotangent& cotangent) const {
    for (Index i = 0; i < size_; ++i, state += inner_.state_size(), state_bar += inner_.state_size()) {
      const auto& plan = detail::get_component_plan(inner_, i);
      const V correlated_normal_bar = plan.normal_vjp(k, increments_bar[i], state_bar);
      for (Index j = 0; j <= i; ++j) {
        cotangent.cholesky_factor[detail::get_packed_index(i, j)] +=
            detail::sum_lanes(correlated_normal_bar * normals[j * stride]);
      }
      plan.step_vjp(k, state, correlate_normals(i, normals, stride), increments_bar[i], state_bar,
                    detail::get_component_cotangent(cotangent.inner, i));
    }
  }

  /// Backpropagates `cotangent`, and adds to `gradient`, which is in the parameters of `source`.
  template <class Source>
  void prepare_vjp(const Source& source, const Cotangent& cotangent, std::span<double> gradient) const {
    const Index noise_parameter_count = parameter_count(source.noise());
    inner_.prepare_vjp(source.noise(), cotangent.inner, gradient.first(noise_parameter_count));
    detail::factorise_correlations_vjp(cholesky_factor_, cotangent.cholesky_factor, size_,
                                       gradient.subspan(noise_parameter_count));
  }

 private:
  /// Returns the correlated normal of component `i`, from the independent `normals[j * stride]`.
  template <class V>
  MEMSDE_INLINE V correlate_normals(Index i, const V* normals, Index stride) const {
    const double* const row = &cholesky_factor_[detail::get_packed_index(i, 0)];
    V sum = 0;
    for (Index j = 0; j <= i; ++j) sum = detail::multiply_add(V(row[j]), normals[j * stride], sum);
    return sum;
  }

  Inner inner_;
  std::vector<double> cholesky_factor_;  // a packed lower triangle
  Index size_;
};

/// Copies of a noise on the recursion, or a `PerComponent` of such noises, whose innovations in each step
/// have a given correlation matrix. Each component keeps its marginal distribution. For copies of one noise,
/// the components themselves also have that correlation.
template <Noise Source>
class Correlated {
  static_assert(
      RecursiveNoise<Source> || requires(const Source& source) {
        requires RecursiveNoise<std::remove_cvref_t<decltype(source.noises[0])>>;
      }, "Correlated takes a noise on the recursion, or a PerComponent of such noises");

 public:
  static constexpr Index max_components = 1024;

  /// Two components, with −1 < `correlation` < 1.
  Correlated(Source noise, double correlation) : noise_(std::move(noise)), correlations_{correlation} {
    validate();
  }

  /// One component for each row of `correlation`, which must be symmetric and positive definite, with a unit
  /// diagonal.
  template <class Matrix>
  Correlated(Source noise, const Eigen::MatrixBase<Matrix>& correlation)
      : noise_(std::move(noise)), size_(correlation.rows()) {
    detail::require_between("Correlated: the number of rows", size_, 2, max_components);
    detail::require(correlation.cols() == size_, "Correlated: the number of columns", correlation.cols(),
                    "the number of rows, ", size_);
    for (Index i = 0; i < size_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const double expected = j < i ? correlation(i, j) : 1;
        if (j < i) correlations_.push_back(expected);
        if (std::abs(correlation(j, i) - expected) <= 1e-9) continue;
        detail::require(false, format_entry_name(j, i), correlation(j, i), expected,
                        j < i ? ", by symmetry" : "");
      }
    }
    validate();
  }

  const Source& noise() const { return noise_; }

  /// The parameters of the noise, then the correlations below the diagonal, row by row.
  ParameterBlocks parameters() {
    ParameterBlocks blocks = detail::get_parameter_blocks(noise_);
    blocks.push_back({.name = "correlation", .values = correlations_, .range = {-1, 1}});
    return blocks;
  }

  template <std::floating_point T>
  auto prepare(const Grid& grid) const {
    validate();
    return CorrelatedPlan<decltype(memsde::prepare<T>(noise_, grid))>(memsde::prepare<T>(noise_, grid),
                                                                      correlations_, size_);
  }

 private:
  /// Returns the name of entry (`i`, `j`) for an error message.
  static std::string format_entry_name(Index i, Index j) {
    return detail::concat("Correlated: correlation(", i, ", ", j, ")");
  }

  /// Throws `InvalidArgument` unless the correlations are in (−1, 1) and form a positive definite matrix.
  void validate() const {
    for (Index i = 1; i < size_; ++i) {
      for (Index j = 0; j < i; ++j) {
        const double value = correlations_[detail::get_packed_index(i - 1, j)];
        if (!(std::abs(value) < 1))
          detail::require(false, format_entry_name(i, j), value, "above -1 and below 1");
      }
    }
    detail::factorise_correlations(correlations_, size_);
  }

  Source noise_;
  std::vector<double> correlations_;
  Index size_ = 2;
};

}  // namespace memsde
