// The options and the result of `forecast`. Include it through fit/forecast.hpp.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "memsde/core/config.hpp"

namespace memsde {

/// The options of `forecast`.
struct ForecastOptions {
  /// The number of nominal steps to forecast.
  Index horizon = 1;
  /// The probabilities of the quantiles, each strictly between 0 and 1.
  std::vector<double> probabilities = {0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975};
  /// The number of sample paths to return.
  Index scenarios = 0;
  /// The number of paths from which the mean, the standard deviation and the quantiles are computed. 0
  /// selects 20,000, or fewer beyond 1,000 entries.
  Index paths = 0;
  std::uint64_t seed = 0;
  /// 0 uses all cores.
  Index threads = 0;
  /// Whether to include the uncertainty of the fitted parameters.
  bool parameter_uncertainty = true;
  /// The name of the track to continue. Empty selects the longest.
  std::string track = {};
  /// If not empty, replaces `horizon` with these increasing times after the last observation.
  std::vector<double> times = {};
  /// If the model has covariates, their values at each time to forecast, in the order of
  /// `Trajectory::covariates`. Further rows are ignored.
  std::vector<double> covariates = {};
};

/// The predictive distribution of future values. An entry is one component at one of `times`, in the order of
/// `Trajectory::values`.
struct Forecast {
  std::vector<double> times;
  std::vector<double> probabilities;
  /// The mean of each entry.
  Eigen::VectorXd mean = {};
  /// The standard deviation of each entry.
  Eigen::VectorXd sd = {};
  /// A row for each entry, and a column for each probability.
  Eigen::MatrixXd quantiles = {};
  /// A row for each sample path, and a column for each entry.
  RowMatrix<double> scenarios = {};
  /// In the shape of `quantiles`: the mean of the values below the quantile if its probability is at most ½,
  /// and of those above it otherwise.
  Eigen::MatrixXd expected_shortfall = {};
};

}  // namespace memsde
