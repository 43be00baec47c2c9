// Minimises an objective over a model's parameters.
#pragma once

#include <utility>

#include "memsde/optimise/adam.hpp"
#include "memsde/optimise/bfgs.hpp"
#include "memsde/optimise/parameter_transform.hpp"

namespace memsde::detail {

/// Implements `train`, whose contract is in fit/train.hpp, for the layers below fit/ that also train models.
/// It runs the optimiser in unconstrained coordinates on a copy of `model`, and adds the weight penalty.
/// `inverse_hessian` is the initial estimate for BFGS, in those coordinates.
template <Learnable Model, class Loss>
TrainSummary minimise_objective(Model& model, Loss&& objective, const TrainOptions& options = {},
                                const Eigen::MatrixXd& inverse_hessian = {}) {
  validate(options);
  const ParameterTransform transform(model, options.freeze_hidden);
  require(transform.size() > 0, "train: the number of parameters", transform.size(), "at least 1");
  Model trained = model;
  if constexpr (requires { trained.fitted_steps.covers(objective.grid()); }) {
    trained.fitted_steps = {objective.grid().shortest_step(), objective.grid().longest_step()};
  } else if constexpr (requires { trained.fitted_steps = objective.step_range(); }) {
    trained.fitted_steps = objective.step_range();
  }

  const Eigen::VectorXd initial_x = transform.get_initial_coordinates();
  const auto unconstrained_objective = [&](const Eigen::VectorXd& x, Index iteration) {
    set_parameters(trained, transform.to_parameters(x));
    Gradient gradient = objective(std::as_const(trained), iteration);
    require_finite_gradient(gradient);
    gradient.parameters = transform.to_parameters_vjp(x, std::move(gradient.parameters));
    for (Index i = 0; i < x.size(); ++i) {
      const double distance = transform.is_regularised(i) ? x[i] - initial_x[i] : 0;
      gradient.value += 0.5 * options.weight_penalty * distance * distance;
      gradient.parameters[i] += options.weight_penalty * distance;
    }
    return gradient;
  };
  Eigen::VectorXd x = initial_x;
  const TrainSummary summary = options.optimiser == Optimiser::adam
                                   ? minimise_adam(unconstrained_objective, x, options)
                                   : minimise_bfgs(unconstrained_objective, x, options, inverse_hessian);
  if (summary.best_iteration > 0) set_parameters(model, transform.to_parameters(x));
  if constexpr (requires { model.fitted_steps; }) model.fitted_steps = trained.fitted_steps;
  return summary;
}

}  // namespace memsde::detail
