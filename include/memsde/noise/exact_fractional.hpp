// Exact fractional Brownian motion, by circulant embedding.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "memsde/math/hartley_transform.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/simd/elementary_functions.hpp"

namespace memsde {

namespace detail {

/// Returns the autocovariances of unit-variance fractional Gaussian noise (fGn) at lags 0 to `max_lag`. It
/// avoids the direct second difference of lag^2H, which cancels at large lags.
inline std::vector<double> compute_fgn_autocovariances(double hurst, Index max_lag) {
  using V = Lanes<double>;
  // From this lag on, three terms of the binomial series are exact to rounding.
  constexpr Index min_series_lag = 512;
  const double power = 2 * hurst;
  std::vector<double> row(max_lag + V::size, 1);
  for (Index lag = 1; lag <= max_lag && lag < min_series_lag; ++lag) {
    const auto k = static_cast<double>(lag);
    row[lag] = std::pow(k, power) / 2 *
               (std::expm1(power * std::log1p(1 / k)) + std::expm1(power * std::log1p(-1 / k)));
  }
  const double first_coefficient = power * (power - 1) / 2;
  const double second_coefficient = first_coefficient * (power - 2) * (power - 3) / 12;
  const std::array coefficients{0.0, first_coefficient, second_coefficient,
                                second_coefficient * (power - 4) * (power - 5) / 30};
  V k;
  std::iota(k.data(), k.data() + V::size, min_series_lag);
  for (Index lag = min_series_lag; lag <= max_lag; lag += V::size, k += V::size)
    (exp(log(k) * power) * evaluate_polynomial(1 / (k * k), coefficients)).store(&row[lag]);
  row.resize(max_lag + 1);
  return row;
}

/// Returns the eigenvalues of the circulant matrix of size `transform.size()` that embeds the covariance of
/// unit-variance fGn.
inline std::vector<double> compute_circulant_eigenvalues(double hurst, const HartleyTransform& transform) {
  const std::vector<double> row = compute_fgn_autocovariances(hurst, transform.size() / 2);
  std::vector<double> values = tabulate_bit_reversed(
      transform.size(), [&](Index lag) { return row[std::min(lag, transform.size() - lag)]; });
  transform(values.data());
  return values;
}

}  // namespace detail

/// The plan of `ExactFractionalNoise`. A path's state starts as normals in the frequency domain, and `start`
/// transforms them into all the path's increments.
template <std::floating_point T>
class CirculantPlan {
 public:
  using Scalar = T;
  static constexpr bool keeps_drawn = true;

  CirculantPlan(double hurst, Grid grid) : grid_(std::move(grid)), hurst_(hurst) {
    detail::require(grid_.is_uniform(), "ExactFractionalNoise: the longest step", grid_.longest_step(),
                    "the same as the shortest; FractionalNoise takes any grid");
    detail::require_between("ExactFractionalNoise: steps", grid_.steps(), 1, limits::circulant_steps);
    const auto half_size =
        static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(std::max<Index>(grid_.steps(), 2))));
    transform_ = std::make_shared<const detail::HartleyTransform>(2 * half_size);
    const std::vector<double> eigenvalues = detail::compute_circulant_eigenvalues(hurst, *transform_);
    const Eigen::Map<const Eigen::ArrayXd> variances(eigenvalues.data(), half_size + 1);
    const double scale = std::pow(grid_.step(0), hurst) / std::sqrt(2 * half_size);
    const Eigen::ArrayX<T> amplitudes = (scale * variances.max(0.0).sqrt()).cast<T>();
    amplitudes_ = std::make_shared<const std::vector<T>>(detail::tabulate_bit_reversed(
        2 * half_size, [&](Index j) { return amplitudes[std::min(j, 2 * half_size - j)]; }));
  }

  const Grid& grid() const { return grid_; }
  double hurst() const { return hurst_; }
  Index state_size() const { return transform_->size(); }
  Index drawn_size() const { return transform_->size(); }

  /// Scales the normals in `state` by the spectral amplitudes, and transforms them in place. The normals are
  /// independent, so they need no bit-reversal permutation.
  template <class V>
  void start(V* state, Index) const {
    std::transform(amplitudes_->begin(), amplitudes_->end(), state, state, std::multiplies{});
    (*transform_)(state);
  }

  /// Returns the increment of step `k`, which `start` has computed.
  template <class V>
  V step(Index k, V* state, const V&) const {
    return state[k];
  }

  /// Copies `count` increments of a single path, from step `first` on.
  void advance_path(Index first, Index count, T* state, const T*, T* increments) const {
    std::copy_n(state + first, count, increments);
  }

 private:
  Grid grid_;
  double hurst_;
  std::shared_ptr<const detail::HartleyTransform> transform_;
  std::shared_ptr<const std::vector<T>> amplitudes_;  // in bit-reversed order
};

/// Exact fractional Brownian motion, as a reference for `FractionalNoise`. It requires equal steps, has no
/// gradient, and holds whole paths in memory.
class ExactFractionalNoise {
 public:
  explicit ExactFractionalNoise(double hurst) : hurst_(hurst) {
    detail::require_hurst("ExactFractionalNoise: hurst", hurst);
  }

  template <std::floating_point T>
  CirculantPlan<T> prepare(const Grid& grid) const {
    return {hurst_, grid};
  }

  /// Returns a noise with the same covariance to 1e-8, for algorithms that need one normal per step.
  FractionalNoise stepwise() const { return FractionalNoise(hurst_, 2); }

 private:
  double hurst_;
};

}  // namespace memsde
