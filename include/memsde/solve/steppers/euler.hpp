// The `Stepper` concept, and the two first-order steppers with their adjoints.
#pragma once

#include <optional>

#include "memsde/core/errors.hpp"

namespace memsde {

/// The properties of a model and a grid that determine whether a scheme converges.
struct Roughness {
  std::optional<double> hurst;  ///< The lowest Hurst exponent of a pathwise noise. Empty for an Itô noise.
  bool additive;                ///< The diffusion does not depend on the state.
  bool commuting;               ///< The noise has one component, or the model sets `commuting`.
  Index steps;                  ///< The number of grid steps.
};

/// An integration scheme. `require_convergence(roughness)` throws if it does not converge.
///
/// `step(system, t, dt, x, dz, next)` writes the state after one step to `next`. Gradients also need
/// `step_vjp(system, t, dt, x, dz, next_bar, x_bar, dz_bar)`, which adds to its last two arguments.
template <class Candidate>
concept Stepper = requires(const Candidate& stepper, const Roughness& roughness) {
  stepper.require_convergence(roughness);
};

/// The Euler-Maruyama scheme: next = x + drift·dt + diffusion·dz. It converges to the Itô solution, and to
/// the pathwise solution if H > ½ or the noise is additive.
struct Euler {
  /// Whether `next` includes the term `x`. The objectives use this to recover increments from data.
  static constexpr bool keeps_state = true;

  static void require_convergence(const Roughness& roughness) {
    if (roughness.additive || !roughness.hurst) return;
    detail::require(
        *roughness.hurst > 0.5, "Euler: the noise's hurst", *roughness.hurst,
        "above 0.5 if the diffusion depends on the state; otherwise the scheme does not converge. Use "
        "DefaultStepper, or set model.fitted_steps to simulate the discrete-time model");
  }

  MEMSDE_MAY_CALL_HOST
  template <class System, class V>
  static MEMSDE_FLATTEN_THROUGH void step(System& system, double t, double dt, const V* x, const V* dz,
                                          V* next) {
    system.increment(t, dt, x, dz, next);
    for (Index i = 0; i < system.dimension(); ++i) next[i] += x[i];
  }

  MEMSDE_MAY_CALL_HOST
  template <class System, class V>
  static MEMSDE_PORTABLE void step_vjp(System& system, double t, double dt, const V* x, const V* dz,
                                       const V* next_bar, V* x_bar, V* dz_bar) {
    for (Index i = 0; i < system.dimension(); ++i) x_bar[i] += next_bar[i];
    system.increment_vjp(t, dt, x, dz, next_bar, x_bar, dz_bar);
  }
};

/// The discrete-time model next = drift·dt + diffusion·dz. Each value is an increment, and the fields are
/// evaluated at the previous value. It has no continuous limit, so convergence is not checked.
struct Autoregression {
  static constexpr bool keeps_state = false;

  static void require_convergence(const Roughness&) {}

  MEMSDE_MAY_CALL_HOST
  template <class System, class... Arguments>
  static MEMSDE_FLATTEN_THROUGH void step(System& system, Arguments... arguments) {
    system.increment(arguments...);
  }

  MEMSDE_MAY_CALL_HOST
  template <class System, class... Arguments>
  static MEMSDE_PORTABLE void step_vjp(System& system, Arguments... arguments) {
    system.increment_vjp(arguments...);
  }
};

}  // namespace memsde
