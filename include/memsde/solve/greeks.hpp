// Estimates a payoff's mean and its pathwise derivatives, with standard errors.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "memsde/solve/gradient.hpp"
#include "memsde/solve/observers/sample_recorder.hpp"

namespace memsde {

/// The result of `greeks`.
struct Greeks {
  /// The payoff's mean, and its derivatives in the model's parameters and in the initial state.
  Gradient mean;
  /// The standard error of each entry of `mean`.
  Gradient error;
  /// The number of independent batches of paths from which the errors are estimated.
  Index samples = 0;
};

namespace detail {

/// A loss for `gradient`: returns the mean of `payoff` at the single output time, and writes `paths_bar`.
template <class T, int Size, class Payoff>
double compute_mean_payoff(const Payoff& payoff, const Paths<T>& paths, Paths<T>& paths_bar) {
  using V = Lanes<T>;
  const Index dimension = paths.dimension;
  auto evaluator = make_evaluator<V, Size>(payoff, dimension, 1, true);
  require(evaluator.shape().size == 1, "greeks: the number of the payoff's outputs", evaluator.shape().size,
          1);
  const V weight = 1 / static_cast<double>(paths.count());
  std::vector<V> x(dimension);
  std::vector<V> x_bar(dimension);
  double sum = 0;
  for (Index first = 0; first < paths.count(); first += V::size) {
    const Index active_count = std::min(V::size, paths.count() - first);
    for (Index i = 0; i < dimension; ++i)
      x[i] = gather_lanes<V>(&paths.values(first, i), dimension, active_count);
    std::fill(x_bar.begin(), x_bar.end(), V(0));
    V value;
    evaluator.vjp(paths.times[0], x.data(), &weight, &value, x_bar.data());
    for (Index i = 0; i < dimension; ++i)
      scatter_lanes(x_bar[i], active_count, &paths_bar.values(first, i), dimension);
    for (Index lane = 0; lane < active_count; ++lane) sum += value.data()[lane];
  }
  return sum / static_cast<double>(paths.count());
}

/// Returns the mean of the independent `batches` with `weights`, which sum to 1, and its standard error.
Greeks combine_batches(const std::vector<Gradient>& batches, const std::vector<double>& weights);

}  // namespace detail

/// Estimates the mean of `payoff(t, x)` and its gradient, at the single entry of `options.times` or at the
/// end of the grid. The payoff must be continuous in the state, because a pathwise derivative ignores jumps.
///
/// The backward pass returns only sums over paths, so the standard errors are estimated from up to 32 batches
/// of whole sampling groups.
template <class Model, InitialState Initial, class Payoff, Stepper Scheme = DefaultStepper,
          Executor Runner = Threads>
Greeks greeks(const Model& model, const Initial& initial, const Grid& grid, const Payoff& payoff,
              const SimulateOptions& options, const Scheme& stepper = {}, const Runner& executor = {}) {
  using Traits = detail::StateTraits<Initial>;
  using T = Traits::Scalar;
  constexpr Index max_batch_count = 32;
  detail::validate(options);
  detail::require(options.times.size() <= 1, "greeks: the size of options.times", options.times.size(),
                  "at most 1. Use gradient for a loss on several times");
  const Index group = options.sampling.group();
  const Index sample_count = detail::count_samples("greeks", options.paths, options.first_path, group, 2);
  const Index batch_count = std::min(sample_count, max_batch_count);
  const auto loss = [&payoff](const Paths<T>& paths, Paths<T>& paths_bar) {
    return detail::compute_mean_payoff<T, Traits::dimension>(payoff, paths, paths_bar);
  };

  SimulateOptions batch_options = options;
  if (batch_options.times.empty()) batch_options.times = {grid.end()};
  std::vector<Gradient> batches;
  std::vector<double> weights;
  for (Index b = 0; b < batch_count; ++b, batch_options.first_path += batch_options.paths) {
    batch_options.paths = (sample_count + b) / batch_count * group;
    batches.push_back(gradient(model, initial, grid, loss, batch_options, stepper, executor));
    weights.push_back(static_cast<double>(batch_options.paths) / static_cast<double>(options.paths));
  }
  return detail::combine_batches(batches, weights);
}

}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/solve/greeks.ipp"
#endif
