// A multivariate noise with a separate, independent noise for each component.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "memsde/noise/plan.hpp"

namespace memsde {

/// The plan of `PerComponent`: one scalar plan for each component.
template <class Plan>
struct ComponentPlans {
  using Scalar = Plan::Scalar;
  std::vector<Plan> components;

  const Grid& grid() const { return components.front().grid(); }

  /// The state size of one component, which is the maximum over the components.
  Index state_size() const {
    Index max_size = 0;
    for (const Plan& plan : components) max_size = std::max(max_size, plan.state_size());
    return max_size;
  }

  /// Returns the lowest Hurst exponent, which determines the stepper, or no value for Itô noises. Throws
  /// `InvalidArgument` if the components do not all have the same kind of integral.
  std::optional<double> hurst() const {
    std::optional<double> minimum = detail::get_pathwise_hurst(components.front(), grid());
    for (const Plan& plan : components) {
      const std::optional<double> plan_hurst = detail::get_pathwise_hurst(plan, grid());
      if (plan_hurst.has_value() != minimum.has_value())
        throw InvalidArgument(
            "PerComponent mixes Itô and pathwise noises, but all components must have the same integral");
      minimum = std::min(minimum, plan_hurst);
    }
    return minimum;
  }

  /// Applies `SparseGpPlan::filtered` to each component.
  ComponentPlans filtered() const
    requires requires(const Plan& plan) { plan.filtered(); }
  {
    ComponentPlans plans;
    for (const Plan& plan : components) plans.components.push_back(plan.filtered());
    return plans;
  }

  /// Returns a vector with a zero cotangent for each component.
  auto zero_cotangent() const {
    std::vector<decltype(components.front().zero_cotangent())> cotangents;
    cotangents.reserve(components.size());
    for (const Plan& plan : components) cotangents.push_back(plan.zero_cotangent());
    return cotangents;
  }

  /// Backpropagates each of `cotangents`, and adds to its noise's segment of `gradient`.
  template <class Source, class Cotangents>
  void prepare_vjp(const Source& source, const Cotangents& cotangents, std::span<double> gradient) const {
    for (std::size_t i = 0; i < components.size(); ++i) {
      const Index count = parameter_count(source.noises[i]);
      components[i].prepare_vjp(source.noises[i], cotangents[i], gradient.first(count));
      gradient = gradient.subspan(count);
    }
  }
};

/// One noise for each component of Z: `PerComponent{std::vector{SparseGpNoise(0.3), SparseGpNoise(0.8)}}`.
template <Noise Source>
struct PerComponent {
  std::vector<Source> noises;

  /// The parameters of each noise, with its index as a prefix of their names.
  ParameterBlocks parameters()
    requires Learnable<Source>
  {
    ParameterBlocks blocks;
    for (std::size_t i = 0; i < noises.size(); ++i)
      detail::append_parameters(blocks, detail::concat(i, "."), noises[i]);
    return blocks;
  }

  /// Replaces each exact noise by its `stepwise()` approximation.
  auto stepwise() const
    requires requires(const Source& noise) { noise.stepwise(); }
  {
    PerComponent<std::remove_cvref_t<decltype(noises.front().stepwise())>> approximations;
    for (const Source& noise : noises) approximations.noises.push_back(noise.stepwise());
    return approximations;
  }

  template <std::floating_point T>
  auto prepare(const Grid& grid) const {
    detail::require_between("PerComponent: the number of noises", std::ssize(noises), 1, limits::dimension);
    ComponentPlans<decltype(memsde::prepare<T>(noises.front(), grid))> plans;
    for (const Source& noise : noises) plans.components.push_back(memsde::prepare<T>(noise, grid));
    return plans;
  }
};

template <class Source>
PerComponent(std::vector<Source>) -> PerComponent<Source>;

}  // namespace memsde
