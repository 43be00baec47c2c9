// The exact likelihood of a dataset under a series model with all its stages.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "memsde/objective/noise_density.hpp"
#include "memsde/objective/validation_split.hpp"
#include "memsde/series/likelihood/priors.hpp"
#include "memsde/series/likelihood/series_inversion.hpp"
#include "memsde/series/likelihood/series_whitening.hpp"
#include "memsde/series/likelihood/track_batches.hpp"
#include "memsde/series/model/invertibility.hpp"
#include "memsde/series/stages/regression.hpp"
#include "memsde/series/stages/scaling.hpp"

namespace memsde::detail {

/// The options of `SeriesLikelihood`.
struct SeriesLikelihoodOptions {
  /// Dequantises ties; see `ScaledData`.
  std::optional<std::uint64_t> seed = std::nullopt;
  /// The fraction of the steps that is excluded from the loss and reported as the validation loss.
  double validation = 0;
  /// The threads that evaluate neural fields. 0 uses all cores.
  Index threads = 0;
  /// Whether the objective includes `evaluate_regressor_penalty` and, for a single track,
  /// `evaluate_mean_information`.
  bool integrates_mean = false;
  /// Whether it includes `MomentTarget` if the innovations are not Gaussian.
  bool targets_moments = false;
};

/// The fit of a model to each step. Row r describes the step that starts at row r of the time index, and is
/// zero if that row ends a track. There is a column for each component.
struct SeriesResiduals {
  /// The joint log-density of all components, in the data's units.
  Eigen::ArrayXd log_densities;
  /// Independent standard normals if the model is correct.
  Eigen::ArrayXXd normal_scores;
  /// The errors of the one-step forecasts of the scaled values.
  Eigen::ArrayXXd errors;
  /// The standard deviations of those forecasts.
  Eigen::ArrayXXd deviations;
};

/// The likelihood of a dataset, as an objective for `train`. Neural fields are evaluated in `T`, and
/// everything else in double.
template <std::floating_point T>
class SeriesLikelihood {
 public:
  /// The object can evaluate any model that differs from `prototype` only in its trainable parameters.
  SeriesLikelihood(const SeriesModel& prototype, const Dataset& data, const SeriesLikelihoodOptions& options)
      : options_(options),
        time_index_(data, prototype),
        batches_(batch_tracks(time_index_, get_max_noise_step(prototype))),
        scaled_data_(prototype, data, time_index_, options.seed),
        regressors_(prototype, data, time_index_),
        observation_count_(
            static_cast<double>((time_index_.row_count() - time_index_.track_count()) * data.dimension())),
        weights_(time_index_.row_count() - 1),
        validation_weights_(weights_.size()) {
    for (Index row = 0; row < weights_.size(); ++row) {
      const bool is_validation = is_validation_step(row, options.validation);
      weights_[row] = time_index_.gap(row) > 0 && !is_validation ? 1 : 0;
      validation_weights_[row] = time_index_.gap(row) > 0 && is_validation ? 1 : 0;
    }
    weights_ /= weights_.sum() * static_cast<double>(data.dimension());
    validation_weights_ /= std::max(validation_weights_.sum(), 1.0) * static_cast<double>(data.dimension());
    for (const TrackBatch& batch : batches_)
      batch_weights_.push_back(
          batch.gather_sequences(data.dimension(), [this](Index row, Index) { return weights_[row]; }));
  }

  const TimeIndex& time_index() const { return time_index_; }
  const Eigen::ArrayXXd& scaled_values() const { return scaled_data_.values; }
  /// The number of scalar values whose density this is.
  double observation_count() const { return observation_count_; }

  /// Returns the log-likelihood of `model` on all steps, in the data's units.
  double compute_log_likelihood(const SeriesModel& model) const {
    return to_data_units(ForwardPass(model, *this).log_densities).sum() + scaled_data_.initial_log_density;
  }

  /// Returns the log-density, the normal scores and the one-step forecast errors of each step.
  SeriesResiduals compute_residuals(const SeriesModel& model) const {
    const ForwardPass pass(model, *this);
    const Eigen::ArrayXXd zeros = Eigen::ArrayXXd::Zero(weights_.size(), model.dimension());
    SeriesResiduals result{to_data_units(pass.log_densities), zeros, zeros, zeros};
    const Eigen::MatrixXd loadings = compute_loadings(model);
    for (std::size_t b = 0; b < batches_.size(); ++b) {
      const SeriesWhitening& whitening = pass.densities[b].whitening();
      const InnovationDensity& density = pass.densities[b].innovation_density();
      const Eigen::ArrayXXd scores = density.compute_normal_scores();
      batches_[b].for_each_step(model.dimension(), [&](Index sequence, Index k, Index row, Index j) {
        result.normal_scores(row, j) = scores(sequence, k);
        for (Index i = j; i < model.dimension(); ++i) {
          // The derivative of scaled component i with respect to innovation j.
          const double gain = loadings(i, j) * pass.regression.scale(row + 1, i) *
                              pass.inversion.diffusion()(row, j) * whitening.scales()[k];
          result.errors(row, i) += gain * whitening.innovations()(sequence, k);
          result.deviations(row, i) += gain * gain * density.variance(sequence, k);
        }
      });
    }
    result.deviations = result.deviations.sqrt();
    return result;
  }

  /// Returns `evaluate_mean_information` if the objective includes it, and 0 otherwise.
  double evaluate_mean_penalty(const SeriesModel& model, double weight = 1,
                               SeriesModel* model_bar = nullptr) const {
    if (!options_.integrates_mean || time_index_.track_count() > 1) return 0;
    return evaluate_mean_information(model, time_index_.step_count(0), weight, model_bar);
  }

  /// Returns the root mean square of the innovations, before any volatility. It is 1 if the diffusion has the
  /// right scale.
  double compute_innovation_scale(const SeriesModel& model) const {
    return std::sqrt(compute_innovation_moments(ForwardPass(model, *this)).second);
  }

  /// Returns the mean negative log-density of a scaled value, plus the priors and the invertibility barrier,
  /// and its gradient.
  Gradient operator()(const SeriesModel& model, Index = 0) const {
    ForwardPass pass(model, *this);
    Gradient sde_loss{-(weights_ * pass.log_densities).sum(),
                      Eigen::VectorXd::Zero(parameter_count(model.sde))};
    // The cotangent of each parameter is stored where the model stores that parameter.
    SeriesModel model_bar = model;
    for (const ParameterBlock& block : model_bar.parameters()) std::ranges::fill(block.values, 0.0);

    const Index noise_parameter_count = parameter_count(model.sde.noise);
    // The noise's gradient, followed by the cotangents of the drift's slope and of the error variance.
    Eigen::VectorXd table_gradient = Eigen::VectorXd::Zero(noise_parameter_count + 2);
    Eigen::VectorXd innovations_gradient = Eigen::VectorXd::Zero(parameter_count(model.innovations));
    Eigen::ArrayXXd increments_bar = Eigen::ArrayXXd::Zero(weights_.size(), model.dimension());
    std::optional<MomentTarget> target;
    if (options_.targets_moments && !model.innovations.is_gaussian()) {
      // The residuals of a path are its innovations. Those of a noise are its values, whose plain mean is
      // almost efficient under any memory.
      auto [mean, mean_square] = compute_innovation_moments(pass);
      if (!model.is_path()) mean = (pass.inversion.increments().colwise() * weights_).sum();
      sde_loss.value += target.emplace(model, mean, mean_square, observation_count_).penalty;
    }
    for (std::size_t b = 0; b < batches_.size(); ++b) {
      const TrackBatch& batch = batches_[b];
      Eigen::ArrayXXd target_bar;
      if (target)
        target_bar =
            batch_weights_[b] * ((model.is_path() ? target->mean_bar : 0) +
                                 2 * target->mean_square_bar * pass.densities[b].whitening().innovations());
      const Eigen::ArrayXXd bar = pass.densities[b].backward(batch_weights_[b], as_span(table_gradient),
                                                             as_span(innovations_gradient), target_bar);
      pass.densities[b].whitening().collect_gradient(model_bar.filters);
      batch.for_each_step(model.dimension(), [&](Index sequence, Index k, Index row, Index i) {
        increments_bar(row, i) = bar(sequence, k);
      });
    }
    if (target && !model.is_path()) increments_bar.colwise() += target->mean_bar * weights_;
    set_parameters(model_bar.innovations, innovations_gradient);
    sde_loss.value +=
        evaluate_innovation_priors(model.innovations, 1 / observation_count_, model_bar.innovations);

    sde_loss.parameters.tail(noise_parameter_count) = table_gradient.head(noise_parameter_count);
    Eigen::ArrayXXd states_bar =
        pass.inversion.backward(std::move(increments_bar), weights_, table_gradient[noise_parameter_count],
                                as_span(sde_loss.parameters));
    add_invertibility_barrier(model.sde, batches_.front().steps.grid, observation_count_, sde_loss);
    set_parameters(model_bar.sde, sde_loss.parameters);
    if (const std::optional<double> error_variance = get_linear_observation(model).error_variance) {
      // error_variance = (observation_scale / diffusion)², and the diffusion's bias is its logarithm.
      const double error_variance_bar = table_gradient[noise_parameter_count + 1];
      const double diffusion = pass.inversion.diffusion()(0);
      model_bar.sde.diffusion.biases(0)[0] -= 2 * *error_variance * error_variance_bar;
      model_bar.observation_scale =
          2 * model.observation_scale.value_or(0) / (diffusion * diffusion) * error_variance_bar;
    }
    Eigen::ArrayXd end_row_weights(time_index_.row_count());  // of the step that ends at each row
    end_row_weights << 0, weights_;
    pass.regression.vjp(std::move(states_bar), end_row_weights, model_bar);
    sde_loss.value += evaluate_mean_penalty(model, 1 / observation_count_, &model_bar);
    if (options_.integrates_mean)
      sde_loss.value += evaluate_regressor_penalty(model, 1 / observation_count_, model_bar);

    Gradient result{sde_loss.value, get_parameters(model_bar)};
    if (options_.validation > 0) result.validation = -(validation_weights_ * pass.log_densities).sum();
    return result;
  }

 private:
  /// Computes the log-density of each step's scaled values, and stores the intermediate values that the
  /// adjoint needs.
  struct ForwardPass {
    RegressionStage regression;
    SeriesInversion<T> inversion;
    std::deque<NoiseDensity<SeriesWhitening>> densities;  // one for each batch
    Eigen::ArrayXd log_densities;

    ForwardPass(const SeriesModel& model, const SeriesLikelihood& objective)
        : regression(model, objective.regressors_, objective.time_index_),
          inversion(model, objective.time_index_, regression.forward(objective.scaled_values()),
                    objective.options_.threads),
          log_densities(Eigen::ArrayXd::Zero(objective.weights_.size())) {
      const Eigen::ArrayXd log_jacobians =
          regression.log_jacobian().tail(log_densities.size()) + inversion.log_jacobian();
      const auto get_increment = [this](Index row, Index i) { return inversion.increments()(row, i); };
      for (const TrackBatch& batch : objective.batches_) {
        densities.emplace_back(
            SeriesWhitening(model, batch.steps, batch.gather_sequences(model.dimension(), get_increment)),
            model.innovations);
        const Eigen::ArrayXXd terms = densities.back().compute_log_densities();
        batch.for_each_step(model.dimension(), [&](Index sequence, Index k, Index row, Index i) {
          log_densities[row] += terms(sequence, k) + (i == 0 ? log_jacobians[row] : 0);
        });
      }
      if (std::isfinite(log_densities.sum())) return;
      Index row = 0;
      while (row + 1 < log_densities.size() && std::isfinite(log_densities[row])) ++row;
      throw_non_finite_density(objective.time_index_.get_time(row + 1));
    }
  };

  /// Returns the weighted mean and mean square of the innovations.
  std::pair<double, double> compute_innovation_moments(const ForwardPass& pass) const {
    std::pair<double, double> moments;
    for (std::size_t b = 0; b < batches_.size(); ++b) {
      const Eigen::ArrayXXd& innovations = pass.densities[b].whitening().innovations();
      moments.first += (batch_weights_[b] * innovations).sum();
      moments.second += (batch_weights_[b] * innovations.square()).sum();
    }
    return moments;
  }

  /// Converts log-densities of the scaled values to those of the observed values.
  Eigen::ArrayXd to_data_units(const Eigen::ArrayXd& log_densities) const {
    return (weights_ + validation_weights_ > 0)
        .select(log_densities + scaled_data_.log_jacobians.tail(weights_.size()), 0);
  }

  SeriesLikelihoodOptions options_;
  TimeIndex time_index_;
  std::vector<TrackBatch> batches_;
  ScaledData scaled_data_;
  Regressors regressors_;
  double observation_count_;
  Eigen::ArrayXd weights_;  // of each step in the loss; zero for validation steps and rows that end a track
  Eigen::ArrayXd validation_weights_;
  std::vector<Eigen::ArrayXXd> batch_weights_;  // `weights_` in the shape of each batch's sequences
};

}  // namespace memsde::detail
