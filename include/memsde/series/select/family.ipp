// The definitions for family.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "memsde/series/select/family.hpp"
#include "memsde/series/select/structure_detection.hpp"
#include "memsde/series/stages/match_transform.hpp"
#include "memsde/series/stages/scaling.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION SeriesModel apply_given_parts(SeriesModel model, const Dataset& data,
                                                const FitOptions& options) {
  const Parts& parts = options.parts;
  const auto set = [](auto& part, std::optional<bool> requested, const auto& start) {
    if (requested == false) part.reset();
    if (requested == true && !part) part = start;
  };
  set(model.innovations.degrees_of_freedom, parts.skew == true ? parts.skew : parts.student, 8.0);
  set(model.innovations.skew, parts.student == false ? parts.student : parts.skew, 0.0);
  set(model.innovations.volatility, parts.volatility, Volatility{});
  set(model.observation_scale,
      is_tracking(data, options) ? parts.measurement_error.value_or(true) : parts.measurement_error, 0.3);
  if (parts.transform == false) model.transforms.clear();
  return model;
}

MEMSDE_DEFINITION bool has_point_mass(const Dataset& data, const SeriesModel& model, bool is_differenced) {
  for (Index i = 0; data.kind != Kind::log_path && i < data.dimension(); ++i) {
    std::vector<double> values = extract_stationary_values(data, {data, model}, i, is_differenced);
    std::ranges::sort(values);
    if (!find_point_masses(values).empty()) return true;
  }
  return false;
}

/// Returns the base model of `starts` with an SDE that makes it differenced or not, and with all harmonics.
inline SeriesModel make_pilot_model(const StartingModels& starts, const Dataset& data, bool is_differenced) {
  SeriesModel model = starts.base_model();
  model.sde = starts.make_sde(model.is_path() && !is_differenced ? Dynamics::linear : Dynamics::constant, {});
  use_all_harmonics(model, data);
  return model;
}

/// Returns a logarithmic `BoxCox` for each component of `data`, or nothing if one has negative values, or so
/// many zeros that they are a separate outcome.
inline std::vector<BoxCox> make_logarithms(const Dataset& data, const SeriesModel& prototype,
                                           bool is_differenced) {
  std::vector<BoxCox> transforms;
  for (Index i = 0; data.kind != Kind::log_path && i < data.dimension(); ++i) {
    std::vector<double> values = extract_stationary_values(data, {data, prototype}, i, false);
    const auto zero_count = std::erase(values, 0.0);
    if (20 * zero_count > values.size() || std::ranges::min(values) < 0) return {};
    const double smallest = std::ranges::min(values);
    const double shift = zero_count > 0 ? smallest : 0;
    transforms.push_back({0, std::exp((view_as_array(values) + shift).log().mean()), shift, smallest / 100});
    // A growing path is expected to leave the range of its data.
    if (!is_differenced) transforms.back().maximum = std::ranges::max(values) + shift;
  }
  return transforms;
}

MEMSDE_DEFINITION std::vector<SeriesModel> select_powers(const Dataset& data, SeriesModel prototype,
                                                         const FitOptions& options, bool is_differenced) {
  prototype.treats_noise_as_path = is_differenced && data.kind == Kind::noise;
  const std::optional<bool> requested = options.parts.box_cox;
  if (!requested.value_or(is_automatic(options) && !options.parts.transform && !is_tracking(data, options)))
    return {prototype};
  SeriesModel trial = prototype;
  trial.box_cox = make_logarithms(data, prototype, is_differenced);
  if (trial.box_cox.empty()) {
    require(!requested, "fit: parts.box_cox", "true",
            "unset or false for a log-path, and for values that are negative or more than 5% zeros");
    return {prototype};
  }
  const auto compute_score = [&](const SeriesModel& model) {
    return Pilots(make_pilot_model({data, model, options}, data, is_differenced), data, options.seed).score;
  };
  const double plain_score = requested ? -HUGE_VAL : compute_score(prototype);
  SeriesModel best = trial;
  double best_score = -HUGE_VAL;
  // The score is concave in the power, so the search stops once it falls.
  for (const double power : {0.5, 0.25, 0.0}) {
    for (BoxCox& transform : trial.box_cox) transform.power = power;
    const double score = compute_score(trial);
    if (score < best_score) break;
    std::tie(best, best_score) = std::pair{trial, score};
    if (score < plain_score) return {prototype};
  }
  // The pilot has a constant variance, so it can mistake a variance that changes with time for one that
  // depends on the level. Unless its preference is clear, the members decide.
  constexpr double clear_gain = 20;
  if (is_automatic(options) && best_score < plain_score + clear_gain) return {best, prototype};
  return {best};
}

/// Gives `model` spline transforms that map a normal distribution with the data's moments to the data's.
inline void attach_splines(SeriesModel& model, const Dataset& data, std::uint64_t seed) {
  const Dataset levels = apply_box_cox(model, data);
  const bool is_differenced = model.is_differenced();
  const bool preserves_sign = is_differenced || (data.kind != Kind::log_path && model.box_cox.empty());
  for (Index i = 0; i < data.dimension(); ++i) {
    model.transforms.push_back(match_transform(
        extract_stationary_values(levels, {data, model}, i, is_differenced), preserves_sign, seed + i));
  }
}

MEMSDE_DEFINITION Family::Family(const Dataset& data, const SeriesModel& prototype, const FitOptions& options,
                                 bool is_differenced, bool has_spline)
    : data_(&data),
      options_(&options),
      starts_(data, prototype, options),
      base_model_(select_base_model(is_differenced, has_spline)),
      pilots_(base_model_, data, options.seed) {
  pilots_.copy_coefficients(base_model_);
  // A trend or a covariate is expected to take the level beyond the range of its data.
  for (BoxCox& transform : base_model_.box_cox) {
    if (!base_model_.regression.standardisations.empty()) transform.maximum = BoxCox().maximum;
  }
  base_model_ = apply_given_parts(base_model_, data, options);
  const TimeIndex time_index(data, base_model_);
  double skipped_steps = 0;
  for (Index row = 0; row < time_index.row_count(); ++row) {
    skipped_steps += std::max(time_index.gap(row) - 1, 0.0);
    has_whole_gaps_ = has_whole_gaps_ && time_index.gap(row) == std::round(time_index.gap(row));
  }
  has_gaps_ = skipped_steps > 0 || !has_whole_gaps_;
  can_divide_gaps_ =
      skipped_steps <= static_cast<double>(std::min(20 * data.size() + 10'000, limits::gap_steps));
  // A stochastic season includes a constant one, so an ensemble has it wherever it can.
  const std::optional<Index> lag = get_seasonal_lag();
  if (!options.parts.stochastic_season.value_or(is_automatic(options) && lag)) return;
  require(lag.has_value(), "fit: period", base_model_.season.period,
          "a whole number of steps, at most a third of the series and at most ",
          has_gaps_ ? 24 : limits::seasonal_lag, ", for a stochastic season");
  base_model_.filters.push_back(make_seasonal_filter(lag.value_or(1)));
}

MEMSDE_DEFINITION SeriesModel Family::select_base_model(bool is_differenced, bool has_spline) const {
  const Dataset& data = *data_;
  const std::uint64_t seed = options_->seed;
  SeriesModel model = make_pilot_model(starts_, data, is_differenced);
  if (has_spline) attach_splines(model, data, seed);
  const bool is_open = is_automatic(*options_) && !options_->parts.transform;
  if (is_open && !has_spline && !is_differenced && model.box_cox.empty() && data.dimension() == 1 &&
      has_point_mass(data, model, false)) {
    // The identity, which only keeps the values non-negative and on their lattice.
    const double resolution =
        match_transform(extract_stationary_values(data, {data, model}, 0, false), true, seed).resolution();
    model.transforms.emplace_back(std::vector{0.0, 1.0}, std::vector{0.0, 1.0}, true, resolution);
  }
  const bool is_single = data.tracks.size() == 1 && data.dimension() == 1;
  if (!is_differenced) set_trend(model, data, options_->trend);
  select_harmonics(model, data, seed);
  if (is_differenced || !is_single) return model;

  // A trend and level shifts can imitate each other, so each is tried alone first.
  const bool tries_shifts = options_->parts.level_shifts.value_or(is_automatic(*options_));
  const auto with_shifts = [&](SeriesModel trial) {
    if (tries_shifts) trial.regression.shift_times = detect_level_shifts(trial, data, seed);
    // A level that has shifted often will shift again, which only the members without shifts allow for.
    if (trial.regression.shift_times.size() > 2 && !options_->parts.level_shifts)
      trial.regression.shift_times.clear();
    return trial;
  };
  // The trend of a path is the drift of its differenced members.
  if (options_->trend || !is_automatic(*options_) || model.is_path()) return with_shifts(model);
  SeriesModel trending = model;
  set_trend(trending, data, true);
  model = with_shifts(model);
  const Pilots pilots(model, data, seed);
  // A persistent series often appears to have a trend, hence the margin.
  const double min_score = pilots.score + 2 * pilots.get_parameter_penalty();
  if (Pilots(trending, data, seed).score > min_score) return with_shifts(trending);
  if (model.regression.shift_times.empty()) return model;
  trending = with_shifts(trending);
  return Pilots(trending, data, seed).score > min_score ? trending : model;
}

MEMSDE_DEFINITION double Family::compute_unit_root_statistic() const {
  const Pilot& pilot = pilots_.components[0];
  return (1 - pilot.autoregression.compute_persistence()) *
         std::sqrt(pilot.residuals.square().sum() / pilot.innovations.square().mean());
}

MEMSDE_DEFINITION std::optional<Index> Family::get_seasonal_lag() const {
  const double step_count = count_period_steps(base_model_);
  // Across gaps, the time of a step grows as the square of the lag.
  const double max_lag = has_gaps_ || base_model_.observation_scale ? 24 : limits::seasonal_lag;
  if (!has_whole_gaps_ || !can_divide_gaps_ || step_count < 1.9 || step_count > max_lag + 0.1 ||
      std::abs(step_count - std::round(step_count)) > 0.1 ||
      3 * step_count > static_cast<double>(data_->length(data_->track())))
    return std::nullopt;
  return std::llround(step_count);
}

MEMSDE_DEFINITION std::vector<MemberStructure> Family::list_structures() const {
  using enum NoiseFamily;
  const Index order = pilots_.components[0].autoregression.order;
  const bool is_differenced = base_model_.is_differenced();
  if (is_tracking(*data_, *options_))
    return {{fbm, options_->ar_order.value_or(0), options_->ma_order.value_or(0)}};
  std::vector<MemberStructure> proposals;
  if (is_differenced) {
    proposals = {{brownian, order},
                 {fbm},
                 {.has_drift = false},
                 {brownian, 1, 1},
                 {fbm, 1},
                 {fbm, 1, 1},
                 {.noise = fbm, .has_drift = false},
                 {.noise = fbm, .ar_order = 1, .has_drift = false},
                 {.ar_order = order, .has_drift = false},
                 {.noise = fbm, .has_observation_error = true}};
  } else {
    proposals = {{brownian, order},
                 {fbm},
                 {fbm, 1},
                 {fbm, 2},
                 {brownian, 1},
                 {brownian, 2, 1},
                 {.noise = fbm, .has_observation_error = true}};
  }
  // The first member is fitted several times, and across gaps a long autoregression is slow.
  if (has_gaps_) proposals.insert(proposals.begin(), {brownian, std::min<Index>(order, 2)});
  const Regression& regression = base_model_.regression;
  if (regression.has_trend != (options_->trend && !is_differenced) || !regression.shift_times.empty()) {
    for (MemberStructure structure :
         std::vector<MemberStructure>{{fbm}, {fbm, 1}, {brownian, 1, 1}, {brownian, order}}) {
      structure.omits_detected_terms = true;
      proposals.push_back(structure);
    }
  }
  const bool has_linear_dynamics = !is_differenced && base_model_.is_path();
  std::vector<MemberStructure> structures;
  for (MemberStructure structure : proposals) {
    // Differenced noise drifts only if a trend is required.
    if (base_model_.treats_noise_as_path) structure.has_drift = false;
    if (options_->trend || data_->dimension() > 1) structure.has_drift = true;
    if (options_->parts.measurement_error || has_linear_dynamics) structure.has_observation_error = false;
    // With a filter, an error would need the Kalman filter. A moving average has almost the same effect.
    if (structure.has_observation_error && !base_model_.filters.empty()) {
      structure.has_observation_error = false;
      structure.ma_order = 1;
    }
    // A filter needs whole steps. Across gaps it is slow with the many factors of fBm, so that has at most a
    // slope.
    if (!has_whole_gaps_ || !can_divide_gaps_ || (has_gaps_ && structure.noise == fbm)) {
      structure.ar_order = std::min<Index>(structure.ar_order, is_differenced ? 0 : 1);
      structure.ma_order = 0;
    }
    structure.ar_order =
        std::max<Index>(options_->ar_order.value_or(structure.ar_order), has_linear_dynamics ? 1 : 0);
    structure.ma_order = options_->ma_order.value_or(structure.ma_order);
    if (!std::ranges::contains(structures, structure)) structures.push_back(structure);
  }
  return structures;
}

MEMSDE_DEFINITION std::vector<SeriesModel> Family::make_member_starts(const MemberStructure& structure,
                                                                      const SeriesModel& parent) const {
  SeriesModel model = parent;
  std::erase_if(model.filters, [](const ArmaFilter& filter) { return filter.lag == 1; });
  std::optional<Pilots> own_pilots;
  if (structure.omits_detected_terms) {
    model.regression.shift_times.clear();
    set_trend(model, *data_, options_->trend);
    own_pilots.emplace(model, *data_, options_->seed).copy_coefficients(model);
  }
  const Pilot& pilot = (own_pilots ? *own_pilots : pilots_).components[0];
  if (structure.has_observation_error) model.observation_scale = 0.3;
  const bool is_differenced = base_model_.is_differenced();
  const bool has_slope =
      !is_differenced &&
      (model.is_path() || (has_gaps_ && structure.ar_order == 1 && structure.noise == NoiseFamily::fbm));
  const Index filter_order = structure.ar_order - (has_slope ? 1 : 0);
  const double correlation = pilot.autoregression.get_partials(1)[0];

  // The memory starts in the autoregression, or else in the fBm.
  const auto make_start = [&](bool is_fractional) {
    SeriesModel start = model;
    const double hurst = is_fractional ? std::clamp(0.5 + 0.5 * std::log2(1 + correlation), 0.1, 0.9) : 0.5;
    start.sde =
        starts_.make_sde(has_slope ? Dynamics::linear : Dynamics::constant,
                         structure.noise == NoiseFamily::fbm ? AnyNoise{FractionalNoise(hurst)} : AnyNoise{});
    const double retention = has_slope && !is_fractional ? std::min(correlation, 0.999) : 0;
    start.sde.drift.start_at(pilot.coefficients[0] * (1 - retention));
    start.has_stable_slope = has_slope;
    if (has_slope)
      start.sde.drift.weights(0)[0] =
          (retention - (model.is_path() ? 1 : 0)) / start.sde.drift.options().input_scale;
    start.trains_drift = structure.has_drift;
    start.scalings = base_model_.scalings;
    if (!structure.has_drift) {
      start.sde.drift.start_at(0);
      start.scalings[0].trend = 0;
    }
    if (filter_order + structure.ma_order == 0) return start;
    const Index count = pilot.residuals.size() - 1;
    const std::vector<double> partials =
        PilotAutoregression(pilot.residuals.tail(count) - retention * pilot.residuals.head(count),
                            std::min(filter_order, count / 2))
            .get_partials(filter_order);
    ArmaFilter filter{1, is_fractional ? std::vector<double>(filter_order) : partials,
                      std::vector<double>(structure.ma_order), partials};
    // Equal roots cancel, so this starts near white noise but where a slow component can appear.
    if (is_differenced && filter_order == 1 && structure.ma_order == 1) {
      const bool is_slow = structure.noise == NoiseFamily::fbm;  // the fBm has the short memory
      filter.autoregressive[0] = is_slow ? 0.998 : std::clamp(0.5 + correlation, -0.9, 0.9);
      filter.moving_average[0] = is_slow ? 0.98 : 0.5;
      filter.initial.clear();
      // A stochastic season already lets the drift change. These roots undo that, and leave only the season
      // changing.
      if (is_slow && !start.filters.empty()) {
        const ArmaFilter& season = start.filters[0];
        const auto get_root = [&season](double partial) {
          return std::pow(std::clamp(partial, 0.1, 0.99), 1 / static_cast<double>(season.lag));
        };
        filter.autoregressive[0] = get_root(season.moving_average[0]);
        filter.moving_average[0] = get_root(season.autoregressive[0]);
      }
    }
    start.filters.insert(start.filters.begin(), filter);
    return start;
  };
  if (structure.noise != NoiseFamily::fbm || structure.ar_order == 0 || structure.ma_order > 0)
    return {make_start(structure.noise == NoiseFamily::fbm)};
  if (std::abs(correlation) < 0.3 || correlation > 0.98) return {make_start(false)};
  return {make_start(false), make_start(true)};
}

}  // namespace memsde::detail
