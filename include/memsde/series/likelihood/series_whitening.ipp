// The definitions for series_whitening.hpp.
#pragma once

#include <algorithm>

#include "memsde/series/likelihood/series_whitening.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION std::optional<TableStream> SeriesWhitening::invert_filters(const SeriesModel& model,
                                                                             const ObservedSteps& steps,
                                                                             Eigen::ArrayXXd& increments,
                                                                             FutureGains* future_gains) {
  const LinearObservation observation = get_linear_observation(model);
  is_directly_observed_ = is_directly_observed(steps, observation);
  for (const ArmaFilter& filter : model.filters) stages_.emplace_back(filter);
  if (!stages_.empty() && !is_directly_observed_) {
    TableStream stream = open_table(model.sde.noise, steps.grid);
    StateSpace space(model.filters, stream.rank(), observation);
    kalman_.emplace(std::move(stream), std::move(space), steps, std::move(increments), future_gains);
    return std::nullopt;
  }
  if (!stages_.empty()) {
    signals_.push_back(std::move(increments));
    for (const ArmaStage& stage : stages_) signals_.push_back(stage.forward(signals_.back()));
    increments = signals_.back();
  }
  return open_observed_table(model.sde.noise, steps, observation);
}

MEMSDE_DEFINITION void SeriesWhitening::weight_scales() {
  scales_ = whitening_.value().scales();
  for (const ArmaStage& stage : stages_) {
    for (Index k = 0; k < std::min(stage.output_memory(), scales_.size()); ++k)
      scales_[k] *= stage.get_input_weight(k);
  }
}

MEMSDE_DEFINITION Eigen::ArrayXXd SeriesWhitening::backward(Eigen::ArrayXXd innovations_bar,
                                                            const Eigen::ArrayXd& scales_bar,
                                                            std::span<double> gradient) {
  const std::span<double> noise_gradient = gradient.first(gradient.empty() ? 0 : gradient.size() - 2);
  if (kalman_) {
    Eigen::ArrayXXd bar = kalman_->backward(std::move(innovations_bar), scales_bar, noise_gradient);
    const std::vector<double>& cotangents = kalman_->cotangents();
    for (Index i = 0; i < std::ssize(stages_); ++i) {
      std::vector<double>& coefficients_bar = stages_[i].coefficients_bar();
      std::copy_n(cotangents.begin() + kalman_->space().first_coefficient_parameter(i),
                  coefficients_bar.size(), coefficients_bar.begin());
    }
    if (gradient.empty()) return bar;
    gradient[gradient.size() - 2] += cotangents[StateSpace::slope_parameter];
    gradient.back() += cotangents[StateSpace::error_variance_parameter];
    return bar;
  }
  Whitening& whitening = whitening_.value();
  Eigen::ArrayXXd bar = whitening.backward(
      std::move(innovations_bar),
      stages_.empty() ? scales_bar : Eigen::ArrayXd(scales_bar * scales_ / whitening.scales()),
      is_directly_observed_ ? noise_gradient : gradient);
  for (Index i = std::ssize(stages_) - 1; i >= 0; --i)
    bar = stages_[i].vjp(signals_[i], signals_[i + 1], std::move(bar));
  return bar;
}

MEMSDE_DEFINITION void SeriesWhitening::collect_gradient(std::vector<ArmaFilter>& filters_bar) const {
  for (std::size_t i = 0; i < stages_.size(); ++i) stages_[i].collect_gradient(filters_bar[i]);
}

}  // namespace memsde::detail
