// Tests `train` with both optimisers, and the transform to unconstrained coordinates.
#include "memsde/simulation.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

struct Point {
  std::array<double, 2> x{};
  std::span<double> parameters() { return x; }
};

Gradient evaluate_rosenbrock(const Point& point, Index) {
  const auto [a, b] = point.x;
  return {.value = (1 - a) * (1 - a) + 100 * (b - a * a) * (b - a * a),
          .parameters = Eigen::Vector2d(2 * (a - 1) - 400 * a * (b - a * a), 200 * (b - a * a))};
}

/// An objective whose loss decreases without bound in x[0], and whose validation loss is minimal at x[0] = 1.
Gradient evaluate_overfitting_loss(const Point& point, Index) {
  return {.value = -point.x[0], .parameters = Eigen::Vector2d(-1, 0), .validation = std::abs(point.x[0] - 1)};
}

}  // namespace

TEST_CASE("both optimisers find the minimum of Rosenbrock's function") {
  Point point{{-1.2, 1}};
  const TrainSummary summary = train(point, evaluate_rosenbrock, {.optimiser = Optimiser::bfgs});
  CHECK(summary.reason == StopReason::converged);
  CHECK(summary.iterations < 60);
  CHECK(point.x[1] == within_abs(1, 1e-4));
  point = {{-1.2, 1}};
  train(point, evaluate_rosenbrock, {.max_iterations = 20'000, .learning_rate = 0.01, .patience = 20'000});
  CHECK(point.x[1] == within_abs(1, 1e-2));
}

TEST_CASE("Adam stops early, returns the best parameters and reports the reason") {
  Point point;
  TrainSummary summary = train(point, evaluate_overfitting_loss, {.learning_rate = 0.1, .patience = 5});
  CHECK(summary.reason == StopReason::no_improvement);
  CHECK(summary.best_iteration == 10);
  CHECK(summary.iterations == 15);
  CHECK(point.x[0] == within_abs(1, 1e-6));

  point = {};
  summary = train(
      point, evaluate_overfitting_loss,
      {.learning_rate = 0.1, .progress = [](const Progress& progress) { return progress.iteration < 3; }});
  CHECK(summary.reason == StopReason::cancelled);
  CHECK(point.x[0] == within_abs(0.3, 1e-6));

  point = {};
  CHECK(train(point, evaluate_overfitting_loss, {.max_iterations = 4, .least_gain = 0.5}).reason ==
        StopReason::iteration_limit);
  CHECK(point.x[0] == 0);
}

TEST_CASE("gradient clipping prevents one huge gradient from stalling Adam") {
  const auto objective_with_outlier = [](const Point& point, Index iteration) {
    return Gradient{.value = -point.x[0], .parameters = Eigen::Vector2d(iteration == 0 ? -1e9 : -1, 0)};
  };
  Point point;
  train(point, objective_with_outlier, {.max_iterations = 100, .learning_rate = 0.01});
  CHECK(point.x[0] == within_abs(1, 1e-6));
}

TEST_CASE("repeated divergence throws and leaves the model unchanged") {
  const auto make_diverging_objective = [](Index first, Index last) {
    return [=](const Point& point, Index iteration) {
      Gradient gradient = evaluate_overfitting_loss(point, iteration);
      if (iteration >= first && iteration <= last) gradient.value = NAN;
      return gradient;
    };
  };
  Point point;
  CHECK_THROWS_AS(train(point, make_diverging_objective(3, 1000)), Diverged);
  CHECK(point.x[0] == 0);
  CHECK(train(point, make_diverging_objective(3, 3)).divergence_count == 1);
  CHECK(point.x[0] == within_abs(1, 0.01));
  CHECK_THROWS_WITH(train(point, evaluate_overfitting_loss, {.learning_rate = 0}),
                    contains_substring("learning_rate is 0"));
}

TEST_CASE("unconstrained coordinates respect every kind of range and have the correct gradient") {
  const auto identity = [](auto, const auto& x, auto) { return x; };
  const Parametric field{std::array{2.0, -3.0, 0.5}, identity,
                         std::array<Range, 3>{{{.lower = 1}, {.upper = 0}, {0, 4}}}};
  const Sde model{field, 1.0, ArmaNoise(3, -2)};
  const detail::ParameterTransform transform(model, false);
  CHECK(dense::max_abs_difference(transform.to_parameters(transform.get_initial_coordinates()),
                                  get_parameters(model)) < 1e-14);
  const Eigen::VectorXd weights = dense::draw_random_matrix(5, 1, 1);
  const auto loss = [&](const Eigen::VectorXd& x) { return transform.to_parameters(x).dot(weights); };
  CHECK(check_gradient(loss, transform.get_initial_coordinates(),
                       transform.to_parameters_vjp(transform.get_initial_coordinates(), weights))
            .passed);
  const Eigen::VectorXd extreme_parameters = transform.to_parameters(Eigen::VectorXd::Constant(5, -1e4));
  CHECK((extreme_parameters[2] > 0 && extreme_parameters[3] > 0 &&
         extreme_parameters[4] < extreme_parameters[3]));
}

TEST_CASE("training recovers a user-defined field and H, and the model simulates at the fitted step") {
  const auto make_model = [](double rate, double volatility, double hurst) {
    return Sde{Parametric{std::array{rate}, [](auto, const auto& x, auto theta) { return -theta[0] * x; }},
               Parametric{std::array{volatility},
                          [](auto, const auto& x, auto theta) { return theta[0] * sqrt(1 + x * x); }},
               FractionalNoise(hurst)};
  };
  const Grid grid = Grid::uniform(0, 500, 5000);
  auto true_model = make_model(2, 0.5, 0.3);
  true_model.fitted_steps = {0.1, 0.1};
  const Eigen::VectorXd observed = simulate(true_model, 0.0, grid).path(0);
  auto model = make_model(1, 1, 0.5);
  CHECK(train(model, likelihood(grid, observed), {.optimiser = Optimiser::bfgs}).reason ==
        StopReason::converged);
  CHECK(model.drift.theta[0] == within_abs(2, 0.5));
  CHECK(model.diffusion.theta[0] == within_abs(0.5, 0.03));
  CHECK(model.noise.hurst() == within_abs(0.3, 0.04));
  CHECK(simulate(model, 0.0, grid).values.allFinite());
}
