// The definitions for starting_models.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "memsde/series/estimate/degenerate_data.hpp"
#include "memsde/series/estimate/starting_models.hpp"
#include "memsde/series/stages/scaling.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION SeriesModel make_empty_model(const Dataset& data) {
  // GCC 16 destroys `sde` twice if a later initialiser throws.
  const double step = find_nominal_step(data);
  return {.kind = data.kind,
          .sde = {Mlp({0, 1}), Mlp({0, 1}), {}},
          .step = step,
          .closed_weekdays = Calendar::detect_closed_weekdays(data)};
}

/// Sets the coefficients of the regression of `model` to zeros of the right shape.
inline void clear_coefficients(SeriesModel& model) {
  const Index count = model.regression.regressor_count();
  model.regression.coefficients.setZero(count, count == 0 ? 0 : model.dimension());
}

MEMSDE_DEFINITION void set_trend(SeriesModel& model, const Dataset& data, bool has_trend) {
  auto& standardisations = model.regression.standardisations;
  if (model.regression.has_trend) standardisations.erase(standardisations.begin());
  model.regression.has_trend = has_trend;
  if (has_trend) {
    std::vector<double> times;
    for (const Trajectory& track : data.tracks)
      times.append_range(get_observation_times(data, track, model.step));
    const MeanAndDeviation moments = compute_moments(times);
    require(moments.deviation > 0, "fit: the number of distinct times", 1, "at least 2 for a trend");
    standardisations.insert(standardisations.begin(), {moments.mean, moments.deviation});
  }
  clear_coefficients(model);
}

MEMSDE_DEFINITION StartingModels::StartingModels(const Dataset& observed_data, SeriesModel prototype,
                                                 const FitOptions& options)
    : options_(&options), base_model_(std::move(prototype)) {
  const Dataset data = apply_box_cox(base_model_, observed_data);
  const TimeIndex time_index(data, base_model_);
  const double period = base_model_.season.period;
  for (Index track = 0; track < time_index.track_count(); ++track) {
    const std::span<const double> gaps = time_index.gaps(track);
    max_duration_ = std::max(max_duration_, std::accumulate(gaps.begin(), gaps.end(), 0.0));
    max_step_count_ = std::max(max_step_count_, std::ssize(gaps));
    for (const double gap : gaps)
      gap_range_ = {std::min(gap_range_.shortest, gap), std::max(gap_range_.longest, gap)};
  }
  base_model_.scalings.clear();
  for (Index i = 0; i < data.dimension(); ++i)
    base_model_.scalings.push_back(estimate_scaling(data, time_index, i));
  require_non_collinear_components(data, time_index);
  Scaling& first_scaling = base_model_.scalings[0];
  input_scale_ =
      first_scaling.scale / compute_moments(extract_stationary_values(data, time_index, 0, false)).deviation;
  trend_ = first_scaling.trend / first_scaling.scale;
  // With a season the trend stays in the scaling, where the seasonal scale does not multiply it. A scalar
  // series without one has its whole trend in the drift, as a latent SDE requires.
  if (period == 0 && data.dimension() == 1) first_scaling.trend = 0;
  base_model_.season = {period, Eigen::MatrixXd(0, data.dimension()), Eigen::MatrixXd(0, data.dimension())};
  base_model_.mixing = {Eigen::VectorXd::Zero(data.dimension() - 1),
                        Eigen::VectorXd::Zero(Mixing::row_start(data.dimension()))};
  for (Index j = 0; j < std::ssize(data.covariate_names); ++j) {
    const MeanAndDeviation moments = compute_moments(extract_covariate(data, j));
    base_model_.regression.standardisations.push_back({moments.mean, moments.deviation});
  }
  clear_coefficients(base_model_);
}

MEMSDE_DEFINITION std::vector<SeriesModel> StartingModels::make_starts(SeriesModel model, NoiseFamily family,
                                                                       Dynamics dynamics) const {
  std::vector<SeriesModel> starts;
  for (const AnyNoise& noise : make_noises(family, dynamics)) {
    model.sde = make_sde(dynamics, noise);
    starts.push_back(model);
  }
  return starts;
}

MEMSDE_DEFINITION std::vector<AnyNoise> StartingModels::make_noises(NoiseFamily family,
                                                                    Dynamics dynamics) const {
  constexpr double slow_rate = 0.05;
  if (family == NoiseFamily::brownian) return {{BrownianNoise{}}};
  if (family == NoiseFamily::arma) return {{ArmaNoise(1, 0)}, {ArmaNoise(slow_rate, 0)}};
  if (family == NoiseFamily::stationary) return {{StationaryNoise(1, std::clamp(max_duration_, 1.0, 1e9))}};
  if (family == NoiseFamily::fbm) {
    if (dynamics != Dynamics::linear) return {{FractionalNoise(0.5)}};
    return {{FractionalNoise(0.25)}, {FractionalNoise(0.75)}};
  }
  if (family == NoiseFamily::mbm) {
    Mlp hurst({1, 16, 1}, {.output = Activation::sigmoid, .input_scale = 2, .seed = options_->seed + 2});
    return {{MultifractionalNoise(hurst.start_at(0), max_duration_, get_time_unit())}};
  }
  // One path barely identifies how memory changes with time, so a more flexible kernel would overfit it.
  const NaOptions na_options{.rank = options_->rank, .flexibility = 0.05, .seed = options_->seed + 2};
  const NeuralNaNoise fast_noise =
      neural_na_noise(Grid::uniform(0, max_duration_, max_step_count_), na_options);
  Mlp slow_network = fast_noise.rate();
  for (double& bias : slow_network.biases(slow_network.layers() - 1)) bias += std::log(slow_rate);
  return {{fast_noise},
          {NeuralNaNoise(fast_noise.l1(), fast_noise.l2(), slow_network, fast_noise.horizon())}};
}

MEMSDE_DEFINITION FittedSde StartingModels::make_sde(Dynamics dynamics, const AnyNoise& noise) const {
  const auto get_layer_sizes = [this](Dynamics form) {
    std::vector<Index> sizes{form == Dynamics::constant ? 0 : 1};
    if (form == Dynamics::neural) sizes.insert(sizes.end(), options_->hidden.begin(), options_->hidden.end());
    sizes.push_back(1);
    return sizes;
  };
  Mlp drift(get_layer_sizes(dynamics), {.input_scale = input_scale_, .seed = options_->seed});
  Mlp diffusion(get_layer_sizes(dynamics == Dynamics::neural ? dynamics : Dynamics::constant),
                {.output = Activation::exp, .input_scale = input_scale_, .seed = options_->seed + 1});
  const bool is_detrended = dynamics == Dynamics::constant && base_model_.scalings[0].trend != 0;
  const double step_variance = noise.family() == NoiseFamily::mbm ? get_time_unit() : 1;
  const bool divides_gaps = dynamics == Dynamics::linear && options_->objective == Objective::likelihood;
  return {drift.start_at(is_detrended ? 0 : trend_),
          diffusion.start_at(-0.5 * std::log(step_variance)),
          noise,
          0,
          {gap_range_.shortest, divides_gaps ? 1 : gap_range_.longest}};
}

}  // namespace memsde::detail
