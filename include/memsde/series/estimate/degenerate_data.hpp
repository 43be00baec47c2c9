// Rejects data whose likelihood has no maximum.
#pragma once

#include "memsde/series/model/time_index.hpp"

namespace memsde::detail {

/// Throws `InvalidArgument` if a component of `data` is collinear with the preceding ones, which leaves the
/// vector without a density.
void require_non_collinear_components(const Dataset& data, const TimeIndex& time_index);

/// Throws `Diverged` if each level is exactly an affine function of the previous one. This runs before the
/// fit, because the optimiser is unlikely to find that singularity. Data with uneven gaps always pass: the
/// model's increment grows with the gap, so it cannot predict them exactly. `base_model` supplies the
/// scaling.
void require_autoregression_residuals(const SeriesModel& base_model, const Dataset& data);

/// Throws `Diverged` if the one-step `errors` of the scaled values vanish. This runs after the fit, and
/// detects any other deterministic pattern, such as a pure season.
void require_nonzero_errors(const Eigen::ArrayXXd& errors);

/// Returns the values of covariate `index` in all tracks.
std::vector<double> extract_covariate(const Dataset& data, Index index);

/// Throws `InvalidArgument` if a covariate of `data` is constant, or is a linear function of the others or of
/// the time if `has_trend`, or if the covariates determine the series. `model` supplies the nominal step.
void require_identifiable_covariates(const Dataset& data, const SeriesModel& model, bool has_trend);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/estimate/degenerate_data.ipp"
#endif
