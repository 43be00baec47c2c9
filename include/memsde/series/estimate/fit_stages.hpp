// The training stages of a fit: BFGS on the structural parameters, and then Adam on the networks.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "memsde/objective/marginal_objective.hpp"
#include "memsde/optimise/minimise.hpp"
#include "memsde/series/estimate/degenerate_data.hpp"
#include "memsde/series/estimate/fit_options.hpp"
#include "memsde/series/estimate/uncertainty.hpp"
#include "memsde/solve/steppers/euler.hpp"

namespace memsde::detail {

/// A model whose structural parameters, which are all but the hidden ones, have been trained.
struct TrainedModel {
  SeriesModel model;
  TrainSummary summary;
  Candidate report;
  /// The number of parameters that the BIC counts.
  double parameter_count;
  double observation_count;
  /// Whether it was trained for an ensemble.
  bool is_member;
  /// The result of `SeriesLikelihood::evaluate_mean_penalty`.
  double mean_penalty;
  /// The cost, in nats, of evidence against it that its likelihood does not show.
  double prior_cost = 0;
};

/// Returns the number of structural parameters of `model`, including those of its transforms and the times of
/// its level shifts. The three that shape the volatility's memory have priors, and count as one.
inline double count_structural_parameters(const SeriesModel& model) {
  return static_cast<double>(ParameterTransform(model, true).size() +
                             std::ssize(model.regression.shift_times)) +
         count_transform_parameters(model) - (model.innovations.volatility ? 2 : 0);
}

/// Returns the report of `model`, whose BIC counts `parameter_count` parameters.
inline Candidate make_candidate_report(const SeriesModel& model, double log_likelihood,
                                       double observation_count, double parameter_count) {
  return {model.sde.noise.family(), get_dynamics(model.sde), log_likelihood,
          parameter_count * std::log(observation_count) - 2 * log_likelihood, parts_of(model)};
}

/// Returns whether `model` has hidden parameters that `fit_structural_parameters` leaves for Adam to train.
inline bool has_networks(const SeriesModel& model) {
  return get_prior_precision(model) == 0 && ParameterTransform(model, true).size() < parameter_count(model);
}

/// The options of `fit_structural_parameters`.
struct StructuralOptions {
  std::uint64_t seed;
  std::function<bool(const Progress&)> progress;
  Index threads;
  /// Whether the starts are those of a member of an ensemble. They are close to the optimum apart from their
  /// diffusion, so that is rescaled, and BFGS starts from their curvature.
  bool is_member;
};

/// Maximises the likelihood by BFGS from each of `starts` with the hidden parameters frozen, and returns the
/// best result. A stationary noise is then trained in full, under its Gaussian prior. Networks are evaluated
/// in `T`.
template <std::floating_point T>
TrainedModel fit_structural_parameters(std::vector<SeriesModel> starts, const Dataset& data,
                                       const StructuralOptions& options) {
  const auto& [seed, progress, threads, is_member] = options;
  const SeriesLikelihood<T> likelihood(
      starts[0], data,
      {.seed = seed, .threads = threads, .integrates_mean = is_member, .targets_moments = is_member});
  const double observation_count = likelihood.observation_count();
  TrainOptions training{.optimiser = Optimiser::bfgs,
                        .max_iterations = 300,
                        // 1e-6 nats of the total log-likelihood, but no less than the rounding error.
                        .tolerance = std::max(1e-6 / observation_count, 1e-12),
                        .freeze_hidden = true,
                        .progress = progress};
  // With non-Gaussian innovations the likelihood has flat regions, where a tight tolerance dominates the run
  // time.
  if (!starts[0].innovations.is_gaussian()) training.tolerance = 1e-3 / observation_count;
  if (is_member) training.tolerance = 1e-2 / observation_count;
  const FittedSde initial_sde = starts[0].sde;
  std::size_t best = 0;
  TrainSummary summary;
  for (std::size_t i = 0; i < starts.size() && summary.reason != StopReason::cancelled; ++i) {
    Eigen::MatrixXd inverse_hessian;
    if (is_member && get_linear_dynamics(starts[i].sde)) {
      const double scale = likelihood.compute_innovation_scale(starts[i]);
      require_nonzero_errors(Eigen::ArrayXXd::Constant(1, 1, scale));
      starts[i].sde.diffusion.biases(0)[0] += std::log(scale);
      if (starts[i].observation_scale) *starts[i].observation_scale *= scale;
      inverse_hessian = estimate_inverse_hessian(starts[i], likelihood, threads);
    }
    const TrainSummary latest = minimise_objective(starts[i], likelihood, training, inverse_hessian);
    if (i == 0 || latest.best_score < summary.best_score) std::tie(best, summary) = std::pair{i, latest};
    if (latest.reason == StopReason::cancelled) summary.reason = latest.reason;
  }
  SeriesModel& model = starts[best];
  double effective_parameter_count = 0;
  if (get_prior_precision(model) > 0 && summary.reason != StopReason::cancelled) {
    // If H is outside [0.05, 0.95], reset the SDE to its initial parameters: the logistic transform saturates
    // there, so BFGS cannot move H.
    if (std::abs(get_parameters(model.sde.noise)[0] - 0.5) > 0.45) model.sde = initial_sde;
    training.freeze_hidden = false;
    training.weight_penalty = get_prior_precision(model) / observation_count;
    training.tolerance = 1e-3 / observation_count;
    summary = minimise_objective(model, likelihood, training);
    effective_parameter_count =
        LaplaceApproximation<T>(model, likelihood, threads).get_effective_parameter_count();
  }
  if (model.observation_scale) model.observation_scale = std::abs(*model.observation_scale);
  const double count = count_structural_parameters(model) + effective_parameter_count;
  Candidate report =
      make_candidate_report(model, likelihood.compute_log_likelihood(model), observation_count, count);
  const double mean_penalty = likelihood.evaluate_mean_penalty(model);
  return {std::move(model), summary, std::move(report), count, observation_count, is_member, mean_penalty};
}

/// Returns the `TrainOptions::weight_penalty` that puts a Gaussian prior of standard deviation 0.3 on each
/// network weight, for a loss that is a mean over the values of `data`.
inline double compute_weight_penalty(const Dataset& data) {
  constexpr double prior_deviation = 0.3;
  return 1 / (prior_deviation * prior_deviation * static_cast<double>(data.steps() * data.dimension()));
}

/// Throws `InvalidArgument` if `model` takes the longest gap of `data` as one Euler step, and that step is
/// unstable: reversion rate × gap > 2. The rate is the drift's secant slope over one standard deviation on
/// each side of the mean, evaluated in `T`.
template <std::floating_point T>
void require_stable_euler_steps(const SeriesModel& model, const Dataset& data) {
  const TimeIndex time_index(data, model);
  double max_gap = 0;
  for (Index row = 0; row < time_index.row_count(); ++row) max_gap = std::max(max_gap, time_index.gap(row));
  if (max_gap <= 1 || model.sde.drift.inputs() == 0 || get_max_undivided_gap(model) <= 1) return;
  const double deviation = 1 / model.sde.drift.options().input_scale;
  const Eigen::MatrixXd drifts = evaluate<T>(model.sde.drift, Eigen::RowVector2d(-deviation, deviation));
  require(
      (drifts(0) - drifts(1)) / (2 * deviation) * max_gap <= 2, "fit: the longest gap between times",
      max_gap * model.step,
      "at most twice the reversion time of the fitted drift. Use linear dynamics with the likelihood, or fit "
      "the data on one side of the gap.");
}

/// The scaled states of a single scalar track, on a grid in nominal steps: the input of the generic
/// objectives.
struct StatePath {
  Grid grid;
  /// A series of kind noise has an initial state of zero before its values.
  std::vector<double> states;

  StatePath(const SeriesModel& model, const Dataset& data)
      : grid(make_observed_steps(TimeIndex(data, model).gaps(0), HUGE_VAL).grid),
        states(data.kind == Kind::noise ? 1 : 0) {
    for (const double value : data.tracks[0].values) {
      states.push_back((to_level(data.kind, value) - model.scalings[0].centre) / model.scalings[0].scale);
    }
  }
};

/// Trains the SDE of `model` on the marginal objective (Algorithm 1 of Ozai and Nakagawa), simulating in `T`.
template <std::floating_point T>
TrainSummary fit_marginals(SeriesModel& model, const Dataset& data, const FitOptions& options) {
  const StatePath path(model, data);
  TrainOptions training = options.training;
  training.weight_penalty = compute_weight_penalty(data);
  const auto train_with_stepper = [&]<class Scheme>(Scheme) {
    const Marginal<T, 1, Scheme> objective({path.grid, path.states, Scheme::keeps_state},
                                           {.seed = options.seed, .threads = options.threads}, {});
    const auto penalised_objective = [&](const FittedSde& sde, Index iteration) {
      Gradient loss = objective(sde, iteration);
      add_invertibility_barrier(sde, path.grid, static_cast<double>(data.steps()), loss);
      return loss;
    };
    return minimise_objective(model.sde, penalised_objective, training);
  };
  return data.kind == Kind::noise ? train_with_stepper(Autoregression{}) : train_with_stepper(Euler{});
}

/// Trains all parameters of `model` on the likelihood, with the networks in `T`. Three measures limit
/// overfitting: a Gaussian prior centred on the initial weights, early stopping on validation steps, and
/// keeping the initial model unless the validation log-likelihood improves by at least 2 nats.
template <std::floating_point T>
TrainSummary fit_networks(SeriesModel& model, const Dataset& data, const FitOptions& options) {
  constexpr double validation_fraction = 0.25;
  constexpr double min_gain_nats = 2;
  const SeriesLikelihood<T> likelihood(
      model, data, {.seed = options.seed, .validation = validation_fraction, .threads = options.threads});
  TrainOptions training = options.training;
  training.weight_penalty = compute_weight_penalty(data);
  training.least_gain = min_gain_nats / (validation_fraction * likelihood.observation_count());
  return minimise_objective(model, likelihood, training);
}

}  // namespace memsde::detail
