// The ARMA-type noise of Anh and Inoue, as used by Ozai and Nakagawa.
#pragma once

#include <span>

#include "memsde/core/grid.hpp"
#include "memsde/core/parameters.hpp"
#include "memsde/recursion/mixture.hpp"

namespace memsde {

/// Z(t) = W(t) − ∫₀ᵗ ∫ q·exp(−p(s − u)) dW(u) ds, which has stationary increments and a memory that decays at
/// the rate p. It is anti-persistent for q > 0, Brownian for q = 0 and persistent for q < 0. It is exact on
/// any grid.
class ArmaNoise {
 public:
  /// Requires p > 0 and q < p.
  ArmaNoise(double p, double q) : p_(p), q_(q) { validate(); }

  double p() const { return p_; }
  double q() const { return q_; }

  ParameterBlocks parameters() {
    return {{.name = "p", .values = {&p_, 1}, .range = {.lower = 0}},
            {.name = "q", .values = {&q_, 1}, .range = {.below_previous = true}}};
  }

  /// Returns the covariance: white noise plus one exponential of rate p and weight −q(2p − q)/(2p).
  Mixture mixture(const Grid&) const {
    validate();
    return {.rates = Eigen::ArrayXd::Constant(1, p_),
            .weights = Eigen::ArrayXd::Constant(1, q_ * (0.5 * q_ / p_ - 1)),
            .white = 1};
  }

  /// Backpropagates the mixture's cotangent `bar`, and adds to `gradient`, which is in (p, q).
  void mixture_vjp(const Grid&, const Mixture& bar, std::span<double> gradient) const {
    const double ratio = q_ / p_;
    gradient[0] += bar.rates[0] - 0.5 * ratio * ratio * bar.weights[0];
    gradient[1] += (ratio - 1) * bar.weights[0];
  }

 private:
  void validate() const {
    detail::require_positive("ArmaNoise: p", p_);
    detail::require(q_ < p_ && std::isfinite(q_), "ArmaNoise: q", q_, "finite and below p, ", p_);
  }

  double p_;
  double q_;
};

}  // namespace memsde
