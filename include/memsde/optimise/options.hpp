// The options, progress reports and summary of a training run.
#pragma once

#include <functional>
#include <string_view>

#include "memsde/core/errors.hpp"

namespace memsde {

/// The algorithm that `train` uses.
enum class Optimiser {
  adam,  ///< For networks and for stochastic objectives.
  bfgs,  ///< For few parameters and a deterministic objective.
};

/// The state of a training run, as passed to `TrainOptions::progress`.
struct Progress {
  Index iteration;
  /// The value of the objective, including the weight penalty.
  double loss;
  /// The validation loss if the objective has one, and `loss` otherwise.
  double score;
  double best_score;
  Optimiser optimiser = Optimiser::bfgs;
  /// From 0 to 1: the completed fraction of Adam's iterations, or in `fit` an estimate of the completed
  /// fraction of the candidate models.
  double done = 0;
};

/// Options of `train`.
struct TrainOptions {
  Optimiser optimiser = Optimiser::adam;
  Index max_iterations = 1000;
  /// Adam's initial learning rate.
  double learning_rate = 0.004;
  /// If positive, the learning rate decays geometrically to this value at the last iteration.
  double final_learning_rate = 0;
  /// Adam scales a gradient with a larger Euclidean norm down to this norm.
  double clip_norm = 1;
  /// Adam stops after this many iterations without a better score.
  Index patience = 200;
  /// Adam returns the last parameters instead of the best, and does not stop early. Use it for a stochastic
  /// objective, whose lowest score is mostly sampling noise.
  bool keep_last = false;
  /// Adam returns the initial parameters unless the score improves by at least this amount.
  double least_gain = 0;
  /// BFGS has converged when its predicted decrease of the loss is at most this.
  double tolerance = 1e-11;
  /// Adds ½·`weight_penalty`·‖w − w₀‖² to the loss, where w are the networks' internal parameters and w₀
  /// their initial values.
  double weight_penalty = 0;
  /// Excludes the networks' internal parameters from training.
  bool freeze_hidden = false;
  /// Called at each iteration. Returning false stops training.
  std::function<bool(const Progress&)> progress = {};
};

/// Why a training run ended. `cancelled` means that the progress callback returned false.
enum class StopReason { converged, no_improvement, iteration_limit, cancelled };

/// Returns a phrase for `reason` that completes the sentence "Training ...".
inline std::string_view describe(StopReason reason) {
  switch (reason) {
    case StopReason::converged:
      return "converged";
    case StopReason::no_improvement:
      return "stopped improving";
    case StopReason::iteration_limit:
      return "reached the iteration limit";
    default:
      return "stopped by the progress callback";
  }
}

/// The outcome of a training run. Scores are defined as in `Progress`.
struct TrainSummary {
  StopReason reason = StopReason::iteration_limit;
  Index iterations = 0;
  /// The iteration whose parameters were returned. 0 means the initial parameters.
  Index best_iteration = 0;
  double initial_score = 0;
  double best_score = 0;
  /// The number of divergent steps, after each of which Adam restored the best parameters and halved its
  /// learning rate.
  Index divergence_count = 0;
};

namespace detail {

/// Throws `InvalidArgument` if an option is out of range.
inline void validate(const TrainOptions& options) {
  require(options.max_iterations >= 0, "max_iterations", options.max_iterations, "at least 0");
  require(options.patience >= 1, "patience", options.patience, "at least 1");
  require_positive("learning_rate", options.learning_rate);
  require(options.final_learning_rate >= 0, "final_learning_rate", options.final_learning_rate, "at least 0");
  require(options.clip_norm > 0, "clip_norm", options.clip_norm, "positive");
  require(options.least_gain >= 0, "least_gain", options.least_gain, "at least 0");
  require(options.tolerance >= 0, "tolerance", options.tolerance, "at least 0");
  require(options.weight_penalty >= 0, "weight_penalty", options.weight_penalty, "at least 0");
}

/// Passes `progress` to the callback, if there is one, and returns whether the callback cancelled training.
inline bool is_cancelled_by_callback(const TrainOptions& options, const Progress& progress) {
  return options.progress && !options.progress(progress);
}

}  // namespace detail
}  // namespace memsde
