// The plan of sparse-GP noise, which samples one step at a time in the form of equation 12 of Tong et al.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/noise/sparse_gp/conditionals.hpp"
#include "memsde/noise/sparse_gp/kalman_filter.hpp"
#include "memsde/simd/matrix_kernels.hpp"

namespace memsde {

/// Generates the increments ΔB = ν·Δt + ζ·ΔW. A path's state is its whitened inducing variables, then its
/// most recent levels, latest first. The stepping and adjoint members have the contracts of `RecursionPlan`.
template <std::floating_point T>
class SparseGpPlan {
 public:
  using Scalar = T;
  static constexpr bool keeps_drawn = true;
  using Cotangent = RowMatrix<double>;

  SparseGpPlan(detail::SparseConditionals conditionals, Grid grid, std::optional<double> hurst)
      : grid_(std::move(grid)),
        hurst_(hurst),
        inducing_count_(conditionals.set().size()),
        exact_table_(std::make_shared<const RowMatrix<double>>(conditionals.compute_table())),
        table_(std::make_shared<const RowMatrix<T>>(exact_table_->template cast<T>())),
        conditionals_(std::make_shared<const detail::SparseConditionals>(std::move(conditionals))) {}

  const Grid& grid() const { return grid_; }
  std::optional<double> hurst() const { return hurst_; }
  Index state_size() const { return inducing_count_ + detail::conditioning_level_count; }
  /// The number of inducing variables that each path samples. It is 0 after `given` or `filtered`.
  Index drawn_size() const { return fixed_inducing_.size() == 0 && !is_filtered() ? inducing_count_ : 0; }

  /// Returns the times of the inducing levels or, in the paper's form, the end times of the inducing
  /// increments.
  std::vector<double> inducing_times() const {
    std::vector<double> times;
    for (const Index k : conditionals_->set().levels) times.push_back(grid_.time(k));
    return times;
  }

  /// Returns a plan whose paths all have the inducing levels `inducing`. In the paper's form, the values are
  /// ΔB/Δt instead.
  SparseGpPlan given(const Eigen::VectorXd& inducing) const {
    SparseGpPlan plan = *this;
    plan.fixed_inducing_ = whiten(inducing);
    plan.table_ = std::make_shared<const RowMatrix<T>>(exact_table_->template cast<T>());
    return plan;
  }

  /// Returns a plan of the same distribution with the inducing variables marginalised out. If they are fixed
  /// by `given`, it returns a copy.
  SparseGpPlan filtered() const {
    SparseGpPlan plan = *this;
    if (fixed_inducing_.size() > 0) return plan;
    plan.table_ = std::make_shared<const RowMatrix<T>>(
        detail::SparseFilter(*exact_table_, inducing_count_).table().template cast<T>());
    return plan;
  }

  /// Returns the drift ν of step `k`, for `inducing` as in `given`. `levels` are B at the start of the step
  /// and at the two preceding times. The paper's form ignores them.
  double nu(Index k, const Eigen::VectorXd& inducing, const std::array<double, 3>& levels = {}) const {
    detail::require_between("nu: the step", k, 0, grid_.steps() - 1);
    /// Validates the user's `inducing` values, converts ΔB/Δt to ΔB in the paper's form, and whitens them.
    const Eigen::VectorXd whitened = whiten(inducing);
    double mean = 0;
    for (Index j = 0; j < state_size(); ++j)
      mean += row(k)[j] * (j < inducing_count_ ? whitened[j] : levels.at(j - inducing_count_));
    return mean / grid_.step(k);
  }

  /// Returns a row for each step, with the coefficients of its mean on the whitened inducing variables.
  RowMatrix<double> whitened_weights() const { return exact_table_->leftCols(inducing_count_); }

  /// Returns the diffusion ζ of step `k`. It is zero for a step that ends at an inducing point.
  double zeta(Index k) const {
    detail::require_between("zeta: the step", k, 0, grid_.steps() - 1);
    return (*exact_table_)(k, state_size()) / std::sqrt(grid_.step(k));
  }

  /// Writes the inducing values fixed by `given`, if any, to `state`.
  template <class V>
  void start(V* state, Index) const {
    for (Index j = 0; j < fixed_inducing_.size(); ++j) state[j] = fixed_inducing_[j];
  }

  T scale(Index k) const { return row(k)[state_size()]; }

  template <class V>
  V predict(Index k, const V* state) const {
    return detail::dot(row(k), state, state_size());
  }

  template <class V>
  V step(Index k, V* state, const V& normal) const {
    const V increment = detail::multiply_add(V(scale(k)), normal, predict(k, state));
    V* const levels = state + inducing_count_;
    for (Index i = detail::conditioning_level_count - 1; i > 0; --i) levels[i] = levels[i - 1];
    levels[0] += increment;
    for (Index j = 0; is_filtered() && j < inducing_count_; ++j) state[j] += gains(k)[j] * normal;
    return increment;
  }

  Cotangent zero_cotangent() const { return Cotangent::Zero(table_->rows(), table_->cols()); }

  template <class V>
  V normal_vjp(Index k, const V& increment_bar, const V* state_bar) const {
    const V direct = scale(k) * (increment_bar + state_bar[inducing_count_]);
    return is_filtered() ? direct + detail::dot(gains(k), state_bar, inducing_count_) : direct;
  }

  template <class V>
  MEMSDE_KERNEL void predict_vjp(Index k, const V* state, const V mean_bar, const V& scale_bar, V* state_bar,
                                 Cotangent& cotangent) const {
    const T* const coefficients = row(k);
    double* const bar = &cotangent(k, 0);
    const Index size = state_size();
    detail::add_lane_products(mean_bar, state, size, bar);
    for (Index j = 0; j < size; ++j) {
      state_bar[j] = detail::multiply_add(V(coefficients[j]), mean_bar, state_bar[j]);
    }
    bar[size] += detail::sum_lanes(scale_bar);
  }

  template <class V>
  void step_vjp(Index k, const V* state, const V& normal, const V& increment_bar, V* state_bar,
                Cotangent& cotangent) const {
    if (is_filtered())
      detail::add_lane_products(normal, state_bar, inducing_count_, &cotangent(k, state_size() + 1));
    V* const levels_bar = state_bar + inducing_count_;
    const V total_increment_bar = increment_bar + levels_bar[0];
    for (Index i = 1; i < detail::conditioning_level_count; ++i) {
      levels_bar[i - 1] += levels_bar[i];
      levels_bar[i] = 0;
    }
    predict_vjp(k, state, total_increment_bar, total_increment_bar * normal, state_bar, cotangent);
  }

  template <class Source>
  void prepare_vjp(const Source& noise, const Cotangent& cotangent, std::span<double> gradient) const {
    if (gradient.empty()) return;
    const Cotangent bar =
        is_filtered() ? detail::SparseFilter(*exact_table_, inducing_count_).table_vjp(cotangent) : cotangent;
    noise.covariances_vjp(grid_, conditionals_->compute_table_vjp(bar), gradient);
  }

 private:
  /// Whether `table_` has the extra columns of Kalman gains.
  bool is_filtered() const { return table_->cols() > exact_table_->cols(); }
  const T* gains(Index k) const { return row(k) + state_size() + 1; }
  const T* row(Index k) const { return table_->data() + k * table_->cols(); }

  Eigen::VectorXd whiten(Eigen::VectorXd inducing) const {
    detail::require(inducing.size() == inducing_count_, "the number of inducing values", inducing.size(),
                    inducing_count_);
    detail::require_all_finite("the inducing values", detail::as_span(inducing));
    const detail::InducingSet& set = conditionals_->set();
    for (Index j = 0; set.are_increments && j < inducing_count_; ++j)
      inducing[j] *= grid_.step(set.levels[j] - 1);
    return conditionals_->whiten(inducing);
  }

  Grid grid_;
  std::optional<double> hurst_;
  Index inducing_count_;
  std::shared_ptr<const RowMatrix<double>> exact_table_;  // unfiltered, in double
  std::shared_ptr<const RowMatrix<T>> table_;             // the table that the steps use
  std::shared_ptr<const detail::SparseConditionals> conditionals_;
  Eigen::VectorXd fixed_inducing_;  // whitened; empty unless set by `given`
};

}  // namespace memsde
