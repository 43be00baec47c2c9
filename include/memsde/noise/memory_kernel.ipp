// The definitions for memory_kernel.hpp.
#pragma once

#include <cmath>
#include <complex>
#include <numbers>

#include "memsde/noise/memory_kernel.hpp"

namespace memsde {

MEMSDE_DEFINITION Mixture MemoryKernelNoise::mixture(const Grid& grid) const {
  constexpr double margin_factor = 1.001;
  detail::require(margin_factor * grid.shortest_step() >= shortest_time_,
                  "MemoryKernelNoise: the shortest step", grid.shortest_step(), "at least shortest_time, ",
                  shortest_time_);
  detail::require(grid.end() - grid.start() <= margin_factor * longest_time_,
                  "MemoryKernelNoise: the length of the grid", grid.end() - grid.start(),
                  "at most longest_time, ", longest_time_);
  return fit_.mixture;
}

MEMSDE_DEFINITION void MemoryKernelNoise::require_bounded_gain(
    const detail::KernelFourierTransform& transform) {
  constexpr double rounding_tolerance = 1e-10;
  const double gain = transform.integral();
  detail::require(gain <= 1 + rounding_tolerance, "MemoryKernelNoise: the integral of the feedback", gain,
                  "at most 1, or the noise is unstable");
  detail::require(gain < 1 - rounding_tolerance || transform.tail_exponent() < 0.495,
                  "MemoryKernelNoise: the power of 1/t in the kernel's tail", 1 + transform.tail_exponent(),
                  "below 1.495 where the feedback integrates to 1: from 1.5 on, no noise is stationary");
}

MEMSDE_DEFINITION detail::SampledSpectrum MemoryKernelNoise::sample_stable_spectrum(
    const detail::KernelFourierTransform& transform) const {
  constexpr double range_extension = 1e12;
  constexpr double spacing = detail::SampledSpectrum::log_spacing;
  const auto count = static_cast<Index>(
      std::log(range_extension * range_extension * longest_time_ / shortest_time_) / spacing);
  detail::SampledSpectrum spectrum{Eigen::ArrayXd(count), Eigen::ArrayXd(count)};
  std::complex<double> previous = 1;
  double phase = 0;
  for (Index i = count - 1; i >= 0; --i) {
    spectrum.frequencies[i] = std::exp(spacing * static_cast<double>(i)) / (range_extension * longest_time_);
    const std::complex<double> response = 1.0 - transform(spectrum.frequencies[i]);
    spectrum.densities[i] = 1 / std::norm(response);
    phase += std::arg(response * std::conj(previous));
    previous = response;
  }
  const double growing_modes = std::abs(std::round(phase / std::numbers::pi));
  detail::require(growing_modes == 0, "MemoryKernelNoise: the number of growing modes", growing_modes,
                  "0, or the noise is unstable");
  return spectrum;
}

MEMSDE_DEFINITION MemoryKernelNoise long_memory_noise(double p, double shortest_time, double longest_time) {
  detail::require(p >= 0.001 && p <= 0.49, "long_memory_noise: p", p, "from 0.001 to 0.49");
  return {[p](double t) { return p * std::pow(t + 1, -p - 1); }, Feedback::positive, shortest_time,
          longest_time};
}

}  // namespace memsde
