// Tests the multifractional covariance, and the exact, recursive and sparse-GP noises that implement it.
#include "memsde/noise/exact_multifractional.hpp"
#include "memsde/noise/sparse_gp.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

using namespace memsde;

namespace {

/// The Hurst function h(t) = `start` + `slope`·t.
struct LinearHurst {
  double start;
  double slope = 0;
  double operator()(double t) const { return start + slope * t; }
};

/// Returns the covariance of the increments on `grid`, from `multifractional_covariance`.
Eigen::MatrixXd compute_exact_increment_covariance(const LinearHurst& hurst, const Grid& grid) {
  const Index n = grid.steps();
  Eigen::MatrixXd levels(n + 1, n + 1);
  for (Index i = 0; i <= n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      levels(i, j) = levels(j, i) =
          multifractional_covariance(grid.time(i), grid.time(j), hurst(grid.time(i)), hurst(grid.time(j)));
    }
  }
  return levels.bottomRightCorner(n, n) - levels.topRightCorner(n, n) - levels.bottomLeftCorner(n, n) +
         levels.topLeftCorner(n, n);
}

/// The largest errors of the covariance `actual` of some increments.
struct CovarianceErrors {
  double variance;  // the relative error of the levels' variances
  double lag_one;   // the error of the increments' correlations at lag 1
  double any_lag;   // the same over all lags

  CovarianceErrors(const Eigen::MatrixXd& actual, const Eigen::MatrixXd& exact)
      : variance((dense::to_level_covariance(actual).diagonal().array() /
                      dense::to_level_covariance(exact).diagonal().array() -
                  1)
                     .abs()
                     .maxCoeff()),
        lag_one(dense::max_abs_difference(dense::correlation(actual).diagonal(1),
                                          dense::correlation(exact).diagonal(1))),
        any_lag(dense::max_abs_difference(dense::correlation(actual), dense::correlation(exact))) {}
};

}  // namespace

TEST_CASE("the multifractional covariance has its known values") {
  struct Expected {
    LinearHurst hurst;
    double variance, covariance;
  };
  for (const Expected& expected :
       {Expected{{0.1}, 2.25459464, 0.58349252}, Expected{{0.7}, 0.84728000, 0.40753373},
        Expected{{0.35, 0.5}, 0.74070973, 0.45297577}}) {
    CHECK(multifractional_covariance(1, 1, expected.hurst(1), expected.hurst(1)) ==
          within_abs(expected.variance, 1e-8));
    CHECK(multifractional_covariance(1, 0.5, expected.hurst(1), expected.hurst(0.5)) ==
          within_abs(expected.covariance, 1e-8));
    const Eigen::MatrixXd levels = dense::to_level_covariance(compute_plan_covariance(
        prepare(ExactMultifractionalNoise(expected.hurst), Grid::at({0, 0.1, 0.5, 1}))));
    CHECK(levels(2, 2) == within_abs(expected.variance, 1e-8));
    CHECK(levels(1, 2) == within_abs(expected.covariance, 1e-8));
  }
}

TEST_CASE("near the diagonal, the multifractional covariance is the integral that defines it") {
  for (const auto& [a, b] : {std::pair{0.1, 0.1}, {0.3, 0.7}, {0.5, 0.5}, {0.95, 0.2}, {0.9, 0.99}}) {
    for (const double lag : {0.3, 1e-3, 1e-9}) {
      // The trapezoid rule in x, where u = 1/(1 + exp(−x)).
      double integral = 0;
      for (int i = -1000; i <= 400; ++i) {
        const double u = 1 / (1 + std::exp(-0.1 * i));
        integral +=
            0.1 * std::pow(u, a + 0.5) * std::pow(u + ((1 + lag) - 1), b - 0.5) / (1 + std::exp(0.1 * i));
      }
      CHECK(multifractional_covariance(1, 1 + lag, a, b) ==
            within_abs(integral / std::tgamma(a + 0.5) / std::tgamma(b + 0.5), 1e-12));
    }
  }
}

TEST_CASE("multifractional and sparse-GP noise have the variances and correlations of the closed form") {
  const LinearHurst hurst = GENERATE(LinearHurst{0.1}, LinearHurst{0.3}, LinearHurst{0.5}, LinearHurst{0.7},
                                     LinearHurst{0.9}, LinearHurst{0.35, 0.5});
  for (const Grid& grid : {Grid::uniform(0, 1, 500), dense::make_irregular_grid(120, 1)}) {
    const Eigen::MatrixXd exact = compute_exact_increment_covariance(hurst, grid);
    const CovarianceErrors recursion(compute_plan_covariance(prepare(MultifractionalNoise(hurst), grid)),
                                     exact);
    const CovarianceErrors sparse(compute_plan_covariance(prepare(SparseGpNoise(hurst), grid)), exact);
    CAPTURE(hurst.start, hurst.slope, grid.is_uniform());
    CHECK(recursion.variance < 1e-3);
    CHECK(recursion.any_lag < 1e-3);
    CHECK(sparse.variance < 0.02);
    CHECK(sparse.lag_one < 0.02);
  }
}

TEST_CASE("the paper's sparse-GP form has its known bias in lag-1 correlation and variance") {
  const Grid grid = Grid::uniform(0, 1, 500);
  struct Expected {
    double hurst, lag_one, variance_ratio;
  };
  for (const Expected& expected :
       {Expected{0.1, -0.083, 195}, Expected{0.3, -0.046, 12.0}, Expected{0.7, 0.096, 0.67}}) {
    const Eigen::MatrixXd covariance =
        compute_plan_covariance(prepare(SparseGpNoise(expected.hurst, {.form = SparseForm::paper}), grid));
    CHECK(dense::correlation(covariance).diagonal(1).mean() == within_abs(expected.lag_one, 0.01));
    CHECK(covariance.sum() / multifractional_covariance(1, 1, expected.hurst, expected.hurst) ==
          Approx(expected.variance_ratio).epsilon(0.05));
  }
}

TEST_CASE("sparse-GP noise has the covariance of a user-defined kernel, singular or not") {
  const Grid grid = Grid::uniform(0, 1, 100);
  for (const double hurst : {0.15, 0.8}) {
    const Kernel power{
        [hurst](double t, double s) { return std::pow(t - s, hurst - 0.5) / std::tgamma(hurst + 0.5); }};
    const auto plan = prepare(SparseGpNoise(power, {.inducing = 10}), grid);
    const CovarianceErrors errors(compute_plan_covariance(plan),
                                  compute_exact_increment_covariance({hurst}, grid));
    CHECK(errors.variance < 0.02);
    CHECK(errors.lag_one < 0.02);
    CHECK(plan.hurst().value_or(NAN) == within_abs(hurst, 1e-6));
  }
  const Kernel decaying{[](double t, double s) { return std::exp(3 * (s - t)); }};
  const Eigen::MatrixXd levels =
      dense::to_level_covariance(compute_plan_covariance(prepare(SparseGpNoise(decaying), grid)));
  CHECK(levels(32, 98) == within_abs(std::exp(-3 * 0.66) * -std::expm1(-6 * 0.33) / 6, 1e-5));
  CHECK_THROWS_AS(prepare(SparseGpNoise(Kernel{[](double, double) { return 0.0; }}), grid), Diverged);
}

TEST_CASE("marginalising out the inducing variables preserves the covariance") {
  for (const SparseForm form : {SparseForm::improved, SparseForm::paper}) {
    for (const double hurst : {0.1, 0.9}) {
      const auto plan = prepare(SparseGpNoise(hurst, {.form = form}), Grid::uniform(0, 1, 200));
      CHECK(plan.filtered().drawn_size() == 0);
      CHECK(dense::max_abs_difference(compute_plan_covariance(plan.filtered()),
                                      compute_plan_covariance(plan)) < 1e-12);
    }
  }
}

TEST_CASE("a path passes through fixed inducing values, and its increments match nu and zeta") {
  const Grid grid = Grid::uniform(0, 2, 40);
  const Eigen::Vector4d inducing(1, -2, 0.5, 3);
  for (const SparseForm form : {SparseForm::improved, SparseForm::paper}) {
    const auto unconditional_plan = prepare(SparseGpNoise(0.3, {.inducing = 4, .form = form}), grid);
    CHECK(unconditional_plan.inducing_times() == std::vector{0.5, 1.0, 1.5, 2.0});
    const auto plan = unconditional_plan.given(inducing);
    std::vector<double> state(plan.state_size());
    plan.start(state.data(), 1);
    std::array<double, 3> levels{};
    for (Index k = 0; k < 40; ++k) {
      const double normal = std::sin(k);
      const double increment = plan.step(k, state.data(), normal);
      CHECK(increment == within_abs(unconditional_plan.nu(k, inducing, levels) * 0.05 +
                                        unconditional_plan.zeta(k) * std::sqrt(0.05) * normal,
                                    1e-12));
      levels = {levels[0] + increment, levels[0], levels[1]};
      CHECK((unconditional_plan.zeta(k) == 0) == (k % 10 == 9));
      if (k % 10 == 9)
        CHECK((form == SparseForm::paper ? increment / 0.05 : levels[0]) ==
              within_abs(inducing[k / 10], 1e-10));
    }
    CHECK_THROWS_WITH(unconditional_plan.given(Eigen::Vector2d(1, 2)),
                      contains_substring("inducing values is 2, but must be 4"));
  }
}

TEST_CASE("the innovation variance of multifractional noise is stable over a long grid") {
  // With a constant h, the innovations' variance converges, so accumulated rounding errors would show as
  // drift.
  for (const double hurst : {0.05, 0.95}) {
    const auto plan = prepare(MultifractionalNoise(hurst), Grid::uniform(0, 1, 200'000));
    CHECK(plan.scale(199'999) / plan.scale(2000) == within_abs(1, 1e-3));
  }
}

TEST_CASE("multifractional noises throw for h outside (0, 1) and for sizes outside their limits") {
  const Grid grid = Grid::uniform(0, 2, 4);
  CHECK_THROWS_WITH(prepare(MultifractionalNoise(LinearHurst{0.35, 0.5}), grid),
                    contains_substring("hurst at time 1.5 is 1.1"));
  CHECK_THROWS_WITH(SparseGpNoise(1.0), contains_substring("hurst is 1"));
  CHECK_THROWS_WITH(SparseGpNoise(0.3, {.inducing = 0}), contains_substring("inducing is 0"));
  const Grid long_grid = Grid::uniform(0, 1, 1'000'000);
  CHECK_THROWS_WITH(prepare(SparseGpNoise(0.3), long_grid),
                    contains_substring("MultifractionalNoise takes more"));
  CHECK_THROWS_WITH(prepare(ExactMultifractionalNoise(0.3), long_grid),
                    contains_substring("MultifractionalNoise takes more"));
}
