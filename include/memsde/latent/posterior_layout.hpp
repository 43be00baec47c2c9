// The arrangement of the variational parameters of one track of a latent SDE.
#pragma once

#include <utility>
#include <vector>

#include "memsde/core/config.hpp"

namespace memsde::detail {

/// Gives offsets into one track's vector of posterior parameters. The vector holds the parameters of the
/// initial state, then those of the inducing variables, then those of the steps. All are initially zero.
struct PosteriorLayout {
  Index dimension = 0;
  Index noise_count = 0;
  Index parameters_per_normal = 0;
  /// For each noise component, the number of inducing variables that are drawn before the first step.
  std::vector<Index> inducing_counts;
  /// For each noise component, the offset of its first inducing variable.
  std::vector<Index> inducing_offsets;
  Index first_step_offset = 0;

  PosteriorLayout() = default;

  PosteriorLayout(Index state_dimension, std::vector<Index> counts, bool guided)
      : dimension(state_dimension),
        noise_count(std::ssize(counts)),
        parameters_per_normal(guided ? 3 : 1),
        inducing_counts(std::move(counts)),
        first_step_offset(2 * state_dimension) {
    for (const Index count : inducing_counts) {
      inducing_offsets.push_back(first_step_offset);
      first_step_offset += count * (count + 5) / 2;
    }
  }

  bool is_guided() const { return parameters_per_normal > 1; }

  /// Returns the offset of an initial state component's 2 parameters: the shifts of its mean and its log
  /// scale.
  static Index get_initial_offset(Index component) { return 2 * component; }

  /// Returns the offset of the q + 3 parameters of inducing variable `q`: its mean, its weights on the
  /// initial state's normal and on the normals of the q preceding variables, and the log scale of its own
  /// normal.
  Index get_inducing_offset(Index component, Index q) const {
    return inducing_offsets[component] + q * (q + 5) / 2;
  }

  /// Returns the offset of the parameters of step `k`'s normal: its log scale and, if guided, the shift of
  /// the guide's target and the target's log precision.
  Index get_step_offset(Index k, Index component) const {
    return first_step_offset + (k * noise_count + component) * parameters_per_normal;
  }
};

}  // namespace memsde::detail
