// The definitions for innovation_density.hpp.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <tuple>
#include <utility>

#include "memsde/objective/innovation_density.hpp"

namespace memsde::detail {

/// Calls `kernel(V(0), i)` for the entries from i to i + `V::size` of arrays with `size` entries. V is a
/// `Lanes` type. The kernel returns an array of `SumCount` terms, and the result is the sum of each term.
template <std::size_t SumCount, class Kernel>
[[gnu::flatten]] std::array<double, SumCount> sum_lane_terms(Index size, Kernel kernel) {
  std::array<double, SumCount> sums{};
  Index i = 0;
  const auto add_terms = [&]<class V>(const V& zero) {
    std::array<V, SumCount> lane_sums;
    lane_sums.fill(zero);
    for (; i + V::size <= size; i += V::size) {
      const std::array<V, SumCount> terms = kernel(zero, i);
      MEMSDE_UNROLL
      for (std::size_t j = 0; j != SumCount; ++j) lane_sums[j] += terms[j];
    }
    for (std::size_t j = 0; j != SumCount; ++j) sums[j] += sum_lanes(lane_sums[j]);
  };
  add_terms(Lanes<double>(0));
  add_terms(Lanes<double, 0>(0));
  return sums;
}

/// Returns log `x` for lanes that are not zero, negative or subnormal. Logarithms dominate the cost of the
/// density, and Eigen's, which also handles those cases, is slower.
template <class V>
MEMSDE_INLINE V compute_positive_log(const V& x) {
  // Split x into 2^exponent·mantissa, with the mantissa in [√½, √2).
  constexpr auto lower_bits = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  std::array<double, V::size> mantissas;
  std::array<double, V::size> exponents;  // plus 2^52 + 1023
  x.store(mantissas.data());
  MEMSDE_VECTORISE
  for (Index lane = 0; lane < V::size; ++lane) {
    const std::uint64_t bits =
        std::bit_cast<std::uint64_t>(mantissas[lane]) + (std::bit_cast<std::uint64_t>(1.0) - lower_bits);
    exponents[lane] = std::bit_cast<double>((bits >> 52U) | std::bit_cast<std::uint64_t>(0x1p52));
    mantissas[lane] = std::bit_cast<double>((bits & 0xFFFFFFFFFFFFFULL) + lower_bits);
  }
  const V mantissa = V::load(mantissas.data());
  const V exponent = V::load(exponents.data()) - (0x1p52 + 1023);
  // log mantissa = 2·atanh(ratio). The Taylor series is truncated at a relative error of 3e-17.
  const V ratio = (mantissa - 1) / (mantissa + 1);
  const V square = ratio * ratio;
  const V fourth_power = square * square;
  const V series = multiply_add(
      square, evaluate_polynomial(fourth_power, std::array{2.0 / 3, 2.0 / 7, 2.0 / 11, 2.0 / 15, 2.0 / 19}),
      evaluate_polynomial(fourth_power, std::array{2.0, 2.0 / 5, 2.0 / 9, 2.0 / 13, 2.0 / 17}));
  return where(x < std::numeric_limits<double>::infinity(),
               multiply_add(ratio, series, exponent * std::numbers::ln2), x);
}

/// Runs sum ← (1 − rate)·sum + `get_input(i)` from zero at both rates of `volatility`, for `count` indices i
/// that start at `first` and are `stride` apart. Writes the sums before each input, after reading it, and
/// returns the last ones. Two steps share one multiply-add of the dependency chain.
template <class GetInput>
std::pair<double, double> compute_discounted_sums(const Volatility& volatility, Index first, Index count,
                                                  Index stride, GetInput get_input, double* fast_sums,
                                                  double* slow_sums) {
  const double fast_decay = 1 - volatility.fast_rate;
  const double slow_decay = 1 - volatility.slow_rate;
  double fast = 0;
  double slow = 0;
  Index i = first;
  for (; count >= 2; count -= 2, i += 2 * stride) {
    const double input = get_input(i);
    const double next_input = get_input(i + stride);
    const auto take_two_steps = [&](double decay, double sum, double* sums) {
      sums[i] = sum;
      sums[i + stride] = multiply_add(decay, sum, input);
      return multiply_add(decay * decay, sum, multiply_add(decay, input, next_input));
    };
    fast = take_two_steps(fast_decay, fast, fast_sums);
    slow = take_two_steps(slow_decay, slow, slow_sums);
  }
  if (count == 0) return {fast, slow};
  const double input = get_input(i);
  fast_sums[i] = fast;
  slow_sums[i] = slow;
  return {multiply_add(fast_decay, fast, input), multiply_add(slow_decay, slow, input)};
}

MEMSDE_DEFINITION InnovationDensity::InnovationDensity(const Innovations& distribution,
                                                       const Eigen::ArrayXXd& innovations)
    : distribution_(distribution), innovations_(innovations) {
  distribution.validate();
  if (distribution.volatility) run_volatility_filter(*distribution.volatility);
  if (!distribution.degrees_of_freedom) return;
  const SkewedT skewed_t = skewed_t_.emplace(*distribution.degrees_of_freedom, distribution.skew.value_or(0));
  log_kernels_.resizeLike(innovations);
  sum_lane_terms<0>(innovations.size(),
                    [skewed_t, values = innovations.data(), inverse_deviations = inverse_deviations_.data(),
                     log_kernels = log_kernels_.data()]<class V>(const V&, Index i) {
                      V residual = V::load(values + i);
                      if (inverse_deviations != nullptr) residual *= V::load(inverse_deviations + i);
                      compute_positive_log(skewed_t.compute_kernel(residual)).store(log_kernels + i);
                      return std::array<V, 0>{};
                    });
}

MEMSDE_DEFINITION void InnovationDensity::run_volatility_filter(const Volatility& volatility) {
  const Index sequence_count = innovations_.rows();
  const Index step_count = innovations_.cols();
  fast_sums_.resize(sequence_count, step_count + 1);
  slow_sums_.resize(sequence_count, step_count + 1);
  const auto get_excess = [volatility, values = innovations_.data()](Index i) {
    return volatility.compute_excess(values[i]);
  };
  // The arrays are column-major, so the next step of the same sequence is `sequence_count` entries later.
  for (Index sequence = 0; sequence < sequence_count; ++sequence) {
    std::tie(fast_sums_(sequence, step_count), slow_sums_(sequence, step_count)) = compute_discounted_sums(
        volatility, sequence, step_count, sequence_count, get_excess, fast_sums_.data(), slow_sums_.data());
  }
  inverse_deviations_.resizeLike(innovations_);
  log_variances_.resizeLike(innovations_);
  sum_lane_terms<0>(innovations_.size(),
                    [volatility, log_variances = log_variances_.data(), fast_sums = fast_sums_.data(),
                     slow_sums = slow_sums_.data(),
                     inverse_deviations = inverse_deviations_.data()]<class V>(const V&, Index i) {
                      const V variance = volatility.variance(volatility.fast_rate * V::load(fast_sums + i),
                                                             volatility.slow_rate * V::load(slow_sums + i));
                      (1 / sqrt(variance)).store(inverse_deviations + i);
                      compute_positive_log(variance).store(log_variances + i);
                      return std::array<V, 0>{};
                    });
}

MEMSDE_DEFINITION std::vector<double> InnovationDensity::get_averages(Index sequence, Index k) const {
  if (!distribution_.volatility) return {0, 0};
  return {distribution_.volatility->fast_rate * fast_sums_(sequence, k),
          distribution_.volatility->slow_rate * slow_sums_(sequence, k)};
}

MEMSDE_DEFINITION Eigen::ArrayXXd InnovationDensity::compute_log_densities() const {
  Eigen::ArrayXXd result;
  if (skewed_t_) {
    result = skewed_t_->to_log_density(log_kernels_);
  } else {
    result = compute_residuals();
    result = -0.5 * (result.square() + std::log(2 * std::numbers::pi));
  }
  if (distribution_.volatility) result -= 0.5 * log_variances_;
  return result;
}

MEMSDE_DEFINITION Eigen::ArrayXXd InnovationDensity::compute_normal_scores() const {
  Eigen::ArrayXXd scores = compute_residuals();
  for (Index i = 0; skewed_t_ && i < scores.size(); ++i) scores(i) = skewed_t_->normal_score(scores(i));
  return scores;
}

MEMSDE_DEFINITION Eigen::ArrayXXd InnovationDensity::backward(Eigen::ArrayXXd weights,
                                                              std::span<double> gradient) const {
  if (distribution_.is_gaussian()) {
    weights *= innovations_;
    return weights;
  }
  Eigen::ArrayXXd variances_bar(inverse_deviations_.rows(), inverse_deviations_.cols());
  if (skewed_t_) {
    const auto [degrees_of_freedom_bar, skew_bar] = skewed_t_vjp(*skewed_t_, weights, variances_bar);
    gradient.front() += degrees_of_freedom_bar;
    if (distribution_.skew) gradient.back() += skew_bar;
    gradient = gradient.subspan(1);
  } else {
    variances_bar =
        0.5 * weights * inverse_deviations_.square() * (1 - (innovations_ * inverse_deviations_).square());
    weights *= innovations_ * inverse_deviations_.square();
  }
  if (distribution_.volatility)
    volatility_vjp(*distribution_.volatility, std::move(variances_bar), weights, gradient);
  return weights;
}

MEMSDE_DEFINITION Eigen::ArrayXXd InnovationDensity::compute_residuals() const {
  if (!distribution_.volatility) return innovations_;
  return innovations_ * inverse_deviations_;
}

MEMSDE_DEFINITION std::array<double, 2> InnovationDensity::skewed_t_vjp(
    const SkewedT& skewed_t, Eigen::ArrayXXd& weights, Eigen::ArrayXXd& variances_bar) const {
  const double nu = skewed_t.degrees_of_freedom();
  const auto kernel = [skewed_t, nu, values = innovations_.data(),
                       inverse_deviations = inverse_deviations_.data(), log_kernels = log_kernels_.data(),
                       weight_values = weights.data(),
                       variance_bars = variances_bar.data()]<class V>(const V&, Index i) {
    const V weight = V::load(weight_values + i);
    const V inverse_deviation = inverse_deviations != nullptr ? V::load(inverse_deviations + i) : V(1);
    const V residual = V::load(values + i) * inverse_deviation;
    const V t = skewed_t.to_student(residual);
    // The cotangent of y = scale·residual + shift.
    const V y_bar = weight * (nu + 1) * skewed_t.divide_by_stretch(t) / multiply_add(t, t, V(nu - 2));
    const V residual_bar = skewed_t.scale() * y_bar;
    (residual_bar * inverse_deviation).store(weight_values + i);
    if (variance_bars != nullptr) {
      (0.5 * inverse_deviation * inverse_deviation * (weight - residual_bar * residual))
          .store(variance_bars + i);
    }
    return std::array{weight, weight * V::load(log_kernels + i), y_bar, y_bar * residual, y_bar * abs(t)};
  };
  const auto [weight_sum, log_kernel_sum, shift_bar, scale_bar, stretch_sum] =
      sum_lane_terms<5>(weights.size(), kernel);
  const auto [nu_bar, skew_bar] = skewed_t.constants_vjp(shift_bar, scale_bar, -weight_sum);
  const double y_product_sum = skewed_t.scale() * scale_bar + skewed_t.shift() * shift_bar;  // Σ y_bar·y
  return {nu_bar + 0.5 * (log_kernel_sum - y_product_sum / (nu - 2)), skew_bar - stretch_sum};
}

MEMSDE_DEFINITION void InnovationDensity::volatility_vjp(const Volatility& volatility,
                                                         Eigen::ArrayXXd variances_bar,
                                                         Eigen::ArrayXXd& innovations_bar,
                                                         std::span<double> gradient) const {
  // The adjoint of a discounted sum is the discounted sum in reverse time. The fast one is computed in place.
  const Index sequence_count = innovations_.rows();
  Eigen::ArrayXXd slow_storage(sequence_count, innovations_.cols());
  double* const fast_adjoints = variances_bar.data();
  double* const slow_adjoints = slow_storage.data();
  for (Index last = innovations_.size() - sequence_count; last < innovations_.size(); ++last) {
    compute_discounted_sums(
        volatility, last, innovations_.cols(), -sequence_count,
        [fast_adjoints](Index i) { return fast_adjoints[i]; }, fast_adjoints, slow_adjoints);
  }

  const auto [strength, fast_share, fast_rate, slow_rate, optional_leverage] = volatility;
  const double leverage = optional_leverage.value_or(0);
  const double gain = 2 * strength / (1 + leverage * leverage);
  const auto kernel = [volatility, leverage, fast_adjoints, slow_adjoints,
                       fast_gain = gain * fast_share * fast_rate,
                       slow_gain = gain * (1 - fast_share) * slow_rate, values = innovations_.data(),
                       fast_sums = fast_sums_.data(), slow_sums = slow_sums_.data(),
                       value_bars = innovations_bar.data()]<class V>(const V&, Index i) {
    const V innovation = V::load(values + i);
    const V excess = volatility.compute_excess(innovation);
    const V fast_adjoint = V::load(fast_adjoints + i);
    const V slow_adjoint = V::load(slow_adjoints + i);
    // Twice the cotangent of (innovation + leverage)².
    const V square_bar = fast_gain * fast_adjoint + slow_gain * slow_adjoint;
    multiply_add(innovation + leverage, square_bar, V::load(value_bars + i)).store(value_bars + i);
    return std::array{fast_adjoint * excess, slow_adjoint * excess, fast_adjoint * V::load(fast_sums + i),
                      slow_adjoint * V::load(slow_sums + i), square_bar * (innovation - leverage * excess)};
  };
  // The variance is 1 + fast_weight·fast_sum + slow_weight·slow_sum, where fast_weight is
  // strength·fast_share·fast_rate. `fast_decay_bar` omits a factor fast_weight, and likewise for slow.
  const auto [fast_weight_bar, slow_weight_bar, fast_decay_bar, slow_decay_bar, leverage_bar] =
      sum_lane_terms<5>(innovations_.size(), kernel);
  gradient[0] += fast_share * fast_rate * fast_weight_bar + (1 - fast_share) * slow_rate * slow_weight_bar;
  gradient[1] += strength * (fast_rate * fast_weight_bar - slow_rate * slow_weight_bar);
  gradient[2] += strength * fast_share * (fast_weight_bar - fast_rate * fast_decay_bar);
  gradient[3] += strength * (1 - fast_share) * (slow_weight_bar - slow_rate * slow_decay_bar);
  if (optional_leverage) gradient[4] += leverage_bar;
}

}  // namespace memsde::detail
