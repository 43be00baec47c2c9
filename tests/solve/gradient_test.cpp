// Compares `gradient` with central differences, and tests `check_gradient`.
#include "memsde/solve/gradient.hpp"

#include "memsde/noise/arma.hpp"
#include "memsde/noise/brownian.hpp"
#include "memsde/noise/exact_fractional.hpp"
#include "memsde/noise/multifractional.hpp"
#include "memsde/noise/na.hpp"
#include "memsde/noise/per_component.hpp"
#include "memsde/noise/sparse_gp.hpp"
#include "memsde/solve/gradient_check.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

/// A loss whose derivative differs for every entry of `paths`.
template <class T>
double compute_sine_loss(const Paths<T>& paths, Paths<T>& paths_bar) {
  double loss = 0;
  for (Index i = 0; i < paths.values.size(); ++i) {
    loss += std::sin(paths.values(i) + 0.01 * static_cast<double>(i));
    paths_bar.values(i) = static_cast<T>(std::cos(paths.values(i) + 0.01 * static_cast<double>(i)));
  }
  return loss;
}

/// Checks the gradient in every parameter and in the initial state, and that it is independent of the thread
/// count.
template <class Model, class Initial>
void check_simulation_gradient(const Model& model, Initial start, const Grid& grid, SimulateOptions options) {
  const auto objective = [&](const Model& perturbed_model) {
    return gradient(perturbed_model, start, grid, compute_sine_loss<double>, options);
  };
  const GradientCheck parameter_check = check_gradient(model, objective);
  INFO(parameter_check.message);
  CHECK(parameter_check.passed);

  const Gradient result = objective(model);
  for (const Index threads : {1, 2, 7}) {
    options.threads = threads;
    CHECK(objective(model).parameters == result.parameters);
    CHECK(objective(model).initial_state == result.initial_state);
  }
  options.threads = 1;
  const auto get_loss_from = [&](const Eigen::VectorXd& x) {
    start = x;
    return objective(model).value;
  };
  const GradientCheck initial_check =
      check_gradient(get_loss_from, Eigen::VectorXd(start), result.initial_state);
  INFO(initial_check.message);
  CHECK(initial_check.passed);
}

/// drift = rate·(sin t − x), with a hand-written gradient.
struct SineTrackingDrift {
  std::array<double, 1> rate{0.8};

  std::span<double> parameters() { return rate; }
  static Index outputs() { return 1; }
  void evaluate(double t, auto x, auto out) const { out[0] = rate[0] * (std::sin(t) - x[0]); }
  void vjp(double t, auto x, auto out_bar, auto x_bar, auto rate_bar) const {
    x_bar[0] -= rate[0] * out_bar[0];
    rate_bar[0] += (std::sin(t) - x[0]) * out_bar[0];
  }
};

/// A plan whose state starts from a drawn normal and is then modified by each step.
struct AutoregressivePlan {
  using Scalar = double;
  Grid times;

  const Grid& grid() const { return times; }
  static Index state_size() { return 1; }
  static Index drawn_size() { return 1; }
  static auto step(Index, auto* state, const auto& normal) {
    return 0.1 * (*state = 0.9 * *state + 0.4 * normal);
  }
};

constexpr Parametric linear_decay_drift{std::array{0.7},
                                        [](auto, const auto& x, auto theta) { return -theta[0] * x; }};

using Vector1d = Eigen::Matrix<double, 1, 1>;

}  // namespace

TEST_CASE("the gradient of the paper's model matches central differences") {
  const auto make_network = [](std::uint64_t seed) { return Mlp({1, 4, 3, 1}, {.seed = seed}); };
  const Sde model{make_network(1), make_network(2), NaNoise(make_network(3), make_network(4))};
  const Grid grid = Grid::uniform(0, 1, 130);
  check_simulation_gradient(model, Vector1d(0.3), grid, {.paths = 19, .threads = 1});

  const Gradient in_double = gradient(model, Vector1d(0.25), grid, compute_sine_loss<double>, {.paths = 70});
  const Gradient in_float = gradient(model, 0.25F, grid, compute_sine_loss<float>, {.paths = 70});
  CHECK(dense::max_abs_difference(in_float.parameters, in_double.parameters) <
        1e-4 * in_double.parameters.norm());
}

TEST_CASE("the gradient of a few paths through wide networks matches central differences") {
  const Mlp drift({3, 33, 9, 2}, {.time_input = TimeInput::linear, .input_scale = 0.7});
  const Mlp diffusion({2, 60, 2}, {.activation = Activation::softplus, .seed = 1});
  const Sde model{drift, diffusion, BrownianNoise{}};
  // With 33 paths the last block has one path, and 140 steps fill the tape of weight gradients.
  for (const auto& [paths, steps] : {std::pair{1, 140}, {2, 37}, {33, 5}})
    check_simulation_gradient(model, Eigen::Vector2d(0.3, -1), Grid::uniform(0, 1, steps),
                              {.paths = paths, .threads = 1});
}

TEST_CASE("the gradient in H matches central differences at 0.1, 0.5 and 0.9") {
  const Parametric diffusion{std::array{0.4, -0.3},
                             [](auto t, const auto&, auto theta) { return theta[0] * exp(theta[1] * t); }};
  const Sde model{SineTrackingDrift{}, diffusion, FractionalNoise(GENERATE(0.1, 0.5, 0.9))};
  for (const Grid& grid : {Grid::uniform(0, 2, 300), dense::make_irregular_grid(128, 2)}) {
    CAPTURE(model.noise.hurst(), grid.is_uniform());
    check_simulation_gradient(model, Vector1d(0.3), grid, {.paths = 35, .seed = 1});
    // With output times that end before the grid, the backward pass recomputes states from checkpoints.
    check_simulation_gradient(model, Vector1d(0.3), grid,
                              {.paths = 3, .times = {0, grid.time(64), grid.time(101)}});
    check_simulation_gradient(model, Vector1d(0.3), grid, {.paths = 35, .times = {grid.end()}});
  }
}

TEST_CASE("gradients of vector states match central differences for every form of diffusion") {
  const auto [outputs, columns] = GENERATE(std::pair{1, 0}, std::pair{2, 0}, std::pair{6, 3});
  const Parametric drift{std::array{0.7}, [](auto, const auto& x, auto theta, auto out) {
                           out[0] = -x[1] * theta[0];
                           out[1] = sin(x[0]) - x[1];
                         }};
  const Mlp diffusion(
      {3, 3, outputs},
      {.activation = Activation::softplus, .time_input = TimeInput::linear, .input_scale = 0.3});
  check_simulation_gradient(Sde{drift, diffusion, ArmaNoise(3, 2), columns},
                            Eigen::VectorXd(Eigen::Vector2d(0.3, -1)), dense::make_irregular_grid(70, 1),
                            {.paths = 18, .threads = 1});
}

TEST_CASE("lambdas of a fixed-size state are differentiated") {
  const Parametric drift{std::array{0.5, 1.0}, [](auto, auto x, auto theta) {
                           x += 0.1 * pow(max(x, -9), 2) - min(softplus(x), 9) * sigmoid(x);
                           return theta[0] * (theta[1] - tanh(x));
                         }};
  const auto diffusion = [](auto, const auto& x) {
    const auto [a, b] = x;
    return std::tuple{std::tuple{cos(b), 0.0}, std::tuple{0.3, 0.2 * a}};
  };
  check_simulation_gradient(Sde{drift, diffusion, BrownianNoise{}}, Eigen::Vector2d(1, 2),
                            Grid::uniform(0, 1, 200), {.paths = 9, .times = {0.5, 1}});
}

TEMPLATE_TEST_CASE("derivatives that cancel under a square root do not corrupt the other terms", "", float,
                   double) {
  const double margin = GENERATE(0.0, 1e-20, 1e-12);
  // The state stays below theta[0], so the square root is constant and the drift is (theta[0],
  // theta[0]·theta[1]).
  const Parametric drift{std::array{9.0, 0.5}, [margin](auto, const auto& x, auto theta) {
                           return std::tuple{theta[0] + sqrt(max(x[0], theta[0]) - theta[0] + margin),
                                             theta[0] * theta[1]};
                         }};
  const auto sum_loss = [](const Paths<TestType>& paths, Paths<TestType>& paths_bar) {
    paths_bar.values.setOnes();
    return paths.values.sum();
  };
  const Gradient result = gradient(Sde{drift, 0.0, BrownianNoise{}}, std::array<TestType, 2>{},
                                   Grid::uniform(0, 0.5, 10), sum_loss, {.times = {0.5}}, Euler{});
  CHECK(dense::max_abs_difference(result.parameters, Eigen::Vector2d(0.75, 4.5)) < 1e-5);
  CHECK(dense::max_abs_difference(result.initial_state, Eigen::Vector2d(1, 1)) < 1e-5);
}

TEST_CASE("gradients pass through sparse-GP noise, in both forms and for any kernel") {
  const auto check_noise = [&](const auto& noise, const Grid& grid) {
    check_simulation_gradient(Sde{linear_decay_drift, 0.5, noise}, Vector1d(0.3), grid,
                              {.paths = 9, .threads = 1});
  };
  for (const SparseForm form : {SparseForm::improved, SparseForm::paper}) {
    for (const double hurst : {0.1, 0.5, 0.9}) {
      CAPTURE(form, hurst);
      check_noise(SparseGpNoise(hurst, {.inducing = 30, .form = form}), Grid::uniform(0, 1, 100));
    }
    check_noise(SparseGpNoise(0.3, {.form = form}), Grid::uniform(0, 1, 2));
    const SparseGpOptions few_inducing_points{.inducing = 5, .cells = 2, .form = form};
    check_noise(SparseGpNoise(Mlp({3, 2, 1}, {.output = Activation::sigmoid}), few_inducing_points),
                dense::make_irregular_grid(65, 2));
    check_noise(SparseGpNoise(Kernel{Mlp({2, 2, 1}, {.output = Activation::exp})}, few_inducing_points),
                dense::make_irregular_grid(32, 2));
  }
}

TEST_CASE("the gradient of a field passes through noises that start from drawn normals") {
  const Grid grid = Grid::uniform(0, 1, 200);
  const SimulateOptions options{.paths = 9, .times = {0.75}};
  check_simulation_gradient(Sde{SineTrackingDrift{}, 0.5, ExactFractionalNoise(0.3)}, Vector1d(0.3), grid,
                            options);
  check_simulation_gradient(Sde{SineTrackingDrift{}, 0.5, AutoregressivePlan{grid}}, Vector1d(0.3), grid,
                            options);
}

TEST_CASE("a sparse-GP plan and its gradient are bitwise independent of the thread count") {
  const auto compute_with_threads = [](Index threads) {
    return gradient(Sde{linear_decay_drift, 0.5, SparseGpNoise(0.3, {.threads = threads})}, Vector1d(0.3),
                    Grid::uniform(0, 1, 400), compute_sine_loss<double>)
        .parameters;
  };
  for (const Index threads : {2, 7}) CHECK(compute_with_threads(threads) == compute_with_threads(1));
}

TEST_CASE("gradients pass through every stepper, and through a noise for each component") {
  const Parametric drift{std::array{0.7},
                         [](auto t, const auto& x, auto theta) { return sin(t * x) - theta[0] * x; }};
  const Mlp diffusion({4, 2, 2}, {.time_input = TimeInput::circular, .input_scale = 0.3});
  // These select Heun, RungeKutta4, and RungeKutta4 with substeps.
  for (const double hurst : {0.45, 0.3, 0.05}) {
    CAPTURE(hurst);
    const PerComponent noise{std::vector{MultifractionalNoise(0.8), MultifractionalNoise(hurst)}};
    check_simulation_gradient(Sde{drift, diffusion, noise, 0, StepRange{}, true}, Eigen::Vector2d(0.3, -1),
                              dense::make_irregular_grid(70, 1), {.paths = 9, .threads = 1});
  }
}

TEST_CASE("the gradient checker detects wrong gradients and names the entry") {
  const auto function = [](const Eigen::VectorXd& x) { return x[0] * x[0] * std::exp(x[1]); };
  const Eigen::Vector2d point(3, 0);
  CHECK(check_gradient(function, point, Eigen::Vector2d(6, 9)).passed);
  const GradientCheck wrong = check_gradient(function, point, Eigen::Vector2d(6, 9.0001));
  CHECK_FALSE(wrong.passed);
  CHECK(wrong.worst == 1);
  CHECK_THAT(wrong.message, contains_substring("entry 1 has gradient 9.0001"));
  CHECK_FALSE(check_gradient(function, point, Eigen::Vector2d(NAN, 9)).passed);
  CHECK_FALSE(check_gradient(function, point, Eigen::Vector2d(0, 0)).passed);
}

TEST_CASE("a gradient is bitwise equal whether the states are stored or recomputed") {
  struct RecomputingExecutor : Threads {};  // `gradient` stores additional states only for `Threads` itself
  const Sde model{Mlp({1, 3, 1}), Mlp({0, 1}).start_at(0.5), FractionalNoise(0.3)};
  const Grid grid = Grid::uniform(0, 1, 300);
  const auto loss = [](const Paths<double>& paths, Paths<double>& paths_bar) {
    paths_bar.values = 2 * paths.values;
    return paths.values.squaredNorm();
  };
  const SimulateOptions options{.paths = 21, .times = {0.5, 1}};
  const Gradient stored = gradient(model, 1.0, grid, loss, options);
  const Gradient recomputed =
      gradient(model, 1.0, grid, loss, options, DefaultStepper{}, RecomputingExecutor{});
  CHECK(stored.value == recomputed.value);
  CHECK(stored.parameters == recomputed.parameters);
}
