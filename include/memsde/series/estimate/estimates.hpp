// Expresses a fitted model's parameters in the data's units.
#pragma once

#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "memsde/nn/mlp_batch.hpp"
#include "memsde/series/model/gap_transition.hpp"
#include "memsde/series/stages/regression.hpp"

namespace memsde {

/// One named parameter of a fitted model, in the data's units.
struct Estimate {
  std::string name;
  double value;
  /// Absent if networks were trained, if it was not trained, if H is at a bound, or if the information matrix
  /// is not positive definite.
  std::optional<double> standard_error = std::nullopt;
};

namespace detail {

/// Returns the H of the fBm whose second differences have the same ratio of variances at lags 8 and 1 as
/// those of `noise`. Second differences are insensitive to the slowest memory, which is confounded with the
/// mean.
inline double compute_short_lag_hurst(const StationaryNoise& noise) {
  const Mixture mixture = noise.mixture(Grid::uniform(0, 16, 16));
  const auto compute_variance = [&](double time) {
    CovarianceRow row(mixture.rank());
    integrate_mixture(mixture, time, row);
    return row.variance;
  };
  return std::log((4 * compute_variance(8) - compute_variance(16)) /
                  (4 * compute_variance(1) - compute_variance(2))) /
         std::log(64);
}

/// Lists a model's named parameters in `estimates`. Networks are evaluated in `T`: a field at the data's
/// mean, and an NA-noise's kernel at the middle of its horizon.
template <std::floating_point T>
class EstimateExtractor {
 public:
  /// `reference` determines which parameters are listed and their order, so that the lists of slightly
  /// different models correspond. `data` supplies the names of the components and the covariates.
  EstimateExtractor(const SeriesModel& model, const SeriesModel& reference, const Dataset& data)
      : model_(model), reference_(reference), component_names_(data.components) {
    add_noise();
    add_filters();
    add_drift();
    add_scales();
    add_innovations();
    add_season();
    add_regression(data.covariate_names);
  }

  std::vector<Estimate> estimates = {};

 private:
  /// Returns the outputs of `network` with all inputs equal to `input`.
  static Eigen::MatrixXd evaluate_network(const Mlp& network, double input) {
    return evaluate<T>(network, Eigen::MatrixXd::Constant(network.inputs(), 1, input));
  }

  void add_estimate(const std::string& name, double value) { estimates.push_back({name, value}); }
  /// Appends the name of `component` to `name` if the series is a vector.
  void add_estimate(const std::string& name, Index component, double value) {
    add_estimate(model_.dimension() == 1 ? name : name + "_" + component_names_[component], value);
  }

  /// Adds the parameters of the noise, and sets `step_noise_scale_`.
  void add_noise() {
    const auto& choice = model_.sde.noise.choice;
    std::optional<double> hurst;
    if (const auto* fbm = std::get_if<FractionalNoise>(&choice)) hurst = fbm->hurst();
    if (const auto* stationary = std::get_if<StationaryNoise>(&choice))
      hurst = compute_short_lag_hurst(*stationary);
    if (hurst) add_estimate("hurst", *hurst);
    step_noise_scale_ = std::pow(time_unit_, hurst.value_or(0.5));
    if (const auto* mbm = std::get_if<MultifractionalNoise<Mlp>>(&choice)) {
      for (const auto& [name, time_fraction] :
           {std::pair{"hurst_start", 0.0}, {"hurst", 0.5}, {"hurst_end", 1.0}}) {
        add_estimate(name, evaluate_network(mbm->hurst_function().function(), time_fraction)(0));
      }
      step_noise_scale_ = 1;  // this noise is already defined in the data's time unit
    }
    if (const auto* arma = std::get_if<ArmaNoise>(&choice)) {
      add_estimate("p", arma->p() / time_unit_);
      add_estimate("q", arma->q() / time_unit_);
    }
    if (const auto* na = std::get_if<NeuralNaNoise>(&choice)) {
      for (Index j = 0; j < na->rank(); ++j) {
        const std::string suffix = na->rank() == 1 ? "" : concat("_", j + 1);
        add_estimate("rate" + suffix, evaluate_network(na->rate(), 0.5)(j) / time_unit_);
        add_estimate("gain" + suffix, na->l1() * evaluate_network(na->l2(), 0.5)(j) / time_unit_);
      }
    }
  }

  /// Adds each component's mean, drift or intercept, and the slope and reversion rate of linear dynamics.
  void add_drift() {
    const bool is_noise = model_.kind == Kind::noise;
    const double drift = evaluate_network(model_.sde.drift, 0)(0);
    const double slope = get_linear_dynamics(model_.sde).value_or(LinearDynamics{}).slope;
    const double retention = get_linear_observation(model_).retention(1);
    const double reference_retention = get_linear_observation(reference_).retention(1);
    const bool is_linear = get_dynamics(model_.sde) == Dynamics::linear;
    for (Index i = 0; i < model_.dimension(); ++i) {
      const Scaling& scaling = model_.scalings[i];
      const double offset = i == 0 ? 0 : model_.mixing.offsets[i - 1] * scaling.scale;
      const double component_drift = drift * loadings_.row(i).sum() * scaling.scale;
      const double centre = scaling.centre + offset;
      if (model_.is_differenced()) {
        add_estimate("drift", i, (component_drift + offset + scaling.trend) / time_unit_);
      } else if (is_linear) {
        add_estimate("intercept", i,
                     (component_drift - slope * centre) / time_unit_ + (is_noise ? centre : 0));
        if (std::abs(reference_retention) < 1)
          add_estimate("long_run_mean", i, centre + component_drift / (1 - retention));
      } else {
        add_estimate(is_noise ? "mean" : "drift", i, component_drift / time_unit_ + (is_noise ? centre : 0));
      }
    }
    if (!is_linear) return;
    add_estimate("slope", slope / time_unit_);
    if (reference_retention > 0 && reference_retention < 1)
      add_estimate("reversion_rate", -std::log(retention) / time_unit_);
  }

  /// Adds each component's scale and observation error, and the correlation of each pair.
  void add_scales() {
    const double diffusion = evaluate_network(model_.sde.diffusion, 0)(0);
    for (Index i = 0; i < model_.dimension(); ++i) {
      const double component_scale = model_.scalings[i].scale * loadings_.row(i).norm();
      add_estimate("scale", i, diffusion * component_scale / step_noise_scale_);
      if (model_.observation_scale)
        add_estimate("observation_scale", i, *model_.observation_scale * component_scale);
      for (Index j = 0; j < i; ++j) {
        add_estimate("correlation_" + component_names_[j], i,
                     loadings_.row(i).normalized().dot(loadings_.row(j).normalized()));
      }
    }
  }

  /// Adds the parameters of the innovations. Of the volatility's two averages, "fast" has the higher rate.
  void add_innovations() {
    if (const auto degrees_of_freedom = model_.innovations.degrees_of_freedom)
      add_estimate("degrees_of_freedom", *degrees_of_freedom);
    if (const auto skew = model_.innovations.skew) add_estimate("skew", *skew);
    if (!model_.innovations.volatility || !reference_.innovations.volatility) return;
    const Volatility& volatility = *model_.innovations.volatility;
    const bool is_ordered =
        reference_.innovations.volatility->fast_rate >= reference_.innovations.volatility->slow_rate;
    add_estimate("volatility_strength", volatility.strength);
    add_estimate("volatility_fast_share", is_ordered ? volatility.fast_share : 1 - volatility.fast_share);
    add_estimate("volatility_fast_rate", is_ordered ? volatility.fast_rate : volatility.slow_rate);
    add_estimate("volatility_slow_rate", is_ordered ? volatility.slow_rate : volatility.fast_rate);
    if (volatility.leverage) add_estimate("volatility_leverage", *volatility.leverage);
  }

  /// Adds the Fourier coefficients of the seasonal mean and log-scale.
  void add_season() {
    const auto get_term_name = [](Index j) { return concat(j % 2 == 0 ? "cos" : "sin", j / 2 + 1); };
    const Season& season = model_.season;
    for (Index i = 0; i < model_.dimension(); ++i) {
      for (Index j = 0; j < season.means.rows(); ++j) {
        add_estimate("season_" + get_term_name(j), i, season.means(j, i) * model_.scalings[i].scale);
      }
      for (Index j = 0; j < season.log_scales.rows(); ++j)
        add_estimate("season_log_scale_" + get_term_name(j), i, season.log_scales(j, i));
    }
  }

  /// Adds the coefficients of the ARMA filters.
  void add_filters() {
    for (const ArmaFilter& filter : model_.filters) {
      const auto add_coefficients = [&](const std::string& name, const std::vector<double>& partials,
                                        double sign) {
        for (int j = 0; const double coefficient : convert_to_coefficients(partials))
          add_estimate(filter.lag == 1 ? concat(name, "_", ++j) : "seasonal_" + name, sign * coefficient);
      };
      add_coefficients("ar", filter.autoregressive, 1);
      add_coefficients("ma", filter.moving_average, -1);
    }
  }

  /// Adds the trend, the coefficients of the covariates, the sizes of the level shifts and the Box-Cox power.
  void add_regression(const std::vector<std::string>& covariate_names) {
    const Regression& regression = model_.regression;
    for (Index i = 0; i < model_.dimension(); ++i) {
      Index j = 0;
      const auto add_coefficient = [&](const std::string& name) {
        const double regressor_scale =
            j < std::ssize(regression.standardisations) ? regression.standardisations[j].scale : 1;
        add_estimate(name, i, regression.coefficients(j++, i) * model_.scalings[i].scale / regressor_scale);
      };
      if (regression.has_trend) add_coefficient("trend");
      for (const std::string& name : covariate_names) add_coefficient("coefficient_" + name);
      for (std::size_t n = 1; n <= regression.shift_times.size(); ++n)
        add_coefficient(concat("level_shift_", n));
      if (!model_.box_cox.empty()) add_estimate("box_cox_power", i, model_.box_cox[i].power);
    }
  }

  const SeriesModel& model_;
  const SeriesModel& reference_;
  const std::vector<std::string>& component_names_;
  /// One model step in the data's time unit. The values of a noise count as one unit apart.
  double time_unit_ = model_.kind == Kind::noise ? 1 : model_.step;
  /// The standard deviation of the noise over one step, relative to that over one time unit.
  double step_noise_scale_ = 1;
  Eigen::MatrixXd loadings_ = compute_loadings(model_);
};

/// Returns the named parameters of `model`; see `EstimateExtractor`.
template <std::floating_point T>
std::vector<Estimate> extract_estimates(const SeriesModel& model, const SeriesModel& reference,
                                        const Dataset& data) {
  return EstimateExtractor<T>(model, reference, data).estimates;
}

}  // namespace detail
}  // namespace memsde
