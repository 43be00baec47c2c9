// The posterior of the variables that are drawn before the first step: the initial state and the noise's
// inducing variables.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "memsde/exec/blocks.hpp"
#include "memsde/latent/elbo_terms.hpp"
#include "memsde/random/normals.hpp"
#include "memsde/simd/matrix_kernels.hpp"

namespace memsde::detail {

/// Samples the Gaussian posterior of a block of paths' initial states and inducing variables. A component's
/// initial state and whitened inducing variables have a full covariance, because observed levels make their
/// posterior strongly correlated.
template <class Latent, class V>
class InitialPosterior {
 public:
  explicit InitialPosterior(const Latent& latent)
      : latent_(latent), layout_(latent.layout), initial_normals_(layout_.dimension + steps_per_counter) {
    for (const Index count : layout_.inducing_counts)
      inducing_normals_.emplace_back(1 + round_up(count, steps_per_counter));
  }

  /// Draws the initial state into `x`, and the inducing variables into the start of each noise component's
  /// `state_size` entries of `noise_states`. Returns the KL divergence of their posterior from their prior.
  double draw(Index track, std::uint64_t seed, const Block& block, V* x, V* noise_states, Index state_size) {
    track_index_ = track;
    double kl = 0;
    for (Index i = 0; i < layout_.dimension; ++i) {
      Normals(seed, i, StreamPurpose::initial_state)
          .draw_across_paths(block.first, block.live, 0, 1, &initial_normals_[i]);
      const auto [mean, scale] = get_initial_distribution(i);
      x[i] = mean + scale * initial_normals_[i];
      const double ratio = scale / latent_.initial_scale[i];
      kl += compute_normal_kl((mean - latent_.initial_mean[i]) / latent_.initial_scale[i], ratio,
                              std::log(ratio));
    }
    for (Index j = 0; j < layout_.noise_count; ++j) {
      V* const normals = inducing_normals_[j].data();
      Normals(seed, j, StreamPurpose::noise_start)
          .draw_across_paths(block.first, block.live, 0, layout_.inducing_counts[j], normals + 1);
      normals[0] = initial_normals_[std::min(j, layout_.dimension - 1)];
      for (Index q = 0; q < layout_.inducing_counts[j]; ++q) {
        const double* const parameters = &latent_.posteriors[track][layout_.get_inducing_offset(j, q)];
        const double scale = std::exp(parameters[q + 2]);
        noise_states[j * state_size + q] =
            parameters[0] + dot(parameters + 1, normals, q + 1) + scale * normals[q + 1];
        kl += compute_normal_kl(parameters[0], scale, parameters[q + 2]);
        for (Index p = 1; p <= q + 1; ++p) kl += 0.5 * parameters[p] * parameters[p];
      }
    }
    return kl;
  }

  /// The adjoint of the last `draw`. Adds to `gradient`, the gradient of that track's posterior parameters.
  void draw_vjp(const V* x_bar, const V* noise_states_bar, Index state_size, double kl_bar,
                double* gradient) const {
    for (Index i = 0; i < layout_.dimension; ++i) {
      const auto [mean, scale] = get_initial_distribution(i);
      const double precision = std::pow(latent_.initial_scale[i], -2);
      double* const parameters_bar = gradient + PosteriorLayout::get_initial_offset(i);
      parameters_bar[0] += latent_.data->rms_change[i] *
                           (sum_lanes(x_bar[i]) + kl_bar * (mean - latent_.initial_mean[i]) * precision);
      parameters_bar[1] +=
          scale * sum_lanes(x_bar[i] * initial_normals_[i]) + kl_bar * (scale * scale * precision - 1);
    }
    for (Index j = 0; j < layout_.noise_count; ++j) {
      const V* const normals = inducing_normals_[j].data();
      for (Index q = 0; q < layout_.inducing_counts[j]; ++q) {
        const double* const parameters = &latent_.posteriors[track_index_][layout_.get_inducing_offset(j, q)];
        double* const parameters_bar = gradient + layout_.get_inducing_offset(j, q);
        const V value_bar = noise_states_bar[j * state_size + q];
        const double scale = std::exp(parameters[q + 2]);
        parameters_bar[0] += sum_lanes(value_bar) + kl_bar * parameters[0];
        for (Index p = 0; p <= q; ++p)
          parameters_bar[p + 1] += sum_lanes(value_bar * normals[p]) + kl_bar * parameters[p + 1];
        parameters_bar[q + 2] += scale * sum_lanes(value_bar * normals[q + 1]) + kl_bar * (scale * scale - 1);
      }
    }
  }

 private:
  /// Returns the posterior mean and standard deviation of component `i` of the initial state. With zero
  /// parameters, the mean is the first observation. The standard deviation is then the observation scale if
  /// that observation is at the first grid time, and otherwise the root-mean-square change.
  std::pair<double, double> get_initial_distribution(Index i) const {
    const GriddedTrack& track = latent_.data->tracks[track_index_];
    const double* const shifts = &latent_.posteriors[track_index_][PosteriorLayout::get_initial_offset(i)];
    const double scale = track.next_observed_index(0, i) == 0 ? latent_.first_observation_scale[i]
                                                              : latent_.data->rms_change[i];
    return {
        track.get_next_observation(0, i, latent_.initial_mean[i]) + shifts[0] * latent_.data->rms_change[i],
        scale * std::exp(shifts[1])};
  }

  const Latent& latent_;
  const PosteriorLayout& layout_;
  Index track_index_ = 0;
  std::vector<V> initial_normals_;
  /// For each noise component: the initial state's normal, and then the normals of the inducing variables.
  std::vector<std::vector<V>> inducing_normals_;
};

}  // namespace memsde::detail
