// Computes a noise's Volterra kernel from its recursion table.
#pragma once

#include <cmath>

#include "memsde/noise/plan.hpp"

namespace memsde {

/// The representation of a noise by its innovation process Ŵ, a Brownian motion from the start of a grid:
/// dZ(s) = scale(s) dŴ(s) − ∫ ℓ(s, u) dŴ(u) ds over u < s. This is equation 5 of Ozai and Nakagawa.
struct VolterraKernel {
  /// `values(k, i)` is ℓ(s, u) for s in step k and u in step i. It is zero unless i < k.
  Eigen::MatrixXd values;
  /// The scale of each step. As the steps shrink, it tends to 1 for an Itô noise, and to 0 or ∞ for fBm.
  Eigen::ArrayXd scales;
};

/// Returns the kernel of `noise`, which is exact on `grid`. As the steps shrink, it tends to the
/// continuous-time kernel.
template <RecursiveNoise Source>
VolterraKernel volterra_kernel(const Source& noise, const Grid& grid) {
  const Index steps = grid.steps();
  detail::require_between("volterra_kernel: steps", steps, 1, limits::dense_steps);
  const RecursionPlan<double> plan = prepare(noise, grid);
  const Table<double>& table = plan.table();
  VolterraKernel kernel{Eigen::MatrixXd::Zero(steps, steps), Eigen::ArrayXd(steps)};
  for (Index i = 0; i < steps; ++i) {
    const double sqrt_step = std::sqrt(grid.step(i));
    kernel.scales[i] = plan.scale(i) / sqrt_step;
    Eigen::ArrayXd memory = detail::map_array(table.row(i).gain, table.rank()) / sqrt_step;
    for (Index k = i + 1; k < steps; ++k) {
      kernel.values(k, i) = -plan.predict(k, memory.data()) / grid.step(k);
      memory -= detail::map_array(table.row(k).decay, table.rank()) * memory;
    }
  }
  return kernel;
}

}  // namespace memsde
