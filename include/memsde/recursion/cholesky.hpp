// Cholesky factorisation of a semiseparable covariance into the recursion's table, in O(rank²) per step.
#pragma once

#include <algorithm>
#include <cmath>

#include "memsde/recursion/mixture.hpp"
#include "memsde/recursion/table.hpp"

namespace memsde::detail {

/// Returns the chunk length for a grid of `steps` steps. A rank × rank matrix is stored for each chunk as a
/// checkpoint, and for each step of a chunk on the tape, so the length grows as √steps. The small constant
/// factor keeps the tape in cache.
inline Index choose_cholesky_chunk_steps(Index steps) {
  return std::max<Index>(32, static_cast<Index>(std::sqrt(steps) / 16));
}

/// Factorises the covariance row `in`, and writes the table row `out`. `covariance` is the symmetric rank ×
/// rank covariance of the memory, and is advanced by one step. `cross` receives the `rank` covariances
/// between the memory and the predicted increment.
inline void advance_cholesky(const CovarianceRow& in, double* covariance, double* cross,
                             const TableRow<double>& out) {
  const Index rank = in.readout.size();
  auto m = map_array(cross, rank);
  auto gain = map_array(out.gain, rank);
  for (Index j = 0; j < rank; ++j) m[j] = (map_array(covariance + j * rank, rank) * in.readout).sum();
  *out.scale = std::sqrt(in.variance - (m * in.readout).sum());
  map_array(out.readout, rank) = in.readout;
  map_array(out.decay, rank) = in.decay;
  gain = (in.source - (1 - in.decay) * m) * (1 / *out.scale);
  for (Index j = 0; j < rank; ++j) {
    auto column = map_array(covariance + j * rank, rank);
    column = (1 - in.decay[j]) * (1 - in.decay) * column + gain[j] * gain;
  }
}

/// The adjoint of `advance_cholesky`. `covariance` is the memory's covariance before the step, and `out` and
/// `cross` are the step's results. It updates `covariance_bar` from after the step to before it, and
/// overwrites `in_bar`. `cross_bar` is scratch space of size `rank`.
inline void advance_cholesky_vjp(const TableRow<const double>& out, const TableRow<const double>& out_bar,
                                 const double* covariance, const double* cross, double* covariance_bar,
                                 Eigen::ArrayXd& cross_bar, CovarianceRow& in_bar) {
  const Index rank = cross_bar.size();
  const auto readout = map_array(out.readout, rank);
  const auto gain = map_array(out.gain, rank);
  const auto m = map_array(cross, rank);
  const auto retention = 1 - map_array(out.decay, rank);
  const double inverse_scale = 1 / *out.scale;
  for (Index j = 0; j < rank; ++j) {
    const auto column_bar = map_array(covariance_bar + j * rank, rank);
    in_bar.source[j] = (out_bar.gain[j] + 2 * (column_bar * gain).sum()) * inverse_scale;
    in_bar.decay[j] = out_bar.decay[j] + m[j] * in_bar.source[j] -
                      2 * (column_bar * map_array(covariance + j * rank, rank) * retention).sum();
  }
  in_bar.variance = 0.5 * inverse_scale * (*out_bar.scale - (in_bar.source * gain).sum());
  cross_bar = -retention * in_bar.source - in_bar.variance * readout;
  for (Index j = 0; j < rank; ++j) {
    in_bar.readout[j] = out_bar.readout[j] - in_bar.variance * m[j] +
                        (map_array(covariance + j * rank, rank) * cross_bar).sum();
    auto column_bar = map_array(covariance_bar + j * rank, rank);
    column_bar = (1 - out.decay[j]) * retention * column_bar + (0.5 * readout[j]) * cross_bar +
                 (0.5 * cross_bar[j]) * readout;
  }
}

}  // namespace memsde::detail
