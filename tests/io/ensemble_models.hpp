// Ensembles that are built field by field. Between them they use every key of the model format.
#pragma once

#include "memsde/series/model/fitted_model.hpp"

namespace memsde::testing {

/// Returns an SDE with a constant diffusion, and a drift that is constant or, if `slope` is not 0, linear.
inline FittedSde make_affine_sde(AnyNoise noise, double slope) {
  Mlp drift({slope == 0 ? 0 : 1, 1});
  set_parameters(drift, Eigen::Vector2d(slope, 0.125).tail(slope == 0 ? 1 : 2));
  Mlp diffusion({0, 1}, {.output = Activation::exp});
  set_parameters(diffusion, Eigen::VectorXd::Constant(1, -0.5));
  return {drift, diffusion, std::move(noise), 0, {1, 1}};
}

/// Returns the parameters of `model` and two sigma points, which differ from them in the first parameter.
inline Eigen::MatrixXd make_sigma_points(const SeriesModel& model) {
  Eigen::MatrixXd points = get_parameters(model).replicate(1, 3);
  points(0, 1) += 0.0625;
  points(0, 2) -= 0.0625;
  return points;
}

/// Returns three members for two components and one covariate, observed on the weekdays from Monday
/// 2024-01-01 to Friday 2024-01-12. The best member has every stage.
inline FittedModel make_weekday_ensemble() {
  Dataset data(Kind::noise,
               {{.values = {3, 5, 4, 6, 2.5, 4, 0, 3, 3.5, 7, 5, 6, 4.5, 8, 6, 7.5, 5.5, 9, 7, 1.0 / 3},
                 .times = {19723, 19724, 19725, 19726, 19727, 19730, 19731, 19732, 19733, 19734},
                 .name = "north",
                 .covariates = {1, 2, 0, -1, 3, 2, 1, 4, 0.5, 2}}},
               {"x", "y"});
  data.time_unit = "days";
  data.covariate_names = {"temperature"};
  const SeriesModel basic{
      .kind = Kind::noise,
      .sde = make_affine_sde({BrownianNoise{}}, 0),
      .scalings = {{4, 2}, {5.5, 2.5}},
      .mixing = {Eigen::VectorXd::Constant(1, 0.1), Eigen::Vector2d(0.3, -0.2)},
      .regression = {.standardisations = {{1.45, 1.5}}, .coefficients = Eigen::MatrixXd{{0.2, -0.1}}},
      .closed_weekdays = 0b110'0000};

  FittedModel model{basic, data};
  model.sde = make_affine_sde({FractionalNoise(0.7)}, 0);
  model.box_cox = {{0.5, 3.5, 0.25, 0.125}, {0, 4.5, 0, 0.1}};
  model.transforms = {Transform({-5, 4, 12}, {-4, 4, 11}), Transform({-9, 5, 12}, {-8, 5, 13})};
  model.season = {5, Eigen::MatrixXd{{0.1, 0.2}, {-0.3, 0.4}}, Eigen::MatrixXd{{0.01, 0.02}, {0.03, -0.04}}};
  model.regression = {.has_trend = true,
                      .standardisations = {{19728, 4}, {1.45, 1.5}},
                      .shift_times = {19730},
                      .coefficients = Eigen::MatrixXd{{0.1, 0.2}, {0.3, 0.4}, {0.5, 0.6}}};
  model.observation_scale = 0.05;
  model.filters = {{1, {0.5, -0.2}, {0.3}, {0.45, -0.15}}, {5, {0.6}, {0.4}, {}}};
  model.innovations.degrees_of_freedom = 6;
  model.innovations.skew = -0.25;
  model.innovations.volatility = Volatility{.leverage = -0.5};
  model.alternatives = make_sigma_points(model);
  model.replaces_outliers = true;

  SeriesModel differenced = basic;
  differenced.treats_noise_as_path = true;
  differenced.trains_drift = false;
  SeriesModel reverting = basic;
  reverting.sde = make_affine_sde({BrownianNoise{}}, 0.4);
  reverting.has_stable_slope = true;
  model.other_members = {{differenced, 0.25, 0}, {reverting, 0.375, 0.125, make_sigma_points(reverting)}};
  return model;
}

/// Returns two members for a path with dates but no times, from 2024-01-01 to 2024-01-05. Only the second has
/// a Box-Cox transform.
inline FittedModel make_dated_ensemble() {
  const SeriesModel walk{.kind = Kind::path, .sde = make_affine_sde({BrownianNoise{}}, 0)};
  FittedModel model{walk, {Kind::path, {{.values = {3, 4, 3.5, 5, 6}, .dates = DateRange{19723, 19727}}}}};
  model.other_members = {{walk, 0.5, 0.25}};
  model.other_members[0].model.box_cox = {{0.25, 4, 0, 1.5}};
  return model;
}

}  // namespace memsde::testing
