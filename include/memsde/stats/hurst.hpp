// Estimates the Hurst exponent of a series.
#pragma once

#include "memsde/stats/hurst/bounds.hpp"
#include "memsde/stats/hurst/increments.hpp"
#include "memsde/stats/hurst/parametric_bootstrap.hpp"
#include "memsde/stats/hurst/profile_likelihood.hpp"
#include "memsde/stats/hurst/whittle.hpp"

namespace memsde {

/// Estimates the Hurst exponent of `series`, modelling its increments as fractional Gaussian noise of unknown
/// mean and scale. The estimate is in [0.001, 0.999], and does not depend on the units or the origin of the
/// values or the times. `executor` runs the simulations of the methods rs, dfa and variogram.
template <Executor Runner = Threads>
HurstEstimate estimate_hurst(const Series& series, const HurstOptions& options = {},
                             const Runner& executor = {}) {
  detail::require_between("threads", options.threads, 0, limits::threads);
  detail::StandardisedIncrements increments = detail::compute_standardised_increments(series);
  HurstEstimate estimate = [&] {
    if (options.method == HurstMethod::likelihood)
      return detail::estimate_by_likelihood(increments.values, increments.grid);
    detail::require_equal_steps(increments, get_enum_name(options.method));
    if (options.method == HurstMethod::whittle)
      return detail::estimate_by_whittle(std::move(increments.values));
    return detail::estimate_by_scale_regression(detail::as_span(increments.values), options, executor);
  }();
  estimate.at_bound = detail::is_at_bound(estimate.hurst);
  if (estimate.at_bound) {
    estimate.standard_error.reset();
    estimate.warning = detail::format_bound_warning(estimate.hurst, series.kind);
  }
  return estimate;
}

}  // namespace memsde
