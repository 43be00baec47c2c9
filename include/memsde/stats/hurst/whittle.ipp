// The definitions for whittle.hpp.
#pragma once

#include <cmath>

#include "memsde/math/brent.hpp"
#include "memsde/math/periodogram.hpp"
#include "memsde/math/special_functions.hpp"
#include "memsde/stats/hurst/whittle.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION double compute_whittle_standard_error(const FgnSpectrum& spectrum, double hurst) {
  constexpr double step = 1e-5;
  Eigen::ArrayXd derivative;  // of the log-density with respect to H, by central differences
  Eigen::ArrayXd lower_density;
  spectrum.evaluate(hurst + step, derivative);
  spectrum.evaluate(hurst - step, lower_density);
  derivative = (derivative / lower_density).log() / (2 * step);
  return 1 / std::sqrt((derivative - derivative.mean()).square().sum());
}

MEMSDE_DEFINITION HurstEstimate estimate_by_whittle(Eigen::ArrayXd increments) {
  // The FFT needs several times more memory unless the length is a multiple of 4 with small prime factors, so
  // long series are zero-padded. That only shifts the frequencies, which changes the estimate by far less
  // than its standard error.
  Index length = increments.size();
  while (length > 1'000'000 && (length % 4 != 0 || remove_small_factors(length, 7) > 1)) ++length;
  increments.conservativeResizeLike(Eigen::ArrayXd::Zero(length));
  const Eigen::ArrayXd power = periodogram(increments);
  if (is_power_negligible(power.mean())) return {min_hurst};
  const FgnSpectrum spectrum(increments.size());
  Eigen::ArrayXd density;
  const auto loss = [&](double hurst) {
    spectrum.evaluate(hurst, density);
    return std::log((power / density).mean()) + density.log().mean();
  };
  const double hurst = minimise_brent(loss, min_hurst, max_hurst, 1e-6).argument;
  return {hurst, compute_whittle_standard_error(spectrum, hurst)};
}

}  // namespace memsde::detail
