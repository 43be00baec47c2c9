// Test series of exact fractional Gaussian noise (fGn), sampled with a dense Cholesky factor.
#pragma once

#include <numeric>
#include <vector>

#include "memsde/stats/series.hpp"
#include "support/dense.hpp"

namespace dense {

/// Returns the grid 0, 1, ..., `steps`.
inline Grid make_unit_step_grid(Index steps) { return Grid::uniform(0, static_cast<double>(steps), steps); }

/// Returns `values` as a series of kind `noise`.
inline memsde::Series as_noise(const Eigen::VectorXd& values) {
  return {{values.begin(), values.end()}, memsde::Kind::noise};
}

/// Returns `count` independent fGn series of unit variance, each with `length` values.
inline std::vector<memsde::Series> draw_fgn_series(double hurst, Index length, Index count,
                                                   unsigned seed = 1) {
  const Eigen::MatrixXd draws =
      cholesky(fbm_covariance(make_unit_step_grid(length), hurst)) * draw_random_matrix(length, count, seed);
  std::vector<memsde::Series> series;
  series.reserve(count);
  for (Index i = 0; i < count; ++i) series.push_back(as_noise(draws.col(i)));
  return series;
}

/// Returns the cumulative sum of `noise`, starting at zero, as a series of kind `path`.
inline memsde::Series as_path(const memsde::Series& noise) {
  memsde::Series path(std::vector<double>(noise.size() + 1), memsde::Kind::path);
  std::partial_sum(noise.values.begin(), noise.values.end(), path.values.begin() + 1);
  return path;
}

}  // namespace dense
