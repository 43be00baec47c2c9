// Fits the candidate models that a fit's options allow.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "memsde/series/estimate/fit_stages.hpp"
#include "memsde/series/predict/assessment.hpp"
#include "memsde/series/select/member_weights.hpp"
#include "memsde/series/select/proposals.hpp"

namespace memsde::detail {

/// For an ensemble, each family first selects its innovations on its fastest member, and
/// then fits its other members with those. For a single model, it fits each open combination of noise and
/// dynamics.
template <class T>
class MemberSearch {
 public:
  /// `prototype` is an empty model with any period. `data` and `options` must outlive this object.
  MemberSearch(const Dataset& data, SeriesModel prototype, const FitOptions& options)
      : data_(data), prototype_(std::move(prototype)), options_(options) {}

  /// Returns the candidates that were finished. There is at least one, because the first is never cancelled.
  std::vector<TrainedModel> run() { return is_automatic(options_) ? fit_ensemble() : fit_alternatives(); }

  bool is_cancelled() const { return is_cancelled_; }

 private:
  using Starts = std::vector<SeriesModel>;

  /// Fits `starts`. Returns nothing if the fit was cancelled, or if it diverges and is not `is_required`.
  std::optional<TrainedModel> fit_starts(Starts starts, bool is_required, Index threads) {
    if (is_cancelled_ && !is_required) return std::nullopt;
    const auto progress = [this, is_required](Progress status) {
      const std::scoped_lock lock(mutex_);
      const double typical_model_count = is_automatic(options_) ? 25 : 3;  // in a whole fit
      status.done = std::min(static_cast<double>(finished_count_) / typical_model_count, 0.95);
      is_cancelled_ = is_cancelled_ || is_cancelled_by_callback(options_.training, status);
      return !is_cancelled_ || is_required;
    };
    try {
      TrainedModel result = fit_structural_parameters<T>(
          std::move(starts), data_, {options_.seed, progress, threads, is_automatic(options_)});
      ++finished_count_;
      if (result.summary.reason != StopReason::cancelled) return result;
    } catch (const Diverged&) {
      if (is_required) throw;
    }
    return std::nullopt;
  }

  /// Fits `models` in parallel, and appends those that finish to `results`.
  void fit_all(const std::vector<Starts>& models, std::vector<TrainedModel>& results) {
    std::vector<std::optional<TrainedModel>> fitted(models.size());
    for_each_task({std::ssize(models), options_.threads}, [&](Index i) {
      fitted[i] = fit_starts(models[i], results.empty() && i == 0, models.size() > 1 ? 1 : options_.threads);
    });
    for (std::optional<TrainedModel>& result : fitted) {
      if (result) results.push_back(*std::move(result));
    }
  }

  std::vector<TrainedModel> fit_alternatives() {
    std::vector<TrainedModel> results;
    fit_all(list_alternatives(data_, prototype_, options_), results);
    return results;
  }

  std::vector<TrainedModel> fit_ensemble() {
    std::vector<Family> families = list_families(data_, prototype_, options_);
    std::vector<std::optional<TrainedModel>> references(families.size());
    for_each_task({std::ssize(families), options_.threads}, [&](Index i) {
      references[i] = fit_reference(families[i], i == 0, families.size() > 1 ? 1 : options_.threads);
    });
    std::vector<TrainedModel> results;
    double best_cost = HUGE_VAL;
    for (const std::optional<TrainedModel>& reference : references) {
      if (!reference) continue;
      results.push_back(*reference);
      best_cost = std::min(best_cost, compute_member_cost(*reference));
    }
    std::vector<Starts> models;
    if (options_.start) models.push_back({apply_given_parts(*options_.start, data_, options_)});
    for (std::size_t i = 0; i < families.size(); ++i) {
      const std::optional<TrainedModel>& reference = references[i];
      if (!reference || compute_member_cost(*reference) > best_cost + max_member_cost) continue;
      const std::vector<MemberStructure> structures = families[i].list_structures();
      for (std::size_t j = 1; j < structures.size(); ++j) {
        Starts starts = families[i].make_member_starts(structures[j], reference->model);
        if (2 * parameter_count(starts[0]) <= data_.steps() * data_.dimension())
          models.push_back(std::move(starts));
      }
    }
    // The slowest fits go first, so that the threads finish together.
    std::ranges::stable_partition(
        models, [](const Starts& starts) { return starts[0].sde.noise.family() != NoiseFamily::brownian; });
    fit_all(models, results);
    if (data_.kind != Kind::noise) penalise_unit_roots(families, results);
    return results;
  }

  /// Fits the first member of `family`. Adds each open part that the residuals indicate, and keeps it if the
  /// cost falls.
  std::optional<TrainedModel> fit_reference(const Family& family, bool is_required, Index threads) {
    std::optional<TrainedModel> first = fit_starts(
        family.make_member_starts(family.list_structures()[0], family.base_model()), is_required, threads);
    if (!first) return std::nullopt;
    TrainedModel best = *std::move(first);
    // With few cycles, heavy tails would let a season's coefficients fit some values exactly.
    if (8 * best.model.season.means.rows() > data_.steps()) return best;
    const auto try_change = [&](const auto& change) {
      SeriesModel model = best.model;
      change(model);
      std::optional<TrainedModel> trial = fit_starts({std::move(model)}, false, threads);
      if (trial && compute_member_cost(*trial) < compute_member_cost(best)) best = *std::move(trial);
    };
    const Parts& parts = options_.parts;
    const Diagnostics residuals =
        diagnose_model(best.model, SeriesLikelihood<T>(best.model, data_, {.seed = options_.seed}));
    // Two standard errors of the kurtosis and of the skewness of normal values.
    const bool has_tails = residuals.excess_kurtosis > 2 * std::sqrt(24 / best.observation_count);
    const bool has_skew = std::abs(residuals.skewness) > 2 * std::sqrt(6 / best.observation_count);
    const bool has_spline =
        !best.model.transforms.empty() && best.model.transforms[0].value_knots().size() > 2;
    const bool tries_student = !parts.student && parts.skew != true && !has_spline;
    const double degrees_of_freedom = 4 + 6 / std::max(residuals.excess_kurtosis, 0.2);
    const Innovations& innovations = best.model.innovations;
    if (tries_student && has_tails)
      try_change([&](SeriesModel& model) { model.innovations.degrees_of_freedom = degrees_of_freedom; });
    if (!parts.volatility && (has_tails || residuals.volatility.p_value < 0.1))
      try_change([](SeriesModel& model) { model.innovations.volatility.emplace(); });
    if (innovations.volatility)
      try_change([](SeriesModel& model) { model.innovations.volatility.value().leverage = 0; });
    if (!parts.skew && (innovations.degrees_of_freedom || (tries_student && has_skew))) {
      try_change([&](SeriesModel& model) {
        model.innovations.degrees_of_freedom = innovations.degrees_of_freedom.value_or(degrees_of_freedom);
        model.innovations.skew = 0;
      });
    }
    // The pilot has normal innovations, so a few large ones can give it a seasonal scale.
    if (best.model.season.log_scales.size() > 0 && !innovations.is_gaussian())
      try_change([](SeriesModel& model) { model.season.log_scales.resize(0, model.dimension()); });
    return best;
  }

  const Dataset& data_;
  SeriesModel prototype_;
  const FitOptions& options_;
  std::mutex mutex_;
  std::atomic<int> finished_count_ = 0;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace memsde::detail
