// A smooth, increasing map from a model's latent values to observed values.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "memsde/core/errors.hpp"

namespace memsde {

/// A monotone rational quadratic spline (Gregory and Delbourgo, 1982), which has a continuous derivative and
/// a closed-form inverse. It is extrapolated linearly beyond its knots.
class Transform {
 public:
  /// `latent` and `values` are the increasing coordinates of the knots. With `non_negative`, the lower tail
  /// decays exponentially to zero, or is clamped at zero if the first knot's value is not positive. With a
  /// positive `resolution`, results are rounded to its multiples.
  Transform(std::vector<double> latent, std::vector<double> values, bool non_negative = false,
            double resolution = 0)
      : latent_(std::move(latent)),
        values_(std::move(values)),
        non_negative_(non_negative),
        resolution_(resolution) {
    detail::require(values_.size() >= 2 && latent_.size() == values_.size(),
                    "Transform: the number of values", values_.size(),
                    "at least 2, and that of the latent values, ", latent_.size());
    detail::require_increasing("Transform: latent", latent_);
    detail::require_increasing("Transform: values", values_);
    detail::require(resolution >= 0 && std::isfinite(resolution), "Transform: resolution", resolution,
                    "finite and at least 0");
    for (std::size_t i = 0; i + 1 < values_.size(); ++i) {
      // The slope at a knot is the harmonic mean of the secant slopes on its two sides.
      const auto get_knot_slope = [&](std::size_t neighbour) {
        return 2 / (1 + get_secant_slope(i) / get_secant_slope(neighbour));
      };
      pieces_.push_back(
          {get_knot_slope(i == 0 ? i : i - 1), get_knot_slope(std::min(i + 1, values_.size() - 2))});
    }
  }

  const std::vector<double>& latent_knots() const { return latent_; }
  const std::vector<double>& value_knots() const { return values_; }
  bool non_negative() const { return non_negative_; }
  double resolution() const { return resolution_; }

  /// Returns the observed value that corresponds to `latent`.
  double value(double latent) const {
    double result = evaluate_unrounded(latent);
    if (resolution_ > 0) {
      result = resolution_ * std::max(std::round(result / resolution_),
                                      is_positive() ? 1.0 : std::numeric_limits<double>::lowest());
    }
    return result == 0 || (non_negative_ && result < 0) ? 0 : result;  // never −0
  }

  /// The result of `invert`.
  struct Inverse {
    double latent;
    double derivative;  // of the value with respect to the latent value
  };

  /// Inverts the transform without its rounding. A `value` of 0 or less, which the exponential tail never
  /// attains, is inverted by linear extrapolation.
  Inverse invert(double value) const {
    if (value >= values_.back()) {
      const double slope = get_secant_slope(pieces_.size() - 1);
      return {latent_.back() + (value - values_.back()) / slope, slope};
    }
    if (value <= values_[0]) {
      if (!is_positive() || value <= 0)
        return {latent_[0] + (value - values_[0]) / get_secant_slope(0), get_secant_slope(0)};
      const double ratio = value / values_[0];
      return {latent_[0] + std::log(ratio) * values_[0] / get_secant_slope(0), get_secant_slope(0) * ratio};
    }
    const std::size_t i = find_piece(values_, value);
    const auto [left, right] = pieces_[i];
    const double value_fraction = (value - values_[i]) / (values_[i + 1] - values_[i]);
    const double curvature = left + right - 2;
    const double linear_coefficient = left - value_fraction * curvature;
    const double discriminant =
        linear_coefficient * linear_coefficient + 4 * value_fraction * (1 - linear_coefficient);
    const double t = 2 * value_fraction / (linear_coefficient + std::sqrt(std::max(discriminant, 0.0)));
    const double cross_term = t * (1 - t);
    const double denominator = 1 + curvature * cross_term;
    return {latent_[i] + t * (latent_[i + 1] - latent_[i]),
            get_secant_slope(i) * (right * t * t + 2 * cross_term + left * (1 - t) * (1 - t)) /
                (denominator * denominator)};
  }

 private:
  /// The slopes at the two ends of a spline piece, as multiples of its secant slope.
  struct Piece {
    double left;
    double right;
  };

  /// Returns whether the lower tail is exponential, so that all values are positive.
  bool is_positive() const { return non_negative_ && values_[0] > 0; }
  double get_secant_slope(std::size_t i) const {
    return (values_[i + 1] - values_[i]) / (latent_[i + 1] - latent_[i]);
  }

  /// Returns the index of the piece that contains `x`. The binary search is branchless, because random inputs
  /// would defeat branch prediction.
  static std::size_t find_piece(const std::vector<double>& knots, double x) {
    std::size_t first = 0;
    for (std::size_t count = knots.size() - 1; count > 1; count -= count / 2) {
      first += static_cast<std::size_t>(knots[first + count / 2] <= x) * (count / 2);
    }
    return first;
  }

  /// Evaluates the spline or its tails, before rounding and clamping.
  double evaluate_unrounded(double latent) const {
    if (latent >= latent_.back())
      return values_.back() + get_secant_slope(pieces_.size() - 1) * (latent - latent_.back());
    if (latent <= latent_[0]) {
      const double linear_change = get_secant_slope(0) * (latent - latent_[0]);
      return is_positive() ? values_[0] * std::exp(linear_change / values_[0]) : values_[0] + linear_change;
    }
    const std::size_t i = find_piece(latent_, latent);
    const auto [left, right] = pieces_[i];
    const double t = (latent - latent_[i]) / (latent_[i + 1] - latent_[i]);
    const double cross_term = t * (1 - t);
    return values_[i] + (values_[i + 1] - values_[i]) * (t * t + left * cross_term) /
                            (1 + (left + right - 2) * cross_term);
  }

  std::vector<double> latent_;
  std::vector<double> values_;
  bool non_negative_;
  double resolution_;
  std::vector<Piece> pieces_;
};

}  // namespace memsde
