// The joint recursion of a Riemann-Liouville process Y and a Brownian motion B.
//
// Y is linear in its driving Brownian motion W, so it is the sum of a part that B's increments explain and an
// independent residual. Both parts have the same factors and readout. One pass over the factors and two
// normals per step therefore give the joint distribution, whereas sampling W as well would take three
// normals.
#pragma once

#include <array>
#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "memsde/exec/result_serialisation.hpp"
#include "memsde/noise/detail/multifractional_source.hpp"
#include "memsde/noise/plan.hpp"

namespace memsde {

/// The options of `RiemannLiouvilleNoise`.
struct RiemannLiouvilleOptions {
  /// The correlation between B and the driving Brownian motion W. If it is empty, B is W.
  std::optional<double> correlation = std::nullopt;
  /// The number of additional components, each a Brownian motion independent of all other components.
  Index independent = 0;
  /// Adds Var Y(t) as the last component. If a model compensates exp(Y) with it, H occurs only in the noise,
  /// so the gradient in H is the total derivative.
  bool with_variance = false;
};

namespace detail {

/// The residual of multifractional noise with the constant Hurst exponent `exponent`, given B.
/// `explained_fraction` is the squared correlation of B and W. The gradient is in these two members.
struct ResidualNoise {
  double exponent;
  double explained_fraction;

  std::unique_ptr<TableSource> table_source(const Grid& grid) const {
    return std::make_unique<MultifractionalSource>(
        grid,
        [value = exponent](Index, Index count) -> Eigen::ArrayXd {
          return Eigen::ArrayXd::Constant(count, value);
        },
        [](Index, const Eigen::ArrayXd& bar, std::span<double> gradient) { gradient[0] += bar.sum(); },
        explained_fraction);
  }
};

}  // namespace detail

/// The `JointPlan` of `RiemannLiouvilleNoise`. It is immutable and cheap to copy. Stream 0 of the normals
/// drives B, stream 1 the residual of Y, and the other streams the independent components.
template <std::floating_point T>
class RiemannLiouvillePlan {
 public:
  using Scalar = T;

  RiemannLiouvillePlan(double hurst, const RiemannLiouvilleOptions& options, const Grid& grid)
      : hurst_(hurst),
        options_(options),
        scale_(std::sqrt(2 * hurst) * std::tgamma(hurst + 0.5)),
        residual_plan_(make_residual_noise(), grid) {
    auto coefficients = std::make_shared<StepCoefficients>(
        StepCoefficients{Table<T>::zeros(state_size(), grid.steps(), true), {}, {}});
    for_each_step([&](Index k, const DriverRow& driver) {
      const TableRow<T> row = coefficients->explained.row(k);
      for (Index j = 0; j < state_size(); ++j) row.gain[j] = static_cast<T>(correlation() * driver.gain[j]);
      *row.scale = static_cast<T>(correlation() * driver.scale);
      coefficients->standard_deviations.push_back(static_cast<T>(std::sqrt(grid.step(k))));
      if (options.with_variance)
        coefficients->variance_increments.push_back(
            static_cast<T>(compute_variance(k + 1) - compute_variance(k)));
    });
    coefficients_ = std::move(coefficients);
  }

  const Grid& grid() const { return residual_plan_.grid(); }
  Index streams() const { return 2 + options_.independent; }
  Index dimension() const { return streams() + (options_.with_variance ? 1 : 0); }
  Index state_size() const { return residual_plan_.state_size(); }
  double first_hurst() const { return hurst_; }

  /// Takes `count` steps from step `first`, with the array layouts that `JointPlan` specifies.
  template <class V>
  MEMSDE_KERNEL void advance(Index first, Index count, V* state, const V* normals, Index stride,
                             V* increments) const {
    const StepCoefficients& coefficients = *coefficients_;
    const Index size = dimension();
    const auto advance_steps = [&](Index k, auto length) {
      std::array<V, length> values;
      detail::advance_recursion<length>(residual_plan_.table(), first + k, state, normals + stride + k,
                                        values.data(),
                                        detail::SecondNormals<V, T>{coefficients.explained, normals + k});
      for (Index s = 0; s < length; ++s) increments[(k + s) * size] = values[s] * scale_;
    };
    for (Index k = 0; k + 2 <= count; k += 2) advance_steps(k, std::integral_constant<int, 2>{});
    if (count % 2 == 1) advance_steps(count - 1, std::integral_constant<int, 1>{});
    for (Index i = 1; i < streams(); ++i) {
      const V* const component_normals = i == 1 ? normals : normals + i * stride;
      for (Index k = 0; k < count; ++k)
        increments[k * size + i] = component_normals[k] * coefficients.standard_deviations[first + k];
    }
    for (Index k = 0; size > streams() && k < count; ++k) {
      increments[k * size + size - 1] = coefficients.variance_increments[first + k];
    }
  }

  /// The cotangents of the residual's table, the explained part's table, the increments of Var Y and
  /// `scale_`.
  struct Cotangent {
    Table<double> residual;
    Table<double> explained;
    std::vector<double> variance_increments;
    double scale = 0;

    void share(auto& visit) {
      detail::visit_result_arrays(visit, residual, explained, variance_increments, scale);
    }

    void merge_and_clear(Cotangent& other) {
      detail::add_and_clear_sums(residual, other.residual);
      detail::add_and_clear_sums(explained, other.explained);
      detail::add_and_clear_sums(variance_increments, other.variance_increments);
      detail::add_and_clear_sums(scale, other.scale);
    }
  };

  Cotangent zero_cotangent() const {
    return {residual_plan_.zero_cotangent(), Table<double>::zeros(state_size(), grid().steps(), true),
            std::vector<double>(coefficients_->variance_increments.size())};
  }

  /// The adjoint of step `k`, where `state` is the state before the step. It updates `state_bar` from after
  /// the step to before it, and adds to `cotangent`.
  template <class V>
  void step_vjp(Index k, const V* state, const V* normals, Index stride, const V* increments_bar,
                V* state_bar, Cotangent& cotangent) const {
    const V unscaled = residual_plan_.predict(k, state) + residual_plan_.scale(k) * normals[stride] +
                       *coefficients_->explained.row(k).scale * normals[0];
    cotangent.scale += detail::sum_lanes(increments_bar[0] * unscaled);
    const V bar = increments_bar[0] * scale_;
    const TableRow<double> explained_bar = cotangent.explained.row(k);
    *explained_bar.scale += detail::sum_lanes(bar * normals[0]);
    detail::add_lane_products(normals[0], state_bar, state_size(), explained_bar.gain);
    residual_plan_.step_vjp(k, state, normals[stride], bar, state_bar, cotangent.residual);
    if (options_.with_variance)
      cotangent.variance_increments[k] += detail::sum_lanes(increments_bar[streams()]);
  }

  /// Backpropagates `cotangent`, and adds to `gradient`: H, then the correlation if it is a parameter.
  template <class Source>
  void prepare_vjp(const Source&, const Cotangent& cotangent, std::span<double> gradient) const {
    std::array<double, 2> residual_gradient{};
    residual_plan_.prepare_vjp(make_residual_noise(), cotangent.residual, residual_gradient);
    double hurst_bar =
        residual_gradient[0] + cotangent.scale * scale_ * (0.5 / hurst_ + detail::digamma(hurst_ + 0.5));
    double correlation_bar = residual_gradient[1] * 2 * correlation() * max_explained_fraction;
    for_each_step([&](Index k, const DriverRow& driver) {
      const TableRow<const double> bar = cotangent.explained.row(k);
      correlation_bar += *bar.scale * driver.scale;
      for (Index j = 0; j < state_size(); ++j) correlation_bar += bar.gain[j] * driver.gain[j];
      hurst_bar += correlation() * (*bar.scale * driver.scale_derivative +
                                    bar.gain[state_size() - 1] * driver.last_gain_derivative);
      if (options_.with_variance)
        hurst_bar += cotangent.variance_increments[k] *
                     (compute_variance_derivative(k + 1) - compute_variance_derivative(k));
    });
    gradient[0] += hurst_bar;
    if (options_.correlation) gradient[1] += correlation_bar;
  }

 private:
  /// Scales the explained fraction to below 1. At H = ½, W explains all of Y, and the residual's Kalman
  /// filter would divide by zero.
  static constexpr double max_explained_fraction = 1 - 1e-12;

  /// The coefficients of each step, apart from those of the residual.
  struct StepCoefficients {
    Table<T> explained;  // the response of Y to B's normal; only the gains and scales are used
    std::vector<T> standard_deviations;  // the standard deviation of a Brownian increment
    std::vector<T> variance_increments;  // the increments of Var Y; empty without `with_variance`
  };

  /// The response of the factors (`gain`) and of Y (`scale`) to one step's increment of W, standardised to
  /// unit variance. The derivatives are in H.
  struct DriverRow {
    std::vector<double> gain;
    double scale = 0;
    double scale_derivative = 0;
    double last_gain_derivative = 0;  // no other gain depends on H
  };

  double correlation() const { return options_.correlation.value_or(1); }
  auto make_residual_noise() const {
    return detail::ResidualNoise{hurst_, correlation() * correlation() * max_explained_fraction};
  }

  /// Returns the time from the start of the grid to its time `k`.
  double get_elapsed_time(Index k) const { return grid().time(k) - grid().start(); }
  /// Returns Var Y at time `k` of the grid.
  double compute_variance(Index k) const { return std::pow(get_elapsed_time(k), 2 * hurst_); }
  double compute_variance_derivative(Index k) const {
    return k == 0 ? 0 : 2 * std::log(get_elapsed_time(k)) * compute_variance(k);
  }

  /// Calls `visit(k, row)` with the `DriverRow` of each step k.
  template <class Visit>
  void for_each_step(Visit visit) const {
    const detail::PowerKernelExpansion expansion(grid());
    const Index rank = expansion.rates().size();
    detail::ValuesAndDerivatives weights(rank);
    expansion.compute_weights(hurst_ - 0.5, weights);
    DriverRow row{std::vector<double>(rank + 1)};
    for (Index k = 0; k < grid().steps(); ++k) {
      if (k == 0 || !grid().is_uniform()) {
        const double step = grid().step(k);
        row.scale = std::pow(step, hurst_) / std::tgamma(hurst_ + 1.5);
        row.scale_derivative = row.scale * (std::log(step) - detail::digamma(hurst_ + 1.5));
        row.gain[rank] = row.scale;  // the last factor is the level minus the weighted other factors
        row.last_gain_derivative = row.scale_derivative;
        for (Index j = 0; j < rank; ++j) {
          row.gain[j] = expansion.compute_driver_gain(j, step);
          row.gain[rank] -= weights.value[j] * row.gain[j];
          row.last_gain_derivative -= weights.derivative[j] * row.gain[j];
        }
      }
      visit(k, row);
    }
  }

  double hurst_;
  RiemannLiouvilleOptions options_;
  double scale_;  // the ratio of Y to multifractional noise
  RecursionPlan<T> residual_plan_;
  std::shared_ptr<const StepCoefficients> coefficients_;
};

}  // namespace memsde
