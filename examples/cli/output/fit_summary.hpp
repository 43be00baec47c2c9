// The text and JSON reports of the fit command.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <format>
#include <print>
#include <string>
#include <vector>

#include "memsde/series/estimate/fit_stages.hpp"
#include "output/format_values.hpp"
#include "output/print_summary.hpp"
#include "reader/messages.hpp"

namespace memsde::cli {

/// Returns the members of the fitted ensemble, by decreasing weight. A single model is one member of
/// weight 1.
[[gnu::cold]] inline std::vector<Candidate> get_members(const FitResult& result) {
  std::vector<Candidate> members;
  for (const Candidate& candidate : result.candidates) {
    if (candidate.weight <= 0) continue;
    members.insert(std::ranges::upper_bound(members, candidate.weight, std::greater(), &Candidate::weight),
                   candidate);
  }
  if (!members.empty()) return members;
  const FittedModel& model = result.model;
  const auto chosen = std::ranges::find(result.candidates, true, &Candidate::chosen);
  return {{.noise = model.sde.noise.family(),
           .dynamics = get_dynamics(model.sde),
           .log_likelihood = result.log_likelihood,
           .bic = chosen == result.candidates.end() ? NAN : chosen->bic,
           .parts = parts_of(model),
           .chosen = true,
           .weight = 1,
           .scenario_weight = 1}};
}

/// Returns the keys that an element of "members" and one of "candidates" share.
[[gnu::cold]] inline Json make_candidate_json(const Candidate& candidate) {
  return {{"noise", get_enum_name(candidate.noise)},
          {"dynamics", get_enum_name(candidate.dynamics)},
          {"parts", candidate.parts},
          {"log_likelihood", candidate.log_likelihood},
          {"bic", candidate.bic},
          {"chosen", candidate.chosen}};
}

/// Returns the element of "outliers" for an `outlier` of `data`.
[[gnu::cold]] inline Json make_outlier_json(const Outlier& outlier, const Dataset& data) {
  const Trajectory& track = data.tracks[outlier.track];
  Json object{{"index", outlier.index}, {"value", outlier.value}, {"replacement", outlier.replacement}};
  if (!track.name.empty()) object["track"] = track.name;
  if (data.dimension() > 1) object["column"] = data.components[outlier.component];
  if (!track.times.empty()) object["time"] = track.times[outlier.index];
  return object;
}

/// Returns the object that `fit --json` prints. docs/command.md lists its keys. `requested_period` is
/// --period, or 0.
[[gnu::cold]] inline Json make_fit_json(const FitResult& result, double requested_period) {
  const double period =
      result.detected_period.value_or(requested_period > 0 ? requested_period : result.model.season.period);
  Json report{{"noise", get_enum_name(result.model.sde.noise.family())},
              {"dynamics", get_enum_name(get_dynamics(result.model.sde))},
              {"parts", parts_of(result.model)},
              {"n", result.model.data.size()},
              {"tracks", result.model.data.tracks.size()},
              {"log_likelihood", result.log_likelihood},
              {"elbo_error", make_nullable(result.elbo_error)},
              {"parameters", Json::object()},
              {"holdout_r2", make_nullable(result.holdout_r2)},
              {"residuals", result.residuals ? make_residuals_json(*result.residuals) : Json()},
              {"stop_reason", describe(result.summary.reason)},
              {"iterations", result.summary.iterations},
              {"best_iteration", result.summary.best_iteration},
              {"period", period > 0 ? Json(period) : Json()},
              {"period_detected", result.detected_period.has_value()},
              {"outliers", Json::array()},
              {"level_shifts", Json::array()},
              {"members", Json::array()},
              {"candidates", Json::array()},
              {"warnings", result.warnings}};
  for (const Estimate& estimate : result.parameters) {
    report["parameters"][estimate.name] = {{"value", estimate.value},
                                           {"standard_error", make_nullable(estimate.standard_error)}};
  }
  for (const Outlier& outlier : result.outliers)
    report["outliers"].push_back(make_outlier_json(outlier, result.model.data));
  for (const LevelShift& shift : result.level_shifts)
    report["level_shifts"].push_back({{"index", shift.index}, {"time", shift.time}});
  for (const Candidate& member : get_members(result)) {
    Json& object = report["members"].emplace_back(make_candidate_json(member));
    object["weight"] = member.weight;
    object["scenario_weight"] = member.scenario_weight;
  }
  for (const Candidate& candidate : result.candidates) {
    Json& object = report["candidates"].emplace_back(make_candidate_json(candidate));
    object["scores"] = candidate.scores ? make_scores_json(*candidate.scores) : Json();
  }
  return report;
}

/// Returns a description such as "fbm noise, linear dynamics, student".
inline std::string format_model_name(NoiseFamily noise, Dynamics dynamics,
                                     const std::vector<std::string>& parts) {
  std::string name = std::format("{} noise, {} dynamics", get_enum_name(noise), get_enum_name(dynamics));
  for (const std::string& part : parts) name += ", " + part;
  return name;
}

/// Prints a table of the `members` that were selected from `candidate_count` models.
[[gnu::cold]] inline void print_members(const std::vector<Candidate>& members, std::size_t candidate_count) {
  if (members.size() == 1) {
    if (candidate_count > 1) std::println("Selected one of {} models.", candidate_count);
    return;
  }
  std::println("The ensemble has {} of the {} models that were compared. The best is marked with *:",
               members.size(), candidate_count);
  std::println("  forecast  scenario\n    weight    weight        BIC");
  for (const Candidate& member : members) {
    std::println("{}{:9.3f}{:10.3f}{:11.1f}  {}", member.chosen ? '*' : ' ', member.weight,
                 member.scenario_weight, member.bic,
                 format_model_name(member.noise, member.dynamics, member.parts));
  }
}

/// Prints the period, the first outliers and the level shifts that the fit found in the data.
[[gnu::cold]] inline void print_detected_features(const FitResult& result) {
  constexpr std::size_t max_outlier_count = 10;
  const Dataset& data = result.model.data;
  if (result.detected_period) {
    const std::string unit = data.tracks[0].times.empty() ? "rows" : data.time_unit;
    std::println("Detected a period of {:.6g} {}.", *result.detected_period,
                 unit.empty() ? "time units" : unit);
  }
  if (!result.outliers.empty())
    std::println("Replaced {}:", reader::format_count(result.outliers.size(), "isolated outlier"));
  for (std::size_t i = 0; i < std::min(result.outliers.size(), max_outlier_count); ++i) {
    const Outlier& outlier = result.outliers[i];
    const Trajectory& track = data.tracks[outlier.track];
    std::string label = format_time_or_row(
        track.times.empty() ? static_cast<double>(outlier.index) : track.times[outlier.index], data);
    if (!track.name.empty()) label += ", track " + track.name;
    if (data.dimension() > 1) label += ", " + data.components[outlier.component];
    print_field(label, std::format("{:.7g}, replaced by {:.7g}", outlier.value, outlier.replacement));
  }
  if (result.outliers.size() > max_outlier_count)
    std::println("  and {} more, which --json lists", result.outliers.size() - max_outlier_count);
  for (std::size_t number = 0; const LevelShift& shift : result.level_shifts)
    std::println("Detected level_shift_{}, which starts at {}.", ++number,
                 format_time_or_row(shift.time, data));
}

/// Prints the text report of a fit whose model was saved to `model_path`.
[[gnu::cold]] inline void print_fit_summary(const FitResult& result,
                                            const std::filesystem::path& model_path) {
  const FittedModel& model = result.model;
  print_members(get_members(result), result.candidates.size());
  std::print("Fitted {} to {} values",
             format_model_name(model.sde.noise.family(), get_dynamics(model.sde), parts_of(model)),
             model.data.size());
  if (model.data.tracks.size() > 1) std::print(" in {} tracks", model.data.tracks.size());
  if (!model.data.time_unit.empty()) std::print(", with time in {}", model.data.time_unit);
  std::println(":");
  for (const Estimate& estimate : result.parameters) {
    std::string text = std::format("{:.6g}", estimate.value);
    if (estimate.standard_error) text += std::format(" +/- {:.3g}", *estimate.standard_error);
    print_field(estimate.name, text);
  }
  if (result.elbo_error) {
    print_field("ELBO", std::format("{:.3f} +/- {:.3f}", result.log_likelihood, *result.elbo_error));
  } else {
    print_field("log-likelihood", result.log_likelihood);
  }
  if (result.holdout_r2) print_field("held-out R2", *result.holdout_r2);
  print_detected_features(result);
  for (const Candidate& candidate : result.candidates) {
    if (!candidate.chosen || !candidate.scores) continue;
    std::println("Distance between the scenarios and the fitted data (a diagnostic; 0 is best):");
    print_scores(*candidate.scores);
  }
  if (result.residuals) print_residuals(*result.residuals);
  if (result.summary.best_iteration == 0 && detail::has_networks(model))
    std::println(
        "The networks keep their initial parameters, because training did not clearly improve the fit.");
  std::println("Training {} after {} iterations; the saved parameters are from iteration {}.",
               describe(result.summary.reason), result.summary.iterations, result.summary.best_iteration);
  std::println("Saved {}", model_path.string());
}

}  // namespace memsde::cli
