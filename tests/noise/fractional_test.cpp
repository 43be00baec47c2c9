// Tests FractionalNoise against the closed-form covariance of fBm.
#include "memsde/noise/fractional.hpp"

#include "memsde/noise/whitening.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

using namespace memsde;

TEST_CASE("fBm has the covariance of the closed form, on any grid and at any scale") {
  const double hurst = GENERATE(0.02, 0.1, 0.3, 0.499999, 0.5, 0.7, 0.9, 0.99);
  for (const Grid& grid :
       {Grid::uniform(0, 1, 300), Grid::uniform(5e9, 8e9, 1), dense::make_irregular_grid(300, 1e-6)}) {
    const Eigen::MatrixXd exact = dense::fbm_covariance(grid, hurst);
    const Eigen::VectorXd inverse_deviations = exact.diagonal().cwiseSqrt().cwiseInverse();
    const auto normalise = [&](const Eigen::MatrixXd& covariance) -> Eigen::MatrixXd {
      return inverse_deviations.asDiagonal() * covariance * inverse_deviations.asDiagonal();
    };
    const Eigen::MatrixXd actual = compute_plan_covariance(prepare(FractionalNoise(hurst), grid));
    CAPTURE(hurst, grid.steps(), grid.is_uniform());
    CHECK(dense::max_abs_difference(normalise(actual), normalise(exact)) < 1e-4);
    CHECK(actual.sum() / std::pow(grid.end() - grid.start(), 2 * hurst) == within_abs(1, 1e-4));
    CHECK(dense::max_abs_difference(
              normalise(compute_plan_covariance(prepare(FractionalNoise(hurst, 2), grid))),
              normalise(exact)) < 2e-8);
  }
}

TEST_CASE("fBm with H = 0.3 at times 0, 1, 3, 10 has Var B(10) = 3.98107171") {
  const Grid grid = Grid::at({0, 1, 3, 10});
  CHECK(compute_plan_covariance(prepare(FractionalNoise(0.3), grid)).sum() == within_abs(3.98107171, 1e-4));
  CHECK(compute_plan_covariance(prepare(FractionalNoise(0.3, 2), grid)).sum() ==
        within_abs(3.98107171, 1e-8));
}

TEST_CASE("after a value of 1, fGn with H = 0.7 has mean 0.31950791 and variance 0.89791469") {
  for (const auto& [resolution, margin] : {std::pair{1.0, 3e-5}, std::pair{2.0, 1e-8}}) {
    const FractionalNoise noise(0.7, resolution);
    const Whitening whitening(noise, Grid::uniform(0, 2, 2), Eigen::Array<double, 1, 2>(1, 0));
    CHECK(-whitening.innovations()(1) * whitening.scales()[1] == within_abs(0.31950791, margin));
    CHECK(std::pow(whitening.scales()[1], 2) == within_abs(0.89791469, margin));
  }
}

TEST_CASE("a float plan matches a double plan after a million steps") {
  const double hurst = GENERATE(0.1, 0.9);
  const Grid grid = Grid::uniform(0, 1e6, 1'000'000);
  const Eigen::VectorXd normals = dense::draw_random_matrix(grid.steps(), 1, 1);
  const auto compute_last_level = [&](const auto& plan) {
    using T = std::remove_cvref_t<decltype(plan)>::Scalar;
    std::vector<T> state(plan.state_size());
    double sum = 0;
    for (Index k = 0; k < grid.steps(); ++k) sum += plan.step(k, state.data(), static_cast<T>(normals[k]));
    return sum / std::pow(1e6, hurst);
  };
  CHECK(compute_last_level(prepare<float>(FractionalNoise(hurst), grid)) ==
        within_abs(compute_last_level(prepare(FractionalNoise(hurst), grid)), 0.01));
}

TEST_CASE("FractionalNoise throws for a Hurst exponent outside (0, 1)") {
  for (const double hurst : {0.0, 1.0, -0.2, double{NAN}}) {
    CHECK_THROWS_WITH(FractionalNoise(hurst),
                      contains_substring("hurst is") && contains_substring("above 0 and below 1"));
  }
  FractionalNoise noise(0.3);
  set_parameters(noise, Eigen::VectorXd::Constant(1, 1.5));
  CHECK_THROWS_WITH(prepare(noise, Grid::uniform(0, 1, 4)), contains_substring("hurst is 1.5"));
}
