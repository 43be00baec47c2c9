// The enumerations of a series model, and their names in model files and on the command line.
#pragma once

#include <array>

#include "memsde/core/enum_names.hpp"

namespace memsde {

/// The noises that `fit` supports.
enum class NoiseFamily { brownian, fbm, arma, na, mbm, stationary };

/// The form of the drift and the diffusion.
enum class Dynamics {
  constant,  // the drift and the diffusion are constants
  linear,    // the drift is affine in the state
  neural,    // both are networks of the state
};

/// The loss that `fit` minimises.
enum class Objective { likelihood, marginal };

namespace detail {

constexpr auto get_enum_names(NoiseFamily) {
  return std::array{"brownian"sv, "fbm"sv, "arma"sv, "na"sv, "mbm"sv, "stationary"sv};
}
constexpr auto get_enum_names(Dynamics) { return std::array{"constant"sv, "linear"sv, "neural"sv}; }

}  // namespace detail
}  // namespace memsde
