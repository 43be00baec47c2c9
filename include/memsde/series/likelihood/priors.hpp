// The terms that a series model's objective adds to its likelihood.
#pragma once

#include <cmath>

#include "memsde/series/model/fitted_model.hpp"

namespace memsde::detail {

/// Returns `weight` times the negative log prior density of `innovations`, up to a constant, and adds its
/// derivatives to `bar`. The likelihood is flat in these parameters towards the ends of their ranges. The
/// priors give it one maximum, and are worth about as much as a few values.
inline double evaluate_innovation_priors(const Innovations& innovations, double weight, Innovations& bar) {
  double penalty = 0;
  const auto add_log_normal = [&](double value, double median, double deviation, double& value_bar) {
    const double score = std::log(value / median) / deviation;
    penalty += 0.5 * score * score;
    value_bar += weight * score / (deviation * value);
  };
  const auto add_logit_normal = [&](double value, double median, double deviation, double& value_bar) {
    double odds_bar = 0;
    add_log_normal(value / (1 - value), median / (1 - median), deviation, odds_bar);
    value_bar += odds_bar / ((1 - value) * (1 - value));
  };
  if (innovations.degrees_of_freedom && bar.degrees_of_freedom)
    add_log_normal(*innovations.degrees_of_freedom - 2, 6, 1.5, *bar.degrees_of_freedom);
  if (innovations.volatility && bar.volatility) {
    const Volatility& volatility = *innovations.volatility;
    const Volatility median;
    add_logit_normal(volatility.strength, median.strength, 1.5, bar.volatility->strength);
    add_logit_normal(volatility.fast_share, median.fast_share, 1.5, bar.volatility->fast_share);
    add_logit_normal(volatility.fast_rate, median.fast_rate, 1, bar.volatility->fast_rate);
    add_logit_normal(volatility.slow_rate, median.slow_rate, 1, bar.volatility->slow_rate);
  }
  return weight * penalty;
}

/// A penalty that ties the mean and the long-run variance of a model with non-Gaussian innovations to their
/// Gaussian estimates, for which the residuals have mean 0 and the innovations variance 1. The variance's
/// part is known as variance targeting.
///
/// Such a likelihood discounts large values and volatile periods. Unless the model is exact, its drift is
/// then that of the calm periods, and its long-run variance that of the first values. The Gaussian estimates
/// are consistent anyway.
struct MomentTarget {
  double penalty = 0;
  double mean_bar = 0;
  double mean_square_bar = 0;

  /// `mean` is that of `count` residuals, and `mean_square` that of their innovations. The penalty is divided
  /// by `count`.
  MomentTarget(const SeriesModel& model, double mean, double mean_square, double count) {
    constexpr double mean_tolerance = 0.3;      // in standard errors of the mean
    constexpr double variance_tolerance = 0.1;  // in its logarithm
    if (model.trains_drift) mean_bar = mean / (mean_tolerance * mean_tolerance);
    penalty = 0.5 * mean * mean_bar;
    if (!model.innovations.volatility) return;
    const double score = std::log(mean_square) / variance_tolerance;
    penalty += 0.5 * score * score / count;
    mean_square_bar = score / (variance_tolerance * mean_square * count);
  }
};

/// Returns `weight` times two further terms for a model with many regressors, and adds their derivatives to
/// `model_bar`. One gives the variance the divisor n − k instead of n, for the k coefficients of the season
/// and the covariates. The other keeps a stochastic season from moving away from the values that it has seen,
/// which only overfits those coefficients.
double evaluate_regressor_penalty(const SeriesModel& model, double weight, SeriesModel& model_bar);

/// Returns `weight` times half the log-determinant of the information that `step_count` steps of `model` have
/// on the coefficients of its mean, relative to that of white noise. Adds the derivatives to `model_bar`
/// unless that is null.
///
/// Subtracting this from the log-likelihood integrates those coefficients out, as restricted maximum
/// likelihood does. Without it, the fitted mean absorbs the slowest variation, so memory is underestimated
/// and a drift or a season that changes slowly appears constant. Each slow regressor is approximated by a
/// constant.
double evaluate_mean_information(const SeriesModel& model, Index step_count, double weight,
                                 SeriesModel* model_bar);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/likelihood/priors.ipp"
#endif
