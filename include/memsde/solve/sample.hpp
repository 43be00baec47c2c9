// Samples the increments or the levels of a noise, without an SDE.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "memsde/solve/simulate.hpp"

namespace memsde {
namespace detail {

/// Returns the `Tasks::identity` of `sample_increments`. A plan does not expose its parameters, so it is
/// represented by a checksum of the first path's increments.
template <ScalarPlan Plan>
std::uint64_t hash_noise_run(const Plan& plan, const SimulateOptions& options) {
  AdaptiveNoiseSource noise(plan, 1, options);
  noise.start({0, 1});
  std::vector<Lanes<typename Plan::Scalar>> increments(tile_steps);
  Checksum checksum;
  for (Index first = 0; first < plan.grid().steps(); first += tile_steps) {
    const Index count = std::min(tile_steps, plan.grid().steps() - first);
    noise.draw(first, count, increments.data());
    for (Index k = 0; k < count; ++k) checksum.add(increments[k].data()[0]);
  }
  return mix_identity(hash_grid(plan.grid()), hash_options(options), checksum.get_hash());
}

}  // namespace detail

/// Returns increments of the noise, with a row for each path and a column for each step of the plan's grid.
/// `options.times` must be empty.
template <ScalarPlan Plan, Executor Runner = Threads>
RowMatrix<typename Plan::Scalar> sample_increments(const Plan& plan, const SimulateOptions& options = {},
                                                   const Runner& executor = {}) {
  using T = Plan::Scalar;
  using PathSource = detail::SinglePathNoiseSource<Plan>;
  detail::validate(options);
  detail::require(options.times.empty(), "sample_increments: the size of options.times", options.times.size(),
                  "0. Use sample_levels to select times");
  const Index steps = plan.grid().steps();
  RowMatrix<T> result = detail::allocate_rows<T>("the size of the increments", options.paths, steps);

  const auto sample_single_paths = [&](const Block& block) {
    for (Index path = block.first; path < block.first + block.live; ++path) {
      PathSource noise(plan, options, path, 0);
      for (Index first = 0; first < steps; first += PathSource::chunk_steps) {
        std::copy_n(noise.get_increments(first), std::min(PathSource::chunk_steps, steps - first),
                    &result(path, first));
      }
    }
  };
  // With very few paths, blocks of one path distribute the work better over the threads.
  const bool has_few_paths =
      detail::prefers_single_paths<Plan>({0, detail::divide_ceil(options.paths, 2)}, options);
  const detail::BlockPartition blocks(options.paths, has_few_paths ? 1 : Lanes<T>::size);
  const auto make_worker = [&] {
    return [&, noise = detail::AdaptiveNoiseSource(plan, 1, options),
            tile = std::vector<Lanes<T>>(detail::tile_steps)](Index task) mutable {
      blocks.for_each_block(task, [&](const Block& block) {
        if (has_few_paths || detail::prefers_single_paths<Plan>(block, options))
          return sample_single_paths(block);
        noise.start(block);
        for (Index first = 0; first < steps; first += detail::tile_steps) {
          const Index count = std::min(detail::tile_steps, steps - first);
          noise.draw(first, count, tile.data());
          Tile<T>{block, first, count, 1, tile.data()}.copy_to(&result(block.first, first), steps);
        }
      });
    };
  };
  std::uint64_t identity = 0;
  if constexpr (detail::needs_identity<Runner>) identity = detail::hash_noise_run(plan, options);
  executor.run(
      Tasks{blocks.tasks(), options.threads, identity},
      [&] { return detail::RowWriter<decltype(make_worker()), T>{make_worker(), result, blocks}; },
      NoMerge{});
  return result;
}

/// Returns paths of the noise itself, which start at zero. Their dimension is the plan's component count.
template <NoisePlan Plan, Executor Runner = Threads>
Paths<typename Plan::Scalar> sample_levels(const Plan& plan, const SimulateOptions& options = {},
                                           const Runner& executor = {}) {
  const Sde<double, double, Plan> model{0.0, 1.0, plan};
  const auto simulate_from = [&](const auto& zero) {
    return simulate(model, zero, plan.grid(), options, KeepPaths{}, Euler{}, executor);
  };
  if constexpr (ScalarPlan<Plan>) {
    return simulate_from(typename Plan::Scalar{0});
  } else if constexpr (JointPlan<Plan>) {
    return simulate_from(std::vector<typename Plan::Scalar>(plan.dimension()));
  } else {
    return simulate_from(std::vector<typename Plan::Scalar>(plan.components.size()));
  }
}

}  // namespace memsde
