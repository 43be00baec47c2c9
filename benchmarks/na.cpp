// Ozai and Nakagawa's model: four 1-20-20-1 tanh networks.
#include "memsde/noise/na.hpp"

#include "memsde/fit/marginal.hpp"
#include "memsde/noise/brownian.hpp"
#include "memsde/solve/sample.hpp"
#include "support.hpp"

namespace memsde::benchmarks {
namespace {

auto make_paper_model() {
  const auto make_network = [](std::uint64_t seed) { return Mlp({1, 20, 20, 1}, {.seed = seed}); };
  Sde model{make_network(1), make_network(2), NaNoise(make_network(3), make_network(4))};
  model.diffusion.biases(2)[0] = 1;
  return model;
}

template <class T>
void na_gradient(benchmark::State& state) {
  const CaseSize size(state);
  const auto model = make_paper_model();
  const Eigen::VectorXd observed = sample_levels(prepare(BrownianNoise{}, size.grid)).path(0);
  const auto objective = marginal<T>(size.grid, observed, {.paths = size.paths, .seed = 1});
  measure(state, [&](std::uint64_t iteration) { return objective(model, static_cast<Index>(iteration)); });
}

template <class T>
void na_sample(benchmark::State& state) {
  const CaseSize size(state);
  const auto model = make_paper_model();
  measure(state, [&](std::uint64_t seed) {
    return simulate(model, T{0}, size.grid, {.paths = size.paths, .seed = seed});
  });
}

BENCHMARK(na_gradient<float>)
    ->Name("na_gradient")
    ->Args({100, 1000})
    ->Args({1024, 1000})
    ->Apply(use_real_time);
BENCHMARK(na_sample<float>)->Name("na_sample")->Args({10'000, 1000})->Args({1, 1000})->Apply(use_real_time);
BENCHMARK(na_gradient<double>)
    ->Name("double/na_gradient")
    ->Args({100, 1000})
    ->Args({1024, 1000})
    ->Apply(use_real_time);
BENCHMARK(na_sample<double>)->Name("double/na_sample")->Args({10'000, 1000})->Apply(use_real_time);

}  // namespace
}  // namespace memsde::benchmarks
