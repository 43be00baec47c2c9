// Gaussian noise with stationary increments, as a mixture of exponential covariances.
#pragma once

#include <array>
#include <optional>

#include "memsde/simd/elementary_functions.hpp"

namespace memsde {

/// The covariance of dZ/dt at lag τ is `white`·δ(τ) + Σ `weights[j]`·exp(−`rates[j]`·|τ|). Weights may be
/// negative if the sum is still a valid covariance. The same struct holds the cotangents of a mixture.
struct Mixture {
  Eigen::ArrayXd rates;
  Eigen::ArrayXd weights;
  double white = 0;
  /// The variance of an independent error in each level of Z, which is the limit of infinitely large rates.
  std::optional<double> level_variance = std::nullopt;

  /// The number of memory factors: one for each rate, and one for `level_variance` if it is set.
  Index rank() const { return rates.size() + (level_variance ? 1 : 0); }
};

namespace detail {

/// One step of a semiseparable covariance matrix. Increment k has the variance `variance`. For i < k,
/// increments i and k have the covariance readout[k]·(source[i] ∘ the product of 1 − decay over the steps
/// strictly between them). Each array has one entry for each memory factor.
struct CovarianceRow {
  Eigen::ArrayXd readout;
  Eigen::ArrayXd decay;
  Eigen::ArrayXd source;
  double variance = 0;

  explicit CovarianceRow(Index rank) : readout(Eigen::ArrayXd::Zero(rank)), decay(readout), source(readout) {}
};

/// Returns the functions φ1, φ2 and φ3 of exponential integrators at −y: (1 − e^−y)/y, (1 − φ1)/y and (1/2 −
/// φ2)/y.
template <class V>
MEMSDE_INLINE std::array<V, 3> phi_functions(const V& y) {
  constexpr auto series = [] {
    std::array<double, 13> terms{1.0 / 6};
    for (std::size_t i = 1; i < terms.size(); ++i) terms[i] = -terms[i - 1] / static_cast<double>(i + 3);
    return terms;
  }();
  // The upward recurrence from φ1 cancels at small y, so there it runs downwards from a series for φ3.
  const V small3 = evaluate_polynomial(y, series);
  const V small2 = 0.5 - y * small3;
  const V inverse = 1 / y;
  const V large1 = (1 - exp(-min(y, 50))) * inverse;
  const V large2 = (1 - large1) * inverse;
  const auto is_small = y < 0.5;
  return {where(is_small, 1 - y * small2, large1), where(is_small, small2, large2),
          where(is_small, small3, (0.5 - large2) * inverse)};
}

/// Calls `visit(j, φ1, φ2, φ3)` for each rate j, with the `phi_functions` of `mixture.rates[j] * step`.
template <class Visit>
MEMSDE_KERNEL void for_each_rate(const Mixture& mixture, double step, Visit visit) {
  using V = Lanes<double, 1>;
  for (Index first = 0; first < mixture.rates.size(); first += V::size) {
    const Index active_count = std::min(V::size, mixture.rates.size() - first);
    const std::array<V, 3> phi =
        phi_functions(gather_lanes<V>(&mixture.rates[first], 1, active_count) * step);
    for (Index i = 0; i < active_count; ++i)
      visit(first + i, phi[0].data()[i], phi[1].data()[i], phi[2].data()[i]);
  }
}

/// Writes to `row` the covariance row of an increment of length `step`. `row` has the rank of `mixture`.
inline void integrate_mixture(const Mixture& mixture, double step, CovarianceRow& row) {
  row.variance = mixture.white * step;
  for_each_rate(mixture, step, [&](Index j, double phi1, double phi2, double) {
    row.source[j] = step * phi1;
    row.readout[j] = mixture.weights[j] * row.source[j];
    row.decay[j] = mixture.rates[j] * row.source[j];
    row.variance += 2 * mixture.weights[j] * step * step * phi2;
  });
  if (mixture.level_variance) {
    const Index last = mixture.rates.size();
    row.source[last] = 1;
    row.readout[last] = -*mixture.level_variance;
    row.decay[last] = 1;
    row.variance += 2 * *mixture.level_variance;
  }
}

/// The adjoint of `integrate_mixture`: backpropagates the row's cotangent `bar`, and adds to `mixture_bar`.
inline void integrate_mixture_vjp(const Mixture& mixture, double step, const CovarianceRow& bar,
                                  Mixture& mixture_bar) {
  mixture_bar.white += bar.variance * step;
  for_each_rate(mixture, step, [&](Index j, double phi1, double phi2, double phi3) {
    const double weight = mixture.weights[j];
    const double source_bar = bar.source[j] + weight * bar.readout[j];
    const double retention = 1 - mixture.rates[j] * step * phi1;
    mixture_bar.weights[j] += step * (bar.readout[j] * phi1 + 2 * bar.variance * step * phi2);
    mixture_bar.rates[j] += step * (bar.decay[j] * retention + step * source_bar * (phi2 - phi1) +
                                    2 * bar.variance * weight * step * step * (2 * phi3 - phi2));
  });
  if (mixture.level_variance) {
    const double level_variance_bar = 2 * bar.variance - bar.readout[mixture.rates.size()];
    mixture_bar.level_variance = mixture_bar.level_variance.value_or(0) + level_variance_bar;
  }
}

/// Returns a mixture of zeros with the shape of `mixture`, to accumulate its cotangents.
inline Mixture zeros_like(const Mixture& mixture) {
  Mixture zeros{.rates = Eigen::ArrayXd::Zero(mixture.rates.size()),
                .weights = Eigen::ArrayXd::Zero(mixture.rates.size())};
  if (mixture.level_variance) zeros.level_variance = 0;
  return zeros;
}

}  // namespace detail
}  // namespace memsde
