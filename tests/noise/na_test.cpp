// Tests NA-noise against its product kernels.
#include "memsde/noise/na.hpp"

#include "support/catch.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

using namespace memsde;

TEST_CASE("NA-noise applies the sum of its product kernels") {
  const Grid grid = dense::make_irregular_grid(1100, 2);
  const auto l1 = [](double t) { return std::array{std::cos(t), 0.5 * t}; };
  const Mlp l2({1, 4, 2}, {.seed = 1});
  const Eigen::MatrixXd response = compute_response_matrix(prepare(NaNoise(l1, l2, 1.5), grid));
  for (const Index i : {0, 500, 1030}) {
    const Eigen::MatrixXd gain = evaluate(l2, Eigen::MatrixXd::Constant(1, 1, grid.time(i)));
    CHECK(response(i, i) == within_abs(std::sqrt(grid.step(i)), 1e-15));
    for (const Index k : {i + 1, Index{1099}}) {
      const double t = grid.time(k);
      const double kernel =
          (l1(t)[0] * gain(0) + l1(t)[1] * gain(1)) * std::exp(-1.5 * (t - grid.time(i + 1)));
      CHECK(response(k, i) == within_abs(-kernel * grid.step(k) * std::sqrt(grid.step(i)), 1e-15));
    }
  }
}

TEST_CASE("an NA-noise kernel is constant beyond its horizon") {
  const auto plan = prepare(NaNoise([](double u) { return u; }, 1.0, 0.0, 4), Grid::uniform(0, 10, 10));
  CHECK(*plan.table().row(2).readout == -0.5);
  CHECK(*plan.table().row(9).readout == -1);
}

TEST_CASE("trainable NA-noise starts as Brownian motion") {
  const Grid grid = Grid::uniform(0, 2, 20);
  CHECK(dense::max_abs_difference(compute_plan_covariance(prepare(neural_na_noise(grid, {.rank = 3}), grid)),
                                  0.1 * Eigen::MatrixXd::Identity(20, 20)) < 1e-15);
}

TEST_CASE("NA-noise throws for mismatched output counts and for a kernel that overflows") {
  CHECK_THROWS_WITH(NaNoise(Mlp({1, 3}), Mlp({1, 2})),
                    contains_substring("is 2, but must be 1 or the rank, 3"));
  const NaNoise overflowing(1.0, [](double t) { return std::exp(1000 * t); });
  CHECK_THROWS_AS(prepare(overflowing, Grid::uniform(0, 1, 10)), Diverged);
}
