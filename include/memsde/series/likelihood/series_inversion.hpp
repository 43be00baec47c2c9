// Solves a series model's state equation for the noise increment of each step.
#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/objective/field_evaluation.hpp"
#include "memsde/series/model/gap_transition.hpp"

namespace memsde::detail {

/// Inverts the `GapTransition` of each step, and differentiates the result. Neural fields are evaluated in
/// `T`, and everything else in double. Arrays have a row for each step and a column for each component.
template <std::floating_point T>
class SeriesInversion {
 public:
  /// `states` has a row for each of the first rows of `time_index`. `model` must outlive this object.
  SeriesInversion(const SeriesModel& model, const TimeIndex& time_index, Eigen::ArrayXXd states,
                  Index threads)
      : model_(model),
        threads_(threads),
        transition_builder_(model),
        states_(std::move(states)),
        retention_factors_(step_count()),
        drift_weights_(step_count()),
        drift_weight_derivatives_(step_count()) {
    for (Index row = 0; row < step_count(); ++row) {
      const GapTransition transition = transition_builder_(time_index.gap(row));
      retention_factors_[row] = transition.retention_factor;
      drift_weights_[row] = transition.drift_weight;
      drift_weight_derivatives_[row] = transition.drift_weight_derivative;
    }
    evaluate_fields();
    increments_ = (states_.bottomRows(step_count()) - start_states().colwise() * retention_factors_ -
                   drift_.colwise() * drift_weights_) /
                  diffusion_;
  }

  /// Has one more row than the other arrays.
  const Eigen::ArrayXXd& states() const { return states_; }
  /// The noise accumulated over each step.
  const Eigen::ArrayXXd& increments() const { return increments_; }
  const Eigen::ArrayXXd& diffusion() const { return diffusion_; }

  /// Returns the log-determinant of the map from each step's end state to its increments.
  Eigen::ArrayXd log_jacobian() const {
    if (const std::optional<LinearDynamics> dynamics = get_linear_dynamics(model_.sde))
      return Eigen::ArrayXd::Constant(step_count(),
                                      -std::log(dynamics->diffusion) * static_cast<double>(states_.cols()));
    Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(step_count());
    for (Index i = 0; i < diffusion_.cols(); ++i) sum -= diffusion_.col(i).abs().log();
    return sum;
  }

  /// The adjoint, given `bar`, the cotangents of `increments()`, for a loss that also has the term
  /// Σ weights·log(diffusion). `slope_bar` is the cotangent that the slope of a linear drift has received
  /// from the noise's covariance. Adds the fields' gradient to the front of `gradient`, and returns the
  /// cotangents of the states.
  Eigen::ArrayXXd backward(Eigen::ArrayXXd bar, const Eigen::ArrayXd& weights, double slope_bar,
                           std::span<double> gradient) const {
    bar /= diffusion_;
    const Eigen::ArrayXXd drift_bar = -(bar.colwise() * drift_weights_);
    const Eigen::ArrayXXd diffusion_bar = diffusion_.inverse().colwise() * weights - bar * increments_;
    Eigen::ArrayXXd start_states_bar(step_count(), states_.cols());
    if (const std::optional<LinearDynamics> dynamics = get_linear_dynamics(model_.sde)) {
      // The parameters are the drift's weight, if it has one, the drift's bias, and the log of the diffusion.
      const Mlp& drift = model_.sde.drift;
      if (drift.inputs() == 1) {
        slope_bar += (drift_bar * start_states() +
                      (bar * (transition_builder_.get_decay_fraction() * start_states() - drift_)).colwise() *
                          drift_weight_derivatives_)
                         .sum();
        gradient[0] += slope_bar * drift.options().input_scale;
      }
      gradient[drift.inputs()] += drift_bar.sum();
      gradient[drift.inputs() + 1] += diffusion_bar.sum() * dynamics->diffusion;
      start_states_bar = dynamics->slope * drift_bar;
    } else {
      const FieldValues fields_bar{drift_bar.reshaped(1, bar.size()), diffusion_bar.reshaped(1, bar.size())};
      const ObservedPath path = flatten_start_states();
      NetworkEvaluator(model_.sde, path, threads_)
          .evaluate_vjp(fields_bar, gradient, start_states_bar.data());
    }
    Eigen::ArrayXXd states_bar = Eigen::ArrayXXd::Zero(step_count() + 1, states_.cols());
    states_bar.topRows(step_count()) = start_states_bar - bar.colwise() * retention_factors_;
    states_bar.bottomRows(step_count()) += bar;
    return states_bar;
  }

 private:
  using NetworkEvaluator = PathFieldEvaluator<FittedSde, T, 1>;

  Index step_count() const { return states_.rows() - 1; }
  /// The state at the start of each step.
  auto start_states() const { return states_.topRows(step_count()); }

  /// Sets `drift_` and `diffusion_` to the fields' values at the start of each step.
  void evaluate_fields() {
    drift_.resize(step_count(), states_.cols());
    diffusion_.resize(step_count(), states_.cols());
    if (const std::optional<LinearDynamics> dynamics = get_linear_dynamics(model_.sde)) {
      drift_ = dynamics->intercept + dynamics->slope * start_states();
      diffusion_.setConstant(dynamics->diffusion);
    } else if (drift_.size() > 0) {
      const ObservedPath path = flatten_start_states();
      const FieldValues values = NetworkEvaluator(model_.sde, path, threads_).evaluate();
      std::copy_n(values.drift.data(), drift_.size(), drift_.data());
      std::copy_n(values.diffusion.data(), drift_.size(), diffusion_.data());
    }
  }

  /// Concatenates the start states of all components into one scalar path. Its times are arbitrary, because
  /// the networks have no time input.
  ObservedPath flatten_start_states() const {
    std::vector<double> values(drift_.size() + 1);
    Eigen::ArrayXXd::Map(values.data(), drift_.rows(), drift_.cols()) = start_states();
    return {Grid::uniform(0, 1, drift_.size()), values, false};
  }

  const SeriesModel& model_;
  Index threads_;
  GapTransitionBuilder transition_builder_;
  Eigen::ArrayXXd states_;
  Eigen::ArrayXd retention_factors_;
  Eigen::ArrayXd drift_weights_;
  Eigen::ArrayXd drift_weight_derivatives_;
  Eigen::ArrayXXd drift_;
  Eigen::ArrayXXd diffusion_;
  Eigen::ArrayXXd increments_;
};

}  // namespace memsde::detail
