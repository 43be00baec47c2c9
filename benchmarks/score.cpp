// Score models: a whole training step, and sampling by the reverse SDE.
#include "memsde/generative.hpp"
#include "support.hpp"

namespace memsde::benchmarks {
namespace {

RowMatrix<double> draw_normal_rows(Index rows, Index columns) {
  return GaussianMixture(RowMatrix<double>::Zero(1, columns), Eigen::VectorXd::Ones(1),
                         Eigen::VectorXd::Ones(1))
      .draw(rows);
}

/// Times one training step for each iteration, without the setup of `train_score`.
template <class T, class Model, class Data>
void measure_training(benchmark::State& state, Model model, const Data& data) {
  const auto keep_running = [&state](const Progress&) { return state.KeepRunning(); };
  train_score<T>(model, data,
                 {.steps = limits::steps,
                  .batch = state.range(0),
                  .progress = keep_running,
                  .checkpoint_steps = limits::steps});
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

/// The arguments are the batch, and the width of three hidden layers.
template <class T>
void score_mlp_step(benchmark::State& state) {
  const RowMatrix<double> data = draw_normal_rows(10'000, 2);
  const Mlp network = score_mlp(2, std::vector<Index>(3, state.range(1)));
  measure_training<T>(state, make_score_model(ForwardProcess(0.3), network, data), data);
}

/// The arguments are the batch and the side of an image.
template <class T>
void score_conv_step(benchmark::State& state) {
  const ImageShape shape{state.range(1), state.range(1)};
  const RowMatrix<std::uint8_t> data =
      (100 * draw_normal_rows(2000, shape.size())).cwiseMax(0).cwiseMin(255).cast<std::uint8_t>();
  measure_training<T>(state, make_score_model(ForwardProcess(0.3), ConvNet(shape), data), data);
}

/// The arguments are the samples and the steps.
template <class T>
void score_mlp_sample(benchmark::State& state) {
  const auto model = make_score_model(ForwardProcess(0.3), Mlp({6, 64, 64, 64, 2}), draw_normal_rows(100, 2));
  measure(state, [&](std::uint64_t seed) {
    return draw_samples<T>(model, {.count = state.range(0), .seed = seed, .steps = state.range(1)});
  });
}

BENCHMARK(score_conv_step<float>)->Name("score_conv_step")->Args({64, 28})->Apply(use_real_time);
BENCHMARK(score_mlp_step<float>)
    ->Name("score_mlp_step")
    ->Args({256, 64})
    ->Args({1024, 256})
    ->Apply(use_real_time);
BENCHMARK(score_mlp_sample<float>)
    ->Name("score_mlp_sample")
    ->Args({100, 64})
    ->Args({10'000, 64})
    ->Apply(use_real_time);

}  // namespace
}  // namespace memsde::benchmarks
