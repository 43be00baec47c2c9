// The loss of Ozai and Nakagawa's Algorithm 1, for the paths of any generator.
#pragma once

#include <cmath>
#include <numbers>

#include "memsde/core/config.hpp"

namespace memsde {

/// Returns the mean over steps of the negative log-density of `observed`, which has a column for each step,
/// under Gaussians with the sample means and variances of `path_count` paths. `get_increments(path)` returns
/// a row array of `T` in the order of the entries of `observed`. `store_bar(path, bar)` receives the
/// derivative of the loss with respect to that array.
template <class T, class GetIncrements, class StoreBar>
double marginal_loss(const Eigen::ArrayXXd& observed, Index path_count, GetIncrements get_increments,
                     StoreBar store_bar) {
  using Row = Eigen::Array<T, 1, Eigen::Dynamic>;
  const Index size = observed.size();
  Row mean = Row::Zero(size);
  Row squared_deviations = Row::Zero(size);
  for (Index path = 0; path < path_count; ++path) {  // Welford's update
    const T update_weight = 1 / static_cast<T>(path + 1);
    squared_deviations += (1 - update_weight) * (get_increments(path) - mean).square();
    mean += update_weight * (get_increments(path) - mean);
  }

  const double weight = 1 / static_cast<double>(observed.cols());
  double loss = 0;
  // The derivative of the loss is affine in each path's deviation from the mean.
  Row offsets(size);
  Row deviation_weights(size);
  for (Index i = 0; i < size; ++i) {
    const double variance = squared_deviations[i] / static_cast<double>(path_count);
    const double residual = observed(i) - mean[i];
    const double squared_standardised_residual = residual * residual / variance;
    loss += 0.5 * weight * (std::log(2 * std::numbers::pi * variance) + squared_standardised_residual);
    offsets[i] = static_cast<T>(-weight * residual / squared_deviations[i]);
    deviation_weights[i] =
        static_cast<T>(weight * (1 - squared_standardised_residual) / squared_deviations[i]);
  }
  for (Index path = 0; path < path_count; ++path)
    store_bar(path, offsets + deviation_weights * (get_increments(path) - mean));
  return loss;
}

}  // namespace memsde
