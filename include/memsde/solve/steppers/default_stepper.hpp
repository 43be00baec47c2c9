// The default stepper, which selects a scheme that converges to the noise's integral.
#pragma once

#include <optional>

#include "memsde/noise/concepts.hpp"
#include "memsde/solve/steppers/runge_kutta.hpp"

namespace memsde {

/// Uses `Euler` for an Itô noise, for additive noise, and at a model's `fitted_steps`. Otherwise it uses
/// `Heun` for H ≥ 0.4, and `RungeKutta4` for lower H, with substeps for H < 0.25.
class DefaultStepper {
 public:
  static constexpr bool keeps_state = true;

  /// Selects the scheme for `roughness`.
  void adapt(const Roughness& roughness) {
    scheme_.reset();
    if (roughness.additive || !roughness.hurst) return;
    if (*roughness.hurst >= 0.4) {
      scheme_ = Heun();
    } else {
      scheme_ = RungeKutta4(RungeKutta::substeps_for(roughness));
    }
  }

  void require_convergence(const Roughness& roughness) const {
    scheme_ ? scheme_->require_convergence(roughness) : Euler::require_convergence(roughness);
  }

  template <class System, class... Arguments>
  MEMSDE_FLATTEN_THROUGH void step(System& system, Arguments... arguments) const {
    scheme_ ? scheme_->step(system, arguments...) : Euler::step(system, arguments...);
  }

  template <class System, class... Arguments>
  MEMSDE_PORTABLE void step_vjp(System& system, Arguments... arguments) const {
    scheme_ ? scheme_->step_vjp(system, arguments...) : Euler::step_vjp(system, arguments...);
  }

 private:
  std::optional<RungeKutta> scheme_;  // empty for Euler
};

namespace detail {

/// Returns `stepper`, adapted to the model's roughness if it has `adapt`. Throws `InvalidArgument` if it does
/// not converge. At the model's `fitted_steps` it is returned unchanged.
template <Stepper Scheme, class Model, class Fields, class Plan>
Scheme make_convergent_stepper(Scheme stepper, const Model& model, const Fields& system, const Plan& plan) {
  if (model.fitted_steps.covers(plan.grid())) return stepper;
  const Roughness roughness{.hurst = get_pathwise_hurst(plan, plan.grid()),
                            .additive = system.is_additive(),
                            .commuting = model.commuting || system.noise_dimension() == 1,
                            .steps = plan.grid().steps()};
  if constexpr (requires { stepper.adapt(roughness); }) stepper.adapt(roughness);
  stepper.require_convergence(roughness);
  return stepper;
}

}  // namespace detail
}  // namespace memsde
