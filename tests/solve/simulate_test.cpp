// Tests `simulate` and the noise samplers: reproducibility, diffusion forms, precision and errors.
#include "memsde/noise/arma.hpp"
#include "memsde/noise/brownian.hpp"
#include "memsde/noise/exact_fractional.hpp"
#include "memsde/noise/na.hpp"
#include "memsde/solve/sample.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

TEMPLATE_TEST_CASE("a path is bitwise equal alone, in a batch and for any thread count", "", float, double) {
  const Sde model{Mlp({1, 20, 20, 1}, {.seed = 1}), Mlp({0, 1}), FractionalNoise(0.3)};
  const Grid grid = GENERATE(Grid::uniform(0, 1, 1100), dense::make_irregular_grid(531, 1));
  const TestType start = 1;
  const auto reference = simulate(model, start, grid, {.paths = 100, .threads = 1});
  for (const Index threads : {2, 7})
    CHECK(simulate(model, start, grid, {.paths = 100, .threads = threads}).values == reference.values);
  CHECK(simulate(model, start, grid, {.first_path = 37}).values == reference.values.row(37));
  CHECK(simulate(model, start, grid, {.paths = 2, .first_path = 37}).values ==
        reference.values.middleRows(37, 2));
  CHECK(simulate(model, start, grid, {.seed = 1, .first_path = 37}).values != reference.values.row(37));

  const auto plan = prepare<TestType>(model.noise, grid);
  const auto increments = sample_increments(plan, {.paths = 97});
  CHECK(sample_increments(plan, {.first_path = 37}) == increments.row(37));
  CHECK(sample_increments(plan, {.paths = 16, .first_path = 90}).row(6) == increments.row(96));
}

TEMPLATE_TEST_CASE("a path of exact fBm is bitwise equal alone and in a batch", "", float, double) {
  for (const Index steps : {1, 5, 16, 2500}) {
    const auto plan = prepare<TestType>(ExactFractionalNoise(0.3), Grid::uniform(0, 1, steps));
    CHECK(sample_increments(plan, {.first_path = 37}) == sample_increments(plan, {.paths = 64}).row(37));
  }
}

TEMPLATE_TEST_CASE("the first paths are bitwise independent of the path count, for networks of any shape", "",
                   float, double) {
  std::mt19937 engine(2);  // NOLINT(bugprone-random-generator-seed): the test must be reproducible
  const Grid grid = Grid::uniform(0, 0.1, 9);
  for (unsigned trial = 0; trial < 60; ++trial) {
    std::vector<Index> sizes{1 + trial % 3, 40 + static_cast<Index>(engine() % 60)};
    for (unsigned layer = 0; layer < trial % 4; ++layer)
      sizes.push_back(1 + static_cast<Index>(engine() % (trial + 1)));
    sizes.push_back(1);
    CAPTURE(sizes);
    const Mlp drift(sizes, {.activation = static_cast<Activation>(trial % 5),
                            .output = static_cast<Activation>(trial / 10),
                            .time_input = static_cast<TimeInput>(trial % 3),
                            .input_scale = 0.3,
                            .seed = trial});
    const Sde model{drift, Mlp({0, 1}), FractionalNoise(0.3)};
    const auto reference = simulate(model, TestType{1}, grid, {.paths = 64});
    for (const Index paths : {1, 2, 3})
      CHECK(simulate(model, TestType{1}, grid, {.paths = paths}).values == reference.values.topRows(paths));
  }
}

TEST_CASE("simulation is Euler's scheme on the noise's increments") {
  const Sde model{[](auto t, const auto& x) { return t - x * x * x; },
                  [](double, double x) { return 1 + 0.5 * std::sin(x); }, ArmaNoise(3, 2)};
  const Index steps = GENERATE(1, 63, 64, 65, 128);
  const Grid grid = dense::make_irregular_grid(steps, 1);
  const auto paths = simulate(model, 0.5, grid, {.paths = 21, .seed = 4});
  const RowMatrix<double> dz = sample_increments(prepare(model.noise, grid), {.paths = 21, .seed = 4});
  Eigen::MatrixXd expected = Eigen::MatrixXd::Constant(21, steps + 1, 0.5);
  for (Index i = 0; i < dz.size(); ++i) {
    const Index k = i % steps;
    const double x = expected(i / steps, k);
    expected(i / steps, k + 1) =
        x + model.drift(grid.time(k), x) * grid.step(k) + model.diffusion(0, x) * dz(i / steps, k);
  }
  CHECK(dense::max_abs_difference(paths.values, expected) < 1e-13);

  const auto selected =
      simulate(model, 0.5, grid, {.paths = 21, .seed = 4, .times = {grid.time(steps / 2), grid.end()}});
  CHECK(selected.times[1] == grid.end());
  CHECK(selected.values.col(0) == paths.values.col(steps / 2));
  CHECK(selected.values.col(1) == paths.values.col(steps));
}

TEST_CASE("vector states take scalar, diagonal and full diffusions") {
  const Grid grid = Grid::uniform(0, 1, 70);
  const SimulateOptions options{.paths = 17, .seed = 2};
  const auto noise = prepare(FractionalNoise(0.7), grid);
  const auto z = simulate(Sde{0.0, 1.0, noise}, std::vector<double>(3), grid, options);
  CHECK(z.path(16).col(0).transpose() == sample_levels(noise, options).values.row(16));

  Eigen::Matrix2d rotation;
  rotation << -1, 2, -2, -1;
  Eigen::Matrix<double, 2, 3> loading;
  loading << 1, 2, 3, 4, 5, 6;
  const auto check_paths = [&](const auto& paths, const Eigen::Matrix<double, 2, 3>& diffusion) {
    for (const Index path : {0, 16}) {
      Eigen::Vector2d x(1, -1);
      for (Index k = 0; k < grid.steps(); ++k) {
        x += rotation * x * grid.step(k) +
             diffusion * (z.path(path).row(k + 1) - z.path(path).row(k)).transpose();
      }
      CHECK(dense::max_abs_difference(paths.path(path).row(70).transpose(), x) < 1e-13);
    }
  };
  const auto drift = [&](auto, const auto& x) { return rotation * x; };
  const auto row_diffusion = [](auto, const auto&) {
    return std::tuple{std::tuple{1, 2.0, 3}, std::array{4.0, 5.0, 6.0}};
  };
  check_paths(simulate(Sde{drift, row_diffusion, noise}, std::array{1.0, -1.0}, grid, options), loading);

  const auto output_argument_drift = [](auto, const auto& x, auto out) {
    out[0] = 2 * x[1] - x[0];
    out[1] = -2 * x[0] - x[1];
  };
  const std::vector start{1.0, -1.0};
  const auto simulate_with_matrix = [&](const Eigen::MatrixXd& matrix) {
    return simulate(Sde{output_argument_drift, matrix, noise}, start, grid, options);
  };
  check_paths(simulate_with_matrix(loading), loading);
  const Eigen::Matrix<double, 2, 3> identity = Eigen::Matrix<double, 2, 3>::Identity();
  check_paths(simulate_with_matrix(Eigen::Vector2d(1, 0)), identity.col(0) * identity.row(0));
  const auto simulate_with_biases = [&](const std::vector<double>& biases, Index columns) {
    Mlp network({0, std::ssize(biases)});
    std::ranges::copy(biases, network.biases(0).begin());
    return simulate(Sde{output_argument_drift, network, noise, columns}, start, grid, options);
  };
  check_paths(simulate_with_biases({0.3}, 0), 0.3 * identity);
  check_paths(simulate_with_biases({0.3, 2}, 0), Eigen::Vector2d(0.3, 2).asDiagonal() * identity);
  check_paths(simulate_with_biases({1, 2, 3, 4, 5, 6}, 3), loading);
  CHECK_THROWS_WITH(simulate_with_biases({1, 2, 3}, 0), contains_substring("diffusion's outputs is 3"));
  CHECK_THROWS_WITH(simulate_with_biases({1, 2, 3}, 2), contains_substring("2 rows of 2"));
}

TEST_CASE("a model accepts designated initialisers") {
  const Sde model{
      .drift = 1.0, .diffusion = Eigen::Vector2d(0, 0), .noise = BrownianNoise{}, .noise_dimension = 2};
  CHECK(simulate(model, 1.0, Grid::uniform(0, 2, 4))(0, 4) == 3);
}

TEST_CASE("NA-noise with l2 = 0 gives the Brownian paths of the same seed") {
  const Grid grid = Grid::uniform(0, 1, 100);
  const SimulateOptions options{.paths = 33, .seed = 9};
  CHECK(sample_levels(prepare(NaNoise(Mlp({1, 5, 1}), 0.0), grid), options).values ==
        sample_levels(prepare(BrownianNoise{}, grid), options).values);
}

TEST_CASE("fGn in float has variance 1 and lag-1 correlation 0.3195 over 65,536 steps") {
  const Grid grid = Grid::uniform(0, 65'536, 65'536);
  const RowMatrix<double> in_float =
      sample_increments(prepare<float>(FractionalNoise(0.7), grid), {.paths = 32}).cast<double>();
  const Eigen::ArrayXXd second_half = in_float.rightCols(32'768);
  CHECK(second_half.square().mean() == within_abs(1, 0.006));
  CHECK((second_half.leftCols(32'767) * second_half.rightCols(32'767)).mean() == within_abs(0.3195, 0.006));
  CHECK(dense::max_abs_difference(
            in_float, sample_increments(prepare(FractionalNoise(0.7), grid), {.paths = 32})) < 2e-3);
}

TEST_CASE("ARMA-type noise with p = 500 and q = 400 agrees in float and double up to t = 10") {
  const Grid grid = Grid::uniform(0, 10, 10'000);
  const auto in_float = sample_levels(prepare<float>(ArmaNoise(500, 400), grid), {.paths = 20});
  CHECK(dense::max_abs_difference(in_float.values.cast<double>(),
                                  sample_levels(prepare(ArmaNoise(500, 400), grid), {.paths = 20}).values) <
        1e-4);
}

TEST_CASE("bad input, divergence and a user's exception are reported") {
  const Grid grid = Grid::uniform(0, 3, 300);
  const Sde model{[](double t, double x) { return t > 2.5 ? throw std::domain_error("user error") : x * x; },
                  0.0, BrownianNoise{}};
  CHECK_THROWS_WITH(simulate(model, 1.0, grid, {.paths = 99, .first_path = 5}),
                    contains_substring("path 5 is not finite at time 1.1"));
  CHECK_THROWS_WITH(simulate(model, -1.0, grid, {.paths = 99}), "user error");
  CHECK_THROWS_WITH(simulate(model, double{NAN}, grid), contains_substring("the initial state[0] is nan"));
  CHECK_THROWS_WITH(simulate(model, 0.0, grid, {.paths = 0}), contains_substring("paths is 0"));
  CHECK_THROWS_WITH(simulate(model, 0.0, grid, {.times = {2, 1}}),
                    contains_substring("greater than the previous entry"));

  Sde networks{Mlp({2, 1}), Mlp({0, 1}), FractionalNoise(0.3)};
  CHECK_THROWS_WITH(simulate(networks, 0.0, grid), contains_substring("Mlp inputs is 2"));
  networks.drift = Mlp({1, 2});
  CHECK_THROWS_WITH(simulate(networks, 0.0, grid), contains_substring("drift's outputs is 2"));
  networks.drift = Mlp({1, 1}).start_at(NAN);
  CHECK_THROWS_WITH(simulate(networks, 0.0, grid), contains_substring("drift.layer0.biases[0] is nan"));
  const Sde prepared_model{0.0, 1.0, prepare(BrownianNoise{}, Grid::uniform(0, 1, 3))};
  CHECK_THROWS_WITH(simulate(prepared_model, 0.0, grid),
                    contains_substring("the one that the plan was prepared for"));
}
