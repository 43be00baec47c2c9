// Samples the values that are missing from a series, conditional on those on both sides.
#pragma once

#include <cstdint>
#include <string>

#include "memsde/series/predict/gap_filling.hpp"

namespace memsde {

/// The options of `fill_gaps`.
struct FillOptions {
  /// The number of completed series to draw.
  Index paths = 1;
  std::uint64_t seed = 0;
  /// The index of the first path in the seed's sequence, for drawing in batches.
  Index first_path = 0;
  /// 0 uses all cores.
  Index threads = 0;
  /// The name of the track to fill. Empty selects the longest.
  std::string track = {};
};

/// Divides the gaps of one of the model's tracks into nominal steps, and samples the values at the new times.
/// The conditional distribution is exact for Gaussian innovations. Other innovations set the scale and the
/// tails of the samples about the Gaussian conditional mean. The dynamics must be constant or linear.
template <class T = double>
FilledSeries fill_gaps(const FittedModel& model, const FillOptions& options = {}) {
  const SimulateOptions simulation{.paths = options.paths,
                                   .seed = options.seed,
                                   .first_path = options.first_path,
                                   .threads = options.threads};
  detail::validate(simulation);
  return detail::fill_track_gaps<T>(model, model.data.track(options.track), simulation);
}

#ifdef MEMSDE_SEPARATE_COMPILATION
extern template FilledSeries fill_gaps<double>(const FittedModel&, const FillOptions&);
#endif

}  // namespace memsde
