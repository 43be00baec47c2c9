// Heun's scheme and the classical Runge-Kutta scheme, applied to the piecewise linear interpolant of the
// noise.
#pragma once

#include <algorithm>
#include <array>

#include "memsde/solve/steppers/euler.hpp"

namespace memsde {

/// A Butcher tableau with one subdiagonal: the input of stage s is the state plus `offsets[s]` times the
/// increment of stage s − 1. The result is the state plus the increments' sum with `weights`.
struct Tableau {
  Index stages;
  std::array<double, 4> offsets;
  std::array<double, 4> weights;
};

/// The base of `Heun` and `RungeKutta4`. They converge to the pathwise solution, which for H = ½ is the
/// Stratonovich solution.
class RungeKutta {
 public:
  /// Throws `InvalidArgument` if the scheme does not converge. For rough noise the error is dominated by the
  /// lowest even power of the increments that the scheme does not match: the fourth for Heun, and the sixth
  /// for order four. If the diffusion's columns do not commute, the omitted Lévy areas also limit H.
  void require_convergence(const Roughness& roughness) const {
    if (roughness.additive) return;
    if (!roughness.hurst) {
      throw InvalidArgument(
          "the noise has an Itô integral, but a Runge-Kutta stepper converges to the Stratonovich solution. "
          "Use Euler");
    }
    const bool is_fourth_order = tableau_.stages == 4;
    const double hurst = *roughness.hurst;
    detail::require(
        roughness.commuting || hurst > (is_fourth_order ? 0.25 : 1.0 / 3), "the noise's hurst", hurst,
        "above ", is_fourth_order ? "1/4, below which no scheme converges," : "1/3 for Heun",
        " if the noise has several components and the diffusion may depend on the state. Set "
        "model.commuting if the diffusion's columns commute, as they do if it is independent of the state");
    if (!is_fourth_order) {
      detail::require(hurst > 0.25, "the noise's hurst", hurst,
                      "above 1/4 for Heun; DefaultStepper supports lower values");
    } else if (hurst <= 1.0 / 6) {
      detail::require(substeps_ >= substeps_for(roughness), "RungeKutta4: substeps", substeps_, "at least ",
                      substeps_for(roughness), " on this grid, unless hurst is above 1/6");
    }
  }

  /// Returns the substep count for which the error of order four, steps^(1 − 6H) / substeps⁵, is steps^−½.
  static Index substeps_for(const Roughness& roughness) {
    const double exponent = 0.3 - 1.2 * roughness.hurst.value_or(0.5);
    return static_cast<Index>(std::ceil(std::pow(static_cast<double>(roughness.steps), exponent)));
  }

  /// Writes the state after one grid step to `next`.
  MEMSDE_MAY_CALL_HOST
  template <class System, class V>
  MEMSDE_PORTABLE void step(System& system, double t, double dt, const V* x, const V* dz, V* next) const {
    const Index dimension = system.dimension();
    const Workspace<V> workspace = prepare_workspace(system, dz);
    std::copy_n(x, dimension, next);
    for (Index substep = 0; substep < substeps_; ++substep)
      advance_substep(system, t, dt, substep, workspace, workspace.inputs, next);
  }

  /// The adjoint of `step`. Recomputes the stage inputs, then adds to `x_bar` and `dz_bar`.
  MEMSDE_MAY_CALL_HOST
  template <class System, class V>
  MEMSDE_PORTABLE void step_vjp(System& system, double t, double dt, const V* x, const V* dz,
                                const V* next_bar, V* x_bar, V* dz_bar) const {
    const Index dimension = system.dimension();
    const Index noise_dimension = system.noise_dimension();
    const Workspace<V> workspace = prepare_workspace(system, dz);
    std::copy_n(x, dimension, workspace.state);
    for (Index substep = 0; substep < substeps_; ++substep) {
      advance_substep(system, t, dt, substep, workspace,
                      workspace.inputs + substep * tableau_.stages * dimension, workspace.state);
    }
    V* const state_bar = workspace.state;
    std::copy_n(next_bar, dimension, state_bar);
    std::fill_n(workspace.dz_bar, noise_dimension, V(0));
    for (Index substep = substeps_ - 1; substep >= 0; --substep) {
      std::copy_n(state_bar, dimension, workspace.end_bar);
      std::fill_n(workspace.input_bar, dimension, V(0));
      for (Index stage = tableau_.stages - 1; stage >= 0; --stage) {
        const double next_offset = stage + 1 < tableau_.stages ? tableau_.offsets[stage + 1] : 0;
        for (Index i = 0; i < dimension; ++i) {
          workspace.increment[i] =
              workspace.end_bar[i] * tableau_.weights[stage] + workspace.input_bar[i] * next_offset;
          workspace.input_bar[i] = 0;
        }
        system.increment_vjp(get_stage_time(t, dt, substep, stage), dt * substep_fraction(),
                             workspace.inputs + (substep * tableau_.stages + stage) * dimension, workspace.dz,
                             workspace.increment, workspace.input_bar, workspace.dz_bar);
        for (Index i = 0; i < dimension; ++i) state_bar[i] += workspace.input_bar[i];
      }
    }
    for (Index i = 0; i < dimension; ++i) x_bar[i] += state_bar[i];
    for (Index j = 0; j < noise_dimension; ++j) dz_bar[j] += workspace.dz_bar[j] * substep_fraction();
  }

 protected:
  RungeKutta(const Tableau& tableau, Index substeps) : tableau_(tableau), substeps_(substeps) {
    detail::require_between("substeps", substeps, 1, 1000);
  }

 private:
  /// Pointers into the system's scratch buffer.
  template <class V>
  struct Workspace {
    V* dz;  // the noise increment of one substep
    V* dz_bar;
    V* increment;  // the current stage's increment, or its cotangent in the backward pass
    V* state;      // the current state, or its cotangent in the backward pass
    V* end_bar;    // the cotangent of the state after the current substep
    V* input_bar;  // the cotangent of the current stage's input
    V* inputs;     // the stage inputs, [substep][stage][component]
  };

  MEMSDE_PORTABLE double substep_fraction() const { return 1 / static_cast<double>(substeps_); }

  MEMSDE_PORTABLE double get_stage_time(double t, double dt, Index substep, Index stage) const {
    return t + dt * substep_fraction() * (static_cast<double>(substep) + tableau_.offsets[stage]);
  }

  /// Partitions the system's scratch buffer, and sets the substep's increment from `dz`.
  MEMSDE_MAY_CALL_HOST
  template <class System, class V>
  MEMSDE_PORTABLE Workspace<V> prepare_workspace(System& system, const V* dz) const {
    const Index dimension = system.dimension();
    const Index noise_dimension = system.noise_dimension();
    V* const memory = system.scratch(2 * noise_dimension + (4 + substeps_ * tableau_.stages) * dimension);
    for (Index j = 0; j < noise_dimension; ++j) memory[j] = dz[j] * substep_fraction();
    V* const state_buffers = memory + 2 * noise_dimension;
    return {memory,
            memory + noise_dimension,
            state_buffers,
            state_buffers + dimension,
            state_buffers + 2 * dimension,
            state_buffers + 3 * dimension,
            state_buffers + 4 * dimension};
  }

  /// Advances `state` by one substep, and stores each stage's input in `inputs`.
  MEMSDE_MAY_CALL_HOST
  template <class System, class V>
  MEMSDE_PORTABLE void advance_substep(System& system, double t, double dt, Index substep,
                                       const Workspace<V>& workspace, V* inputs, V* state) const {
    const Index dimension = system.dimension();
    for (Index stage = 0; stage < tableau_.stages; ++stage) {
      V* const input = inputs + stage * dimension;
      for (Index i = 0; i < dimension; ++i)
        input[i] = stage == 0 ? state[i] : inputs[i] + workspace.increment[i] * tableau_.offsets[stage];
      system.increment(get_stage_time(t, dt, substep, stage), dt * substep_fraction(), input, workspace.dz,
                       workspace.increment);
      for (Index i = 0; i < dimension; ++i) state[i] += workspace.increment[i] * tableau_.weights[stage];
    }
  }

  Tableau tableau_;
  Index substeps_;
};

/// Heun's scheme, of order two.
struct Heun : RungeKutta {
  Heun() : RungeKutta({2, {0, 1}, {0.5, 0.5}}, 1) {}
};

/// The classical scheme of order four, with `substeps` equal substeps in each grid step.
struct RungeKutta4 : RungeKutta {
  explicit RungeKutta4(Index substeps = 1)
      : RungeKutta({4, {0, 0.5, 0.5, 1}, {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}}, substeps) {}
};

}  // namespace memsde
