// The pilot: a regression with autoregressive Gaussian errors, which least squares fits in a few passes. It
// proposes the structure of the members and their initial parameters. It treats the tracks as one sequence
// without gaps.
#pragma once

#include <cstdint>
#include <vector>

#include "memsde/series/model/time_index.hpp"

namespace memsde::detail {

/// An autoregression, fitted by Burg's method.
struct PilotAutoregression {
  /// The partial autocorrelations up to the highest order that was tried.
  std::vector<double> partials;
  /// The order with the lowest AIC, and its log-likelihood.
  Index order = 0;
  double log_likelihood = 0;

  /// `values` has mean zero.
  PilotAutoregression(const Eigen::ArrayXd& values, Index max_order);

  /// Returns the first `count` partial autocorrelations, padded with zeros.
  std::vector<double> get_partials(Index count) const;
  /// Returns the sum of the coefficients, which is 1 for a unit root.
  double compute_persistence() const;
};

/// The pilot of one component of a model, in the units of its scaled values.
struct Pilot {
  /// The row of the time index of each value.
  std::vector<Index> rows = {};
  /// Of the constant or the drift, then of the `Regression`, and then of the seasonal mean.
  Eigen::VectorXd coefficients = {};
  /// The log-likelihood that each of those regressors adds to the ones before it.
  Eigen::VectorXd gains = {};
  /// The errors of the regression, and those errors after whitening.
  Eigen::ArrayXd residuals = {};
  Eigen::ArrayXd innovations = {};
  PilotAutoregression autoregression{{}, 0};
};

/// The pilots of all components.
struct Pilots {
  std::vector<Pilot> components;
  /// The log-likelihood in the data's units, minus half the BIC's penalty.
  double score = 0;

  /// Uses the transforms, the differencing and the regressors of `model`, but none of its parameters. `seed`
  /// dequantises ties.
  Pilots(const SeriesModel& model, const Dataset& data, std::uint64_t seed);

  /// Returns the penalty of one parameter in `score`.
  double get_parameter_penalty() const;
  /// Sets the coefficients of the season and the regression of `model`, which has the pilots' regressors.
  void copy_coefficients(SeriesModel& model) const;
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/select/pilot.ipp"
#endif
