// Quantile matching: builds the transform that gives normal values the distribution of the observed ones.
#pragma once

#include <cstdint>
#include <vector>

#include "memsde/series/stages/transform.hpp"

namespace memsde::detail {

/// The ranks from `first` up to `end` of a sorted sample, which all have one value.
struct PointMass {
  Index first;
  Index end;
};

/// Returns the values that at least 5 of `sorted_values` have, and at least 5% if the value is zero or 10%
/// otherwise. Returns none if a value is negative: such ties, like the zero increments of a rounded series,
/// come from rounding.
std::vector<PointMass> find_point_masses(const std::vector<double>& sorted_values);

/// Adds uniform jitter to each tied value, up to half the distance to the neighbouring distinct values, so
/// that the sample has a density. Positive values stay positive. A point mass moves by less than half of the
/// unit to which a transform rounds, so that it can be restored.
std::vector<double> dequantise(std::vector<double> values, std::uint64_t seed);

/// Returns the unit of which all `sorted_values` are multiples, such as 1 for counts. Returns 0 if there is
/// no such unit, or if there are no ties.
double detect_resolution(const std::vector<double>& sorted_values);

/// Returns the transform that maps the normal distribution with the mean and the standard deviation of
/// `observed` to the distribution of `observed`. With `preserves_sign`, the transform is non-negative if all
/// of `observed` is. `seed` dequantises ties. Throws `Diverged` if fewer than two knots are distinct.
Transform match_transform(std::vector<double> observed, bool preserves_sign, std::uint64_t seed);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/stages/match_transform.ipp"
#endif
