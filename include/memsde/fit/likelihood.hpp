// The exact likelihood of an observed path under the discretised model. It needs no simulation.
#pragma once

#include "memsde/objective/likelihood_objective.hpp"
#include "memsde/solve/steppers/euler.hpp"

namespace memsde {

/// Returns an objective for `train`: the mean negative log-density of a step, conditional on the first value.
/// `values` is a vector of numbers, or an Eigen matrix with a row for each time of `grid`. The fields are
/// evaluated in `T`, and everything else in double.
template <std::floating_point T = double, class Values, Stepper Scheme = Euler>
auto likelihood(const Grid& grid, const Values& values, const LikelihoodOptions& options = {},
                const Scheme& = {}) {
  return Likelihood<T, detail::get_static_dimension<Values>()>({grid, values, Scheme::keeps_state}, options);
}

/// Returns the log-density of `values` under `model`, conditional on the first value.
template <class Model, class Values, Stepper Scheme = Euler>
double log_likelihood(const Model& model, const Grid& grid, const Values& values,
                      const Scheme& stepper = {}) {
  return likelihood(grid, values, {}, stepper).residuals(model).log_densities.sum();
}

}  // namespace memsde
