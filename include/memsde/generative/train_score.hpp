// Trains a score model with Adam and an exponential moving average of its parameters.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

#include "memsde/generative/score_matching.hpp"

namespace memsde {

/// Options of `train_score`.
struct ScoreTrainOptions {
  /// The total number of steps, including those that the model has already completed.
  Index steps = 4000;
  /// The number of samples in each step.
  Index batch = 128;
  /// The peak learning rate. It rises linearly over the first 5% of the steps, and then falls linearly to
  /// zero.
  double learning_rate = 0.004;
  /// The decay per step of the parameters' moving average. Early steps use step / (step + 10) if that is
  /// smaller.
  double averaging = 0.999;
  /// Adam scales a gradient with a larger Euclidean norm down to this norm.
  double clip_norm = 1;
  std::uint64_t seed = 0;
  /// 0 for all cores. The results do not depend on it.
  Index threads = 0;
  /// Called after each step. `loss` is that of the step's batch, and `score` is its moving average. Returning
  /// false stops training.
  std::function<bool(const Progress&)> progress = {};
  /// Called after the model has been updated: every `checkpoint_steps` steps, and when training stops.
  std::function<void()> checkpoint = {};
  Index checkpoint_steps = 1000;
};

namespace detail {

/// Throws `InvalidArgument` if an option is out of range.
inline void validate(const ScoreTrainOptions& options) {
  require_between("steps", options.steps, 1, limits::steps);
  validate(TrainOptions{.learning_rate = options.learning_rate, .clip_norm = options.clip_norm});
  require_fraction("averaging", options.averaging);
  require(options.checkpoint_steps >= 1, "checkpoint_steps", options.checkpoint_steps, "at least 1");
}

/// Throws unless `state` is valid and belongs to the model whose parameters are `average`.
inline void validate(const TrainingState& state, const Eigen::VectorXd& average) {
  const bool is_same_network = std::abs(average.norm() - state.average_norm) <= 1e-12 * state.average_norm;
  if (!is_same_network) {
    throw_invalid_argument("the score network's parameter norm is ", average.norm(),
                           ", but model.training was saved at norm ", state.average_norm,
                           "; call model.training.reset() to train from the current parameters");
  }
  for (const Eigen::VectorXd* values : {&state.parameters, &state.moments.mean, &state.moments.square}) {
    require(values->size() == average.size(), "the size of the training state", values->size(),
            "the number of parameters, ", average.size());
    require_all_finite("the training state", as_span(*values));
  }
  require(state.moments.square.minCoeff() >= 0, "the minimum of the training state's second moments",
          state.moments.square.minCoeff(), "at least 0");
  require_between("the training state's steps", state.steps(), 0, limits::steps);
}

/// Returns the learning rate of `step`: linear warm-up, then linear decay.
inline double get_learning_rate(const ScoreTrainOptions& options, Index step) {
  const double completed_fraction = (static_cast<double>(step) + 0.5) / static_cast<double>(options.steps);
  return options.learning_rate * std::min(20 * completed_fraction, (1 - completed_fraction) / 0.95);
}

}  // namespace detail

/// Trains `model` on the rows of `data`, resuming from `model.training` if that is present. With the same
/// options and data, a run that was stopped, saved and loaded ends with the same bits as an uninterrupted
/// run. If it throws, `model` is as it was at the last checkpoint.
template <std::floating_point T = float, ScoreNetwork Network, SampleRows Data>
TrainSummary train_score(ScoreModel<Network>& model, const Data& data,
                         const ScoreTrainOptions& options = {}) {
  detail::validate(options);
  auto objective = score_matching<T>(model, data, {options.batch, options.seed, options.threads});
  Eigen::VectorXd average = get_parameters(model);
  TrainingState state = model.training
                            ? *model.training
                            : TrainingState{average, detail::AdamMoments(average.size()), average.norm()};
  detail::validate(state, average);
  detail::require(
      options.steps >= state.steps(), "steps", options.steps, "at least the ", state.steps(),
      " already completed; call model.training.reset() to start a new run from the current parameters");
  ScoreModel<Network> current_model{model.process, model.score, model.coding};

  TrainSummary summary;
  while (state.steps() < options.steps && summary.reason != StopReason::cancelled) {
    const Index step = state.steps();
    set_parameters(current_model, state.parameters);
    const Gradient gradient = objective(current_model, step);
    if (!std::isfinite(gradient.value + gradient.parameters.sum())) {
      throw Diverged(detail::concat("training diverged at step ", step, ": reduce learning_rate"));
    }
    state.moments.update_parameters(state.parameters, gradient.parameters,
                                    detail::get_learning_rate(options, step), options.clip_norm);
    const double average_decay =
        std::min(options.averaging, static_cast<double>(step) / static_cast<double>(step + 10));
    average += (1 - average_decay) * (state.parameters - average);

    if (summary.iterations++ == 0) summary.initial_score = gradient.value;
    summary.best_score +=
        (gradient.value - summary.best_score) / static_cast<double>(std::min<Index>(summary.iterations, 100));
    summary.best_iteration = state.steps();
    const double completed_fraction = static_cast<double>(state.steps()) / static_cast<double>(options.steps);
    if (options.progress && !options.progress({state.steps(), gradient.value, summary.best_score,
                                               summary.best_score, Optimiser::adam, completed_fraction})) {
      summary.reason = StopReason::cancelled;
    }
    const bool is_last = summary.reason == StopReason::cancelled || state.steps() == options.steps;
    if (!is_last && state.steps() % options.checkpoint_steps != 0) continue;
    set_parameters(model, average);
    state.average_norm = average.norm();
    model.training = state;
    if (options.checkpoint) options.checkpoint();
  }
  return summary;
}

}  // namespace memsde
