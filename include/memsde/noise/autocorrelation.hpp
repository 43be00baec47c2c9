// The theoretical autocorrelation of the increments of a stationary noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "memsde/core/grid.hpp"
#include "memsde/recursion/mixture.hpp"
#include "memsde/recursion/recursive_noise.hpp"

namespace memsde {

/// Returns the correlation between two increments of length `step` at each of `lags`. A lag is the number of
/// steps between the starts of the two increments.
template <MixtureNoise Source>
Eigen::ArrayXd increment_autocorrelation(const Source& noise, const std::vector<Index>& lags,
                                         double step = 1) {
  detail::require_positive("increment_autocorrelation: step", step);
  Index steps = 1;
  for (const Index lag : lags) {
    detail::require_between("increment_autocorrelation: a lag", lag, 0, limits::steps - 1);
    steps = std::max(steps, lag + 1);
  }
  const Mixture mixture = noise.mixture(Grid::uniform(0, step * static_cast<double>(steps), steps));
  detail::CovarianceRow row(mixture.rank());
  detail::integrate_mixture(mixture, step, row);

  Eigen::ArrayXd correlations(std::ssize(lags));
  for (Index i = 0; i < correlations.size(); ++i) {
    double covariance = 0;
    for (Index j = 0; j < mixture.rank(); ++j) {
      // The factor for `level_variance` has no rate, and contributes only at lag 1.
      const double retention = j < mixture.rates.size()
                                   ? std::exp(-mixture.rates[j] * step * static_cast<double>(lags[i] - 1))
                                   : static_cast<double>(lags[i] == 1);
      covariance += row.readout[j] * retention * row.source[j];
    }
    correlations[i] = lags[i] == 0 ? 1 : covariance / row.variance;
  }
  return correlations;
}

}  // namespace memsde
