// Statistical tests of residuals, which are independent standard normals if the model is correct.
#pragma once

#include <vector>

#include "memsde/core/config.hpp"

namespace memsde {

/// The result of a hypothesis test. A small `p_value` is evidence against the model.
struct TestResult {
  double statistic = 0;
  double p_value = 1;
};

/// The sample moments of residuals, and tests of their independence and normality.
struct Diagnostics {
  Index count = 0;
  double mean = 0;
  /// The standard deviation.
  double deviation = 0;
  double skewness = 0;
  double excess_kurtosis = 0;
  /// The fraction of residuals within the central 95% interval of the standard normal.
  double coverage = 0;
  /// The Ljung-Box test of autocorrelation.
  TestResult memory;
  /// The Ljung-Box test on the squared residuals.
  TestResult volatility;
  /// The Jarque-Bera test of skewness and kurtosis.
  TestResult normality;
};

/// Tests whether `residuals`, which has one array for each track, are independent standard normals.
/// Autocorrelations are taken up to lag `lags`, within tracks only. Lags with fewer than five pairs are
/// omitted. A test without usable data has statistic 0 and p-value 1.
Diagnostics diagnose(const std::vector<Eigen::ArrayXd>& residuals, Index lags = 20);

}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/stats/diagnostics.ipp"
#endif
