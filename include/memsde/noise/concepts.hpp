// The concepts of a noise and its plan, and uniform access to their optional members.
//
// A plan holds what a noise precomputes for one grid. It is immutable, and all paths share it.
#pragma once

#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "memsde/recursion/recursive_noise.hpp"
#include "memsde/simd/lanes.hpp"

namespace memsde {

/// The plan of a noise with one component. `step(k, state, normal)` takes a standard normal, updates a path's
/// `state_size()` state values, and returns the increment of step k. Three members are optional:
/// - `drawn_size()`: how many leading state values start as standard normals. The others start at zero.
/// - `keeps_drawn`: true if no step modifies those values, so that gradients need not store them.
/// - `start(state, active_lane_count)`: modifies the state before the first step.
template <class Plan>
concept ScalarPlan = requires(const Plan& plan, Index k, Lanes<typename Plan::Scalar>* state) {
  { plan.grid() } -> std::convertible_to<Grid>;
  { plan.state_size() } -> std::convertible_to<Index>;
  *state = plan.step(k, state, *state);
};

/// A plan that generates all `dimension()` components together, from `streams()` normals per step and a state
/// that starts at zero. `advance(first, count, state, normals, stride, increments)` takes `count` steps from
/// step `first`. It reads `normals[stream · stride + step]` and writes `increments[step][component]`. If the
/// plan has `first_hurst()`, that is the Hurst exponent of its first component, and the other components have
/// Itô integrals.
template <class Plan>
concept JointPlan = requires(const Plan& plan, Index k, Lanes<typename Plan::Scalar>* lanes) {
  { plan.grid() } -> std::convertible_to<Grid>;
  { plan.state_size() + plan.dimension() + plan.streams() } -> std::convertible_to<Index>;
  plan.advance(k, k, lanes, lanes, k, lanes);
};

/// A scalar plan that every component runs independently, a joint plan, or a list `components` with one
/// scalar plan for each component.
template <class Plan>
concept NoisePlan =
    ScalarPlan<Plan> || JointPlan<Plan> || ScalarPlan<typename decltype(Plan::components)::value_type>;

/// A noise on the recursion, a noise whose `prepare<T>(grid)` returns a plan, or a prepared plan.
template <class Candidate>
concept Noise =
    RecursiveNoise<Candidate> || NoisePlan<Candidate> || requires(const Candidate& noise, const Grid& grid) {
      { noise.template prepare<double>(grid) } -> NoisePlan;
    };

namespace detail {

/// Returns the lowest Hurst exponent of a noise or plan that is integrated pathwise, which is one that has
/// `hurst(grid)` or `hurst()`. Returns no value for any other, whose integral is Itô's.
template <class Object>
std::optional<double> get_pathwise_hurst(const Object& noise, const Grid& grid) {
  if constexpr (requires { noise.hurst(grid); }) {
    return noise.hurst(grid);
  } else if constexpr (requires { noise.hurst(); }) {
    return noise.hurst();
  } else {
    return std::nullopt;
  }
}

/// Returns the scalar plan that generates component number `component`.
template <NoisePlan Plan>
const auto& get_component_plan(const Plan& plan, [[maybe_unused]] Index component) {
  static_assert(!JointPlan<Plan>,
                "the components of the noise must be independent, so it cannot have a JointPlan");
  if constexpr (ScalarPlan<Plan>) {
    return plan;
  } else {
    return plan.components[component];
  }
}

/// Throws `InvalidArgument` unless `plan` can generate `component_count` components. A scalar plan can
/// generate any number.
template <NoisePlan Plan>
void require_component_count([[maybe_unused]] const Plan& plan, [[maybe_unused]] Index component_count) {
  if constexpr (JointPlan<Plan>) {
    require(plan.dimension() == component_count, "the number of the noise's components", plan.dimension(),
            "the number that the diffusion takes, ", component_count);
  } else if constexpr (!ScalarPlan<Plan>) {
    require(std::ssize(plan.components) == component_count, "PerComponent: the number of noises",
            plan.components.size(), "the number that the diffusion takes, ", component_count);
  }
}

/// Returns the cotangent of a component's plan. With a scalar plan, all components share one cotangent.
template <class Cotangent>
Cotangent& get_component_cotangent(Cotangent& cotangent, Index) {
  return cotangent;
}

/// The overload for `ComponentPlans`, which has one cotangent for each component.
template <class Cotangent>
Cotangent& get_component_cotangent(std::vector<Cotangent>& cotangents, Index component) {
  return cotangents[component];
}

/// Adds `source` to `total`, and sets `source` to zero. `Sums` is a number, a type whose member
/// `merge_and_clear` does this, a `Table`, an Eigen object, or a container of any of these.
template <class Sums>
void add_and_clear_sums(Sums& total, Sums& source) {
  if constexpr (Arithmetic<Sums>) {
    total += std::exchange(source, 0);
  } else if constexpr (requires { total.merge_and_clear(source); }) {
    total.merge_and_clear(source);
  } else if constexpr (requires { total.values(); }) {
    add_and_clear_sums(total.values(), source.values());
  } else if constexpr (requires { total.setZero(); }) {
    total += source;
    source.setZero();
  } else {
    for (std::size_t i = 0; i < total.size(); ++i) add_and_clear_sums(total[i], source[i]);
  }
}

/// Calls the plan's optional `start` on `state`, in which `active_count` lanes hold paths.
template <ScalarPlan Plan, class V>
void initialise_plan_state([[maybe_unused]] const Plan& plan, [[maybe_unused]] V* state,
                           [[maybe_unused]] Index active_count) {
  if constexpr (requires { plan.start(state, active_count); }) plan.start(state, active_count);
}

/// Returns the plan's optional `drawn_size()`, or 0.
template <ScalarPlan Plan>
Index drawn_size(const Plan& plan) {
  if constexpr (requires { plan.drawn_size(); }) return plan.drawn_size();
  return 0;
}

/// Returns the number of leading state values that no step modifies.
template <ScalarPlan Plan>
Index get_constant_state_size(const Plan& plan) {
  if constexpr (requires { Plan::keeps_drawn; }) return Plan::keeps_drawn ? drawn_size(plan) : 0;
  return 0;
}

}  // namespace detail

}  // namespace memsde
