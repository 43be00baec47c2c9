// Finds the season and the level shifts of a series, by comparing pilots.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "memsde/series/select/pilot.hpp"

namespace memsde::detail {

/// Returns the number of nominal steps of open time in the period of `model`.
double count_period_steps(const SeriesModel& model);

/// Gives the seasonal mean of `model` as many harmonics as its period and `data` allow, and its scale none.
void use_all_harmonics(SeriesModel& model, const Dataset& data);

/// Gives the seasonal mean and scale of `model` the numbers of harmonics with the best BIC. The mean has at
/// least one.
void select_harmonics(SeriesModel& model, const Dataset& data, std::uint64_t seed);

/// Returns the period of a clear line in the spectrum of `data`, which is one scalar track, in the data's
/// time unit. `model` has no season.
std::optional<double> detect_period(const SeriesModel& model, const Dataset& data, std::uint64_t seed);

/// Returns the times of the clear shifts in the level of `data`, which is one scalar track, in increasing
/// order. `model` is not differenced.
std::vector<double> detect_level_shifts(SeriesModel model, const Dataset& data, std::uint64_t seed);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/select/structure_detection.ipp"
#endif
