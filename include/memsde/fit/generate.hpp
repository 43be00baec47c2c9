// Draws new series from a fitted model.
#pragma once

#include <cstdint>
#include <string>

#include "memsde/series/predict/generator.hpp"

namespace memsde {

/// The options of `generate`.
struct GenerateOptions {
  /// The number of series to draw.
  Index paths = 1;
  /// The number of times in each series. 0 selects the length of the track.
  Index length = 0;
  std::uint64_t seed = 0;
  /// The index of the first path in the seed's sequence, for drawing in batches.
  Index first_path = 0;
  /// 0 uses all cores.
  Index threads = 0;
  /// The name of the track that supplies the first value and the times. Empty selects the longest.
  std::string track = {};
};

/// Returns new series in the data's units, one in each row. A path or log-path starts at the track's first
/// value. For many batches from one model, use `Generator`.
template <std::floating_point T = double>
RowMatrix<T> generate(const FittedModel& model, const GenerateOptions& options = {}) {
  return Generator<T>(model, options.length, options.track)({.paths = options.paths,
                                                             .seed = options.seed,
                                                             .first_path = options.first_path,
                                                             .threads = options.threads});
}

}  // namespace memsde
