// Series models with known parameters, and their exact distributions by dense linear algebra.
#pragma once

#include <numeric>
#include <ranges>
#include <tuple>
#include <vector>

#include "memsde/series/model/fitted_model.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

namespace dense {

/// Returns a model with unit scaling. Its drift is `intercept`, plus `slope` times the state if that is
/// given.
inline memsde::SeriesModel make_series_model(memsde::Kind kind, memsde::AnyNoise noise,
                                             std::optional<double> slope = {}, double intercept = 0.1,
                                             double diffusion = 0.8) {
  using memsde::Mlp;
  Mlp drift({slope ? 1 : 0, 1});
  drift.start_at(intercept);
  if (slope) drift.weights(0)[0] = *slope;
  return {kind,
          {drift,
           Mlp({0, 1}, {.output = memsde::Activation::exp}).start_at(std::log(diffusion)),
           std::move(noise),
           0,
           {1, 1}}};
}

/// A multivariate normal distribution.
struct Gaussian {
  Eigen::VectorXd mean;
  Eigen::MatrixXd covariance;

  /// Returns the marginal distribution of the entries at `indices`.
  Gaussian select_marginal(const std::vector<Index>& indices) const {
    return {mean(indices), covariance(indices, indices)};
  }

  /// Returns the distribution of all entries, conditional on those at `indices` being `values`.
  Gaussian condition_on(const std::vector<Index>& indices, const Eigen::VectorXd& values) const {
    const Gaussian observed = select_marginal(indices);
    const Eigen::MatrixXd cross_covariance = covariance(indices, Eigen::seqN(0, mean.size()));
    const Eigen::MatrixXd weights = observed.covariance.llt().solve(cross_covariance).transpose();
    Gaussian result{mean + weights * (values - observed.mean), covariance - weights * cross_covariance};
    for (const Index i : indices) {  // these are zero but for rounding error
      result.covariance.row(i).setZero();
      result.covariance.col(i).setZero();
    }
    return result;
  }
};

/// Returns the coefficients of the autoregression that has the partial autocorrelations `partials`.
inline Eigen::VectorXd compute_ar_coefficients(const std::vector<double>& partials, Index order) {
  Eigen::VectorXd coefficients = Eigen::VectorXd::Zero(order);
  for (Index p = 0; p < order; ++p) {
    for (Index i = 0, j = p - 1; i <= j; ++i, --j) {
      std::tie(coefficients[i], coefficients[j]) = std::pair{coefficients[i] - partials[p] * coefficients[j],
                                                             coefficients[j] - partials[p] * coefficients[i]};
    }
    coefficients[p] = partials[p];
  }
  return coefficients;
}

/// Returns the outputs of `filter` for `inputs`, which have a row for each step.
inline Eigen::MatrixXd apply_filter(const memsde::ArmaFilter& filter, const Eigen::MatrixXd& inputs) {
  Eigen::MatrixXd outputs = inputs;
  for (Index k = 0; k < inputs.rows(); ++k) {
    const auto add_lagged_rows = [&](const std::vector<double>& partials, const Eigen::MatrixXd& rows,
                                     double sign, Index order) {
      const Eigen::VectorXd coefficients = compute_ar_coefficients(partials, order);
      for (Index j = 1; j <= std::min(order, k / filter.lag); ++j)
        outputs.row(k) += sign * coefficients[j - 1] * rows.row(k - j * filter.lag);
    };
    if (const Index order = k / filter.lag; order < std::ssize(filter.initial)) {
      for (Index j = order; j < std::ssize(filter.initial); ++j)
        outputs.row(k) /= std::sqrt(1 - std::pow(filter.initial[j], 2));
      add_lagged_rows(filter.initial, outputs, 1, order);
    } else {
      add_lagged_rows(filter.autoregressive, outputs, 1, std::ssize(filter.autoregressive));
      add_lagged_rows(filter.moving_average, inputs, -1, std::ssize(filter.moving_average));
    }
  }
  return outputs;
}

/// Returns the distribution of a linear model's observations at times 1 to `steps`, given `start` at time 0.
/// It ignores the scaling and the regression.
inline Gaussian compute_linear_distribution(const memsde::SeriesModel& model, Index steps, double start) {
  const auto [intercept, slope, diffusion] =
      memsde::detail::get_linear_dynamics(model.sde).value_or(memsde::detail::LinearDynamics{NAN, NAN, NAN});
  const double retention = (model.is_path() ? 1 : 0) + slope;
  const double error = model.observation_scale.value_or(0);
  Eigen::MatrixXd weights = Eigen::MatrixXd::Zero(steps, steps);
  for (Index k = 0; k < steps; ++k) {
    for (Index i = 0; i <= k; ++i) weights(k, i) = std::pow(retention, k - i);
  }
  const Eigen::VectorXd start_weights = retention * weights.col(0);
  Eigen::MatrixXd noise_response = compute_response_matrix(
      memsde::prepare(model.sde.noise, Grid::uniform(0, static_cast<double>(steps), steps)));
  for (const memsde::ArmaFilter& filter : std::views::reverse(model.filters))
    noise_response = apply_filter(filter, noise_response);
  const Eigen::MatrixXd response = diffusion * weights * noise_response;
  return {intercept * weights.rowwise().sum() + start * start_weights,
          response * response.transpose() +
              error * error *
                  (Eigen::MatrixXd::Identity(steps, steps) + start_weights * start_weights.transpose())};
}

/// Returns the covariate of `add_regression` at `time`. It is linear between the times of `SeriesWithGaps`.
inline double compute_covariate(double time) { return 0.1 * std::abs(time - 12); }

/// Returns `model` with a scaling, a trend, one covariate and a level shift at time 16.
inline memsde::SeriesModel add_regression(memsde::SeriesModel model) {
  model.scalings = {{0.3, 1.5, model.is_differenced() ? 0.05 : 0}};
  model.regression = {true, {{15, 10}, {1, 0.5}}, {16}, Eigen::Vector3d(0.4, -0.7, 1.2)};
  return model;
}

/// As `compute_linear_distribution`, for a result of `add_regression`.
inline Gaussian compute_regression_distribution(const memsde::SeriesModel& model, Index steps, double start) {
  const auto compute_centre = [trend = model.scalings[0].trend](double time) {
    return 0.3 + trend * time +
           1.5 *
               (0.4 * (time - 15) / 10 - 0.7 * (compute_covariate(time) - 1) / 0.5 + (time >= 16 ? 1.2 : 0));
  };
  Gaussian distribution =
      compute_linear_distribution(model, steps, model.is_path() ? (start - compute_centre(0)) / 1.5 : 0);
  for (Index k = 0; k < steps; ++k)
    distribution.mean[k] = 1.5 * distribution.mean[k] + compute_centre(static_cast<double>(k + 1));
  distribution.covariance *= 1.5 * 1.5;
  return distribution;
}

/// Returns `series`, which has times, with the covariate of `add_regression`.
inline memsde::Dataset add_covariate(const memsde::Series& series) {
  memsde::Dataset data(series);
  data.covariate_names = {"price"};
  for (const double time : series.times) data.tracks[0].covariates.push_back(compute_covariate(time));
  return data;
}

/// Random values at a subset of the times 1 to 30. A path also has the value `start` at time 0.
struct SeriesWithGaps {
  static constexpr Index steps = 30;
  /// The observed times, minus one.
  std::vector<Index> indices;
  Eigen::VectorXd values;
  double start;
  memsde::Series series;

  SeriesWithGaps(memsde::Kind kind, bool has_gaps)
      : start(kind == memsde::Kind::noise ? 0 : 0.4), series({}, kind) {
    for (Index k = 0; k < steps; ++k) {
      if (!has_gaps || k % 9 < 3 || k % 9 == 4) indices.push_back(k);
    }
    values = draw_random_matrix(std::ssize(indices), 1, 3);
    if (kind != memsde::Kind::noise) series = {{start}, kind, {0}};
    for (Index i = 0; i < values.size(); ++i) {
      series.values.push_back(values[i]);
      series.times.push_back(static_cast<double>(indices[i] + 1));
    }
  }
};

/// Returns a model for each noise family, with and without a linear drift and observation error.
inline std::vector<memsde::SeriesModel> make_linear_models(memsde::Kind kind) {
  using namespace memsde;
  const Mlp hurst({1, 1}, {.output = Activation::sigmoid, .seed = 4});
  const NeuralNaNoise na(0.5, Mlp({1, 2}), Mlp({1, 2}, {.output = Activation::exp}), 30);
  std::vector<SeriesModel> models;
  for (const AnyNoise& noise : std::vector<AnyNoise>{{BrownianNoise{}},
                                                     {FractionalNoise(0.3)},
                                                     {ArmaNoise(0.5, -0.4)},
                                                     {na},
                                                     {MultifractionalNoise(hurst, 30)},
                                                     {StationaryNoise(1, 30, 0.7)}}) {
    for (const std::optional<double> slope : {std::optional<double>(), std::optional(-0.3)}) {
      models.push_back(make_series_model(kind, noise, slope));
      models.push_back(models.back());
      models.back().observation_scale = 0.5;
    }
  }
  return models;
}

/// Returns lists of filters: from zeros, with `initial`, a moving average, a seasonal one, and a cascade.
inline std::vector<std::vector<memsde::ArmaFilter>> make_filter_lists() {
  return {{{1, {0.6, -0.3}, {0.4}}},
          {{1, {0.6, -0.3, 0.2}, {-0.5}, {0.5, -0.1, 0.3}}},
          {{1, {}, {0.5, -0.3}}},
          {{4, {0.7}, {0.4}, {0.6}}},
          {{1, {0.5}, {-0.2, 0.3}, {0.4}}, {3, {0.8}, {0.5}}}};
}

/// Returns the series x[k] = Σ coefficients[j]·x[k − 1 − j] + ε[k] of kind noise, for standard normal ε.
inline memsde::Series draw_autoregression(const std::vector<double>& coefficients, Index length,
                                          unsigned seed = 1) {
  constexpr Index burn_in_length = 100;
  Eigen::VectorXd values = draw_random_matrix(burn_in_length + length, 1, seed);
  for (Index k = std::ssize(coefficients); k < values.size(); ++k) {
    for (Index j = 0; j < std::ssize(coefficients); ++j) values[k] += coefficients[j] * values[k - 1 - j];
  }
  return {{values.begin() + burn_in_length, values.end()}, memsde::Kind::noise};
}

/// Returns a random walk with standard normal steps, as a series of kind path.
inline memsde::Series draw_random_walk(Index length, unsigned seed = 1) {
  return {draw_autoregression({1}, length, seed).values, memsde::Kind::path};
}

/// Returns the distribution function of the standard normal at `score`.
inline double compute_normal_probability(double score) { return std::erfc(-score / std::numbers::sqrt2) / 2; }

/// Returns the density of the standard normal at `score`.
inline double compute_normal_density(double score) {
  return std::exp(-score * score / 2) / std::sqrt(2 * std::numbers::pi);
}

}  // namespace dense
