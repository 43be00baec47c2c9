// The cases of ../na.cpp on a GPU. The times include the plan, the loss and all copies.
#include <cstdio>

#include "../support.hpp"
#include "memsde/device/cuda.cuh"
#include "memsde/fit/marginal.hpp"
#include "memsde/noise/brownian.hpp"
#include "memsde/noise/na.hpp"

namespace memsde::benchmarks {
namespace {

Mlp make_network(std::uint64_t seed) { return Mlp({1, 20, 20, 1}, {.seed = seed}); }

auto make_paper_model() {
  Mlp diffusion = make_network(2);
  diffusion.biases(2)[0] = 1;
  return Sde{make_network(1), diffusion, NaNoise(make_network(3), make_network(4))};
}

void na_sample(benchmark::State& state) {
  const CaseSize size(state);
  measure(state, [&size, model = make_paper_model()](std::uint64_t seed) {
    return simulate(model, 0.0F, size.grid, {.paths = size.paths, .seed = seed}, KeepPaths{}, Euler{},
                    Cuda{});
  });
}

void na_gradient(benchmark::State& state) {
  const CaseSize size(state);
  const Eigen::VectorXd observed = sample_levels(prepare(BrownianNoise{}, size.grid)).path(0);
  const auto objective =
      marginal<float>(size.grid, observed, {.paths = size.paths, .seed = 1}, Euler{}, Cuda{});
  measure(state, [&objective, model = make_paper_model()](std::uint64_t iteration) {
    return objective(model, static_cast<Index>(iteration));
  });
}

BENCHMARK(na_sample)->Args({100'000, 1000})->Apply(use_real_time);
BENCHMARK(na_gradient)->Args({100'000, 1000})->Apply(use_real_time);

}  // namespace
}  // namespace memsde::benchmarks

int main(int argc, char** argv) {
  constexpr int skip_status = 77;
  if (!memsde::Cuda::available()) {
    std::fputs("Skipped the benchmarks: there is no GPU\n", stderr);
    return skip_status;
  }
  cudaFree(nullptr);  // starts the driver, which is no part of an iteration
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
