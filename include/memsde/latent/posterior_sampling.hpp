// Samples a latent SDE's posterior paths at the requested times, with or without observation errors.
#pragma once

#include <array>
#include <cmath>

#include "memsde/exec/threads.hpp"
#include "memsde/latent/posterior_pass.hpp"
#include "memsde/solve/observers/paths.hpp"

namespace memsde::detail {

/// Draws the observation errors of scale 1 at grid index `k`, with one path of `block` in each lane. The sum
/// of two products of standard normals is exactly Laplace distributed.
template <class V>
V draw_observation_errors(ObservationLaw distribution, const Normals& source, const Block& block, Index k) {
  std::array<V, steps_per_counter> normals;
  source.draw_across_paths(block.first, block.live, k * steps_per_counter, steps_per_counter, normals.data());
  return distribution == ObservationLaw::gaussian ? normals[0]
                                                  : normals[0] * normals[1] + normals[2] * normals[3];
}

/// Implements `sample_posterior` and, if `with_errors`, `sample_predictive`.
template <class T, class Latent>
Paths<T> sample_latent_paths(const Latent& latent, Index track, const SimulateOptions& options,
                             bool with_errors) {
  validate(options);
  require_independent_paths("a latent SDE", options);
  require_between("the track", track, 0, std::ssize(latent.posteriors) - 1);
  const Index dimension = latent.layout.dimension;
  const LatentProblem<Latent, T> problem(latent, options.seed);
  Paths<T> paths = allocate_paths<T>(options.paths, OutputTimes(latent.grid(), options.times), dimension);
  const BlockPartition blocks(options.paths, Lanes<T>::size);
  const auto make_worker = [&] {
    return [&, pass = PosteriorPass<Latent, T>(problem, false)](Index task) mutable {
      blocks.for_each_block(task, [&](const Block& block) {
        const Block global_block{options.first_path + block.first, block.live};
        pass.forward(track, global_block, paths.times.grid_index(paths.times.size() - 1));
        for (Index i = 0; i < paths.values.cols(); ++i) {
          const Index k = paths.times.grid_index(i / dimension);
          Lanes<T> value = pass.states()[k * dimension + i % dimension];
          if (with_errors) {
            const Normals source(options.seed, i % dimension, StreamPurpose::observation);
            value += latent.observation_scale[i % dimension] *
                     draw_observation_errors<Lanes<T>>(latent.options.law, source, global_block, k);
          }
          // The sum is NaN if any lane is infinite or NaN.
          if (std::isnan(sum_lanes(value * 0)))
            throw Diverged(concat("a posterior path is not finite at time ", latent.grid().time(k)));
          scatter_lanes(value, block.live, &paths.values(block.first, i), paths.values.cols());
        }
      });
    };
  };
  Threads{}.run({blocks.tasks(), options.threads}, make_worker);
  return paths;
}

}  // namespace memsde::detail
