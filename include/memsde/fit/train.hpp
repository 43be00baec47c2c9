// Trains any model's parameters on any objective.
#pragma once

#include <utility>

#include "memsde/optimise/minimise.hpp"

namespace memsde {

/// Minimises `objective(model, iteration)`, which returns a `Gradient`, and leaves the best parameters in
/// `model`. If it throws, `model` is unchanged.
///
/// An objective with a `grid()` or a `step_range()` also sets the model's `fitted_steps`.
template <Learnable Model, class Loss>
TrainSummary train(Model& model, Loss&& objective, const TrainOptions& options = {}) {
  return detail::minimise_objective(model, std::forward<Loss>(objective), options);
}

}  // namespace memsde
