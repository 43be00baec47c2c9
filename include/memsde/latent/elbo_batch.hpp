// Monte Carlo estimates of the ELBO and of its gradient, over a batch of tracks on several threads.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "memsde/exec/threads.hpp"
#include "memsde/latent/posterior_pass.hpp"
#include "memsde/solve/gradient.hpp"

namespace memsde::detail {

/// The posterior paths of one evaluation of the ELBO. Successive iterations cycle through the tracks.
struct ElboBatch {
  Index iteration;
  Index track_count;
  Index path_count;    ///< For each track.
  double path_weight;  ///< The weight of one path in the loss, or 0 if no gradient is required.
  double kl_weight;    ///< The annealing factor of the KL divergence.
};

/// One thread's worker. A task is a range of blocks of one track's paths. The members from `noise_bar` on
/// hold the results of the last task until they are merged.
template <class Latent, class T>
struct ElboWorker {
  using V = Lanes<T>;

  const LatentProblem<Latent, T>& problem;
  const ElboBatch& batch;
  const BlockPartition& blocks;
  PosteriorPass<Latent, T> pass{problem, batch.path_weight > 0};
  decltype(problem.plan.zero_cotangent()) noise_bar = problem.plan.zero_cotangent();
  /// The gradient of the parameters that all tracks share: the prior, the control and the observation scales.
  Eigen::VectorXd shared_bar = Eigen::VectorXd::Zero(get_scale_offset() + problem.latent.layout.dimension);
  Eigen::VectorXd posterior_bar = {};
  Index track = 0;
  std::vector<double> log_likelihoods = {};  ///< One for each path.
  std::vector<double> divergences = {};      ///< The KL divergence of each path.

  Index get_control_offset() const { return parameter_count(problem.latent.prior); }
  Index get_scale_offset() const { return get_control_offset() + parameter_count(problem.latent.control); }

  void operator()(Index task) {
    const Latent& latent = problem.latent;
    // Counts tracks over all iterations, so that each use of a track has different random numbers.
    const Index sequence_index = batch.iteration * batch.track_count + task / blocks.tasks();
    track = sequence_index % std::ssize(latent.posteriors);
    posterior_bar.setZero(latent.posteriors[track].size());
    shared_bar.setZero();
    log_likelihoods.clear();
    divergences.clear();
    const LatentCotangents<decltype(noise_bar)> bars{
        noise_bar, shared_bar.data() + shared_bar.size() - latent.layout.dimension, posterior_bar.data()};
    blocks.for_each_block(task % blocks.tasks(), [&](const Block& block) {
      const auto terms = pass.forward(track, {sequence_index * batch.path_count + block.first, block.live},
                                      latent.data->tracks[track].last_index);
      log_likelihoods.insert(log_likelihoods.end(), terms.log_likelihood.data(),
                             terms.log_likelihood.data() + block.live);
      divergences.insert(divergences.end(), terms.divergence.data(), terms.divergence.data() + block.live);
      if (batch.path_weight > 0)
        pass.backward(gather_cotangents<V>(&batch.path_weight, 0, block.live), batch.kl_weight, bars);
    });
    if (batch.path_weight > 0)
      pass.collect_gradient(shared_bar.data(), shared_bar.data() + get_control_offset());
  }
};

/// Runs all paths of `batch`, and calls `merge(worker)` after each task, in the order of the tasks.
template <class Latent, class T, class Merge>
void run_elbo_batch(const LatentProblem<Latent, T>& problem, const ElboBatch& batch, Index threads,
                    Merge merge) {
  constexpr Index lane_count = Lanes<T>::size;
  const BlockPartition blocks{batch.path_count, lane_count, divide_ceil(batch.path_count, lane_count * 32)};
  Threads{}.run(
      {batch.track_count * blocks.tasks(), threads},
      [&] { return ElboWorker<Latent, T>{problem, batch, blocks}; }, merge);
}

/// Returns the loss of `batch`, Σ path_weight·(kl_weight·KL divergence − log-likelihood), and its gradient.
/// `validation` is the same sum with a KL weight of 1.
template <class Latent, class T>
Gradient compute_elbo_gradient(const LatentProblem<Latent, T>& problem, const ElboBatch& batch,
                               Index threads) {
  const Latent& latent = problem.latent;
  const Index track_count = std::ssize(latent.posteriors);
  Gradient result{.parameters = Eigen::VectorXd::Zero(parameter_count(latent)), .validation = 0};
  std::vector<Index> posterior_offsets(track_count + 1, result.parameters.size());
  for (Index i = track_count - 1; i >= 0; --i)
    posterior_offsets[i] = posterior_offsets[i + 1] - latent.posteriors[i].size();
  const Index shared_count = posterior_offsets[0];  // excludes the observation scales unless they are learned

  auto noise_bar = problem.plan.zero_cotangent();
  run_elbo_batch(problem, batch, threads, [&](auto& worker) {
    for (std::size_t i = 0; i < worker.divergences.size(); ++i) {
      result.value +=
          batch.path_weight * (batch.kl_weight * worker.divergences[i] - worker.log_likelihoods[i]);
      *result.validation += batch.path_weight * (worker.divergences[i] - worker.log_likelihoods[i]);
    }
    result.parameters.head(shared_count) += worker.shared_bar.head(shared_count);
    result.parameters.segment(posterior_offsets[worker.track], worker.posterior_bar.size()) +=
        worker.posterior_bar;
    add_and_clear_sums(noise_bar, worker.noise_bar);
  });
  if constexpr (Learnable<decltype(latent.prior.noise)>) {
    const auto prior_gradient = as_span(result.parameters).first(parameter_count(latent.prior));
    problem.plan.prepare_vjp(latent.prior.noise, noise_bar,
                             prior_gradient.subspan(field_parameter_count(latent.prior)));
  }
  require_finite_gradient(result);
  return result;
}

/// The means over paths of the ELBO's two terms, summed over tracks, and the standard error of their
/// difference.
struct ElboStatistics {
  double log_likelihood = 0;
  double divergence = 0;
  double standard_error = 0;
};

/// Estimates the terms of the ELBO from `path_count` paths of each track, which must be at least 2.
template <class Latent, class T>
ElboStatistics compute_elbo_statistics(const LatentProblem<Latent, T>& problem, Index path_count,
                                       Index threads) {
  const ElboBatch batch{.iteration = 0,
                        .track_count = std::ssize(problem.latent.posteriors),
                        .path_count = path_count,
                        .path_weight = 0,
                        .kl_weight = 1};
  const auto paths_per_track = static_cast<double>(path_count);
  ElboStatistics statistics;
  double count = 0;
  double mean = 0;
  double sum_of_squares = 0;
  run_elbo_batch(problem, batch, threads, [&](const auto& worker) {
    for (std::size_t i = 0; i < worker.divergences.size(); ++i) {
      statistics.log_likelihood += worker.log_likelihoods[i] / paths_per_track;
      statistics.divergence += worker.divergences[i] / paths_per_track;
      if (count == paths_per_track) count = 0;  // Welford's algorithm restarts for each track
      const double deviation = worker.log_likelihoods[i] - worker.divergences[i] - mean;
      mean += deviation / ++count;
      sum_of_squares += deviation * deviation * (1 - 1 / count);
    }
  });
  statistics.standard_error = std::sqrt(sum_of_squares / (paths_per_track * (paths_per_track - 1)));
  return statistics;
}

}  // namespace memsde::detail
