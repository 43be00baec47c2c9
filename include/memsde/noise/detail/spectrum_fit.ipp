// The definition of `fit_spectrum`, and its steps.
#pragma once

#include <cmath>
#include <numbers>

#include "memsde/core/errors.hpp"
#include "memsde/noise/detail/spectrum_fit.hpp"

namespace memsde::detail {

/// Returns the least-squares coefficients of the last of `columns` on the others. It uses modified
/// Gram-Schmidt, which compiles much faster than Eigen's decompositions.
inline Eigen::ArrayXd regress_last_column(Eigen::ArrayXXd columns) {
  const Index count = columns.cols() - 1;
  Eigen::ArrayXXd projections(count, count + 1);
  for (Index i = 0; i < count; ++i) {
    const double squared_norm = columns.col(i).square().sum();
    for (Index j = i + 1; j <= count; ++j) {
      projections(i, j) = (columns.col(i) * columns.col(j)).sum() / squared_norm;
      columns.col(j) -= projections(i, j) * columns.col(i);
    }
  }
  Eigen::ArrayXd solution = projections.col(count);
  for (Index j = count - 1; j > 0; --j) solution.head(j) -= solution[j] * projections.col(j).head(j);
  return solution;
}

/// Returns the spectral density of `mixture` at the angular `frequency`, ignoring `level_variance`.
inline double spectral_density(const Mixture& mixture, double frequency) {
  return mixture.white +
         2 * (mixture.weights * mixture.rates / (mixture.rates.square() + frequency * frequency)).sum();
}

/// Fits a mixture with geometrically spaced rates to `count` samples of `spectrum`, from index `first` on. It
/// minimises the sum of squared relative errors.
inline SpectrumFit fit_band(const SampledSpectrum& spectrum, Index first, Index count) {
  constexpr double rate_spacing = 0.5;
  const Eigen::ArrayXd frequencies = spectrum.frequencies.segment(first, count);
  const Eigen::ArrayXd densities = spectrum.densities.segment(first, count);
  const Index rank = static_cast<Index>(std::log(frequencies[count - 1] / frequencies[0]) / rate_spacing) + 4;
  Eigen::ArrayXd rates(rank);
  Eigen::ArrayXXd columns(count, rank + 2);
  for (Index j = 0; j < rank; ++j) {
    rates[j] = frequencies[0] * std::exp(rate_spacing * static_cast<double>(j - 1));
    columns.col(j) = 2 * rates[j] / (rates[j] * rates[j] + frequencies.square()) / densities;
  }
  columns.col(rank) = 1 / densities;
  columns.col(rank + 1) = 1;
  const Eigen::ArrayXd solution = regress_last_column(columns);

  SpectrumFit fit{.mixture = {.rates = rates, .weights = solution.head(rank), .white = solution[rank]}};
  for (Index i = 0; i < count; ++i) {
    const double error = std::abs(spectral_density(fit.mixture, frequencies[i]) / densities[i] - 1);
    if (error > fit.error || std::isnan(error)) fit.error = error;
  }
  return fit;
}

/// Returns the variance of dZ/dt that `spectrum` has, and `mixture` lacks, at frequencies below sample
/// `first`. Below the lowest sample, it extrapolates the spectrum as a power law.
inline double compute_missing_low_frequency_variance(const SampledSpectrum& spectrum, Index first,
                                                     const Mixture& mixture) {
  const Eigen::ArrayXd terms = spectrum.frequencies * spectrum.densities;
  require(terms[1] > terms[0], "the slope of the spectrum at the lowest frequency",
          std::log(terms[1] / terms[0]) / SampledSpectrum::log_spacing - 1,
          "above -1, for the increments to have a finite variance");
  double sum = terms[0] / (terms[1] / terms[0] - 1);
  for (Index i = 0; i < first; ++i) {
    sum += terms[i] - spectrum.frequencies[i] * spectral_density(mixture, spectrum.frequencies[i]);
  }
  return sum * SampledSpectrum::log_spacing / std::numbers::pi;
}

MEMSDE_DEFINITION SpectrumFit fit_spectrum(const SampledSpectrum& spectrum, double shortest_time,
                                           double longest_time) {
  const Index first = (spectrum.frequencies < 0.02 / longest_time).count();
  // Frequencies above 1/shortest_time alias into the increments, so the band ends only where they are
  // negligible.
  const double negligible =
      1e-5 * shortest_time * spectrum.densities[(spectrum.frequencies < 1 / shortest_time).count()];
  Index last = spectrum.frequencies.size() - 1;
  while (spectrum.frequencies[last] > 1e3 / shortest_time &&
         std::abs(spectrum.densities[last] - 1) < negligible * spectrum.frequencies[last]) {
    --last;
  }
  const auto [band, error] = fit_band(spectrum, first, last - first + 1);

  // Factors that decay within one step are equivalent to white noise plus a level variance.
  const Index slow_count = (band.rates < 16 / shortest_time).count();
  const Eigen::ArrayXd areas = band.weights / band.rates;
  const Index fast_count = band.rates.size() - slow_count;
  Mixture mixture{.rates = band.rates.head(slow_count + 1),
                  .weights = band.weights.head(slow_count + 1),
                  .white = band.white + 2 * areas.tail(fast_count).sum(),
                  .level_variance = -(areas / band.rates).tail(fast_count).sum()};
  // One factor that is almost constant over longest_time represents all lower frequencies.
  mixture.rates[slow_count] = 1e-8 / longest_time;
  mixture.weights[slow_count] = compute_missing_low_frequency_variance(spectrum, first, band);
  return {mixture, error};
}

}  // namespace memsde::detail
