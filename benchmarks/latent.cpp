// The latent SDE of Tong et al., and multifractional noise.
#include "memsde/fit/elbo.hpp"
#include "memsde/noise/exact_fractional.hpp"
#include "memsde/noise/multifractional.hpp"
#include "memsde/noise/sparse_gp.hpp"
#include "memsde/solve/sample.hpp"
#include "support.hpp"

namespace memsde::benchmarks {
namespace {

template <class T>
void latent_gradient(benchmark::State& state) {
  const Grid grid = Grid::uniform(0, 2, state.range(1));
  std::vector<double> times;
  std::vector<double> values;
  for (Index k = 4; k <= grid.steps(); k += 4) {
    times.push_back(grid.time(k));
    values.push_back(std::sin(3 * times.back()));
  }
  const Sde prior{[](auto, auto x) { return 1 - x; }, 0.5,
                  SparseGpNoise(Mlp({3, 10, 1}, {.output = Activation::sigmoid}))};
  const auto latent =
      make_latent(prior, {{times, values}},
                  {.longest_step = grid.step(0), .times = {0}, .observation_scale = 0.1, .guided = false},
                  Mlp({3, 10, 10, 1}, {.time_input = TimeInput::circular, .seed = 1}));
  const Elbo<T> objective({.paths = state.range(0)});
  measure(state, [&](std::uint64_t iteration) { return objective(latent, static_cast<Index>(iteration)); });
}

double rising_hurst(double t) { return 0.35 + 0.5 * t; }

template <class T>
void mbm(benchmark::State& state) {
  measure_sampling<T>(state, MultifractionalNoise(&rising_hurst));
}

void sparse_gp(benchmark::State& state) { measure_sampling<float>(state, SparseGpNoise(&rising_hurst)); }
void fbm_exact(benchmark::State& state) { measure_sampling<float>(state, ExactFractionalNoise(0.2)); }

void mbm_with_plan(benchmark::State& state) {
  measure(state, [size = CaseSize(state)](std::uint64_t seed) {
    return sample_increments(prepare<float>(MultifractionalNoise(&rising_hurst), size.grid),
                             {.paths = size.paths, .seed = seed});
  });
}

BENCHMARK(latent_gradient<float>)
    ->Name("latent_gradient")
    ->Args({1024, 400})
    ->Args({32, 400})
    ->Apply(use_real_time);
BENCHMARK(latent_gradient<double>)->Name("double/latent_gradient")->Args({1024, 400})->Apply(use_real_time);
BENCHMARK(mbm<float>)->Name("mbm")->Args({2048, 4096})->Apply(use_real_time);
BENCHMARK(mbm<double>)->Name("double/mbm")->Args({2048, 4096})->Apply(use_real_time);
BENCHMARK(mbm_with_plan)->Args({1, 1'000'000})->Apply(use_real_time);
BENCHMARK(sparse_gp)->Args({2048, 4096})->Apply(use_real_time);
BENCHMARK(fbm_exact)->Args({2048, 4096})->Apply(use_real_time);

}  // namespace
}  // namespace memsde::benchmarks
