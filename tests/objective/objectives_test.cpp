// Tests the likelihood, the marginal objective and Pooled against dense linear algebra and finite
// differences.
#include "memsde/memsde.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

/// Checks the gradient of `objective` at `model` against central differences.
template <class Model, class Loss>
void check_objective_gradient(const Model& model, const Loss& objective) {
  const GradientCheck check = check_gradient(model, objective);
  INFO(check.message);
  CHECK(check.passed);
}

/// Returns an SDE whose fields are networks with three hidden units.
FittedSde make_small_neural_sde(AnyNoise noise) {
  return {Mlp({1, 3, 1}, {.seed = 1}),
          Mlp({1, 3, 1}, {.output = Activation::exp, .input_scale = 0.5, .seed = 2}), std::move(noise)};
}

}  // namespace

TEST_CASE("the likelihood is the dense Gaussian density of the recovered noise, with its Jacobian") {
  const Parametric drift{std::array{0.7},
                         [](auto t, const auto& x, auto theta) { return std::sin(t) - theta[0] * x; }};
  const Sde model{drift, [](auto, const auto& x) { return -1 - x * x; }, FractionalNoise(0.3, 2)};
  const Grid grid = GENERATE(Grid::uniform(0, 4, 301), dense::make_irregular_grid(90, 4));
  const Eigen::VectorXd x = 0.3 * dense::draw_random_matrix(grid.steps() + 1, 1, 1);
  Eigen::VectorXd dz(grid.steps());
  double jacobian = 0;
  for (Index k = 0; k < grid.steps(); ++k) {
    dz[k] = (x[k + 1] - x[k] - (std::sin(grid.time(k)) - 0.7 * x[k]) * grid.step(k)) / (-1 - x[k] * x[k]);
    jacobian -= std::log(1 + x[k] * x[k]);
  }
  CHECK(log_likelihood(model, grid, x) ==
        within_abs(dense::log_density(dense::fbm_covariance(grid, 0.3), dz) + jacobian, 1e-5));
  check_objective_gradient(model, likelihood(grid, x));
}

TEST_CASE("the likelihood of a vector series has the correct value and gradient") {
  const Grid grid = dense::make_irregular_grid(40, 2);
  const Eigen::MatrixXd x = dense::draw_random_matrix(41, 2, 1);
  Eigen::Matrix2d loading;
  loading << 1, 2, -0.5, 3;
  Sde model{Mlp({0, 2}).start_at(0), Mlp({0, 4}), ArmaNoise(3, 2), 2};
  std::copy_n(Eigen::Matrix2d(loading.transpose()).data(), 4, model.diffusion.biases(0).data());
  const Eigen::MatrixXd dz = (x.bottomRows(40) - x.topRows(40)) * loading.inverse().transpose();
  const Eigen::MatrixXd covariance = dense::arma_covariance(grid, 3, 2);
  CHECK(log_likelihood(model, grid, x) ==
        within_abs(dense::log_density(covariance, dz.col(0)) + dense::log_density(covariance, dz.col(1)) -
                       40 * std::log(4),
                   1e-8));

  for (const auto& [outputs, columns] : {std::pair{1, 0}, {2, 0}, {4, 2}}) {
    const Mlp diffusion(
        {2, outputs},
        {.output = columns > 0 ? Activation::identity : Activation::exp, .input_scale = 0.02, .seed = 5});
    model = {Mlp({3, 3, 2}, {.time_input = TimeInput::linear}), diffusion, ArmaNoise(3, 2), columns};
    check_objective_gradient(model, likelihood(grid, x));
  }
}

TEST_CASE("both objectives have the correct gradient for every noise and both steppers") {
  const Grid grid = Grid::uniform(0, 1, 70);
  const Mlp rate({1, 2, 2}, {.output = Activation::exp});
  const std::vector<double> x = [] {
    const Eigen::VectorXd values = 0.1 * dense::draw_random_matrix(71, 1, 1);
    return std::vector(values.data(), values.data() + 71);
  }();
  for (const AnyNoise& noise : std::vector<AnyNoise>{{BrownianNoise{}},
                                                     {FractionalNoise(0.7)},
                                                     {ArmaNoise(3, -2)},
                                                     {NeuralNaNoise(1, Mlp({1, 2, 2}), rate)}}) {
    CAPTURE(get_enum_name(noise.family()));
    const FittedSde model = make_small_neural_sde(noise);
    check_objective_gradient(model, likelihood(grid, x, {.validation = 0.3}));
    check_objective_gradient(model, likelihood(grid, x, {}, Autoregression{}));
    check_objective_gradient(model, marginal(grid, x, {.paths = 11, .threads = 1}));
  }
}

TEST_CASE("the barrier on NA-noise has the correct gradient on both sides of the invertibility boundary") {
  const Grid grid = Grid::uniform(0, 12, 12);
  const Eigen::VectorXd x = dense::draw_random_matrix(13, 1, 1);
  for (const double gain : {0.2, 0.5, -0.9}) {
    Mlp l2({1, 2}, {.input_scale = 0.01});
    l2.biases(0)[0] = l2.biases(0)[1] = gain;
    const FittedSde model =
        make_small_neural_sde({NeuralNaNoise(1, l2, Mlp({1, 2}, {.output = Activation::exp}), 12)});
    const auto unpenalised = likelihood(grid, x);
    const auto objective = [&](const FittedSde& perturbed) {
      Gradient loss = unpenalised(perturbed);
      detail::add_invertibility_barrier(perturbed, grid, 12, loss);
      return loss;
    };
    CHECK(objective(model).value > unpenalised(model).value);
    check_objective_gradient(model, objective);
  }
}

TEST_CASE("the marginal objective scores each increment by the batch's mean and variance") {
  const Grid grid = Grid::uniform(0, 1, 30);
  const Eigen::VectorXd x = dense::draw_random_matrix(31, 1, 1);
  const FittedSde model = make_small_neural_sde({FractionalNoise(0.7)});
  const Eigen::ArrayXXd paths = simulate(model, x.head<1>().eval(), grid,
                                         {.paths = 50, .seed = 3, .first_path = 100}, KeepPaths{}, Euler{})
                                    .values;
  double loss = 0;
  for (Index k = 0; k < 30; ++k) {
    const Eigen::ArrayXd r = paths.col(k + 1) - paths.col(k);
    loss -= dense::log_density(Eigen::MatrixXd::Constant(1, 1, (r - r.mean()).square().mean()),
                               Eigen::VectorXd::Constant(1, x[k + 1] - x[k] - r.mean()));
  }
  CHECK(marginal(grid, x, {.paths = 50, .seed = 3})(model, 2).value == Approx(loss / 30).epsilon(1e-12));
}

TEST_CASE(
    "the likelihood is bit-identical for any thread count, and its training and validation losses sum to "
    "it") {
  const Grid grid = Grid::uniform(0, 1, 40'000);
  const Eigen::VectorXd x = dense::draw_random_matrix(40'001, 1, 1);
  const FittedSde model{
      Mlp({1, 20, 20, 1}), Mlp({1, 5, 1}, {.output = Activation::exp}), {FractionalNoise(0.3)}};
  const Gradient serial = likelihood(grid, x, {.validation = 0.25, .threads = 1})(model);
  for (const Index threads : {2, 7})
    CHECK(likelihood(grid, x, {.validation = 0.25, .threads = threads})(model).parameters ==
          serial.parameters);
  CHECK(0.75 * serial.value + 0.25 * serial.validation.value_or(NAN) ==
        Approx(-log_likelihood(model, grid, x) / 40'000).epsilon(1e-4));
}

TEST_CASE("invalid observations are rejected, and a zero diffusion throws Diverged") {
  const Grid grid = Grid::uniform(0, 1, 2);
  CHECK_THROWS_WITH(likelihood(grid, std::vector{1.0, 2.0}),
                    contains_substring("observations is 2, but must be the number of times in the grid, 3"));
  CHECK_THROWS_WITH(likelihood(grid, std::vector<double>{1, NAN, 2}),
                    contains_substring("observations[1] is nan"));
  const FittedSde zero_diffusion{Mlp({0, 1}), Mlp({0, 1}).start_at(0), {BrownianNoise{}}};
  CHECK_THROWS_AS(log_likelihood(zero_diffusion, grid, std::vector{1.0, 2.0, 0.0}), Diverged);
}

TEST_CASE("Pooled objectives are the likelihood of all the series together") {
  Sde model{Mlp({1, 1}), Mlp({0, 1}).start_at(0.7), FractionalNoise(0.6)};
  std::vector<Likelihood<double, 1>> objectives;
  double sum = 0;
  for (const Index steps : {10, 25, 40}) {
    const Grid grid = Grid::uniform(0, 1, steps);
    const Paths<double> path = simulate(model, 1.0, grid, {.first_path = steps});
    const std::vector values(path.values.data(), path.values.data() + steps + 1);
    objectives.push_back(likelihood(grid, values));
    sum += log_likelihood(model, grid, values);
  }
  const Pooled pooled(objectives);
  CHECK(pooled(model).value == within_abs(-sum / 75, 1e-12));
  CHECK(check_gradient(model, pooled));
  train(model, pooled, {.max_iterations = 2});
  CHECK(model.fitted_steps.shortest == 0.025);
  CHECK(model.fitted_steps.longest == 0.1);
}
