// The model that `fit` returns. It has one type, whichever noise, dynamics and parts were selected at run
// time.
#pragma once

#include <cmath>
#include <optional>
#include <variant>
#include <vector>

#include "memsde/noise/arma.hpp"
#include "memsde/noise/brownian.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/noise/innovations.hpp"
#include "memsde/noise/multifractional.hpp"
#include "memsde/noise/na.hpp"
#include "memsde/noise/stationary.hpp"
#include "memsde/series/model/model_enums.hpp"
#include "memsde/series/stages/arma_filter.hpp"
#include "memsde/series/stages/box_cox.hpp"
#include "memsde/series/stages/transform.hpp"
#include "memsde/solve/sde.hpp"
#include "memsde/stats/dataset.hpp"

namespace memsde {

/// A noise whose family is selected at run time.
struct AnyNoise {
  /// The alternatives are in the order of `NoiseFamily`.
  std::variant<BrownianNoise, FractionalNoise, ArmaNoise, NeuralNaNoise, MultifractionalNoise<Mlp>,
               StationaryNoise>
      choice;

  NoiseFamily family() const { return static_cast<NoiseFamily>(choice.index()); }

  /// Returns the Hurst exponent of the noise's paths on `grid`, if the noise reports one.
  std::optional<double> hurst(const Grid& grid) const;

  ParameterBlocks parameters();
};

/// The SDE of a series model. A constant field is an `Mlp` without inputs, and a linear one has no hidden
/// layer.
using FittedSde = Sde<Mlp, Mlp, AnyNoise>;

/// Classifies the fields of `sde` by the shape of their networks.
inline Dynamics get_dynamics(const FittedSde& sde) {
  const bool has_affine_drift = sde.drift.layers() == 1 && sde.drift.options().output == Activation::identity;
  const bool has_constant_diffusion = sde.diffusion.layers() == 1 && sde.diffusion.inputs() == 0 &&
                                      sde.diffusion.options().output == Activation::exp;
  if (!has_affine_drift || !has_constant_diffusion) return Dynamics::neural;
  return sde.drift.inputs() == 0 ? Dynamics::constant : Dynamics::linear;
}

/// A component's state is (level − centre − trend·time) / scale. The levels of a log-path are logarithms.
struct Scaling {
  double centre = 0;
  double scale = 1;
  double trend = 0;
};

/// The Fourier series of the seasonal mean and log-scale, with `period` in the data's time unit. Each matrix
/// has a column for each component, with the coefficients of cos 1, sin 1, cos 2, sin 2 and so on.
struct Season {
  double period = 0;
  Eigen::MatrixXd means = {};
  Eigen::MatrixXd log_scales = {};
};

/// The terms of the mean other than the constant and the season. Its regressors are the time, if `has_trend`,
/// then each covariate, and then a step from 0 to 1 at each of `shift_times`.
struct Regression {
  /// The regressor of the time or of a covariate is (value − centre) / scale.
  struct Standardisation {
    double centre = 0;
    double scale = 1;
  };

  bool has_trend = false;
  /// One for the time if `has_trend`, and then one for each covariate.
  std::vector<Standardisation> standardisations = {};
  /// The first time at each new level.
  std::vector<double> shift_times = {};
  /// A row for each regressor and a column for each component, in units of the state.
  Eigen::MatrixXd coefficients = {};

  Index covariate_count() const { return std::ssize(standardisations) - (has_trend ? 1 : 0); }
  Index regressor_count() const { return std::ssize(standardisations) + std::ssize(shift_times); }
};

/// The affine map that turns a vector's components into independent copies of one SDE. It leaves the first
/// component unchanged, so it stores nothing for that one.
struct Mixing {
  /// The offset of the mean, or of the drift, of each component after the first.
  Eigen::VectorXd offsets = {};
  /// The rows after the first of a lower triangular matrix, packed, with the diagonal stored as logarithms.
  Eigen::VectorXd weights = {};

  /// Returns the index in `weights` of the first entry in the row of `component`.
  static Index row_start(Index component) { return component * (component + 1) / 2 - 1; }

  double log_diagonal(Index i) const { return i == 0 ? 0 : weights[row_start(i) + i]; }
  /// Returns the matrix entry in row `i` and column `j`, for `j` ≤ `i`.
  double operator()(Index i, Index j) const {
    return i == j ? std::exp(log_diagonal(i)) : weights[row_start(i) + j];
  }
};

/// A generative model of a series. Its stages, from the observations to the random source, are Box-Cox,
/// differencing, the spline transform, the scaling, the season and the regression, the mixing, the
/// observation error, the SDE, the ARMA filters of its noise, and the innovations that drive that noise.
struct SeriesModel {
  /// The kind of the data.
  Kind kind;
  /// Its time is measured in units of `step`, from the start of a track.
  FittedSde sde;
  /// The nominal step between observations, in the data's time unit.
  double step = 1;
  /// One for each component.
  std::vector<Scaling> scalings = {{}};
  /// Empty, or one for each component.
  std::vector<Transform> transforms = {};
  Season season = {};
  Mixing mixing = {};
  /// The standard deviation of the observation error, in units of the state.
  std::optional<double> observation_scale = std::nullopt;
  Innovations innovations = {};
  /// Empty, or one for each component. A log-path has none.
  std::vector<BoxCox> box_cox = {};
  Regression regression = {};
  /// In order from the state equation to the noise.
  std::vector<ArmaFilter> filters = {};
  /// Whether data of kind noise are modelled as a path, which is conditional on its first value.
  bool treats_noise_as_path = false;
  /// Whether the constant term of the drift is a parameter. If not, it keeps its value.
  bool trains_drift = true;
  /// Whether the slope of a linear drift is restricted to the values that are not explosive.
  bool has_stable_slope = false;
  /// Bit d is set if no time passes on weekday d, where Monday is 0. Times are then days since 1970-01-01.
  unsigned closed_weekdays = 0;

  Index dimension() const { return std::ssize(scalings); }

  /// Returns whether the state starts at the first value and accumulates its increments.
  bool is_path() const { return kind != Kind::noise || treats_noise_as_path; }

  /// Returns whether the transform and the season act on increments rather than levels. They act on whichever
  /// is stationary, so this is true for a path with constant dynamics.
  bool is_differenced() const { return is_path() && get_dynamics(sde) == Dynamics::constant; }

  ParameterBlocks parameters();
};

/// A member of a `FittedModel` other than the best.
struct EnsembleMember {
  SeriesModel model;
  /// The fraction of a forecast's paths that it supplies.
  double weight = 0;
  /// The fraction of the series from `generate` that it supplies.
  double scenario_weight = 0;
  /// As in `FittedModel`.
  Eigen::MatrixXd alternatives = {};
};

/// An ensemble of series models with their data. The base class is the best member.
struct FittedModel : SeriesModel {
  /// The data, including any holdout. Scenarios take their first value and times from it, and forecasts their
  /// history.
  Dataset data;
  /// The fitted parameters in column 0. The other columns are sigma points, which have the parameters'
  /// estimated covariance.
  Eigen::MatrixXd alternatives = {};
  /// The model from which forecasts take their mean. Only a file of format 2 can supply one.
  std::optional<SeriesModel> mean_model = std::nullopt;
  /// The best member has the weights that these leave. They are ignored if the best member's parameters no
  /// longer equal column 0 of `alternatives`.
  std::vector<EnsembleMember> other_members = {};
  /// Whether isolated outliers in a history are replaced before the model is applied to it.
  bool replaces_outliers = false;
};

namespace detail {

/// Constant or linear dynamics: the drift is intercept + slope·x, and the diffusion is constant.
struct LinearDynamics {
  double intercept;
  double slope;
  double diffusion;
};

/// Returns the coefficients of `sde`, or nothing if its dynamics are neural.
inline std::optional<LinearDynamics> get_linear_dynamics(const FittedSde& sde) {
  if (get_dynamics(sde) == Dynamics::neural) return std::nullopt;
  const double slope =
      sde.drift.inputs() == 0 ? 0 : sde.drift.weights(0)[0] * sde.drift.options().input_scale;
  return LinearDynamics{sde.drift.biases(0)[0], slope, std::exp(sde.diffusion.biases(0)[0])};
}

}  // namespace detail
}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/model/fitted_model.ipp"
#endif
