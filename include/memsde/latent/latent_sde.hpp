// A latent SDE: a prior model, noisy observations of its paths, and a posterior for each track.
#pragma once

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "memsde/latent/posterior_layout.hpp"
#include "memsde/latent/tracks.hpp"
#include "memsde/noise/plan.hpp"
#include "memsde/solve/fields/system.hpp"

namespace memsde {

/// The distribution of the observation errors.
enum class ObservationLaw { gaussian, laplace };

/// Options of `make_latent`.
struct LatentOptions {
  /// The grid contains every observation time, and longer intervals than this are subdivided. 0 disables
  /// that.
  double longest_step = 0;
  /// Additional grid times, such as an earlier start or times to forecast.
  std::vector<double> times = {};
  ObservationLaw law = ObservationLaw::gaussian;
  /// The initial standard deviation (or Laplace scale) of the observation errors. 0 selects a third of the
  /// root-mean-square change between observations.
  double observation_scale = 0;
  bool learn_observation_scale = true;
  /// Conditions each step on the track's next observation. Requires a scalar or diagonal diffusion.
  bool guided = true;
};

namespace detail {

/// Returns a noise that can be sampled one step at a time: `noise` itself, or its recursive approximation if
/// it is sampled a whole path at a time.
template <class Source>
decltype(auto) get_stepwise_noise(const Source& noise) {
  if constexpr (requires { noise.stepwise(); }) {
    return noise.stepwise();
  } else {
    return noise;
  }
}

/// Prepares `noise` on `grid` for a latent SDE. The guide conditions each step's own normal, so with `guided`
/// it returns the filtered plan, which draws no inducing variables in advance.
template <std::floating_point T, class Source>
auto prepare_latent_plan(const Source& noise, const Grid& grid, bool guided) {
  auto plan = prepare<T>(get_stepwise_noise(noise), grid);
  if constexpr (requires { plan.filtered(); }) {
    if (guided) plan = plan.filtered();
  }
  return plan;
}

}  // namespace detail

/// A prior SDE, its observed tracks, and a variational posterior for each track. Create it with
/// `make_latent`.
///
/// Prior and posterior share the drift, the diffusion and the noise's memory. The posterior sets the mean and
/// scale of each normal that drives them, so its drift is the prior's plus the diffusion times a control.
template <class Prior, class Control, int Size>
struct LatentSde {
  static constexpr int size = Size;

  Prior prior;
  /// A field that all tracks share, with one output for each noise component. It is added to dW/dt.
  Control control;
  /// The mean and standard deviation of the Gaussian prior of the initial state. They are not trained.
  Eigen::ArrayXd initial_mean = {};
  Eigen::ArrayXd initial_scale = {};
  /// The scale of the observation error of each component.
  Eigen::ArrayXd observation_scale = {};

  LatentOptions options = {};
  std::shared_ptr<const detail::LatentData> data = {};
  detail::PosteriorLayout layout = {};
  /// The variational parameters of each track, arranged by `layout`.
  std::vector<Eigen::VectorXd> posteriors = {};
  /// The value of `observation_scale` before training. It is the base scale of the initial state's posterior.
  Eigen::ArrayXd first_observation_scale = {};

  const Grid& grid() const { return data->grid; }

  /// In order: the prior's, the control's, `observation_scale` if it is learned, and each track's posterior.
  ParameterBlocks parameters() {
    ParameterBlocks blocks;
    detail::append_parameters(blocks, "prior.", prior);
    detail::append_parameters(blocks, "control.", control);
    if (options.learn_observation_scale) {
      blocks.push_back(
          {.name = "observation_scale", .values = detail::as_span(observation_scale), .range = {.lower = 0}});
    }
    for (Eigen::VectorXd& posterior : posteriors)
      blocks.push_back({.name = "posterior", .values = detail::as_span(posterior)});
    return blocks;
  }
};

/// Returns an untrained latent SDE for `tracks`. `Size` is the number of their columns, or `Eigen::Dynamic`.
/// The initial state's prior has the mean and standard deviation of all observed values, or is N(0, 1) for a
/// component that has none.
template <int Size = 1, class Prior, class Control = double>
LatentSde<Prior, Control, Size> make_latent(Prior prior, const std::vector<Track>& tracks,
                                            const LatentOptions& options = {}, Control control = {}) {
  detail::require(options.longest_step >= 0, "longest_step", options.longest_step, "at least 0");
  if (options.observation_scale != 0)
    detail::require_positive("observation_scale", options.observation_scale);
  LatentSde<Prior, Control, Size> latent{
      .prior = std::move(prior), .control = std::move(control), .options = options};
  latent.data = std::make_shared<const detail::LatentData>(tracks, options.times, options.longest_step);
  const detail::LatentData& data = *latent.data;
  const Index dimension = data.dimension();
  detail::require(Size == Eigen::Dynamic || dimension == Size, "the number of a track's columns", dimension,
                  "the Size in make_latent<Size>, ", Size);

  latent.observation_scale = data.rms_change / 3;
  if (options.observation_scale > 0) latent.observation_scale = options.observation_scale;
  latent.first_observation_scale = latent.observation_scale;
  latent.initial_mean = latent.initial_scale = Eigen::ArrayXd::Zero(dimension);
  for (Index i = 0; i < dimension; ++i) {  // Welford's algorithm
    double count = 0;
    double sum_of_squares = 0;
    for (const Track& track : tracks) {
      for (const double value : track.values.col(i)) {
        if (std::isnan(value)) continue;
        const double deviation = value - latent.initial_mean[i];
        latent.initial_mean[i] += deviation / ++count;
        sum_of_squares += deviation * (value - latent.initial_mean[i]);
      }
    }
    latent.initial_scale[i] = sum_of_squares > 0 ? std::sqrt(sum_of_squares / count) : 1;
  }

  const detail::System<Prior, Lanes<double>, Size> system(latent.prior, dimension, false);
  detail::require(!options.guided || !system.has_full_diffusion(), "make_latent: guided", "true",
                  "false for a full diffusion matrix");
  const auto plan = detail::prepare_latent_plan<double>(latent.prior.noise, data.grid, options.guided);
  detail::require_component_count(plan, system.noise_dimension());
  std::vector<Index> inducing_counts(system.noise_dimension());
  for (Index j = 0; j < system.noise_dimension(); ++j)
    inducing_counts[j] = detail::drawn_size(detail::get_component_plan(plan, j));
  latent.layout = {dimension, inducing_counts, options.guided};
  for (const detail::GriddedTrack& track : data.tracks) {
    latent.posteriors.emplace_back(Eigen::VectorXd::Zero(latent.layout.get_step_offset(track.last_index, 0)));
  }
  return latent;
}

}  // namespace memsde
