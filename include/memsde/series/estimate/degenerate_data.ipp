// The definitions for degenerate_data.hpp.
#pragma once

#include <cmath>
#include <vector>

#include "memsde/math/standardise.hpp"
#include "memsde/series/estimate/degenerate_data.hpp"
#include "memsde/series/stages/scaling.hpp"

namespace memsde::detail {

/// Throws `Diverged` for a deterministic series.
[[noreturn]] inline void throw_exact_prediction() {
  throw Diverged(
      "fit: the series has no noise: the model predicts it exactly, so the likelihood has no maximum");
}

/// Checks that each of a sequence of columns varies, and is not a linear function of the earlier ones.
class CollinearityCheck {
 public:
  /// `description` names `values` in the error message, and `others` the earlier columns.
  void add(const std::vector<double>& values, const std::string& description, std::string_view others) {
    Eigen::ArrayXd residual = standardise(view_as_array(values));
    for (const Eigen::ArrayXd& direction : basis_) residual -= (residual * direction).mean() * direction;
    const double variance_fraction = residual.square().mean();
    if (std::isnan(variance_fraction) || variance_fraction <= 1e-8) {
      throw_invalid_argument(
          "fit: ", description, " is collinear with ", others, " (residual variance fraction ",
          std::isnan(variance_fraction) ? 0 : variance_fraction, ", minimum 1e-8). Remove it.");
    }
    basis_.emplace_back(residual / std::sqrt(variance_fraction));
  }

 private:
  std::vector<Eigen::ArrayXd> basis_;  // Gram-Schmidt, with unit mean squares
};

MEMSDE_DEFINITION void require_non_collinear_components(const Dataset& data, const TimeIndex& time_index) {
  CollinearityCheck check;
  for (Index i = 0; data.dimension() > 1 && i < data.dimension(); ++i) {
    check.add(extract_stationary_values(data, time_index, i, data.kind != Kind::noise),
              concat("component \"", data.components[i], "\""), "the preceding components");
  }
}

MEMSDE_DEFINITION std::vector<double> extract_covariate(const Dataset& data, Index index) {
  std::vector<double> values;
  for (const Trajectory& track : data.tracks) {
    for (Index i = index; i < std::ssize(track.covariates); i += std::ssize(data.covariate_names))
      values.push_back(track.covariates[i]);
  }
  return values;
}

MEMSDE_DEFINITION void require_identifiable_covariates(const Dataset& data, const SeriesModel& model,
                                                       bool has_trend) {
  const Index count = std::ssize(data.covariate_names);
  if (count == 0) return;
  require(2 * count <= data.steps() - 2, "fit: the number of covariates", count, "at most ",
          (data.steps() - 2) / 2, " for ", data.steps(), " steps");
  CollinearityCheck check;
  if (has_trend) {
    std::vector<double> times;
    for (const Trajectory& track : data.tracks)
      times.append_range(get_observation_times(data, track, model.step));
    check.add(times, "the time", "a constant");
  }
  for (Index j = 0; j < count; ++j) {
    check.add(extract_covariate(data, j), concat("covariate \"", data.covariate_names[j], "\""),
              "a constant, any trend and the preceding covariates");
  }
  for (Index i = 0; i < data.dimension(); ++i) {
    CollinearityCheck(check).add(extract_stationary_values(data, {data, model}, i, false), "the series",
                                 "its covariates, one of which repeats it");
  }
}

MEMSDE_DEFINITION void require_autoregression_residuals(const SeriesModel& base_model, const Dataset& data) {
  const TimeIndex time_index(data, base_model);
  for (Index row = 0; row < time_index.row_count(); ++row) {
    if (time_index.gap(row) != 0 && time_index.gap(row) != 1) return;
  }
  const Index pair_count = data.size() - time_index.track_count();
  if (pair_count < min_increment_count - 1) return;
  for (Index component = 0; component < data.dimension(); ++component) {
    const Scaling& scaling = base_model.scalings[component];
    // The mean of `term(x, y)` over all pairs of a scaled level x and its successor y.
    const auto compute_mean = [&](auto term) {
      double sum = 0;
      for (const Trajectory& track : data.tracks) {
        const auto get_level = [&](Index i) {
          return (to_level(data.kind, track.values[i * data.dimension() + component]) - scaling.centre) /
                 scaling.scale;
        };
        for (Index i = 1; i < data.length(track); ++i) sum += term(get_level(i - 1), get_level(i));
      }
      return sum / static_cast<double>(pair_count);
    };
    const double x_mean = compute_mean([](double x, double) { return x; });
    const double y_mean = compute_mean([](double, double y) { return y; });
    const double fitted_slope =
        compute_mean([&](double x, double y) { return (x - x_mean) * (y - y_mean); }) /
        compute_mean([&](double x, double) { return (x - x_mean) * (x - x_mean); });
    const auto compute_rms_residual = [&](double slope) {
      return std::sqrt(
          compute_mean([&](double x, double y) { return std::pow(y - y_mean - slope * (x - x_mean), 2); }));
    };
    if (compute_rms_residual(fitted_slope) < 1e-13 * compute_rms_residual(0)) throw_exact_prediction();
  }
}

MEMSDE_DEFINITION void require_nonzero_errors(const Eigen::ArrayXXd& errors) {
  if (errors.abs().maxCoeff() < 1e-6) throw_exact_prediction();
}

}  // namespace memsde::detail
