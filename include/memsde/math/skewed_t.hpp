// Hansen's (1994) skewed t distribution, and its mapping to and from the standard normal.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "memsde/math/student_t.hpp"

namespace memsde::detail {

/// The distribution of x = (y − shift) / scale, which has mean 0 and variance 1. y is a `StudentT` that is
/// stretched by 1 − λ below zero and by 1 + λ above it.
class SkewedT {
 public:
  /// `degrees_of_freedom` (ν) must exceed 2, and `skew` (λ) must be in (−1, 1).
  SkewedT(double degrees_of_freedom, double skew)
      : student_{degrees_of_freedom},
        skew_(skew),
        student_log_density_at_zero_(student_.log_density_at_zero()),
        shift_per_skew_(4 * std::exp(student_log_density_at_zero_) * (degrees_of_freedom - 2) /
                        (degrees_of_freedom - 1)),
        shift_(skew * shift_per_skew_),
        scale_(std::sqrt(1 + 3 * skew * skew - shift_ * shift_)) {}

  double degrees_of_freedom() const { return student_.degrees_of_freedom; }
  double skew() const { return skew_; }
  /// Hansen's a: the mean of y.
  double shift() const { return shift_; }
  /// Hansen's b: the standard deviation of y.
  double scale() const { return scale_; }
  double mode() const { return -shift_ / scale_; }

  /// Returns `y` / (1 − λ) if `y` is negative and `y` / (1 + λ) otherwise.
  template <class V>
  MEMSDE_INLINE V divide_by_stretch(const V& y) const {
    return y * where(y < V(0), V(1 / (1 - skew_)), V(1 / (1 + skew_)));
  }

  /// Returns the value of the symmetric `StudentT` that corresponds to `x`.
  template <class V>
  MEMSDE_INLINE V to_student(const V& x) const {
    return divide_by_stretch(multiply_add(V(scale_), x, V(shift_)));
  }

  /// Returns 1 + t² / (ν − 2), where t is `to_student(x)`.
  template <class V>
  MEMSDE_INLINE V compute_kernel(const V& x) const {
    const V t = to_student(x);
    return multiply_add(t * V(1 / (degrees_of_freedom() - 2)), t, V(1));
  }

  /// Returns the log density from the log of `compute_kernel`, which may be an array.
  template <class Value>
  auto to_log_density(const Value& log_kernel) const {
    return student_log_density_at_zero_ + std::log(scale_) - (degrees_of_freedom() + 1) / 2 * log_kernel;
  }

  double log_density(double x) const { return to_log_density(std::log(compute_kernel(x))); }

  /// Returns the standard normal value with the same cumulative probability as `x`.
  double normal_score(double x) const {
    const double t = to_student(x);
    const double side = std::copysign(1.0, t);
    return -side * normal_quantile(std::max((1 + side * skew_) * student_.tail_probability(t), 1e-300));
  }

  /// Returns `normal_score(mode())`.
  double normal_score_at_mode() const { return normal_quantile((1 - skew_) / 2); }

  /// The inverse of `normal_score`, for |`normal`| ≤ 25.
  double invert_normal_score(double normal) const {
    const double side = normal < normal_score_at_mode() ? -1 : 1;
    const double stretch = 1 + side * skew_;
    const double t = student_.invert_normal_score(-normal_quantile(normal_tail(side * normal) / stretch));
    return (side * stretch * t - shift_) / scale_;
  }

  /// Returns the cotangents of ν and λ, given those of `shift`, `scale` and the log density at the mode.
  std::array<double, 2> constants_vjp(double shift_bar, double scale_bar, double log_density_bar) const {
    const double nu = degrees_of_freedom();
    const double variance_bar = (scale_bar + log_density_bar / scale_) / (2 * scale_);  // of scale²
    shift_bar -= 2 * shift_ * variance_bar;
    // The derivative in ν of `student_log_density_at_zero_`.
    const double normaliser_derivative = 0.5 * (digamma((nu + 1) / 2) - digamma(nu / 2) - 1 / (nu - 2));
    return {log_density_bar * normaliser_derivative +
                shift_bar * shift_ * (normaliser_derivative + 1 / ((nu - 2) * (nu - 1))),
            shift_bar * shift_per_skew_ + 6 * skew_ * variance_bar};
  }

 private:
  StudentT student_;
  double skew_;
  double student_log_density_at_zero_;
  double shift_per_skew_;
  double shift_;
  double scale_;
};

/// Maps standard normals to a `SkewedT` in vector code. The map is not analytic at the mode, so each side has
/// its own Chebyshev series, for log((x − mode) / (normal − the mode's normal score)).
class NormalToSkewedT {
 public:
  explicit NormalToSkewedT(const SkewedT& distribution)
      : mode_(distribution.mode()),
        mode_score_(distribution.normal_score_at_mode()),
        left_(fit_side(distribution, -NormalToStudentT::max_normal)),
        right_(fit_side(distribution, NormalToStudentT::max_normal)) {}

  /// Returns the value with the same cumulative probability as `normal`.
  template <class V>
  MEMSDE_INLINE V operator()(const V& normal) const {
    const V offset = normal - V(mode_score_);
    const auto is_left = offset < V(0);
    const V twice_argument =
        multiply_add(offset, where(is_left, V(left_.argument_scale), V(right_.argument_scale)), V(-2));
    const V log_ratio = evaluate_chebyshev_series<term_count>(twice_argument, [&](std::size_t j) {
      return where(is_left, V(left_.coefficients[j]), V(right_.coefficients[j]));
    });
    return multiply_add(offset, exp(log_ratio), V(mode_));
  }

 private:
  static constexpr std::size_t term_count = 24;

  struct Side {
    /// Maps the offsets of this side from the mode's normal score to [0, 4].
    double argument_scale;
    std::array<double, term_count> coefficients;
  };

  /// Fits the series between the mode's normal score and `end_normal`.
  static Side fit_side(const SkewedT& distribution, double end_normal) {
    const double mode_score = distribution.normal_score_at_mode();
    const double end_offset = end_normal - mode_score;
    return {4 / end_offset, fit_chebyshev_series<term_count>([&](double angle) {
              const double offset = end_offset * (1 + std::cos(angle)) / 2;
              return std::log((distribution.invert_normal_score(mode_score + offset) - distribution.mode()) /
                              offset);
            })};
  }

  double mode_;
  double mode_score_;
  Side left_;
  Side right_;
};

}  // namespace memsde::detail
