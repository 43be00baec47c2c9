// Forecasts a series from consecutive origins in one pass, and scores those forecasts.
#pragma once

#include <algorithm>
#include <concepts>
#include <memory>
#include <vector>

#include "memsde/math/quantile.hpp"
#include "memsde/series/predict/backtest_options.hpp"
#include "memsde/series/predict/path_allocation.hpp"
#include "memsde/series/predict/path_sampler.hpp"

namespace memsde::detail {

/// Throws `InvalidArgument` unless `options` suit `data`. Returns the number of values to fit first.
Index validate_backtest_options(const Dataset& data, const BacktestOptions& options);

/// Sorts `sample`, writes its quantiles to row `entry` of `result`, and returns its continuous ranked
/// probability score for the entry's observed value.
double score_sample(std::span<double> sample, const std::vector<double>& probabilities, Index entry,
                    Backtest& result);

/// Completes `result`, whose `crps` is a sum and whose first entry is value `first_target` of `data`.
void summarise_backtest(const Dataset& data, Index first_target, const BacktestOptions& options,
                        Backtest& result);

/// Forecasts `history`, which is one scalar track, from `origin_count` consecutive origins. The first origin
/// follows the data of `model`. Writes the quantiles to the rows of `result` from `first_entry`, and adds to
/// its `crps`. Returns false if the progress callback cancelled it, with `result` cut to the finished
/// forecasts.
template <std::floating_point T>
bool forecast_origins(const FittedModel& model, const Dataset& history, Index first_entry, Index origin_count,
                      const BacktestOptions& options, Backtest& result) {
  // The uncertainty of the parameters multiplies the memory, and is negligible after a long history.
  constexpr Index max_uncertain_length = 20'000;
  const WeightedModels list =
      list_members(model, &EnsembleMember::weight, history.size() <= max_uncertain_length);
  const PathAllocation allocation(list.weights, options.paths);
  const Index threads = options.fit.threads;
  std::vector<std::unique_ptr<ConditionalModel<T>>> members(list.models.size());

  const Index block_size = std::clamp<Index>(1'000'000 / options.paths, 1, origin_count);
  RowMatrix<double> samples(block_size, options.paths);
  std::vector<double> scores(block_size);
  for (Index first = 0; first < origin_count; first += block_size) {
    const Index count = std::min(block_size, origin_count - first);
    for_each_task({std::ssize(members), threads}, [&](Index m) {
      const SimulateOptions batch = allocation.make_options(m, options.fit.seed, threads);
      if (batch.paths == 0) return;
      const SeriesModel& member = list.models[m];
      const Index first_origin = model.data.size() - (member.is_path() ? 1 : 0);
      if (!members[m])
        members[m] = std::make_unique<ConditionalModel<T>>(member, history, TimeIndex(history, member), false,
                                                           first_origin);
      auto& [state, noise] = *members[m];
      RowMatrix<T> paths = allocate_rows<T>("the size of the backtest's paths", batch.paths, options.horizon);
      for (Index i = 0; i < count; ++i) {
        if (first + i > 0) noise.advance();
        state.move_origin(first_origin + first + i, options.horizon);
        sample_future_values<T>(
            state, batch, [&] { return noise.make_sampler(batch, allocation.first_normals(m)); },
            paths.data(), paths.cols());
        for (Index p = 0; p < batch.paths; ++p)
          samples(i, allocation.offset(m) + p) = paths(p, options.horizon - 1);
      }
    });
    for_each_task({count, threads}, [&](Index i) {
      scores[i] = score_sample(std::span(&samples(i, 0), options.paths), options.probabilities,
                               first_entry + first + i, result);
    });
    for (Index i = 0; i < count; ++i) result.crps += scores[i];
    const Index finished_count = first_entry + first + count;
    const double done = static_cast<double>(finished_count) / static_cast<double>(result.observed.size());
    if (is_cancelled_by_callback(options.fit.training, {finished_count, 0, 0, 0, Optimiser::bfgs, done})) {
      result.observed.resize(finished_count);
      return false;
    }
  }
  return true;
}

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/predict/backtester.ipp"
#endif
