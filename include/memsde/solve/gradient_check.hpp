// Compares a gradient with central differences.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "memsde/core/parameters.hpp"

namespace memsde {

/// The options of `check_gradient`.
struct GradientCheckOptions {
  /// The largest relative error that passes.
  double tolerance = 1e-6;
  /// The relative step. The step of a parameter is this times max(|parameter|, 0.1).
  double step = 1e-4;
};

/// The result of `check_gradient`. It converts to `passed`.
struct GradientCheck {
  bool passed = true;
  /// The largest relative error. Its denominator is at least 0.001 times the largest central difference.
  double error = 0;
  /// The index of the entry with that error.
  Index worst = 0;
  /// The central difference of each entry.
  Eigen::VectorXd differences;
  /// A description of the entry `worst`.
  std::string message;

  explicit operator bool() const { return passed; }
};

/// Compares `claimed_gradient` with fourth-order central differences of `function(x)` at `point`. The
/// function should compute in double. `names` labels the entries in the message.
template <class Function>
GradientCheck check_gradient(Function&& function, const Eigen::VectorXd& point,
                             const Eigen::VectorXd& claimed_gradient,
                             const GradientCheckOptions& options = {},
                             const std::vector<std::string>& names = {}) {
  detail::require(point.size() > 0, "check_gradient: the number of parameters", point.size(), "at least 1");
  detail::require(claimed_gradient.size() == point.size(), "check_gradient: the size of the gradient",
                  claimed_gradient.size(), point.size());
  detail::require_positive("check_gradient: step", options.step);
  GradientCheck check;
  check.differences.resize(point.size());
  Eigen::VectorXd x = point;
  for (Index i = 0; i < point.size(); ++i) {
    const double step = options.step * std::max(std::abs(point[i]), 0.1);
    const auto evaluate_at = [&](double steps) -> double {
      x[i] = point[i] + steps * step;
      return function(std::as_const(x));
    };
    check.differences[i] =
        (8 * (evaluate_at(1) - evaluate_at(-1)) - (evaluate_at(2) - evaluate_at(-2))) / (12 * step);
    x[i] = point[i];
  }
  const double min_scale = std::max(1e-3 * check.differences.cwiseAbs().maxCoeff(), 1e-300);
  for (Index i = 0; i < point.size() && !std::isnan(check.error); ++i) {
    const double error = std::abs(claimed_gradient[i] - check.differences[i]) /
                         std::max(std::abs(check.differences[i]), min_scale);
    if (error <= check.error) continue;
    check.error = error;
    check.worst = i;
  }
  check.passed = check.error <= options.tolerance;
  check.message = detail::concat(
      check.worst < std::ssize(names) ? names[check.worst] : detail::concat("entry ", check.worst),
      " has gradient ", claimed_gradient[check.worst], " and central difference ",
      check.differences[check.worst], ": relative error ", check.error);
  return check;
}

/// Checks the gradient of every parameter of `model`. `objective(model)` must return a `Gradient`.
template <Learnable Model, class Objective>
GradientCheck check_gradient(const Model& model, Objective&& objective,
                             const GradientCheckOptions& options = {}) {
  Model perturbed_model = model;
  const auto get_value = [&](const Eigen::VectorXd& parameters) {
    set_parameters(perturbed_model, parameters);
    return objective(std::as_const(perturbed_model)).value;
  };
  return check_gradient(get_value, get_parameters(model), objective(model).parameters, options,
                        parameter_names(model));
}

}  // namespace memsde
