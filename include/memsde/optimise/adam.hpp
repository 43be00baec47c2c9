// The Adam optimiser, with gradient clipping, early stopping and recovery from divergence.
#pragma once

#include <algorithm>
#include <cmath>

#include "memsde/optimise/options.hpp"
#include "memsde/solve/gradient.hpp"

namespace memsde::detail {

/// Adam's state: exponential moving averages of the gradient and of its elementwise square.
struct AdamMoments {
  Eigen::VectorXd mean;    ///< The first moment.
  Eigen::VectorXd square;  ///< The uncentred second moment.
  Index steps = 0;         ///< The number of updates so far, for the bias correction.

  explicit AdamMoments(Index size) : mean(Eigen::VectorXd::Zero(size)), square(mean) {}

  /// Takes one Adam step on `x`, after scaling `gradient` down to a norm of at most `clip_norm`.
  void update_parameters(Eigen::VectorXd& x, const Eigen::VectorXd& gradient, double learning_rate,
                         double clip_norm) {
    constexpr double mean_decay = 0.9;
    constexpr double square_decay = 0.999;
    const double clip_factor = std::min(1.0, clip_norm / gradient.norm());
    const double mean_factor = learning_rate / (1 - std::pow(mean_decay, static_cast<double>(++steps)));
    const double square_factor = 1 / (1 - std::pow(square_decay, static_cast<double>(steps)));

    mean += (1 - mean_decay) * (clip_factor * gradient - mean);
    square += (1 - square_decay) * ((clip_factor * gradient).cwiseAbs2() - square);
    x.array() -= mean_factor * mean.array() / ((square_factor * square.array()).sqrt() + 1e-8);
  }
};

/// Minimises `objective(x, iteration)`, which returns a `Gradient`, by Adam. `best_x` holds the initial point
/// on entry, and on return the point with the lowest score (the last point if `options.keep_last`).
///
/// If the objective throws `Diverged`, Adam restarts from the best point with half the learning rate.
/// Divergence at the initial point, or more than `max_divergence_count` times, is rethrown.
template <class Loss>
TrainSummary minimise_adam(Loss& objective, Eigen::VectorXd& best_x, const TrainOptions& options) {
  constexpr Index max_divergence_count = 8;
  const Eigen::VectorXd initial_x = best_x;
  Eigen::VectorXd x = initial_x;
  AdamMoments moments(x.size());
  double learning_rate = options.learning_rate;
  // The factor per iteration that takes the learning rate to `final_learning_rate`.
  const double learning_rate_decay = options.final_learning_rate > 0
                                         ? std::pow(options.final_learning_rate / learning_rate,
                                                    1 / static_cast<double>(options.max_iterations))
                                         : 1;
  TrainSummary summary;
  for (Index iteration = 0; iteration <= options.max_iterations; ++iteration) {
    summary.iterations = iteration;
    Gradient gradient;
    try {
      gradient = objective(x, iteration);
    } catch (const Diverged& error) {
      if (iteration == 0 || ++summary.divergence_count > max_divergence_count) {
        throw Diverged(concat("training diverged at iteration ", iteration, ": ", error.what()));
      }
      x = best_x;
      moments = AdamMoments(x.size());
      learning_rate /= 2;
      continue;
    }
    const double score = gradient.validation.value_or(gradient.value);
    if (iteration == 0) summary.initial_score = summary.best_score = score;
    if (score < summary.best_score || options.keep_last) {
      best_x = x;
      summary.best_score = score;
      summary.best_iteration = iteration;
    }
    const double completed_fraction =
        static_cast<double>(iteration) / static_cast<double>(options.max_iterations + 1);
    if (is_cancelled_by_callback(options, {iteration, gradient.value, score, summary.best_score,
                                           Optimiser::adam, completed_fraction})) {
      summary.reason = StopReason::cancelled;
      break;
    }
    if (iteration - summary.best_iteration >= options.patience) {
      summary.reason = StopReason::no_improvement;
      break;
    }
    moments.update_parameters(x, gradient.parameters, learning_rate, options.clip_norm);
    learning_rate *= learning_rate_decay;
  }
  if (!options.keep_last && summary.initial_score - summary.best_score < options.least_gain) {
    best_x = initial_x;
    summary.best_score = summary.initial_score;
    summary.best_iteration = 0;
  }
  return summary;
}

}  // namespace memsde::detail
