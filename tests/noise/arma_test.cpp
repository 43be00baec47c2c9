// Tests ARMA-type noise against its closed-form covariance and kernel.
#include "memsde/noise/arma.hpp"

#include "support/catch.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

using namespace memsde;

TEST_CASE("an ARMA-type plan is the Cholesky factor of the exact covariance") {
  for (const auto& [p, q] : {std::pair{3.0, 2.0}, {0.5, -4.0}, {500.0, 400.0}, {1e-3, 0.0}}) {
    for (const Grid& grid : {Grid::uniform(0, 10, 300), dense::make_irregular_grid(100, 10)}) {
      const Eigen::MatrixXd exact = dense::cholesky(dense::arma_covariance(grid, p, q));
      CHECK(dense::max_abs_difference(compute_response_matrix(prepare(ArmaNoise(p, q), grid)), exact) < 1e-9);
    }
  }
}

TEST_CASE("ARMA-type noise with p = 3 and q = 2 has Var Z(1) = 0.39265568") {
  CHECK(compute_plan_covariance(prepare(ArmaNoise(3, 2), Grid::uniform(0, 1, 7))).sum() ==
        within_abs(0.39265568, 1e-8));
}

TEST_CASE("on short steps, ARMA-type noise has the kernel of Proposition 2") {
  constexpr double p = 3;
  constexpr double q = 2;
  constexpr double step = 1e-4;
  const Eigen::MatrixXd response =
      compute_response_matrix(prepare(ArmaNoise(p, q), Grid::uniform(0, 0.3, 3000)), 1501);
  for (const Index i : {0, 400, 1500}) {
    const double u = static_cast<double>(i) * step;
    const double kernel =
        q * std::exp(-p * (0.25 - u)) *
        (1 - 2 * q * (p - q) / (std::pow(2 * p - q, 2) * std::exp(2 * (p - q) * u) - q * q));
    CHECK(-response(2500, i) / std::pow(step, 1.5) == within_abs(kernel, 1e-3));
  }
}

TEST_CASE("ArmaNoise throws unless p > 0 and q < p") {
  CHECK_THROWS_WITH(ArmaNoise(0, -1), contains_substring("p is 0"));
  CHECK_THROWS_WITH(ArmaNoise(2, 2), "ArmaNoise: q is 2, but must be finite and below p, 2");
}
