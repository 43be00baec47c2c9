// Whittle's estimates for many series of one length, on a grid of exponents so that each spectrum is computed
// once.
#pragma once

#include <algorithm>
#include <cmath>

#include "memsde/exec/threads.hpp"
#include "memsde/stats/hurst/whittle.hpp"

namespace memsde::detail {

/// Returns the fractional index of the vertex of the parabola through the minimum of `losses` and its
/// neighbours.
inline double interpolate_minimum_index(const Eigen::ArrayXd& losses) {
  Index min_index = 0;
  losses.minCoeff(&min_index);
  const Index middle = std::clamp<Index>(min_index, 1, losses.size() - 2);
  const double curvature = losses[middle - 1] - 2 * losses[middle] + losses[middle + 1];
  if (curvature <= 0) return static_cast<double>(min_index);
  const double shift = (losses[middle - 1] - losses[middle + 1]) / (2 * curvature);
  return static_cast<double>(middle) + std::clamp(shift, -1.0, 1.0);
}

/// Returns an estimate of H for each row of `power`, which is the periodogram of `length` values of variance
/// 1. The estimates are in [0.01, 0.995], and within that range agree with `estimate_by_whittle` to about
/// 1e-4.
template <Executor Runner>
Eigen::ArrayXd estimate_by_whittle_on_grid(const RowMatrix<float>& power, Index length, Index threads,
                                           const Runner& executor) {
  constexpr double first_hurst = 0.01;
  constexpr double spacing = 0.005;
  constexpr Index node_count = 198;
  const FgnSpectrum spectrum(length);
  Eigen::ArrayXXd losses(node_count, power.rows());
  const auto make_worker = [&] {
    return [&, density = Eigen::ArrayXd()](Index node) mutable {
      spectrum.evaluate(first_hurst + spacing * static_cast<double>(node), density);
      // With the density normalised to a geometric mean of 1, the loss is the log of Σ power/density.
      const Eigen::VectorXf weights = (std::exp(density.log().mean()) / density).cast<float>();
      const Eigen::VectorXf sums = power * weights;
      losses.row(node) = sums.cast<double>().array().log().transpose();
    };
  };
  executor.run(Tasks{node_count, threads}, make_worker, NoMerge{});
  Eigen::ArrayXd estimates(power.rows());
  for (Index row = 0; row < power.rows(); ++row) {
    const double node =
        is_power_negligible(power.row(row).mean()) ? 0 : interpolate_minimum_index(losses.col(row));
    estimates[row] = first_hurst + spacing * node;
  }
  return estimates;
}

}  // namespace memsde::detail
