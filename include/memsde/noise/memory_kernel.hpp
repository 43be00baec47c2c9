// The noise of Anh and Inoue for any memory kernel a(t), as in equation 1 of Ozai and Nakagawa.
#pragma once

#include <concepts>

#include "memsde/core/grid.hpp"
#include "memsde/math/oscillatory_quadrature.hpp"
#include "memsde/noise/detail/spectrum_fit.hpp"
#include "memsde/noise/detail/time_scale_range.hpp"

namespace memsde {

/// The sign in dZ/dt = ±∫ a(t − s) dZ(s) + dW/dt. The comments give the effect of a positive kernel a.
enum class Feedback {
  negative,  // anti-persistent, the sign printed in equation 1 of the paper
  positive,  // persistent
};

/// The stationary solution of dZ/dt = ±∫ a(t − s) dZ(s) + dW/dt, as a mixture fitted to its spectrum 1/|1 ∓
/// â(iω)|², where â is the Laplace transform of a. It is valid on grids with steps of at least
/// `shortest_time` and a length of at most `longest_time`. Its integral is Itô's.
class MemoryKernelNoise {
 public:
  /// The constructor throws if the relative error of the fitted spectrum exceeds this.
  static constexpr double tolerance = 1e-3;

  /// `kernel` is a(t), which must be smooth and integrable on t > 0. Only the constructor calls it, at times
  /// from 1e-22·`shortest_time` to 1e26·`longest_time`.
  template <std::invocable<double> Function>
  MemoryKernelNoise(const Function& kernel, Feedback feedback, double shortest_time, double longest_time)
      : shortest_time_(shortest_time), longest_time_(longest_time) {
    detail::require_time_scales("MemoryKernelNoise", shortest_time, longest_time);
    const double sign = feedback == Feedback::positive ? 1 : -1;
    const detail::KernelFourierTransform transform([&](double t) { return sign * kernel(t); },
                                                   1e-22 * shortest_time, 1e25 * longest_time);
    require_bounded_gain(transform);
    fit_ = detail::fit_spectrum(sample_stable_spectrum(transform), shortest_time, longest_time);
    detail::require(fit_.error <= tolerance, "MemoryKernelNoise: the relative error of the fitted spectrum",
                    fit_.error, "at most ", tolerance,
                    "; a mixture of exponentials cannot represent a resonance");
  }

  double shortest_time() const { return shortest_time_; }
  double longest_time() const { return longest_time_; }
  /// The largest relative error of the fitted spectrum.
  double spectrum_error() const { return fit_.error; }

  /// Returns the fitted covariance. Throws `InvalidArgument` if `grid` is outside the range of time scales.
  Mixture mixture(const Grid& grid) const;

 private:
  /// Throws `InvalidArgument` unless the integral of the signed kernel admits a stationary solution: it must
  /// be below 1, or equal to 1 with a sufficiently heavy tail.
  static void require_bounded_gain(const detail::KernelFourierTransform& transform);

  /// Samples the spectrum, and throws `InvalidArgument` if the feedback is unstable. By the Nyquist
  /// criterion, it is unstable if 1 ∓ â(iω) winds around zero.
  detail::SampledSpectrum sample_stable_spectrum(const detail::KernelFourierTransform& transform) const;

  double shortest_time_;
  double longest_time_;
  detail::SpectrumFit fit_;
};

/// Returns the noise with positive feedback through a(t) = p/(t + 1)^(p + 1), for `p` from 0.001 to 0.49. It
/// is Brownian at short lags, and has H = ½ + p at long lags.
MemoryKernelNoise long_memory_noise(double p, double shortest_time, double longest_time);

}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/noise/memory_kernel.ipp"
#endif
