// Fractional noise by itself, and under a cheap model.
#include "memsde/noise/fractional.hpp"
#include "memsde/solve/moments.hpp"
#include "memsde/solve/sample.hpp"
#include "support.hpp"

namespace memsde::benchmarks {
namespace {

template <class T>
void fgn(benchmark::State& state) {
  measure_sampling<T>(state, FractionalNoise(0.2));
}

void fbm_plan(benchmark::State& state) {
  const CaseSize size(state);
  measure(state, [&](std::uint64_t) { return prepare<float>(FractionalNoise(0.2), size.grid); });
}

void moments(benchmark::State& state) {
  const CaseSize size(state);
  const Sde model{[](auto, auto x) { return -0.5 * x; }, 0.2, FractionalNoise(0.3)};
  measure(state, [&](std::uint64_t seed) {
    return simulate(model, 1.0F, size.grid, {.paths = size.paths, .seed = seed}, KeepMoments{});
  });
}

BENCHMARK(fgn<float>)->Name("fgn")->Args({2048, 4096})->Args({1, 65'536})->Apply(use_real_time);
BENCHMARK(fgn<double>)->Name("double/fgn")->Args({2048, 4096})->Args({1, 65'536})->Apply(use_real_time);
BENCHMARK(fbm_plan)->Args({1, 65'536})->Apply(use_real_time);
BENCHMARK(moments)->Args({1'000'000, 1000})->Apply(use_real_time);

}  // namespace
}  // namespace memsde::benchmarks
