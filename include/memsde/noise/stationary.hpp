// A learned Gaussian noise with stationary increments.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "memsde/core/grid.hpp"
#include "memsde/core/parameters.hpp"
#include "memsde/math/hurst_range.hpp"
#include "memsde/math/special_functions.hpp"
#include "memsde/noise/detail/time_scale_range.hpp"
#include "memsde/recursion/mixture.hpp"

namespace memsde {

/// A generalisation of fractional Brownian motion with a learned local Hurst exponent for each unit of log
/// time scale, from `shortest_time` to `longest_time`. Its distribution does not depend on the grid, and Var
/// Z(shortest_time) = shortest_time^2H for any corrections.
///
/// The spectrum of dZ/dt is Π (ω² + z²)/(ω² + x²) over fixed rates (poles) x. Each zero is z = x·exp(h − ½),
/// for the local exponent h = hurst + tanh(correction). This product is positive for all parameters and,
/// unlike a sum with positive weights, varies smoothly from rough to persistent. Its partial fraction
/// expansion is a `Mixture`.
class StationaryNoise {
 public:
  /// The prior standard deviation of the corrections: train with `weight_penalty = 1 / (prior_width² ·
  /// steps)`. Do not initialise `hurst` from an fBm fit that ended near a bound: the parameter transform
  /// saturates there, so the optimiser cannot move it.
  static constexpr double prior_width = 0.3;

  /// `shortest_time` and `longest_time` are usually the step and the length of the data. Pass `corrections`
  /// to restore a saved noise; by default they are zero.
  StationaryNoise(double shortest_time, double longest_time, double hurst = 0.5,
                  std::vector<double> corrections = {})
      : shortest_time_(shortest_time),
        longest_time_(longest_time),
        hurst_(hurst),
        corrections_(std::move(corrections)) {
    detail::require_time_scales("StationaryNoise", shortest_time, longest_time);
    const auto count = static_cast<std::size_t>(std::log(longest_time / shortest_time)) + 3;
    if (corrections_.empty()) corrections_.resize(count);
    detail::require(corrections_.size() == count, "StationaryNoise: the number of corrections",
                    corrections_.size(), count, " for these times");
    validate();
  }

  double shortest_time() const { return shortest_time_; }
  double longest_time() const { return longest_time_; }
  /// The exponent of the power law that the corrections modify.
  double hurst() const { return hurst_; }
  /// The corrections, ordered from the shortest time scale to the longest.
  const std::vector<double>& corrections() const { return corrections_; }

  /// Returns the effective exponent for choosing a stepper: ½·log2(Var Z(2Δ) / Var Z(Δ)), where Δ is the
  /// shortest step of `grid`.
  double hurst(const Grid& grid) const {
    const Mixture shape = compute_unscaled_mixture();
    const double variance_ratio =
        compute_variance(shape, 2 * grid.shortest_step()) / compute_variance(shape, grid.shortest_step());
    return std::clamp(0.5 * std::log2(variance_ratio), detail::min_hurst, detail::max_hurst);
  }

  ParameterBlocks parameters() {
    return {{.name = "hurst", .values = {&hurst_, 1}, .range = {detail::min_hurst, detail::max_hurst}},
            {.name = "corrections", .values = corrections_, .hidden = true}};
  }

  /// Returns the covariance, which is the same for every grid.
  Mixture mixture(const Grid&) const {
    Mixture result = compute_unscaled_mixture();
    const double scale = std::pow(shortest_time_, 2 * hurst_) / compute_variance(result, shortest_time_);
    result.weights *= scale;
    result.white *= scale;
    result.level_variance = result.level_variance.value_or(0) * scale;
    return result;
  }

  /// Backpropagates the mixture's cotangent `bar`, and adds to `gradient`: `hurst`, then the corrections.
  void mixture_vjp(const Grid&, const Mixture& bar, std::span<double> gradient) const {
    const Mixture shape = compute_unscaled_mixture();
    const double reference_variance = compute_variance(shape, shortest_time_);
    const double scale = std::pow(shortest_time_, 2 * hurst_) / reference_variance;
    const double log_scale_bar = scale * ((bar.weights * shape.weights).sum() + bar.white * shape.white +
                                          bar.level_variance.value_or(0) * shape.level_variance.value_or(0));
    gradient[0] += 2 * std::log(shortest_time_) * log_scale_bar;

    Mixture shape_bar = detail::zeros_like(shape);
    shape_bar.weights = scale * bar.weights;
    shape_bar.level_variance = scale * bar.level_variance.value_or(0);
    detail::CovarianceRow row_bar(shape.rank());
    row_bar.variance = -log_scale_bar / reference_variance;
    detail::integrate_mixture_vjp(shape, shortest_time_, row_bar, shape_bar);
    compute_unscaled_mixture_vjp(shape_bar, gradient);
  }

 private:
  /// The numbers of rates without a correction, which extend the power law beyond each end of the range.
  static constexpr Index fast_rate_count = 2;
  static constexpr Index slow_rate_count = 3;

  /// The result of `compute_tail_variance`, and its derivative in the exponent.
  struct TailVariance {
    double value;
    double derivative;
  };

  /// Returns the variance that is lost by truncating the product at a rate, in units of that rate times the
  /// spectrum there. `exponent` is H at the fast end and 1 − H at the slow end. For an exponent above ½ the
  /// truncation leaves a slight excess, and subtracting it could make the covariance invalid, so the factor
  /// (½ − exponent) is tapered smoothly to zero.
  static TailVariance compute_tail_variance(double exponent) {
    if (exponent >= 0.5) return {0, 0};
    constexpr double taper_width = 0.05;
    const double distance = 0.5 - exponent;
    const double square = distance * distance / (taper_width * taper_width);
    const double taper = -std::expm1(-square);
    const double prefactor = 0.5 * std::numbers::inv_sqrtpi * std::exp(-0.5 * (exponent + 0.5)) *
                             std::tgamma(1 - exponent) / (exponent * std::tgamma(1.5 - exponent));
    const double log_prefactor_derivative =
        detail::digamma(1.5 - exponent) - detail::digamma(1 - exponent) - 1 / exponent - 0.5;
    return {prefactor * distance * taper,
            prefactor * (distance * taper * log_prefactor_derivative - taper - 2 * square * (1 - taper))};
  }

  /// Returns Var Z(`time`) under the mixture `shape`.
  static double compute_variance(const Mixture& shape, double time) {
    detail::CovarianceRow row(shape.rank());
    detail::integrate_mixture(shape, time, row);
    return row.variance;
  }

  /// Returns the c for which rate `i` contributes the factor (i ≠ j) + offset·c to the residue at rate `j`,
  /// where offset is from `compute_zero_pole_offsets`.
  static double compute_coupling(Index i, Index j) {
    return i == j ? 1 : -1 / std::expm1(2 * static_cast<double>(i - j));
  }

  /// Returns the factor that each rate contributes to the partial fraction residue at rate `j`.
  static Eigen::ArrayXd compute_residue_factors(const Eigen::ArrayXd& offsets, Index j) {
    Eigen::ArrayXd multipliers(offsets.size());
    for (Index i = 0; i < offsets.size(); ++i)
      multipliers[i] = (i == j ? 0 : 1) + offsets[i] * compute_coupling(i, j);
    return multipliers;
  }

  void validate() const {
    detail::require_hurst("StationaryNoise: hurst", hurst_);
    detail::require_all_finite("StationaryNoise: corrections", corrections_);
  }

  /// Returns the fixed rate x number `j`. Each is 1/e times the one before it.
  double get_rate(Index j) const { return std::exp(3.5 - static_cast<double>(j)) / shortest_time_; }

  /// Returns z²/x² − 1 for each rate x and its zero z.
  Eigen::ArrayXd compute_zero_pole_offsets() const {
    Eigen::ArrayXd offsets(fast_rate_count + std::ssize(corrections_) + slow_rate_count);
    offsets.setConstant(std::expm1(2 * hurst_ - 1));
    for (Index i = 0; i < std::ssize(corrections_); ++i) {
      offsets[fast_rate_count + i] = std::expm1(2 * (hurst_ + std::tanh(corrections_[i])) - 1);
    }
    return offsets;
  }

  /// Returns the mixture, normalised so that its spectrum tends to 1 at infinite frequency.
  Mixture compute_unscaled_mixture() const {
    validate();
    const Eigen::ArrayXd offsets = compute_zero_pole_offsets();
    const Index count = offsets.size();
    Mixture shape{.rates = Eigen::ArrayXd(count + 1),
                  .weights = Eigen::ArrayXd(count + 1),
                  .white = 1,
                  .level_variance = compute_tail_variance(hurst_).value / get_rate(0)};
    for (Index j = 0; j < count; ++j) {
      shape.rates[j] = get_rate(j);
      shape.weights[j] = 0.5 * get_rate(j) * compute_residue_factors(offsets, j).prod();
    }
    // One almost constant factor represents all lower rates.
    shape.rates[count] = 1e-3 * get_rate(count - 1);
    shape.weights[count] =
        compute_tail_variance(1 - hurst_).value * get_rate(count - 1) * (1 + offsets).prod();
    return shape;
  }

  /// The adjoint of `compute_unscaled_mixture`: backpropagates `bar`, and adds to `gradient`.
  void compute_unscaled_mixture_vjp(const Mixture& bar, std::span<double> gradient) const {
    const Eigen::ArrayXd offsets = compute_zero_pole_offsets();
    const Index count = offsets.size();
    const TailVariance slow = compute_tail_variance(1 - hurst_);
    const double slow_bar = bar.weights[count] * get_rate(count - 1) * (1 + offsets).prod();
    gradient[0] += bar.level_variance.value_or(0) * compute_tail_variance(hurst_).derivative / get_rate(0) -
                   slow_bar * slow.derivative;

    Eigen::ArrayXd offsets_bar = slow_bar * slow.value / (1 + offsets);
    Eigen::ArrayXd prefix_products(count);
    for (Index j = 0; j < count; ++j) {
      // A factor can be zero, so use prefix and suffix products instead of dividing by it.
      const Eigen::ArrayXd multipliers = compute_residue_factors(offsets, j);
      prefix_products[0] = 1;
      for (Index i = 1; i < count; ++i) prefix_products[i] = prefix_products[i - 1] * multipliers[i - 1];
      double suffix_product = 0.5 * get_rate(j) * bar.weights[j];
      for (Index i = count - 1; i >= 0; --i) {
        offsets_bar[i] += prefix_products[i] * compute_coupling(i, j) * suffix_product;
        suffix_product *= multipliers[i];
      }
    }

    const Eigen::ArrayXd exponents_bar = 2 * (1 + offsets) * offsets_bar;
    gradient[0] += exponents_bar.sum();
    for (Index i = 0; i < std::ssize(corrections_); ++i) {
      const double exponent_shift = std::tanh(corrections_[i]);
      gradient[1 + i] += exponents_bar[fast_rate_count + i] * (1 - exponent_shift * exponent_shift);
    }
  }

  double shortest_time_;
  double longest_time_;
  double hurst_;
  std::vector<double> corrections_;
};

}  // namespace memsde
