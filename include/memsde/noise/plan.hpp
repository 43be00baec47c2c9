// `prepare`, which precomputes a noise for a grid, and the plan of the noises on the recursion.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "memsde/noise/concepts.hpp"
#include "memsde/recursion/step.hpp"
#include "memsde/simd/matrix_kernels.hpp"

namespace memsde {

/// The recursion's table for a whole grid, computed in double and rounded to `T`. It is immutable and cheap
/// to copy.
template <std::floating_point T>
class RecursionPlan {
 public:
  using Scalar = T;

  /// Computes the table of `noise` on `grid`.
  template <RecursiveNoise Source>
  RecursionPlan(const Source& noise, Grid grid)
      : grid_(std::move(grid)), hurst_(detail::get_pathwise_hurst(noise, grid_)) {
    detail::TableStream stream = detail::open_table(noise, grid_);
    auto table = std::make_shared<Table<T>>(stream.rank(), grid_.steps(), stream.is_time_invariant());
    stream.forward(
        false, [&](Index first, const Table<double>& rows) { table->assign(first, rows, 0, rows.steps()); });
    table_ = std::move(table);
  }

  /// Wraps an existing `table`, which has a row for each step of `grid`. The plan has no Hurst exponent.
  RecursionPlan(Table<T> table, Grid grid)
      : grid_(std::move(grid)), table_(std::make_shared<const Table<T>>(std::move(table))) {}

  const Grid& grid() const { return grid_; }
  const Table<T>& table() const { return *table_; }
  Index state_size() const { return table_->rank(); }
  std::optional<double> hurst() const { return hurst_; }

  /// Updates the memory factors in `state`, and returns the increment of step `k`.
  template <class V>
  V step(Index k, V* state, const V& normal) const {
    V increment;
    detail::advance_recursion<1>(*table_, k, state, &normal, &increment);
    return increment;
  }

  /// Equivalent to `count` calls of `step` from step `first`, but faster.
  template <class V>
  MEMSDE_KERNEL void advance(Index first, Index count, V* state, const V* normals, V* increments) const {
    const Table<T>& table = *table_;
    Index offset = 0;
    for (; offset + 2 <= count; offset += 2) {
      detail::advance_recursion<2>(table, first + offset, state, normals + offset, increments + offset);
    }
    if (offset < count) increments[offset] = step(first + offset, state, normals[offset]);
  }

  /// `advance` for a single path. The arrays must be padded as `detail::advance_single_path` specifies.
  void advance_path(Index first, Index count, T* state, const T* normals, T* increments) const {
    detail::advance_single_path(*table_, first, count, state, normals, increments);
  }

  /// The gradient in the table's coefficients, which `prepare_vjp` converts to the noise's parameters.
  using Cotangent = Table<double>;

  Cotangent zero_cotangent() const {
    return Cotangent::zeros(state_size(), grid_.steps(), table_->is_time_invariant());
  }

  /// The adjoint of `step`, where `state` is the state before the step. It updates `state_bar` from after the
  /// step to before it, and adds to `cotangent`.
  template <class V>
  void step_vjp(Index k, const V* state, const V& normal, const V& increment_bar, V* state_bar,
                Cotangent& cotangent) const {
    detail::advance_recursion_vjp(table_->row(k), state_size(), state, normal, increment_bar, state_bar,
                                  cotangent.row(k));
  }

  /// The conditional standard deviation of increment `k`, which is `predict(k, state) + scale(k)·normal`. A
  /// latent SDE needs these two terms, and their adjoints, separately.
  T scale(Index k) const { return *table_->row(k).scale; }

  /// Returns the conditional mean of increment `k`, given the `state` before it.
  template <class V>
  V predict(Index k, const V* state) const {
    return detail::dot(table_->row(k).readout, state, state_size());
  }

  /// The adjoint of `predict` and `scale`, from `mean_bar` and `scale_bar`. It adds to `state_bar` and
  /// `cotangent`.
  template <class V>
  void predict_vjp(Index k, const V* state, const V& mean_bar, const V& scale_bar, V* state_bar,
                   Cotangent& cotangent) const {
    const TableRow<double> bar = cotangent.row(k);
    *bar.scale += detail::sum_lanes(scale_bar);
    for (Index j = 0; j < state_size(); ++j) {
      bar.readout[j] += detail::sum_lanes(mean_bar * state[j]);
      state_bar[j] += table_->row(k).readout[j] * mean_bar;
    }
  }

  /// Returns the cotangent of the normal of step `k`. Call it before `step_vjp` changes `state_bar`.
  template <class V>
  V normal_vjp(Index k, const V& increment_bar, const V* state_bar) const {
    return scale(k) * increment_bar + detail::dot(table_->row(k).gain, state_bar, state_size());
  }

  /// Backpropagates `cotangent`, and adds to `gradient`. `noise` must be the noise that the plan was made
  /// from.
  template <RecursiveNoise Source>
  void prepare_vjp(const Source& noise, const Cotangent& cotangent, std::span<double> gradient) const {
    if (gradient.empty()) return;
    const auto copy_cotangent = [&](Index first, const Table<double>&, Table<double>& bar) {
      bar.assign(0, cotangent, first, bar.steps());
      if (bar.is_time_invariant() && first > 0) {  // count the shared readout and decay only once
        detail::map_array(bar.row(0).readout, bar.rank()).setZero();
        detail::map_array(bar.row(0).decay, bar.rank()).setZero();
      }
    };
    detail::open_table(noise, grid_).backward(false, gradient, copy_cotangent);
  }

 private:
  Grid grid_;
  std::optional<double> hurst_;
  std::shared_ptr<const Table<T>> table_;
};

/// Returns the plan of `noise` on `grid`, for paths of precision `T`. A plan can replace its noise in a model
/// that is simulated on the same grid.
template <std::floating_point T = double, Noise Source>
auto prepare(const Source& noise, const Grid& grid) {
  if constexpr (RecursiveNoise<Source>) {
    detail::require_finite_parameters("the noise's ", noise);
    return RecursionPlan<T>(noise, grid);
  } else if constexpr (NoisePlan<Source>) {
    static_assert(std::same_as<typename Source::Scalar, T>, "the plan and the state differ in precision");
    detail::require(noise.grid() == grid, "the grid", detail::concat(grid.steps(), " steps to ", grid.end()),
                    "the one that the plan was prepared for");
    return noise;
  } else {
    return noise.template prepare<T>(grid);
  }
}

}  // namespace memsde
