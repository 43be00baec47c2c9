// The definitions for fgn_spectrum.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <ranges>

#include "memsde/stats/hurst/fgn_spectrum.hpp"
// Must follow config.hpp, which has to be the first to include Eigen's core.
#include <unsupported/Eigen/SpecialFunctions>

namespace memsde::detail {

MEMSDE_DEFINITION FgnSpectrum::FgnSpectrum(Index length)
    : squared_frequencies_((length - 1) / 2), log_frequencies_(size()), squared_sines_(size()) {
  for (Index j = 0; j < size(); ++j) {
    const double frequency = static_cast<double>(j + 1) / static_cast<double>(length);
    const double sine = std::sin(std::numbers::pi * frequency);
    squared_frequencies_[j] = frequency * frequency;
    log_frequencies_[j] = std::log(frequency);
    squared_sines_[j] = sine * sine;
  }
}

MEMSDE_DEFINITION void FgnSpectrum::evaluate(double hurst, Eigen::ArrayXd& density) const {
  const double exponent = 2 * hurst + 1;
  std::array<double, 20> coefficients{};
  double binomial = 1;
  double order = 0;
  for (double& coefficient : coefficients) {
    coefficient = 2 * binomial * Eigen::numext::zeta(exponent + order, 1.0);
    binomial *= (exponent + order) * (exponent + order + 1) / ((order + 1) * (order + 2));
    order += 2;
  }
  density.resize(size());
  constexpr Index chunk_size = 512;  // a chunk stays in the L1 cache during the passes of Horner's rule
  for (Index first = 0; first < size(); first += chunk_size) {
    const Index count = std::min(chunk_size, size() - first);
    auto chunk = density.segment(first, count);
    chunk.setZero();
    for (const double coefficient : std::views::reverse(coefficients))
      chunk = chunk * squared_frequencies_.segment(first, count) + coefficient;
    chunk = squared_sines_.segment(first, count) *
            (chunk + (-exponent * log_frequencies_.segment(first, count)).exp());
  }
}

}  // namespace memsde::detail
