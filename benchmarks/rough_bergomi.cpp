// A call's price under rough Bergomi, with the plan.
#include "../examples/rough_bergomi.hpp"

#include "memsde/solve/moments.hpp"
#include "support.hpp"

namespace memsde::benchmarks {
namespace {

void rough_bergomi(benchmark::State& state) {
  const CaseSize size(state);
  const RoughBergomi model;
  measure(state, [&](std::uint64_t seed) {
    return simulate(model.sde(), model.start<float>(), size.grid,
                    {.paths = size.paths, .seed = seed, .times = {1}}, KeepMoments{RoughBergomi::call(1)});
  });
}

BENCHMARK(rough_bergomi)->Args({65'536, 500})->Apply(use_real_time);

}  // namespace
}  // namespace memsde::benchmarks
