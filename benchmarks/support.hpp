// Timing loops that the benchmarks share.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>

#include "memsde/solve/sample.hpp"

namespace memsde::benchmarks {

/// The path count and the grid that a case's two arguments specify.
struct CaseSize {
  Index paths;
  Grid grid;

  explicit CaseSize(const benchmark::State& state)
      : paths(state.range(0)), grid(Grid::uniform(0, 1, state.range(1))) {}
};

/// Times `work(seed)` with a new seed in each iteration, and counts path-steps.
template <class Work>
void measure(benchmark::State& state, const Work& work) {
  std::uint64_t seed = 0;
  while (state.KeepRunning()) {
    auto result = work(++seed);
    benchmark::DoNotOptimize(result);
  }
  state.SetItemsProcessed(state.iterations() * state.range(0) * state.range(1));
}

/// Times `sample_increments` for `noise`. Preparing the plan is not timed.
template <class T, class Source>
void measure_sampling(benchmark::State& state, const Source& noise) {
  const CaseSize size(state);
  const auto plan = prepare<T>(noise, size.grid);
  measure(state,
          [&](std::uint64_t seed) { return sample_increments(plan, {.paths = size.paths, .seed = seed}); });
}

inline void use_real_time(benchmark::internal::Benchmark* family) {
  family->UseRealTime()->Unit(benchmark::kMillisecond);
}

}  // namespace memsde::benchmarks
