// Estimates H by the exact likelihood of fractional Gaussian noise, with the mean and scale profiled out.
#pragma once

#include "memsde/core/grid.hpp"
#include "memsde/stats/hurst/estimate.hpp"

namespace memsde::detail {

/// Returns the maximum-likelihood estimate from `increments`, one for each step of `grid`, which may be
/// uneven. The standard error comes from the observed information: the curvature of the profile
/// log-likelihood.
HurstEstimate estimate_by_likelihood(const Eigen::ArrayXd& increments, const Grid& grid);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/stats/hurst/profile_likelihood.ipp"
#endif
