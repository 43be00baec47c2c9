// The definitions for fitted_model.hpp.
#pragma once

#include "memsde/series/model/fitted_model.hpp"

namespace memsde {

MEMSDE_DEFINITION std::optional<double> AnyNoise::hurst(const Grid& grid) const {
  return std::visit([&grid](const auto& noise) { return detail::get_pathwise_hurst(noise, grid); }, choice);
}

MEMSDE_DEFINITION ParameterBlocks AnyNoise::parameters() {
  return std::visit([](auto& noise) { return detail::get_parameter_blocks(noise); }, choice);
}

MEMSDE_DEFINITION ParameterBlocks SeriesModel::parameters() {
  ParameterBlocks blocks = sde.parameters();
  if (has_stable_slope && get_dynamics(sde) == Dynamics::linear) {
    // The state is multiplied by `retention` + slope at each step, and slope = weight·input_scale.
    const double retention = is_path() ? 1 : 0;
    const double input_scale = sde.drift.options().input_scale;
    blocks[0].range = {(-1 - retention) / input_scale, (1 - retention) / input_scale};
  }
  if (!trains_drift) blocks.erase(blocks.begin() + 2 * sde.drift.layers() - 1);  // the last layer's bias
  detail::append_parameters(blocks, "", innovations);
  if (observation_scale) blocks.push_back({"observation_scale", {&*observation_scale, 1}});
  blocks.push_back({"season.means", detail::as_span(season.means)});
  blocks.push_back({"season.log_scales", detail::as_span(season.log_scales)});
  blocks.push_back({"mixing.offsets", detail::as_span(mixing.offsets)});
  blocks.push_back({"mixing.weights", detail::as_span(mixing.weights)});
  blocks.push_back({"regression.coefficients", detail::as_span(regression.coefficients)});
  for (ArmaFilter& filter : filters)
    detail::append_parameters(blocks, filter.lag == 1 ? "" : "seasonal.", filter);
  return blocks;
}

}  // namespace memsde
