// The definitions for profile_likelihood.hpp.
#pragma once

#include <cmath>
#include <utility>

#include "memsde/math/brent.hpp"
#include "memsde/math/special_functions.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/noise/whitening.hpp"
#include "memsde/stats/hurst/bounds.hpp"
#include "memsde/stats/hurst/profile_likelihood.hpp"

namespace memsde::detail {

/// Returns the negative log-likelihood at `hurst`, up to a constant, at the optimal drift and scale.
/// Whitening the step lengths together with the increments reduces the drift estimate to ordinary least
/// squares.
MEMSDE_DEFINITION double compute_profile_loss(const Eigen::ArrayXd& increments, const Grid& grid,
                                              double hurst) {
  Eigen::ArrayXXd rows(2, grid.steps());
  for (Index k = 0; k < grid.steps(); ++k) {
    rows(0, k) = increments[k];
    rows(1, k) = grid.step(k);
  }
  const Whitening whitening(FractionalNoise(hurst), grid, std::move(rows));
  const Eigen::ArrayXXd& innovations = whitening.innovations();
  const Eigen::ArrayXd& scales = whitening.scales();
  const auto observed = innovations.row(0);
  const auto trend = innovations.row(1);
  const double drift = (observed * trend).sum() / trend.square().sum();
  const double variance = (observed - drift * trend).square().mean();
  return static_cast<double>(grid.steps()) / 2 * std::log(variance) + scales.log().sum();
}

MEMSDE_DEFINITION HurstEstimate estimate_by_likelihood(const Eigen::ArrayXd& increments, const Grid& grid) {
  const auto loss = [&](double hurst) { return compute_profile_loss(increments, grid, hurst); };
  const EvaluatedPoint minimum = minimise_brent(loss, min_hurst, max_hurst, 1e-6);
  if (is_at_bound(minimum.argument)) return {minimum.argument};
  constexpr double step = 1e-3;
  const double information =
      (loss(minimum.argument - step) - 2 * minimum.value + loss(minimum.argument + step)) / (step * step);
  if (information > 0) return {minimum.argument, 1 / std::sqrt(information)};
  return {minimum.argument};
}

}  // namespace memsde::detail
