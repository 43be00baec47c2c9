// Whittle's estimate from one series of fractional noise, in double.
#include "memsde/stats/hurst.hpp"

#include "support.hpp"

namespace memsde::benchmarks {
namespace {

void whittle(benchmark::State& state) {
  const RowMatrix<double> noise =
      sample_increments(prepare(FractionalNoise(0.7), Grid::uniform(0, 1, state.range(0))));
  const Series series({noise.data(), noise.data() + noise.size()}, Kind::noise);
  while (state.KeepRunning()) {
    HurstEstimate estimate = estimate_hurst(series);
    benchmark::DoNotOptimize(estimate);
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

// The last length is a prime.
BENCHMARK(whittle)->Arg(1000)->Arg(1'000'000)->Arg(999'983)->Apply(use_real_time);

}  // namespace
}  // namespace memsde::benchmarks
