// Lists the families of an ensemble, or the alternatives for a single model.
#pragma once

#include <vector>

#include "memsde/series/select/family.hpp"

namespace memsde::detail {

/// Returns `empty_model` with the period of `options`, or else with a detected one if the options allow that.
SeriesModel add_period(SeriesModel empty_model, const Dataset& data, const FitOptions& options);

/// Returns the families of levels and of increments, with and without a spline, that the options allow and
/// that their pilots do not rule out. `prototype` is the result of `add_period`.
std::vector<Family> list_families(const Dataset& data, const SeriesModel& prototype,
                                  const FitOptions& options);

/// Returns the starts of each combination of noise and dynamics that the options of a single model leave
/// open.
std::vector<std::vector<SeriesModel>> list_alternatives(const Dataset& data, const SeriesModel& prototype,
                                                        const FitOptions& options);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/select/proposals.ipp"
#endif
