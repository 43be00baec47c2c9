// The spectral density of fractional Gaussian noise.
#pragma once

#include "memsde/core/config.hpp"

namespace memsde::detail {

/// Evaluates the spectral density of fractional Gaussian noise at the Fourier frequencies of a series.
///
/// At u cycles per step, the density is proportional to sin²(πu)·Σ |k + u|^−d over all integers k, with
/// d = 2H + 1. The terms other than k = 0 sum to the power series 2·Σ C(d + 2j − 1, 2j)·ζ(d + 2j)·u^2j, so a
/// value costs one exponential and one polynomial. Twenty terms give a relative error below 1e-9.
class FgnSpectrum {
 public:
  /// Prepares the frequencies j/`length`, for j from 1 to (`length` − 1)/2.
  explicit FgnSpectrum(Index length);

  /// The number of frequencies.
  Index size() const { return squared_frequencies_.size(); }

  /// Resizes `density` and writes the density at each frequency, up to a factor that depends only on `hurst`.
  void evaluate(double hurst, Eigen::ArrayXd& density) const;

 private:
  Eigen::ArrayXd squared_frequencies_;
  Eigen::ArrayXd log_frequencies_;
  Eigen::ArrayXd squared_sines_;
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/stats/hurst/fgn_spectrum.ipp"
#endif
