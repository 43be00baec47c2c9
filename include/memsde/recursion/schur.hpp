// Schur's algorithm: the factorisation of cholesky.hpp in O(rank) per step, for a stationary noise on equal
// steps.
//
// In that case each step adds a rank-one matrix to the memory's covariance. Two vectors then describe the
// factorisation, and one hyperbolic rotation by the partial autocorrelation advances them.
#pragma once

#include <cmath>

#include "memsde/recursion/mixture.hpp"
#include "memsde/recursion/table.hpp"

namespace memsde::detail {

/// The state of the algorithm before a step, or its cotangent, as a view of `2·rank + 1` numbers.
template <class T>
struct SchurState {
  T* gain;       // the step's gain, times its scale
  T* generator;  // the vector of the rank-one update of the memory's covariance, times the scale
  T* variance;   // the square of the step's scale

  SchurState(T* values, Index rank) : gain(values), generator(values + rank), variance(values + 2 * rank) {}
};

/// Returns the numbers of the `SchurState` before the first step. `in` is the covariance row of every step.
inline Eigen::ArrayXd initialise_schur(const CovarianceRow& in) {
  const Index rank = in.source.size();
  Eigen::ArrayXd values(2 * rank + 1);
  const SchurState state(values.data(), rank);
  map_array(state.gain, rank) = in.source;
  map_array(state.generator, rank) = in.source;
  *state.variance = in.variance;
  return values;
}

/// The adjoint of `initialise_schur`. It adds to `in_bar`.
inline void initialise_schur_vjp(const SchurState<const double>& bar, CovarianceRow& in_bar) {
  for (Index j = 0; j < in_bar.source.size(); ++j) in_bar.source[j] += bar.gain[j] + bar.generator[j];
  in_bar.variance += *bar.variance;
}

/// Writes the gain and scale of the step that starts at `state` to `out`, and the following state to `next`.
inline void advance_schur(const CovarianceRow& in, const SchurState<const double>& state,
                          const SchurState<double>& next, const TableRow<double>& out) {
  const Index rank = in.readout.size();
  const auto gain = map_array(state.gain, rank);
  const auto generator = map_array(state.generator, rank);
  const double partial_covariance = (generator * in.readout).sum();
  const double correlation = partial_covariance / *state.variance;
  *out.scale = std::sqrt(*state.variance);
  map_array(out.gain, rank) = gain * (1 / *out.scale);
  map_array(next.gain, rank) = gain - correlation * (1 - in.decay) * generator;
  map_array(next.generator, rank) = (1 - in.decay) * generator - correlation * gain;
  *next.variance = *state.variance - correlation * partial_covariance;
  // With a short memory the generator decays to zero. Flush it, because subnormal arithmetic is slow.
  if (std::abs(correlation) > 1e-100) return;
  for (Index j = 0; j < rank; ++j) {
    if (std::abs(next.generator[j]) < 1e-100 * std::abs(in.source[j])) next.generator[j] = 0;
  }
}

/// The adjoint of `advance_schur`. From the cotangents `out_bar` and `next_bar`, it writes the cotangent of
/// `state` to `bar` and adds to `in_bar`.
inline void advance_schur_vjp(const CovarianceRow& in, const SchurState<const double>& state,
                              const TableRow<const double>& out_bar, const SchurState<const double>& next_bar,
                              const SchurState<double>& bar, CovarianceRow& in_bar) {
  const Index rank = in.readout.size();
  const auto gain = map_array(state.gain, rank);
  const auto generator = map_array(state.generator, rank);
  const auto gain_bar = map_array(next_bar.gain, rank);
  const auto generator_bar = map_array(next_bar.generator, rank);
  const auto out_gain_bar = map_array(out_bar.gain, rank);
  const double precision = 1 / *state.variance;
  const double inverse_scale = std::sqrt(precision);
  const double partial_covariance = (generator * in.readout).sum();
  const double correlation = partial_covariance * precision;

  const double correlation_bar = -(gain_bar * (1 - in.decay) * generator + generator_bar * gain).sum() -
                                 *next_bar.variance * partial_covariance;
  const double partial_covariance_bar = correlation_bar * precision - *next_bar.variance * correlation;
  const auto decayed_bar = generator_bar - correlation * gain_bar;
  in_bar.readout += partial_covariance_bar * generator;
  in_bar.decay -= decayed_bar * generator;
  map_array(bar.generator, rank) = (1 - in.decay) * decayed_bar + partial_covariance_bar * in.readout;
  map_array(bar.gain, rank) = gain_bar - correlation * generator_bar + inverse_scale * out_gain_bar;
  *bar.variance = *next_bar.variance - correlation_bar * correlation * precision +
                  0.5 * inverse_scale * (*out_bar.scale - precision * (out_gain_bar * gain).sum());
}

}  // namespace memsde::detail
