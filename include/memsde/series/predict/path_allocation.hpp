// Divides the paths of a forecast among a weighted list of models.
#pragma once

#include <span>
#include <vector>

#include "memsde/math/normal_distribution.hpp"
#include "memsde/series/model/ensemble.hpp"
#include "memsde/solve/options.hpp"

namespace memsde::detail {

/// Divides the paths of a forecast among weighted models, and stratifies their first step: path r of n starts
/// with the normal quantile (r + ½)/n. A one-step forecast then has almost no Monte Carlo error.
class PathAllocation {
 public:
  PathAllocation(const std::vector<double>& weights, Index path_count)
      : rows_(weights.size()), first_normals_(weights.size()), offsets_{0} {
    const std::vector<Index> indices = allocate_paths(weights, path_count);
    for (Index row = 0; row < path_count; ++row) {
      rows_[indices[row]].push_back(row);
      first_normals_[indices[row]].push_back(
          normal_quantile((static_cast<double>(row) + 0.5) / static_cast<double>(path_count)));
    }
    for (const std::vector<Index>& rows : rows_) offsets_.push_back(offsets_.back() + std::ssize(rows));
  }

  /// The indices of the paths of `model`.
  const std::vector<Index>& rows(Index model) const { return rows_[model]; }
  std::span<const double> first_normals(Index model) const { return first_normals_[model]; }
  /// The number of paths of the models before `model`.
  Index offset(Index model) const { return offsets_[model]; }

  /// Returns the options that simulate the paths of `model` from a range of the random stream of their own.
  SimulateOptions make_options(Index model, std::uint64_t seed, Index threads) const {
    return {.paths = std::ssize(rows_[model]),
            .seed = seed,
            .first_path = model * (limits::paths / std::ssize(rows_)),
            .threads = rows_.size() > 1 ? 1 : threads};
  }

 private:
  std::vector<std::vector<Index>> rows_;
  std::vector<std::vector<double>> first_normals_;
  std::vector<Index> offsets_;
};

}  // namespace memsde::detail
