// Expands the multifractional kernel τ^α / Γ(1 + α), where α = h − ½, in exponentials with fixed rates.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "memsde/core/grid.hpp"
#include "memsde/math/special_functions.hpp"

namespace memsde::detail {

/// An array of values, and their derivatives in α.
struct ValuesAndDerivatives {
  Eigen::ArrayXd value;
  Eigen::ArrayXd derivative;

  explicit ValuesAndDerivatives(Index size) : value(Eigen::ArrayXd::Zero(size)), derivative(value) {}
};

/// The expansion for lags τ from the shortest step of a grid to its length. Over the most recent step the
/// kernel is integrated exactly, so even a very rough noise needs no higher rates.
class PowerKernelExpansion {
 public:
  explicit PowerKernelExpansion(const Grid& grid) : max_rate_(4.4 / grid.shortest_step()) {
    const double log_range = std::log(max_rate_ * (grid.end() - grid.start()) / 0.01);
    const auto node_count = static_cast<Index>(std::min(std::ceil(log_range), 1e6)) + 1;
    require_between("the rank of multifractional noise", node_count + 2, 1, limits::rank);
    rates_ = Eigen::ArrayXd::Zero(node_count + 1);  // the last rate is zero, for the constant term
    for (Index j = 0; j < node_count; ++j) rates_[j] = max_rate_ * std::exp(-static_cast<double>(j));
  }

  const Eigen::ArrayXd& rates() const { return rates_; }

  /// Returns the covariance of factor `j` with the last increment of the driving Brownian motion, divided by
  /// that increment's standard deviation. `step` is the increment's length.
  double compute_driver_gain(Index j, double step) const {
    return std::sqrt(step) * exprel(-rates_[j] * step);
  }

  /// Writes the weight of each rate to `out`. The weights come from the trapezoid rule in the log of the rate
  /// x, for the density −sin(πα)/π·x^(−α−1).
  void compute_weights(double alpha, ValuesAndDerivatives& out) const {
    using std::numbers::pi;
    const Index last = rates_.size() - 2;
    const double density = -std::sin(pi * alpha) / pi;
    const double density_derivative = -std::cos(pi * alpha);
    const double ratio = std::exp(alpha);
    double log_rate = std::log(max_rate_) + 1;
    double power = std::exp(-alpha * log_rate);
    for (Index j = 0; j <= last; ++j) {
      log_rate -= 1;
      power *= ratio;
      out.value[j] = density * power;
      out.derivative[j] = (density_derivative - density * log_rate) * power;
    }
    // Distribute all lower nodes between the lowest rate and the constant term, preserving their total weight
    // and first moment.
    const double tail_divisor = std::expm1(1 - alpha);
    const double moment = out.value[last] / tail_divisor;
    const double moment_derivative = (out.derivative[last] + moment * (tail_divisor + 1)) / tail_divisor;
    const double angle = pi * alpha;
    const double sum = power * (alpha == 0 ? 1 : -density / alpha) / exprel(-alpha);
    const double log_sinc_derivative = pi * (std::abs(angle) < 0.01 ? -angle / 3 - angle * angle * angle / 45
                                                                    : 1 / std::tan(angle) - 1 / angle);
    out.value[last] += moment;
    out.derivative[last] += moment_derivative;
    out.value[last + 1] = sum - moment;
    out.derivative[last + 1] =
        sum * (log_sinc_derivative + log_exprel_derivative(-alpha) - log_rate) - moment_derivative;
  }

  /// Writes integrals over the lags from 0 to `step` to `out`: of the kernel times each exponential and, in
  /// the last entry, of the squared kernel. `retention` is exp(−rate·step) for each rate.
  void integrate_last_step(double alpha, double step, const Eigen::ArrayXd& retention,
                           ValuesAndDerivatives& out) const {
    const double log_step = std::log(step);
    const double mean = std::exp(alpha * log_step) / std::tgamma(alpha + 2);
    const double log_mean_derivative = log_step - digamma(alpha + 2);
    for (Index j = 0; j < rates_.size(); ++j) {
      const double y = rates_[j] * step;
      if (y > 36) {
        out.value[j] = std::pow(rates_[j], -alpha - 1);
        out.derivative[j] = -std::log(rates_[j]) * out.value[j];
        continue;
      }
      // The series of the lower incomplete gamma function, whose terms are all positive.
      double sum = 0;
      double sum_derivative = 0;
      double term = 1;
      double harmonic = 0;
      for (int k = 2; term > 1e-16 * sum; ++k) {
        const double inverse = 1 / (alpha + k);
        sum += term;
        sum_derivative -= term * harmonic;
        term *= y * inverse;
        harmonic += inverse;
      }
      out.value[j] = step * mean * retention[j] * sum;
      out.derivative[j] = step * mean * retention[j] * (sum * log_mean_derivative + sum_derivative);
    }
    const double square = step * std::pow(mean * (alpha + 1), 2) / (2 * alpha + 1);
    out.value[rates_.size()] = square;
    out.derivative[rates_.size()] =
        2 * square * (log_mean_derivative + 1 / (alpha + 1) - 1 / (2 * alpha + 1));
  }

 private:
  double max_rate_;
  Eigen::ArrayXd rates_;
};

}  // namespace memsde::detail
