// The Fourier transform of a smooth function on t > 0, accurate over many decades of frequency.
#pragma once

#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "memsde/core/errors.hpp"

namespace memsde::detail {

/// Approximates a memory kernel by a Legendre series on each of the panels [t, 2t], [2t, 4t], and so on. Each
/// series has a closed-form Fourier transform, so the quadrature need not resolve the oscillation.
class KernelFourierTransform {
 public:
  /// Samples `function` from `min_time` to `max_time`, and extrapolates it as a power law outside them.
  /// Throws `InvalidArgument` if it is not finite, not smooth or not integrable.
  KernelFourierTransform(const std::function<double(double)>& function, double min_time, double max_time) {
    compute_gauss_rule();
    double reference_magnitude = 1;
    for (int octave = 0; std::ldexp(min_time, octave) < max_time; ++octave) {
      Panel panel{.start = std::ldexp(min_time, octave)};
      for (int i = 0; i < order; ++i) {
        const double time = panel.start * (1.5 + 0.5 * nodes_[i]);
        const double value = function(time);
        if (!std::isfinite(value)) require_finite(concat("the memory kernel at time ", time), value);
        panel.weighted_values[i] = 0.5 * panel.start * weights_[i] * value;
        const Terms polynomials = evaluate_legendre(nodes_[i]);
        for (int n = 0; n < order; ++n)
          panel.coefficients[n] += (2 * n + 1) * polynomials[n] * panel.weighted_values[i];
      }
      reference_magnitude += std::abs(panel.integral());
      const double truncation_error =
          std::abs(panel.coefficients[order - 2]) + std::abs(panel.coefficients[order - 1]);
      const bool is_resolved = truncation_error <= 1e-5 * reference_magnitude;
      if (!is_resolved) {
        throw_invalid_argument("the memory kernel has a jump, a kink or a fast oscillation between times ",
                               panel.start, " and ", 2 * panel.start, ", but must be smooth");
      }
      panels_.push_back(panel);
    }
    require(get_log2_integral_ratio(0, 1) > 1e-6, "the power of t in the memory kernel's integral near 0",
            get_log2_integral_ratio(0, 1), "positive, for the integral to be finite");
    require(tail_exponent() > 1e-6, "the power of 1/t in the memory kernel's tail", 1 + tail_exponent(),
            "above 1, for its integral to be finite");
    head_integral_ =
        panels_.front().integral() / std::expm1(std::numbers::ln2 * get_log2_integral_ratio(0, 1));
  }

  /// Returns the exponent p for which the integral from t to infinity decays as t^(−p).
  double tail_exponent() const { return get_log2_integral_ratio(panels_.size() - 1, panels_.size() - 2); }

  /// Returns the integral over all t > 0, including both extrapolated ends.
  double integral() const {
    double sum = head_integral_ + panels_.back().integral() / std::expm1(std::numbers::ln2 * tail_exponent());
    for (const Panel& panel : panels_) sum += panel.integral();
    return sum;
  }

  /// Returns ∫ function(t)·exp(−iωt) dt at ω = `frequency`, for 1/`max_time` ≪ ω ≪ 1/`min_time`.
  std::complex<double> operator()(double frequency) const {
    std::complex<double> sum = head_integral_;
    for (const Panel& panel : panels_) {
      const double angle = 0.5 * frequency * panel.start;
      sum += std::polar(1.0, -3 * angle) *
             (angle < 8 ? transform_by_quadrature(panel, angle) : transform_by_bessel_series(panel, angle));
    }
    return sum;
  }

 private:
  static constexpr int order = 16;
  using Terms = std::array<double, order + 1>;

  /// The function on [`start`, 2·`start`].
  struct Panel {
    double start;
    Terms weighted_values{};  // the value at each node, times its quadrature weight
    Terms coefficients{};     // the Legendre coefficients, times the width of the panel

    double integral() const { return coefficients[0]; }
  };

  /// Returns the Legendre polynomials of degrees 0 to `order` at `x`.
  static Terms evaluate_legendre(double x) {
    Terms values{1, x};
    for (int n = 1; n < order; ++n)
      values[n + 1] = ((2 * n + 1) * x * values[n] - n * values[n - 1]) / (n + 1);
    return values;
  }

  /// Computes the Gauss-Legendre nodes and weights on [−1, 1] by Newton's method.
  void compute_gauss_rule() {
    for (int i = 0; i < order; ++i) {
      double x = std::cos(std::numbers::pi * (i + 0.75) / (order + 0.5));
      double derivative = 0;
      for (int iteration = 0; iteration < 6; ++iteration) {
        const Terms values = evaluate_legendre(x);
        derivative = order * (values[order - 1] - x * values[order]) / (1 - x * x);
        x -= values[order] / derivative;
      }
      nodes_[i] = x;
      weights_[i] = 2 / ((1 - x * x) * derivative * derivative);
    }
  }

  /// Returns log2 of the ratio of the integrals over panels `inner` and `outer`, or infinity if the outer
  /// integral is zero.
  double get_log2_integral_ratio(std::size_t outer, std::size_t inner) const {
    if (panels_[outer].integral() == 0) return std::numeric_limits<double>::infinity();
    return std::log2(std::abs(panels_[inner].integral() / panels_[outer].integral()));
  }

  /// Transforms `panel` about its centre by Gauss-Legendre quadrature. `angle` is the phase change over half
  /// of the panel, and must be small enough for the nodes to resolve.
  std::complex<double> transform_by_quadrature(const Panel& panel, double angle) const {
    std::complex<double> sum = 0;
    for (int i = 0; i < order; ++i) sum += panel.weighted_values[i] * std::polar(1.0, -angle * nodes_[i]);
    return sum;
  }

  /// Transforms `panel` about its centre as a series of spherical Bessel functions. Their upward recurrence
  /// is stable only at a large `angle`.
  static std::complex<double> transform_by_bessel_series(const Panel& panel, double angle) {
    double previous = std::cos(angle) / angle;
    double bessel = std::sin(angle) / angle;
    std::complex<double> phase_factor = 1;
    std::complex<double> sum = 0;
    for (int n = 0; n < order; ++n) {
      sum += panel.coefficients[n] * bessel * phase_factor;
      previous = std::exchange(bessel, (2 * n + 1) / angle * bessel - previous);
      phase_factor = {phase_factor.imag(), -phase_factor.real()};
    }
    return sum;
  }

  Terms nodes_{};
  Terms weights_{};
  std::vector<Panel> panels_;
  double head_integral_ = 0;  // the integral from 0 to the first panel
};

}  // namespace memsde::detail
