// Fits a mixture of exponential covariances to a spectrum.
#pragma once

#include "memsde/recursion/mixture.hpp"

namespace memsde::detail {

/// The spectral density of dZ/dt, which is 1 for Brownian motion, at geometrically increasing frequencies.
struct SampledSpectrum {
  /// The log of the ratio of consecutive frequencies.
  static constexpr double log_spacing = 0.2;

  Eigen::ArrayXd frequencies;
  Eigen::ArrayXd densities;
};

/// A fitted mixture and its accuracy.
struct SpectrumFit {
  Mixture mixture;
  /// The largest relative error of the spectrum.
  double error = 0;
};

/// Fits a mixture to `spectrum`, for grids with steps of at least `shortest_time` and a length of at most
/// `longest_time`. The samples must extend far below 1/`longest_time` and far above 1/`shortest_time`.
SpectrumFit fit_spectrum(const SampledSpectrum& spectrum, double shortest_time, double longest_time);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/noise/detail/spectrum_fit.ipp"
#endif
