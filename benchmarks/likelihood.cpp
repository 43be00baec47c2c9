// The exact likelihood of one long series and its gradient, in double.
#include "memsde/fit/likelihood.hpp"

#include "memsde/noise/brownian.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/solve/sample.hpp"
#include "support.hpp"

namespace memsde::benchmarks {
namespace {

/// Returns a grid with four steps of length 1 and then one of length 3, as weekdays have.
Grid make_weekday_grid(Index steps) {
  std::vector<double> times{0};
  for (Index k = 1; k <= steps; ++k) times.push_back(times.back() + (k % 5 == 0 ? 3 : 1));
  return Grid::at(times);
}

void likelihood_gradient(benchmark::State& state, bool regular) {
  const Grid grid = regular ? CaseSize(state).grid : make_weekday_grid(state.range(1));
  const Eigen::VectorXd observed = sample_levels(prepare(BrownianNoise{}, grid)).path(0);
  const Sde model{Mlp({1, 1}), Mlp({0, 1}).start_at(1), FractionalNoise(0.3)};
  const auto objective = likelihood(grid, observed);
  measure(state, [&](std::uint64_t) { return objective(model); });
}

void add_lengths(benchmark::internal::Benchmark* family) {
  family->Args({1, 10'000})->Args({1, 100'000})->Args({1, 1'000'000})->Apply(use_real_time);
}

BENCHMARK_CAPTURE(likelihood_gradient, regular, true)->Apply(add_lengths);
BENCHMARK_CAPTURE(likelihood_gradient, irregular, false)->Apply(add_lengths);

}  // namespace
}  // namespace memsde::benchmarks
