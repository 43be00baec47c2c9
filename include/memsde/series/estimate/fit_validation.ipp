// The definitions for fit_validation.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "memsde/series/estimate/degenerate_data.hpp"
#include "memsde/series/estimate/fit_validation.hpp"
#include "memsde/series/model/data_compatibility.hpp"
#include "memsde/series/model/gap_transition.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION void require_single_gaussian_series(const Dataset& data, const FitOptions& options,
                                                      std::string_view objective_name) {
  const Parts& parts = options.parts;
  const bool has_parts =
      std::ranges::contains(
          std::array{parts.student, parts.volatility, parts.transform, parts.measurement_error, parts.skew,
                     parts.box_cox, parts.differencing, parts.period_detection, parts.stochastic_season,
                     parts.outliers, parts.level_shifts},
          std::optional(true)) ||
      options.trend || options.ar_order > 0 || options.ma_order > 0 || !data.covariate_names.empty();
  if (has_parts || options.period != 0 || data.tracks.size() != 1 || data.dimension() != 1) {
    throw_invalid_argument(
        "fit: ", objective_name,
        " supports only one scalar series without parts or a period. Use the likelihood for "
        "parts, seasons, trends, covariates, several tracks and vectors.");
  }
  if (const std::optional<SeriesModel>& start = options.start) {
    // The ELBO models observation error itself.
    const bool has_supported_error = start->observation_scale && options.objective != Objective::marginal;
    if (parts_of(*start).size() > (has_supported_error ? 1 : 0)) {
      throw_invalid_argument("fit: ", objective_name,
                             " cannot start from a model with parts. Use the likelihood.");
    }
  }
}

MEMSDE_DEFINITION void validate_fit_options(const Dataset& data, const FitOptions& options,
                                            const SeriesModel& model) {
  const double step = model.step;
  validate(options.training);
  require(!options.hidden.empty(), "fit: the number of hidden layers", 0, "at least 1");
  require(options.period == 0 || (options.period >= 1.999 * step && std::isfinite(options.period)),
          "fit: period", options.period, "0, or at least two steps of ", step);
  require(options.parts.measurement_error != true || options.dynamics != Dynamics::neural, "fit: dynamics",
          "neural", "constant or linear with measurement error. The ELBO supports that combination.");
  require_between("fit: ar_order", options.ar_order.value_or(0), 0,
                  std::min(limits::arma_order, data.steps() / 3));
  require_between("fit: ma_order", options.ma_order.value_or(0), 0,
                  std::min(limits::arma_order, data.steps() / 3));
  require(options.parts.skew != true || options.parts.student != false, "fit: parts.student", "false",
          "unset or true with parts.skew, which is a skewed t distribution");
  if (options.dynamics && options.parts.differencing) {
    const bool is_constant = options.dynamics == Dynamics::constant;
    require(*options.parts.differencing ? is_constant : !is_constant || data.kind == Kind::noise,
            "fit: dynamics", get_enum_name(*options.dynamics),
            is_constant ? "linear or neural for a path without" : "constant with", " differencing");
  }
  require_identifiable_covariates(data, model, options.trend);
  if (const std::optional<SeriesModel>& start = options.start) {
    require_compatible_data(*start, data);
    const auto require_equal = [](std::string_view argument, const auto& value, const auto& expected) {
      require(value == expected, argument, value, "that of the starting model, ", expected);
    };
    const NoiseFamily family = start->sde.noise.family();
    const Dynamics dynamics = get_dynamics(start->sde);
    require_equal("fit: noise", get_enum_name(options.noise.value_or(family)), get_enum_name(family));
    require_equal("fit: dynamics", get_enum_name(options.dynamics.value_or(dynamics)),
                  get_enum_name(dynamics));
    if (options.period != 0) require_equal("fit: period", options.period, start->season.period);
    if (std::abs(step / start->step - 1) > 0.1)
      require_equal("fit: the nominal step between times", step, start->step);
  }
  if (options.objective != Objective::marginal) return;
  require_single_gaussian_series(data, options, "the marginal objective");
  if (data.kind == Kind::noise && !make_observed_steps(TimeIndex(data, model).gaps(0), 1).starts.empty()) {
    throw_invalid_argument(
        "fit: the marginal objective does not support a series of kind noise with gaps. Use the likelihood.");
  }
}

}  // namespace memsde::detail
