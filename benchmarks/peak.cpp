// The main kernels on one core, in float, beside a loop of only multiply-adds.
// An item is one arithmetic operation on one lane, and a multiply-add counts as one.
#include <array>
#include <vector>

#include "memsde/nn/mlp_evaluator.hpp"
#include "memsde/noise/fractional.hpp"
#include "support.hpp"

namespace memsde::peak {
namespace {

using V = Lanes<float>;

void count_operations(benchmark::State& state, Index operations, auto work) {
  while (state.KeepRunning()) {
    work();
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * operations * V::size);
}

void multiply_adds(benchmark::State& state) {
  constexpr int chains = 6;
  constexpr int length = 1000;
  std::vector<V> operands(chains + 1, V(0.5));
  count_operations(state, Index{chains} * length, [&] {
    std::array<V, chains> sums;
    std::copy_n(operands.begin(), chains, sums.begin());
    const V factor = operands[chains];
    for (int k = 0; k < length; ++k) {
      MEMSDE_UNROLL
      for (V& sum : sums) sum = detail::multiply_add(sum, factor, factor);
    }
    std::ranges::copy(sums, operands.begin());
  });
}

/// A square layer, with its activation.
void layer(benchmark::State& state, Activation activation) {
  const Index width = state.range(0);
  detail::MlpEvaluator<V> evaluator(Mlp({width, width}, {.output = activation}), false);
  const Index tanh_operations =
      activation == Activation::tanh ? 11 : 0;  // the division runs on a separate execution unit
  count_operations(state, width * (width + tanh_operations), [&] { evaluator.forward(); });
}

void weight_gradient(benchmark::State& state) {
  constexpr Index record_count = 16;
  const Index width = state.range(0);
  const std::vector<V> tape(record_count * (2 * width + 1), V(0.5));
  std::vector<double> sums(width * width);
  count_operations(state, record_count * width * width, [&] {
    detail::add_outer_products(tape.data(), width, &tape[width], width, record_count, 2 * width + 1,
                               sums.data());
  });
}

void noise_recursion(benchmark::State& state) {
  const auto plan = prepare<float>(FractionalNoise(0.2), Grid::uniform(0, 1, 4096));
  const std::vector<V> normals(detail::tile_steps, V(0.5));
  std::vector<V> memory(plan.state_size(), V(0));
  std::vector<V> increments(normals.size());
  count_operations(state, detail::tile_steps * (3 * plan.state_size() + 1), [&] {
    plan.advance(0, detail::tile_steps, memory.data(), normals.data(), increments.data());
  });
}

BENCHMARK(multiply_adds);
BENCHMARK_CAPTURE(layer, product, Activation::identity)->Arg(20)->Arg(64)->Arg(256);
BENCHMARK_CAPTURE(layer, with_tanh, Activation::tanh)->Arg(20)->Arg(64)->Arg(256);
BENCHMARK(weight_gradient)->Arg(20)->Arg(64)->Arg(256);
BENCHMARK(noise_recursion);

}  // namespace
}  // namespace memsde::peak
