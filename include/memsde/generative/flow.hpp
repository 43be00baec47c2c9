// A score model's probability-flow ODE, as a system for the steppers.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "memsde/generative/velocity.hpp"

namespace memsde::detail {

/// The time variable of the solvers, τ = log tan(φ/2). It follows the logarithm of the noise where that is
/// small, and φ where it is large. A change of time leaves all distributions unchanged, and in this one the
/// flow is not stiff for any Hurst exponent.
class TimeReparameterisation {
 public:
  TimeReparameterisation(const ForwardOptions& options, Index steps)
      : data_time_(-std::acosh(1 / options.least_noise)),
        prior_time_(-std::atanh(options.last_signal)),
        step_count_(static_cast<double>(steps)) {
    require_between("steps", steps, 1, limits::flow_steps);
  }

  /// Returns τ at the fractional index `step`, from the data at 0 to the prior at `steps`. The steps shorten
  /// towards the prior, where the modes separate.
  double get_time(double step) const {
    const double remaining_fraction = 1 - std::clamp(step / step_count_, 0.0, 1.0);
    return std::lerp(prior_time_, data_time_, remaining_fraction * (1 + remaining_fraction) / 2);
  }

  /// Returns cos φ and sin φ at time `tau`.
  static NoiseLevel<double> get_noise_level(double tau) { return {-std::tanh(tau), 1 / std::cosh(tau)}; }

 private:
  double data_time_;
  double prior_time_;
  double step_count_;
};

/// The ODE dy = `speed`·velocity dφ, for one thread. If `probe_count` is positive, the state has one more
/// component, which integrates the sum of the probes' quadratic forms in the velocity's Jacobian: the
/// divergence, or an estimate of it.
template <Score Source, class V>
class FlowSystem {
 public:
  FlowSystem(const ScoreModel<Source>& model, double speed, Index probe_count)
      : velocity_(model.score, probe_count > 0),
        data_dimension_(model.dimension()),
        speed_(speed),
        probes_(probe_count * data_dimension_, V(0)),
        next_state_(dimension()) {}

  Index dimension() const { return data_dimension_ + (probes_.empty() ? 0 : 1); }
  Index noise_dimension() const { return 0; }
  /// The probe vector with the given `index`, for the caller to fill. It is initially zero.
  V* probe(Index index) { return &probes_[index * data_dimension_]; }

  /// Returns workspace of `size` entries for the stepper.
  V* scratch(Index size) {
    scratch_.resize(size);
    return scratch_.data();
  }

  /// Writes to `out` the derivative of the state `y` at time `tau`, multiplied by `step`.
  void increment(double tau, double step, const V* y, const V*, V* out) {
    const NoiseLevel<double> level = TimeReparameterisation::get_noise_level(tau);
    const V angle_increment = speed_ * level.noise * step;
    const V* const velocity = velocity_(level, y);
    for (Index i = 0; i < data_dimension_; ++i) out[i] = angle_increment * velocity[i];
    if (probes_.empty()) return;
    out[data_dimension_] = 0;
    for (std::size_t i = 0; i < probes_.size(); i += data_dimension_)
      out[data_dimension_] += angle_increment * velocity_.compute_quadratic_form(&probes_[i]);
  }

  /// Advances `y` in place by one step of `stepper`.
  template <class Scheme>
  void advance(const Scheme& stepper, double start_time, double end_time, V* y) {
    const V* const no_noise = nullptr;
    stepper.step(*this, start_time, end_time - start_time, static_cast<const V*>(y), no_noise,
                 next_state_.data());
    std::copy(next_state_.begin(), next_state_.end(), y);
  }

 private:
  VelocitySelector<Source, V>::Type velocity_;
  Index data_dimension_;
  double speed_;
  std::vector<V> probes_;
  std::vector<V> next_state_;
  std::vector<V> scratch_;
};

/// Throws `Diverged` unless `value`, a result for the row `sample`, is finite.
inline void require_finite_flow(double value, Index sample) {
  if (!std::isfinite(value))
    throw Diverged(concat("sample ", sample,
                          " is not finite after the probability flow: it is too far from the model's data, "
                          "or steps is too small"));
}

}  // namespace memsde::detail
