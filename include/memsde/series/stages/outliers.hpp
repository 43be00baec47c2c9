// The outlier stage: finds isolated values that no other value supports, and replaces them.
#pragma once

#include <vector>

#include "memsde/stats/dataset.hpp"

namespace memsde {

/// An isolated value that a model treats as an error in the data.
struct Outlier {
  /// The index in `Dataset::tracks`.
  Index track;
  /// The index of its time in that track.
  Index index;
  Index component;
  double value;
  /// The value that the model uses instead.
  double replacement;
};

namespace detail {

/// Replaces each isolated outlier in `data` by the mean of its neighbours, and returns the outliers. A jump
/// that persists is not an outlier, and neither is a spike that the covariates explain or that recurs at a
/// fixed period.
/// `period` is that of a known season, or 0.
std::vector<Outlier> replace_outliers(Dataset& data, double period = 0);

/// Writes the replacements of `outliers` to `data`, whose tracks may be longer than those they were found in.
inline void apply_replacements(const std::vector<Outlier>& outliers, Dataset& data) {
  for (const Outlier& outlier : outliers)
    data.tracks[outlier.track].values[outlier.index * data.dimension() + outlier.component] =
        outlier.replacement;
}

}  // namespace detail
}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/stages/outliers.ipp"
#endif
