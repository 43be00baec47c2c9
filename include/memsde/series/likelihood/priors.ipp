// The definitions for priors.hpp.
#pragma once

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "memsde/series/likelihood/priors.hpp"

namespace memsde::detail {

/// The part of `evaluate_mean_information` for one constant regressor that passes through the filters from
/// `first_filter` on, and then through fractional noise if `hurst` is not ½. Adds to `hurst_bar`.
inline double evaluate_constant_information(const SeriesModel& model, std::size_t first_filter, double hurst,
                                            Index step_count, double weight, SeriesModel* model_bar,
                                            double& hurst_bar) {
  if (weight == 0) return 0;
  const auto count = static_cast<double>(step_count);
  std::vector<ArmaStage> stages(model.filters.begin() + static_cast<Index>(first_filter),
                                model.filters.end());
  std::vector<Eigen::ArrayXXd> signals{Eigen::ArrayXXd::Ones(1, stages.empty() ? 1 : step_count)};
  for (const ArmaStage& stage : stages) signals.push_back(stage.forward(signals.back()));
  // The first value has no past, so the noise's memory does not change its information.
  const double first = signals.back()(0) * signals.back()(0) / count;
  const double later = signals.back().square().mean() - first;
  const double memory_factor = std::pow(count, 1 - 2 * hurst);
  const double information = first + memory_factor * later;
  if (model_bar == nullptr) return 0.5 * weight * std::log(information);
  const double later_bar = 0.5 * weight * memory_factor / information;
  hurst_bar -= 2 * std::log(count) * later * later_bar;
  Eigen::ArrayXXd bar = signals.back() * (2 * later_bar / count);
  bar(0) = 0;  // the first value depends on no trained parameter
  for (Index i = std::ssize(stages) - 1; i >= 0; --i) {
    bar = stages[i].vjp(signals[i], signals[i + 1], std::move(bar));
    stages[i].collect_gradient(model_bar->filters[first_filter + i]);
  }
  return 0.5 * weight * std::log(information);
}

MEMSDE_DEFINITION double evaluate_regressor_penalty(const SeriesModel& model, double weight,
                                                    SeriesModel& model_bar) {
  double penalty = 0;
  if (get_linear_dynamics(model.sde) && !model.innovations.volatility) {
    const auto count = static_cast<double>((model.season.means.rows() + model.regression.covariate_count()) *
                                           model.dimension());
    penalty -= count * model.sde.diffusion.biases(0)[0];  // the logarithm of the diffusion
    model_bar.sde.diffusion.biases(0)[0] -= weight * count;
    // The variance that matters is that of the one-step error. Its ratio to the variance of fractional noise
    // is close to that of fractional differencing. Without it, this term would drive H to 1.
    if (const auto* const fbm = std::get_if<FractionalNoise>(&model.sde.noise.choice)) {
      const double hurst = fbm->hurst();
      penalty += count * std::log(std::sqrt(std::tgamma(2 - 2 * hurst)) / std::tgamma(1.5 - hurst));
      model_bar.sde.noise.parameters()[0].values[0] +=
          weight * count * (digamma(1.5 - hurst) - digamma(2 - 2 * hurst));
    }
  }
  for (std::size_t i = 0; i < model.filters.size(); ++i) {
    const ArmaFilter& filter = model.filters[i];
    if (filter.lag == 1 || filter.autoregressive.empty() || filter.moving_average.empty()) continue;
    constexpr double tolerance = 0.01;
    const double score = std::max(filter.moving_average[0] - filter.autoregressive[0], 0.0) / tolerance;
    penalty += 0.5 * score * score;
    model_bar.filters[i].moving_average[0] += weight * score / tolerance;
    model_bar.filters[i].autoregressive[0] -= weight * score / tolerance;
  }
  return weight * penalty;
}

MEMSDE_DEFINITION double evaluate_mean_information(const SeriesModel& model, Index step_count, double weight,
                                                   SeriesModel* model_bar) {
  weight *= static_cast<double>(model.dimension());
  double hurst_bar = 0;
  double sum = 0;
  if (!model.filters.empty() && model.filters.back().lag > 1) {
    sum += evaluate_constant_information(model, model.filters.size() - 1, 0.5, step_count,
                                         weight * static_cast<double>(model.season.means.rows()), model_bar,
                                         hurst_bar);
  }
  // With a slope, the intercept is identified even at a unit root, and is not the mean.
  if (get_dynamics(model.sde) != Dynamics::constant) return sum;
  const auto* const fbm = std::get_if<FractionalNoise>(&model.sde.noise.choice);
  const Index slow_count =
      (model.trains_drift ? 1 : 0) + model.regression.regressor_count() - model.regression.covariate_count();
  hurst_bar = 0;
  sum += evaluate_constant_information(model, 0, fbm != nullptr ? fbm->hurst() : 0.5, step_count,
                                       weight * static_cast<double>(slow_count), model_bar, hurst_bar);
  if (fbm != nullptr && model_bar != nullptr) model_bar->sde.noise.parameters()[0].values[0] += hurst_bar;
  return sum;
}

}  // namespace memsde::detail
