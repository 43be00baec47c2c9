// The covariance of the observations of a linear SDE, with unobserved steps and measurement error.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/recursion/recursive_noise.hpp"
#include "memsde/recursion/table_covariance.hpp"

namespace memsde::detail {

/// The grid on which a model is stepped, and the steps that belong to each observation.
struct ObservedSteps {
  Grid grid;
  /// Observation k follows the steps in [`starts[k]`, `starts[k + 1]`). Empty if every step is observed.
  std::vector<Index> starts = {};

  /// The number of observations.
  Index count() const { return starts.empty() ? grid.steps() : std::ssize(starts) - 1; }
  /// The index of the first step of observation `k`.
  Index start(Index k) const { return starts.empty() ? k : starts[k]; }
};

/// A state that follows x ← (`base_retention` + `slope`·dt)·x + dZ, and is observed with independent errors
/// of variance `error_variance`, if that is set.
struct LinearObservation {
  double base_retention = 1;
  double slope = 0;
  std::optional<double> error_variance = std::nullopt;

  /// Returns the factor that multiplies the state over a step of length `step`.
  double retention(double step) const { return base_retention + slope * step; }
};

/// The covariance row of a weighted sum of consecutive increments, which gives its variance and its
/// covariance with earlier and later increments.
struct SummedRow {
  CovarianceRow row;
  double retention = 1;  // the product of the state's retention factors over the summed steps

  explicit SummedRow(Index rank) : row(rank) {}

  /// Updates the row for sum ← `step_retention`·sum + the increment whose row is `next`.
  void add(const CovarianceRow& next, double step_retention);

  /// The adjoint of `add`, called on the value from before that `add`. It updates `bar` from after the `add`
  /// to before it, writes `next_bar`, and returns the cotangent of `step_retention`.
  double add_vjp(const CovarianceRow& next, double step_retention, SummedRow& bar,
                 CovarianceRow& next_bar) const;
};

/// The covariance rows of y[k] − r[k]·y[k − 1], where y are the observations and r[k] is the state's
/// retention between them. The gradient has the noise's parameters, then `slope`, then `error_variance`.
class ObservedRows final : public CovarianceRows {
 public:
  /// `noise` has a row for each step of `steps.grid`. `steps` must outlive this object.
  ObservedRows(std::unique_ptr<CovarianceRows> noise, const ObservedSteps& steps,
               const LinearObservation& observation)
      : noise_(std::move(noise)), steps_(steps), observation_(observation) {}

  Index rank() const override { return noise_rank_ + (observation_.error_variance ? 1 : 0); }
  bool is_time_invariant() const override { return noise_->is_time_invariant() && steps_.starts.empty(); }

  const CovarianceRow& row(Index k) override;

  void row_vjp(Index k, const CovarianceRow& bar) override;

  void collect_gradient(std::span<double> gradient) override;

 private:
  /// Sums the steps of observation `k` into `sum_`. If `record` is true, `tape_` receives the partial sums.
  void sum_steps(Index k, bool record);

  std::unique_ptr<CovarianceRows> noise_;
  const ObservedSteps& steps_;
  LinearObservation observation_;
  Index noise_rank_ = noise_->rank();
  SummedRow sum_{noise_rank_};
  SummedRow sum_bar_{noise_rank_};
  CovarianceRow step_bar_{noise_rank_};
  CovarianceRow row_{noise_rank_ + 1};
  std::vector<SummedRow> tape_;
  double slope_bar_ = 0;
  double error_variance_bar_ = 0;
};

/// Returns whether every step is observed without error. The observations' table is then the noise's table,
/// and its gradient has no entries for `slope` and `error_variance`.
inline bool is_directly_observed(const ObservedSteps& steps, const LinearObservation& observation) {
  return steps.starts.empty() && !observation.error_variance;
}

/// Returns a stream of the table that whitens the observations. `noise` and `steps` must outlive it.
template <RecursiveNoise Noise>
TableStream open_observed_table(const Noise& noise, const ObservedSteps& steps,
                                const LinearObservation& observation) {
  if (is_directly_observed(steps, observation)) return open_table(noise, steps.grid);
  return factorise_covariance(
      std::make_unique<ObservedRows>(open_covariance(noise, steps.grid), steps, observation), steps.count());
}

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/recursion/observation_covariance.ipp"
#endif
