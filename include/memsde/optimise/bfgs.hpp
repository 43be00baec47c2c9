// BFGS with a bisecting Wolfe line search, for models with few parameters.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "memsde/optimise/options.hpp"
#include "memsde/solve/gradient.hpp"

namespace memsde::detail {

/// A trial point of the line search: `x + step_length * direction`, and the objective's value and gradient
/// there.
struct LineSearchPoint {
  double step_length;
  Gradient gradient;
};

/// Searches from `x`, where the objective is `initial`, along `direction`. Returns a point that satisfies the
/// sufficient-decrease (Armijo) condition and, if one is found, the Wolfe curvature condition. Returns
/// nothing if no trial decreases the loss enough. A trial that throws `Diverged` counts as too long a step.
template <class Loss>
std::optional<LineSearchPoint> search_line(Loss& objective, const Eigen::VectorXd& x, const Gradient& initial,
                                           const Eigen::VectorXd& direction) {
  constexpr double max_parameter_change = 2;  // the parameters are of order one, and many are logarithms
  const double initial_derivative = initial.parameters.dot(direction);
  const double max_length = max_parameter_change / direction.cwiseAbs().maxCoeff();
  std::optional<LineSearchPoint> accepted;
  double min_rejected_length = std::numeric_limits<double>::infinity();
  double length = std::min(1.0, max_length);
  for (int trial = 0; trial < 40; ++trial) {
    std::optional<Gradient> gradient;
    try {
      gradient = objective(x + length * direction, 0);
    } catch (const Diverged&) {
      gradient.reset();
    }
    if (gradient && gradient->value < initial.value + 1e-4 * length * initial_derivative) {
      const bool satisfies_curvature = gradient->parameters.dot(direction) > 0.9 * initial_derivative;
      accepted = {length, *std::move(gradient)};
      if (satisfies_curvature || length >= max_length) break;
    } else {
      min_rejected_length = length;
    }
    length = std::isinf(min_rejected_length)
                 ? std::min(4 * length, max_length)
                 : ((accepted ? accepted->step_length : 0) + min_rejected_length) / 2;
  }
  return accepted;
}

/// Minimises `objective(x, 0)`, which returns a `Gradient`, by BFGS, and updates `x` in place. The objective
/// must be deterministic. The inverse Hessian is dense, which limits the number of parameters. It starts as
/// `inverse_hessian`, or as the identity if that is empty.
template <class Loss>
TrainSummary minimise_bfgs(Loss& objective, Eigen::VectorXd& x, const TrainOptions& options,
                           Eigen::MatrixXd inverse_hessian = {}) {
  constexpr Index max_parameter_count = 4096;
  require(x.size() <= max_parameter_count, "BFGS: the number of parameters", x.size(), "at most ",
          max_parameter_count, "; use Optimiser::adam");
  Gradient gradient = objective(x, 0);
  TrainSummary summary{.initial_score = gradient.value, .best_score = gradient.value};
  if (inverse_hessian.size() == 0) inverse_hessian.setIdentity(x.size(), x.size());
  for (; summary.iterations < options.max_iterations; summary.best_iteration = ++summary.iterations) {
    if (is_cancelled_by_callback(options,
                                 {summary.iterations, gradient.value, gradient.value, gradient.value})) {
      summary.reason = StopReason::cancelled;
      break;
    }
    const Eigen::VectorXd direction = -inverse_hessian.lazyProduct(gradient.parameters);
    if (-gradient.parameters.dot(direction) <= options.tolerance) {
      summary.reason = StopReason::converged;
      break;
    }
    std::optional<LineSearchPoint> next = search_line(objective, x, gradient, direction);
    if (!next) {
      summary.reason = StopReason::no_improvement;
      break;
    }
    const Eigen::VectorXd displacement = next->step_length * direction;
    const Eigen::VectorXd gradient_change = next->gradient.parameters - gradient.parameters;
    // The rank-two update keeps `inverse_hessian` positive definite only if the curvature is positive.
    if (const double curvature = displacement.dot(gradient_change); curvature > 0) {
      const Eigen::VectorXd predicted_displacement = inverse_hessian.lazyProduct(gradient_change);
      const double displacement_weight = 1 + gradient_change.dot(predicted_displacement) / curvature;
      for (Index j = 0; j < x.size(); ++j) {
        inverse_hessian.col(j) +=
            ((displacement_weight * displacement[j] - predicted_displacement[j]) * displacement -
             displacement[j] * predicted_displacement) /
            curvature;
      }
    }
    x += displacement;
    gradient = std::move(next->gradient);
    summary.best_score = gradient.value;
  }
  return summary;
}

}  // namespace memsde::detail
