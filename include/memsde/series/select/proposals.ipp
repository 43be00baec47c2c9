// The definitions for proposals.hpp.
#pragma once

#include <optional>
#include <utility>

#include "memsde/series/estimate/uncertainty.hpp"
#include "memsde/series/select/proposals.hpp"
#include "memsde/series/select/structure_detection.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION SeriesModel add_period(SeriesModel empty_model, const Dataset& data,
                                         const FitOptions& options) {
  const bool detects = options.period == 0 && data.tracks.size() == 1 && data.dimension() == 1 &&
                       options.parts.period_detection.value_or(is_automatic(options));
  double period = options.period;
  if (options.start) {
    period = options.start->season.period;
  } else if (detects) {
    const StartingModels starts(data, select_powers(data, empty_model, options, data.kind != Kind::noise)[0],
                                options);
    const SeriesModel model =
        starts.make_starts(starts.base_model(), NoiseFamily::brownian, Dynamics::constant)[0];
    period = detect_period(model, data, options.seed).value_or(0);
  }
  empty_model.season.period = period;
  return empty_model;
}

/// Appends the families of increments, or those of levels, to `families`: one for each plausible Box-Cox
/// power, and one with a spline if its pilot is better.
inline void append_families(const Dataset& data, const SeriesModel& prototype, const FitOptions& options,
                            bool is_differenced, std::vector<Family>& families) {
  const std::size_t first = families.size();
  const std::vector<SeriesModel> prototypes = select_powers(data, prototype, options, is_differenced);
  for (const SeriesModel& powered : prototypes) {
    Family family(data, powered, options, is_differenced, options.parts.transform == true);
    // A mean fitted to a path that shows no reversion would only give it a false drift.
    const bool is_unidentified = first > 0 && !is_differenced && family.compute_unit_root_statistic() < 2;
    if (!is_unidentified) families.push_back(std::move(family));
  }
  if (options.parts.transform || families.size() == first) return;
  // Values whose season is larger than their innovations are far from normal even under the right transform.
  const Pilot& pilot = families[first].pilots().components[0];
  if (2 * pilot.gains.tail(families[first].base_model().season.means.rows()).sum() >
      static_cast<double>(pilot.rows.size()))
    return;
  SeriesModel spline_prototype = prototypes[0];
  if (!is_differenced && !options.parts.box_cox) spline_prototype.box_cox.clear();  // the spline includes it
  try {
    Family with_spline(data, spline_prototype, options, is_differenced, true);
    if (with_spline.pilots().score > families[first].pilots().score)
      families.push_back(std::move(with_spline));
  } catch (const Diverged&) {
    return;  // the values have too few distinct quantiles for a spline
  }
}

MEMSDE_DEFINITION std::vector<Family> list_families(const Dataset& data, const SeriesModel& prototype,
                                                    const FitOptions& options) {
  const Parts& parts = options.parts;
  const bool is_path = data.kind != Kind::noise;
  const bool is_differenced = parts.differencing.value_or(is_path);
  std::vector<Family> families;
  append_families(data, prototype, options, is_differenced, families);
  const double persistence = families[0].pilots().components[0].autoregression.compute_persistence();
  // Only a spline has a point mass, whatever the likelihood of the other families. But a season, a regression
  // or a wandering level may explain the ties, and a spline would distort those.
  const bool has_structure = prototype.season.period > 0 || options.trend || !data.covariate_names.empty() ||
                             families[0].base_model().regression.regressor_count() > 0 || persistence > 0.9;
  if (!parts.transform && parts.box_cox != true && is_differenced == is_path && !has_structure &&
      has_point_mass(data, prototype, is_differenced))
    return {Family(data, prototype, options, is_differenced, true)};
  // Tracks that share a starting point, up to the measurement error, would appear to revert to it. A noise
  // that is not persistent has no unit root.
  if (!parts.differencing && !is_tracking(data, options) && families[0].can_divide_gaps() &&
      (is_path || persistence > 0.6))
    append_families(data, prototype, options, !is_differenced, families);
  return families;
}

/// Returns the starts for refitting `options.start`. A stationary noise is reinitialised, because its prior
/// is centred on its initial parameters.
inline std::vector<SeriesModel> make_restarts(const Dataset& data, const Family& family,
                                              const FitOptions& options) {
  SeriesModel model = apply_given_parts(options.start.value(), data, options);
  if (model.transforms.empty() && options.parts.transform == true) {
    model.transforms = family.base_model().transforms;
    model.box_cox = family.base_model().box_cox;
  }
  if (get_prior_precision(model) == 0) return {model};
  return family.starting_models().make_starts(model, NoiseFamily::stationary, get_dynamics(model.sde));
}

MEMSDE_DEFINITION std::vector<std::vector<SeriesModel>> list_alternatives(const Dataset& data,
                                                                          const SeriesModel& prototype,
                                                                          const FitOptions& options) {
  const std::optional<bool> differencing = options.parts.differencing;
  std::vector noises{NoiseFamily::fbm, NoiseFamily::arma, NoiseFamily::brownian};
  if (options.noise || is_tracking(data, options)) noises = {options.noise.value_or(NoiseFamily::fbm)};
  std::vector forms{Dynamics::constant, Dynamics::linear};
  if (differencing == false && data.kind != Kind::noise) forms = {Dynamics::linear};
  if (differencing == true || is_tracking(data, options)) forms = {Dynamics::constant};
  if (options.dynamics) forms = {*options.dynamics};

  std::vector<std::vector<SeriesModel>> alternatives;
  for (const Dynamics dynamics : forms) {
    const bool is_differenced =
        dynamics == Dynamics::constant && (data.kind != Kind::noise || differencing == true);
    const Family family(data, select_powers(data, prototype, options, is_differenced)[0], options,
                        is_differenced, options.parts.transform == true);
    if (!alternatives.empty() && !family.can_divide_gaps()) break;
    SeriesModel model = family.base_model();
    const Index ar_order = options.ar_order.value_or(0);
    const Index ma_order = options.ma_order.value_or(0);
    if (ar_order + ma_order > 0) {
      // Other dynamics may remove the autocorrelation first, so their filter starts from zeros.
      const std::vector<double> partials = family.pilots().components[0].autoregression.get_partials(
          dynamics == Dynamics::constant ? ar_order : 0);
      model.filters.insert(model.filters.begin(),
                           {1, partials.empty() ? std::vector<double>(ar_order) : partials,
                            std::vector<double>(ma_order), partials});
    }
    for (const NoiseFamily noise : noises) {
      const bool restarts = options.start && options.start->sde.noise.family() == noise &&
                            get_dynamics(options.start->sde) == dynamics;
      alternatives.push_back(restarts ? make_restarts(data, family, options)
                                      : family.starting_models().make_starts(model, noise, dynamics));
    }
  }
  return alternatives;
}

}  // namespace memsde::detail
