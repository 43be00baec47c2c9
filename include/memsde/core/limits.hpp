// The largest sizes that the library accepts. Larger arguments throw `InvalidArgument`.
#pragma once

#include "memsde/core/config.hpp"

namespace memsde::limits {

/// Steps of a grid, and values of a series.
inline constexpr Index steps = 100'000'000;
/// Paths of a simulation.
inline constexpr Index paths = 1'000'000'000'000;
/// Components of the state, and units of a network layer.
inline constexpr Index dimension = 65'536;
/// Channels of a `ConvNet`.
inline constexpr Index channels = 1024;
/// Memory factors of a noise.
inline constexpr Index rank = 256;
/// Parameters of a network.
inline constexpr Index network_parameters = 100'000'000;
/// Steps of `ExactFractionalNoise`.
inline constexpr Index circulant_steps = 16'777'216;
/// Steps of a method that stores a matrix over all pairs of steps, such as `ExactMultifractionalNoise`.
inline constexpr Index dense_steps = 16'384;
/// Steps of `SparseGpNoise` and of a `ForwardProcess`.
inline constexpr Index sparse_steps = 65'536;
/// Steps of a latent SDE.
inline constexpr Index latent_steps = 1'000'000;
/// Inducing points of `SparseGpNoise`.
inline constexpr Index inducing_points = 1024;
/// Components of a fitted vector series.
inline constexpr Index series_components = 16;
/// Harmonics of a season.
inline constexpr Index harmonics = 30;
/// The order of each polynomial of an ARMA filter.
inline constexpr Index arma_order = 32;
/// Steps in the period of a stochastic season.
inline constexpr Index seasonal_lag = 400;
/// Members of an ensemble.
inline constexpr Index members = 64;
/// Covariates of a series.
inline constexpr Index covariates = 100;
/// Level shifts in a series model.
inline constexpr Index level_shifts = 16;
/// Steps in one gap of a series.
inline constexpr Index gap_steps = 1'000'000;
/// Steps in all gaps of one track.
inline constexpr Index unobserved_steps = 10'000'000;
/// Steps of a forecast.
inline constexpr Index horizon = 100'000;
/// Samples in a score model's batch.
inline constexpr Index batch = 1'000'000;
/// Solver steps of a score model.
inline constexpr Index flow_steps = 1'000'000;
/// Threads of one call.
inline constexpr Index threads = 1024;
/// Bytes of one result array.
inline constexpr Index array_bytes = Index{256} << 30;

}  // namespace memsde::limits
