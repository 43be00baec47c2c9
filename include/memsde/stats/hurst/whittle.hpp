// Whittle's estimator, which models the periodogram as independent exponentials whose mean is the spectral
// density.
#pragma once

#include "memsde/stats/hurst/estimate.hpp"
#include "memsde/stats/hurst/fgn_spectrum.hpp"

namespace memsde::detail {

/// Returns whether the mean periodogram of a series of variance 1 is zero up to rounding. That happens for an
/// alternating series, whose power is all at the Nyquist frequency, which the periodogram omits.
inline bool is_power_negligible(double mean_power) { return mean_power < 1e-12; }

/// Returns the standard error of Whittle's estimate `hurst`, from the Fisher information at the frequencies
/// of `spectrum`, with the scale unknown. The usual asymptotic formula is too small for short series.
double compute_whittle_standard_error(const FgnSpectrum& spectrum, double hurst);

/// Returns Whittle's estimate from `increments`, which must have variance 1. The scale is profiled out.
HurstEstimate estimate_by_whittle(Eigen::ArrayXd increments);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/stats/hurst/whittle.ipp"
#endif
