// Compares the device kernels, emulated on the host or run on a GPU, with `Threads`.
#include <vector>

#include "device/cases.hpp"
#include "device/host_device.hpp"
#include "memsde/fit/marginal.hpp"
#include "memsde/noise/brownian.hpp"
#include "memsde/random/sobol.hpp"
#include "memsde/solve/moments.hpp"
#include "support/catch.hpp"

namespace memsde::testing {
namespace {

/// Checks the error of each entry relative to its magnitude plus 1% of the largest magnitude.
template <class T, class Values>
void check_equal_up_to_rounding(const Values& actual, const Values& expected) {
  REQUIRE(actual.size() == expected.size());
  REQUIRE(actual.allFinite());
  const auto scale = expected.array().abs() + 0.01 * expected.array().abs().maxCoeff();
  CHECK(((actual - expected).array().abs() / scale).maxCoeff() < (std::is_same_v<T, float> ? 2e-4 : 1e-11));
}

template <class Case>
void check_against_threads(const Case& test_case, const CaseResult& actual) {
  using T = Case::T;
  const CaseResult expected = run_case(test_case, Threads{});
  check_equal_up_to_rounding<T>(actual.paths, expected.paths);
  check_equal_up_to_rounding<T>(actual.gradient.parameters, expected.gradient.parameters);
  check_equal_up_to_rounding<T>(actual.gradient.initial_state, expected.gradient.initial_state);
}

template <class Case>
void check_on_host(const Case& test_case) {
  check_against_threads(test_case, run_case(test_case, EmulatedExecutor{}));
}

void check_same_bits(const CaseResult& a, const CaseResult& b) {
  CHECK(a.paths == b.paths);
  CHECK(a.gradient.parameters == b.gradient.parameters);
}

/// The drift −rates[i]·x[i], with a hand-written gradient.
struct MeanRevertingDrift {
  std::array<double, 2> rates{0.8, 0.3};

  std::span<double> parameters() { return rates; }
  static Index outputs() { return 2; }

  void evaluate(double, auto x, auto out) const {
    for (Index i = 0; i < 2; ++i) out[i] = -rates[i] * x[i];
  }

  void vjp(double, auto x, auto out_bar, auto x_bar, auto rates_bar) const {
    for (Index i = 0; i < 2; ++i) {
      x_bar[i] -= rates[i] * out_bar[i];
      rates_bar[i] -= x[i] * out_bar[i];
    }
  }
};

/// A dynamic state size, a constant matrix diffusion, a noise without parameters, and a non-uniform grid.
struct DynamicCase {
  using T = double;
  std::vector<T> initial{1, -1};
  Sde<MeanRevertingDrift, Eigen::MatrixXd, BrownianNoise> model{
      {}, Eigen::MatrixXd{{0.3, 0.1, 0}, {-0.2, 0.4, 1}}, {}};
  Grid grid = Grid::at({0, 0.1, 0.15, 0.4, 0.5, 0.9, 1});
  SimulateOptions options{.paths = 40, .seed = 9};
  Heun stepper;
};

TEMPLATE_TEST_CASE("The emulated kernels match the paths and gradients of Threads", "", NeuralCase,
                   FormulaCase, DynamicCase) {
  TestType test_case;
  check_on_host(test_case);

  test_case.options.paths = 1;
  test_case.options.first_path = Index{5} << 32;
  test_case.options.times = {test_case.grid.time(1), test_case.grid.time(5)};
  check_on_host(test_case);
}

TEST_CASE("The kernels support DefaultStepper with Heun and with substeps") {
  FormulaCase test_case;
  test_case.model.noise = FractionalNoise(GENERATE(0.7, 0.1));
  test_case.model.commuting = true;
  check_on_host(test_case);
}

TEST_CASE("A wide network uses smaller thread blocks, and one that exceeds shared memory throws") {
  NeuralCase test_case;
  test_case.grid = Grid::uniform(0, 1, 5);
  test_case.model.drift = Mlp({1, 90, 33, 1}, {.activation = Activation::relu});
  test_case.model.diffusion = Mlp({0, 1}, {.output = Activation::exp});
  check_on_host(test_case);

  test_case.model.drift = Mlp({1, 600, 1});
  CHECK_THROWS_WITH(run_case(test_case, EmulatedExecutor{}),
                    contains_substring("the working memory of one path is 24"));
}

TEST_CASE("The batch size of a device does not change the results") {
  NeuralCase test_case;
  test_case.grid = Grid::uniform(0, 1, 3);
  check_same_bits(run_case(test_case, EmulatedExecutor{1}), run_case(test_case, EmulatedExecutor{}));
}

TEST_CASE("Observers and the marginal objective work on a device's paths") {
  DynamicCase test_case;
  test_case.options.paths = 5000;  // several blocks in a task, and several tasks in a batch
  const auto simulate_moments = [&](const auto& executor) {
    return simulate(test_case.model, test_case.initial, test_case.grid, test_case.options, KeepMoments{},
                    test_case.stepper, executor);
  };
  check_equal_up_to_rounding<double>(simulate_moments(EmulatedExecutor{50'000}).variance,
                                     simulate_moments(Threads{}).variance);

  const Sde model{
      [](auto, const auto& x) { return -0.5 * x; },
      Parametric{std::array{0.4}, [](auto, const auto& x, auto theta) { return theta[0] * sqrt(1 + x * x); }},
      BrownianNoise{}};
  const std::vector values{0.1, 0.3, -0.2, 0.1, 0.2, -0.1, 0.0};
  const auto compute_gradient = [&](const auto& executor) {
    return marginal<float>(test_case.grid, values, {.paths = 50}, Autoregression{}, executor)(model, 2)
        .parameters;
  };
  check_equal_up_to_rounding<float>(compute_gradient(EmulatedExecutor{}), compute_gradient(Threads{}));
}

TEST_CASE("A device reports divergence and rejects unsupported options") {
  DynamicCase test_case;
  CHECK_THROWS_WITH(run_case(test_case, EmulatedExecutor{0}), contains_substring("batch_bytes is 0"));
  test_case.options.sampling = Sobol(8);
  CHECK_THROWS_WITH(run_case(test_case, EmulatedExecutor{}),
                    contains_substring("the sampling is Sobol, but must be"));
  test_case.options = {.paths = 3, .first_path = 6};
  test_case.model.drift.rates[1] = 1e100;
  CHECK_THROWS_AS(run_case(test_case, EmulatedExecutor{}), Diverged);
  CHECK_THROWS_WITH(run_case(test_case, EmulatedExecutor{}),
                    contains_substring("path 6 is not finite at time 0.15"));
}

#ifdef MEMSDE_TEST_GPU

TEMPLATE_TEST_CASE("A GPU matches the paths and gradients of Threads", "[gpu]", NeuralCase, FormulaCase) {
  if (!has_gpu()) {
    WARN("Skipped: there is no GPU");
    return;
  }
  TestType test_case;
  test_case.options.paths = 1000;
  const CaseResult result = run_on_gpu(test_case, Index{1} << 30);
  check_against_threads(test_case, result);
  check_same_bits(run_on_gpu(test_case, 1), result);
}

// CTest runs this case with CUDA_VISIBLE_DEVICES=-1.
TEST_CASE("The Cuda executor throws if there is no GPU") {
  if (has_gpu()) return;
  CHECK_THROWS_AS(run_on_gpu(NeuralCase{}, 1), InvalidArgument);
  CHECK_THROWS_WITH(run_on_gpu(FormulaCase{}, 1),
                    contains_substring("Cuda: the number of usable GPUs is 0, but must be"));
}

#endif

}  // namespace
}  // namespace memsde::testing
