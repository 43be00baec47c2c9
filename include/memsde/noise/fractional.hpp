// Fractional Brownian motion on the shared recursion.
#pragma once

#include <cmath>
#include <span>

#include "memsde/core/grid.hpp"
#include "memsde/core/parameters.hpp"
#include "memsde/math/special_functions.hpp"
#include "memsde/recursion/mixture.hpp"

namespace memsde {

/// Fractional Brownian motion with Var B(t) = t^2H, counted from the start of the grid.
///
/// The covariance density H(2H−1)·τ^(2H−2) is a mixture of exponentials. The trapezoid rule in the logarithm
/// of the rate gives one memory factor for each node, and one for each of the two tails.
class FractionalNoise {
 public:
  /// `resolution` is the number of factors for each factor of e in time scale. Covariances are good to about
  /// 1e-4 at 1, and 1e-8 at 2.
  explicit FractionalNoise(double hurst, double resolution = 1) : hurst_(hurst), resolution_(resolution) {
    validate();
    detail::require(resolution >= 1 && resolution <= 3, "FractionalNoise: resolution", resolution,
                    "from 1 to 3");
  }

  double hurst() const { return hurst_; }
  double resolution() const { return resolution_; }

  ParameterBlocks parameters() {
    return {{.name = "hurst", .values = {&hurst_, 1}, .range = {detail::least_hurst, detail::most_hurst}}};
  }

  Mixture mixture(const Grid& grid) const { return expand(grid).value; }

  void mixture_vjp(const Grid& grid, const Mixture& bar, std::span<double> gradient) const {
    const Mixture slope = expand(grid).slope;
    gradient[0] += (bar.rates * slope.rates + bar.weights * slope.weights).sum() + bar.white * slope.white +
                   *bar.level_variance * *slope.level_variance;
  }

 private:
  struct Expansion {
    Mixture value;
    Mixture slope;  // the derivative in H
  };

  void validate() const { detail::require_hurst("FractionalNoise: hurst", hurst_); }

  Expansion expand(const Grid& grid) const {
    validate();
    const double spacing = 1 / resolution_;
    const double top = 12 * resolution_ * std::exp(-spacing) / grid.shortest_step();
    const double bottom = 0.2 * std::pow(0.01, resolution_ - 1) / (grid.end() - grid.start());
    const auto nodes = static_cast<Index>(std::min(std::ceil(std::log(top / bottom) / spacing), 1e6)) + 1;

    detail::require_between("FractionalNoise: the factors that the grid needs", nodes + 2, 1, limits::rank);

    const double order = 2 * hurst_ - 1;
    const double power = 2 - 2 * hurst_;
    const double density = spacing * hurst_ / std::tgamma(power);  // without the factor 2H − 1
    const double density_log_slope = 1 / hurst_ + 2 * detail::digamma(power);
    // A weight `order · size`, where the logarithm of `size` has the given slope.
    const auto weight_slope = [order](double size, double log_slope) {
      return size * (2 + order * log_slope);
    };
    const auto expm1_log_slope = [](double x) { return -1 / std::expm1(-x); };

    Mixture value{
        .rates = Eigen::ArrayXd(nodes + 1), .weights = Eigen::ArrayXd(nodes + 1), .level_variance = 0};
    Mixture slope = detail::zeros_like(value);
    for (Index j = 0; j <= nodes; ++j) {
      value.rates[j] = top * std::exp(-spacing * static_cast<double>(std::min(j, nodes - 1)));
      double size = density * std::pow(value.rates[j], power);
      double log_slope = density_log_slope - 2 * std::log(value.rates[j]);
      if (j == nodes) {  // all slower nodes, at their weighted mean rate
        const double sum = spacing * power;
        size /= std::expm1(sum);
        log_slope += 2 * spacing * expm1_log_slope(sum);
        value.rates[j] *= std::expm1(sum) / std::expm1(sum + spacing);
        slope.rates[j] =
            value.rates[j] * 2 * spacing * (expm1_log_slope(sum + spacing) - expm1_log_slope(sum));
      }
      value.weights[j] = order * size;
      slope.weights[j] = weight_slope(size, log_slope);
    }

    // All faster nodes. For H < ½ their sum diverges, and this closed form continues it.
    const double fast_log_slope = density_log_slope - 2 * std::log(top);
    const double lag_one = density * std::pow(top, -2 * hurst_) / std::expm1(2 * spacing * hurst_);
    value.level_variance = -order * lag_one;
    slope.level_variance =
        -weight_slope(lag_one, fast_log_slope - 2 * spacing * expm1_log_slope(2 * spacing * hurst_));
    const double tilt = spacing * order;
    value.white = 2 * density / spacing * std::pow(top, -order) / detail::growth(tilt);
    slope.white = value.white * (fast_log_slope - 2 * spacing * detail::log_growth_slope(tilt));
    return {value, slope};
  }

  double hurst_;
  double resolution_;
};

}  // namespace memsde
