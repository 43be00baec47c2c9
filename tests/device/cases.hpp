// Test models that run on `Threads`, on the emulated device and on a GPU.
#pragma once

#include <array>
#include <tuple>

#include "memsde/noise/fractional.hpp"
#include "memsde/noise/na.hpp"
#include "memsde/solve/gradient.hpp"

namespace memsde::testing {

/// Networks and NA-noise in float, with a scalar state.
struct NeuralCase {
  using T = float;
  static constexpr T initial = 0.25;

  Sde<Mlp, Mlp, NaNoise<Mlp, Mlp>> model{Mlp({1, 20, 20, 1}, {.seed = 1}),
                                         Mlp({3, 7, 1}, {.activation = Activation::softplus,
                                                         .output = Activation::sigmoid,
                                                         .time_input = TimeInput::circular,
                                                         .input_scale = 0.5,
                                                         .seed = 2}),
                                         NaNoise(Mlp({1, 3, 1}, {.seed = 3}), Mlp({1, 3, 1}, {.seed = 4}))};
  Grid grid = Grid::uniform(0, 1, 70);
  SimulateOptions options{.paths = 150, .seed = 7, .first_path = 3};
  DefaultStepper stepper;
};

/// The drift of a forced pendulum with cubic damping.
struct SpringDrift {
  template <class X, class Theta>
  MEMSDE_PORTABLE auto operator()(double t, const X& x, const Theta& theta) const {
    return std::tuple{theta[0] * x[1] + cos(t), -theta[1] * sin(x[0]) - pow(x[1], 3)};
  }
};

/// A state-dependent diffusion with 2 rows and 3 columns.
struct MixingDiffusion {
  template <class X>
  MEMSDE_PORTABLE auto operator()(double, const X& x) const {
    const auto bounded = tanh(x * 0.5);
    return std::tuple{
        std::tuple{0.3 * bounded[1], 0.1, 0.2 * exp(-abs(x[0]))},
        std::tuple{where(x[0] > 0 && x[0] < 1, 0.2 * x[0] * (1 - x[0]), 0), 0.1 * sqrt(1 + bounded[0]), 0.2}};
  }
};

/// Function objects and fractional noise in double, with a vector state, a Runge-Kutta stepper and output
/// times.
struct FormulaCase {
  using T = double;
  static constexpr std::array<T, 2> initial{0.5, -0.2};

  Sde<Parametric<2, SpringDrift>, MixingDiffusion, FractionalNoise> model{
      {{0.9, 1.3}, {}}, {}, FractionalNoise(0.3)};
  Grid grid = Grid::uniform(0, 2, 40);
  SimulateOptions options{.paths = 70, .seed = 8, .times = {0.1, 1, 1.85}, .sampling = Antithetic{}};
  DefaultStepper stepper;
};

struct CaseResult {
  RowMatrix<double> paths;
  Gradient gradient;
};

/// Returns the paths and the gradient of `test_case`. The loss's weights vary over paths and times, so that
/// an indexing error changes the gradient.
template <class Case, class Runner>
CaseResult run_case(const Case& test_case, const Runner& executor) {
  using T = Case::T;
  CaseResult result;
  const auto loss = [&result](const Paths<T>& paths, Paths<T>& paths_bar) {
    result.paths = paths.values.template cast<double>();
    double sum = 0;
    for (Index i = 0; i < paths.values.size(); ++i) {
      paths_bar.values(i) = static_cast<T>(1 + i % 11) * paths.values(i);
      sum += 0.5 * paths_bar.values(i) * paths.values(i);
    }
    return sum;
  };
  result.gradient = gradient(test_case.model, test_case.initial, test_case.grid, loss, test_case.options,
                             test_case.stepper, executor);
  return result;
}

// Defined in tests/cuda/on_gpu.cu.
bool has_gpu();
CaseResult run_on_gpu(const NeuralCase& test_case, Index batch_bytes);
CaseResult run_on_gpu(const FormulaCase& test_case, Index batch_bytes);

}  // namespace memsde::testing
