// Deterministic paths that replace random ones if each step's forecast is a monotone function of one
// Gaussian.
#pragma once

#include <cmath>
#include <vector>

#include "memsde/series/predict/path_sampler.hpp"

namespace memsde::detail {

/// Returns whether `GaussianQuantilePaths` applies to `model`.
inline bool has_gaussian_forecasts(const SeriesModel& model) {
  return model.dimension() == 1 && model.innovations.is_gaussian() && get_linear_dynamics(model.sde) &&
         model.filters.empty() && (model.transforms.empty() || !model.is_differenced());
}

/// A `NoiseSampler` that keeps each path at one quantile of every step's forecast, so that the summaries have
/// no Monte Carlo error. The probabilities are equally spaced, and their normal scores are rescaled to unit
/// variance.
template <class T>
class GaussianQuantilePaths {
 public:
  /// `plan` is the conditional plan of `forecast_state`, and `path_count` the number of quantiles.
  GaussianQuantilePaths(const FilterState<T>& forecast_state, const DrivenPlan<T>& plan, Index path_count)
      : normals_(path_count) {
    for (Index j = 0; j < path_count; ++j) {
      normals_[j] = normal_quantile((static_cast<double>(j) + 0.5) / static_cast<double>(path_count));
    }
    if (path_count > 1) normals_ /= std::sqrt(normals_.square().mean());

    const Table<T>& table = plan.recursion().table();
    const LinearDynamics dynamics =
        get_linear_dynamics(forecast_state.model().sde).value_or(LinearDynamics{});
    const bool is_differenced = forecast_state.model().is_differenced();
    const auto get_scale = [&](Index k) {
      return forecast_state.regression().scale(forecast_state.get_end_row(k), 0);
    };
    std::vector<T> state(plan.state_size());
    plan.start(state.data(), 1);
    Eigen::ArrayXd covariance = Eigen::ArrayXd::Zero(table.rank() * table.rank());
    CovarianceRow row(table.rank());
    SummedRow level(table.rank());
    for (Index k = 0; k < forecast_state.step_count(); ++k) {
      means_.push_back(plan.recursion().step(k, state.data() + plan.moving_average_count, T{0}));
      // `level` is in units of this step's seasonal scale, so a differenced model rescales it at each step.
      const GapTransition& transition = forecast_state.transition(k);
      const double retention_factor =
          is_differenced ? get_scale(std::max<Index>(k - 1, 0)) / get_scale(k)
                         : transition.retention_factor + dynamics.slope * transition.drift_weight;
      const double previous_deviation = std::sqrt(level.row.variance);
      invert_cholesky_step(table.row(k), covariance.data(), row);
      level.add(row, retention_factor);
      normal_weights_.push_back(std::sqrt(level.row.variance) - retention_factor * previous_deviation);
    }
  }

  /// Writes the noise of `count` steps from `first` for the paths of `block`.
  void operator()(const Block& block, Index, Index first, Index count, Lanes<T>* out) const {
    const auto normals = gather_lanes<Lanes<T>>(&normals_[block.first], 1, block.live);
    for (Index k = 0; k < count; ++k) out[k] = means_[first + k] + normal_weights_[first + k] * normals;
  }

 private:
  Eigen::ArrayXd normals_;
  /// The conditional mean of each step's noise.
  std::vector<T> means_;
  /// The noise per unit of normal score that gives each step's level its conditional standard deviation.
  std::vector<T> normal_weights_;
};

}  // namespace memsde::detail
