// Tests the noises with dependent components: RiemannLiouvilleNoise and Correlated.
#include "memsde/noise/brownian.hpp"
#include "memsde/noise/correlated.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/noise/per_component.hpp"
#include "memsde/noise/riemann_liouville.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

/// Returns, for each component, the matrix that maps the normals of all streams to its levels.
template <JointPlan Plan>
std::vector<Eigen::MatrixXd> compute_joint_responses(const Plan& plan) {
  using V = Lanes<double>;
  const Index steps = plan.grid().steps();
  std::vector<Eigen::MatrixXd> responses(plan.dimension(), Eigen::MatrixXd(steps, plan.streams() * steps));
  for (Index input = 0; input < plan.streams() * steps; ++input) {
    std::vector<V> state(plan.state_size(), V(0));
    std::vector<V> normals(plan.streams() * steps, V(0));
    std::vector<V> increments(plan.dimension() * steps);
    normals[input] = 1;
    plan.advance(0, steps, state.data(), normals.data(), steps, increments.data());
    for (Index i = 0; i < plan.dimension(); ++i) {
      double level = 0;
      for (Index k = 0; k < steps; ++k) {
        responses[i](k, input) = level += increments[k * plan.dimension() + i].data()[0];
      }
    }
  }
  return responses;
}

/// Returns the largest error of Cov(a(s), b(t)) from `exact(s, t)`, relative to the product of the standard
/// deviations. `a` and `b` are response matrices.
template <class Covariance>
double compute_covariance_error(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b, const Grid& grid,
                                Covariance exact) {
  Eigen::MatrixXd errors(a.rows(), b.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < b.rows(); ++j) {
      errors(i, j) = (a.row(i).dot(b.row(j)) - exact(grid.time(i + 1), grid.time(j + 1))) /
                     std::sqrt(a.row(i).dot(a.row(i)) * b.row(j).dot(b.row(j)));
    }
  }
  return dense::max_abs_difference(errors, Eigen::MatrixXd::Zero(a.rows(), b.rows()));
}

/// Returns 2H ∫ (s − u)^(H − ½) (t − u)^(H − ½) du by the midpoint rule, after a substitution that removes
/// the singularity.
double riemann_liouville_covariance(double s, double t, double hurst) {
  if (s == t) return std::pow(t, 2 * hurst);
  constexpr int node_count = 400;
  double sum = 0;
  for (int i = 0; i < node_count; ++i) {
    const double v = (i + 0.5) / node_count;
    const double lag = std::min(s, t) * std::pow(v, 4);
    sum += std::pow(lag * (lag + std::abs(t - s)), hurst - 0.5) * 4 * lag / v;
  }
  return 2 * hurst * sum / node_count;
}

}  // namespace

TEST_CASE("a Riemann-Liouville process and its Brownian motion have the exact joint covariance") {
  const double hurst = GENERATE(0.01, 0.07, 0.5, 0.9);
  const double rho = GENERATE(1.0, -0.9, 0.0);
  for (const Grid& grid : {Grid::uniform(0, 2, 41), dense::make_irregular_grid(30, 1)}) {
    CAPTURE(hurst, rho, grid.is_uniform());
    const auto levels = compute_joint_responses(prepare(RiemannLiouvilleNoise(hurst, {rho, 1, true}), grid));
    const auto process_covariance = [hurst](double s, double t) {
      return riemann_liouville_covariance(s, t, hurst);
    };
    const auto cross_covariance = [&](double s, double t) {
      const double power = hurst + 0.5;
      return rho * std::sqrt(2 * hurst) / power *
             (std::pow(s, power) - std::pow(std::max(s - t, 0.0), power));
    };
    const auto brownian_covariance = [](double s, double t) { return std::min(s, t); };
    CHECK(compute_covariance_error(levels[0], levels[0], grid, process_covariance) < 3e-4);
    CHECK(compute_covariance_error(levels[0], levels[1], grid, cross_covariance) < 3e-4);
    for (const Index i : {1, 2}) {
      CHECK(compute_covariance_error(levels[i], levels[i], grid, brownian_covariance) < 1e-12);
      CHECK(compute_covariance_error(levels[i - 1], levels[2], grid, [](double, double) { return 0.0; }) ==
            0);
    }
    CHECK(levels[3](20, 0) == Approx(std::pow(grid.time(21), 2 * hurst)));
  }
}

TEST_CASE("correlated components keep their marginal distributions, and copies have the given correlation") {
  const Grid grid = dense::make_irregular_grid(45, 2);
  const auto make_fbm_covariance = [](double hurst, double factor) {
    return [=](double s, double t) {
      return factor *
             (std::pow(s, 2 * hurst) + std::pow(t, 2 * hurst) - std::pow(std::abs(t - s), 2 * hurst)) / 2;
    };
  };
  const Eigen::Matrix3d correlation{{1, 0.5, -0.6}, {0.5, 1, 0.2}, {-0.6, 0.2, 1}};
  const PerComponent noises{std::vector{FractionalNoise(0.2), FractionalNoise(0.8), FractionalNoise(0.2)}};
  const auto plan = prepare(Correlated(noises, correlation), grid);
  const auto levels = compute_joint_responses(plan);
  CHECK(plan.hurst() == 0.2);
  CHECK(compute_covariance_error(levels[1], levels[1], grid, make_fbm_covariance(0.8, 1)) < 1e-3);
  CHECK(compute_covariance_error(levels[2], levels[2], grid, make_fbm_covariance(0.2, 1)) < 1e-3);
  CHECK(compute_covariance_error(levels[0], levels[2], grid, make_fbm_covariance(0.2, -0.6)) < 1e-3);
  CHECK(levels[1].row(0).dot(levels[2].row(0)) == Approx(0.2 * grid.time(1)).epsilon(1e-3));

  const auto pair_levels = compute_joint_responses(prepare(Correlated(BrownianNoise{}, -0.7), grid));
  CHECK(compute_covariance_error(pair_levels[0], pair_levels[1], grid, make_fbm_covariance(0.5, -0.7)) <
        1e-12);
}

TEST_CASE("Correlated and RiemannLiouvilleNoise throw for invalid arguments") {
  const auto make_correlated = [](const Eigen::MatrixXd& matrix) {
    return Correlated(BrownianNoise{}, matrix);
  };
  CHECK_THROWS_WITH(Correlated(BrownianNoise{}, 1.0),
                    contains_substring("correlation(1, 0) is 1, but must be above -1"));
  CHECK_THROWS_WITH(make_correlated(Eigen::MatrixXd{{1, 0.2}, {0.3, 1}}),
                    contains_substring("is 0.2, but must be 0.3, by symmetry"));
  CHECK_THROWS_WITH(make_correlated(Eigen::MatrixXd{{1, 0}, {0, 4}}),
                    contains_substring("correlation(1, 1) is 4, but must be 1"));
  CHECK_THROWS_WITH(make_correlated(Eigen::MatrixXd{{1, 0.9, -0.9}, {0.9, 1, 0.9}, {-0.9, 0.9, 1}}),
                    contains_substring("positive definite"));
  CHECK_THROWS_WITH(make_correlated(Eigen::MatrixXd(2, 3)),
                    contains_substring("columns is 3, but must be the number of rows, 2"));
  CHECK_THROWS_WITH(RiemannLiouvilleNoise(0.1, {.correlation = -1.1}),
                    contains_substring("is -1.1, but must be from -1 to 1"));
  CHECK_THROWS_WITH(RiemannLiouvilleNoise(0), contains_substring("hurst is 0"));
}
