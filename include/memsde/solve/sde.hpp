// The model type: dX = drift(t, X) dt + diffusion(t, X) dZ.
#pragma once

#include "memsde/core/grid.hpp"
#include "memsde/core/parameters.hpp"
#include "memsde/noise/concepts.hpp"

namespace memsde {

/// The shortest and the longest time step of the data that a model was trained on. Zeros if it is untrained.
struct StepRange {
  double shortest = 0;
  double longest = 0;

  /// Returns whether every step of `grid` is within this range, up to a relative tolerance.
  bool covers(const Grid& grid) const {
    constexpr double tolerance = 1e-6;
    return grid.shortest_step() >= shortest * (1 - tolerance) &&
           grid.longest_step() <= longest * (1 + tolerance);
  }
};

/// The equation dX = drift(t, X) dt + diffusion(t, X) dZ. Each component of Z is an independent copy of
/// `noise`, unless the noise defines its components itself.
///
/// The diffusion's value determines its form: a scalar is a multiple of the identity, one value for each
/// component is a diagonal matrix, and a tuple of rows or an Eigen matrix is a full matrix.
template <class Drift, class Diffusion, Noise NoiseType>
struct Sde {
  Drift drift;
  Diffusion diffusion;
  NoiseType noise;
  /// If positive, the diffusion's outputs are a row-major matrix with this many columns. Only fields with
  /// flat outputs, such as an `Mlp`, need it.
  Index noise_dimension = 0;
  /// On a grid whose steps are in this range, the model is a discrete-time one, and the stepper's convergence
  /// is not checked.
  StepRange fitted_steps = {};
  /// Declares that the diffusion's columns commute, as when each diagonal entry depends only on its own
  /// component. Multiplicative noise with several components needs it for H ≤ 1/4 (H ≤ 1/3 with `Heun`).
  bool commuting = false;

  /// The parameters of the drift, the diffusion and the noise, in that order.
  ParameterBlocks parameters() {
    ParameterBlocks blocks;
    detail::append_parameters(blocks, "drift.", drift);
    detail::append_parameters(blocks, "diffusion.", diffusion);
    detail::append_parameters(blocks, "noise.", noise);
    return blocks;
  }
};

template <class Drift, class Diffusion, class NoiseType, class... Rest>
Sde(Drift, Diffusion, NoiseType, Rest...) -> Sde<Drift, Diffusion, NoiseType>;

}  // namespace memsde
