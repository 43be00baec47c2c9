// Tests the forward process of score models against its closed-form marginals and the sparse-GP noise.
#include "../../examples/score/settings.hpp"
#include "memsde/solve/simulate.hpp"
#include "support/catch.hpp"
#include "support/score_models.hpp"

using namespace memsde;

TEST_CASE("Brownian noise gives the variance-preserving schedule") {
  const ForwardProcess process(BrownianNoise{}, {.last_signal = std::exp(-10.05 / 2)});
  CHECK(process.beta(0.5004) == within_abs(0.1 + 19.9 * 0.5005, 1e-9));
  CHECK(process.decay(0.4) == within_abs(0.1 * 0.4 + 9.95 * 0.16, 1e-9));
}

TEST_CASE("The forward equation has the stated marginals, and ends at the prior") {
  const ForwardProcess process = score::make_forward_process(GENERATE(from_range(score::all_settings)));
  CHECK(process.signal(1) == Approx(1e-3));
  CHECK(process.noise(process.first_time()) == Approx(2e-3));
  const Eigen::MatrixXd inducing = process.draw_inducing(1, 3);
  const Paths<double> paths = simulate(process.equation(inducing), 2.0, Grid::uniform(0, 1, 4000),
                                       {.paths = 2000, .times = {0.05, 0.3, 0.6, 1}});
  for (Index k = 0; k < 4; ++k) {
    const double t = paths.times[k];
    const Eigen::ArrayXd normals =
        (paths.values.col(k).array() - 2 * process.signal(t) - process.shift(t, inducing)[0]) /
        process.noise(t);
    CHECK(normals.mean() == within_abs(0, 0.1));
    CHECK(normals.square().mean() == within_abs(1, 0.12));
  }
}

TEST_CASE("The process is driven by the paper's sparse-GP noise") {
  const auto hurst = [](double t) { return 0.3 + 0.5 * t; };
  const ForwardProcess process(hurst, {.steps = 60, .inducing = 6});
  const auto plan = prepare(SparseGpNoise(hurst, {.inducing = 6, .form = SparseForm::paper}), process.grid());
  const Eigen::VectorXd inducing = process.draw_inducing(1, 1);
  double shift = 0;
  for (Index k = 0; k < 60; ++k) {
    const double t = process.grid().time(k);
    CHECK(process.zeta(t) == within_abs(plan.zeta(k), 1e-12));
    const double forcing = std::sqrt(process.beta(t)) * plan.nu(k, inducing);
    for (int substep = 0; substep < 10'000; ++substep)
      shift += (forcing - 0.5 * process.beta(t) * std::pow(plan.zeta(k), 2) * shift) / 600'000;
  }
  CHECK(process.shift(1, inducing)[0] == Approx(shift).epsilon(1e-3));

  // An inducing value is ΔB/Δt.
  const Eigen::MatrixXd draws = ForwardProcess(0.7, {.steps = 4, .inducing = 1}).draw_inducing(20'000, 2);
  const auto constant_hurst_plan =
      prepare(SparseGpNoise(0.7, {.inducing = 1, .form = SparseForm::paper}), Grid::uniform(0, 1, 4));
  const Paths<double> levels =
      simulate(Sde{0.0, 1.0, constant_hurst_plan}, 0.0, constant_hurst_plan.grid(), {.paths = 20'000});
  CHECK(draws.squaredNorm() ==
        Approx(16 * (levels.values.col(4) - levels.values.col(3)).squaredNorm()).epsilon(0.05));

  const Eigen::Vector2d expected(1.5, -0.5);
  CHECK(process.shift(1, process.inducing_for(expected)).isApprox(expected, 1e-9));
}

TEST_CASE("A forward process names the invalid argument") {
  CHECK_THROWS_WITH(ForwardProcess(1.2), contains_substring("hurst is 1.2"));
  CHECK_THROWS_WITH(ForwardProcess(0.3, {.steps = 50}),
                    contains_substring("inducing is 50, but must be from 1 to 25"));
  CHECK_THROWS_WITH(ForwardProcess(BrownianNoise{}, {.last_signal = 0}),
                    contains_substring("last_signal is 0"));
  CHECK_THROWS_WITH(ForwardProcess().noise(1.5), contains_substring("the time is 1.5"));
  CHECK_THROWS_WITH(ForwardProcess().inducing_for(Eigen::Vector2d(1, 1)), contains_substring("Brownian"));
  CHECK_THROWS_WITH(ForwardProcess(0.3).shift(1, Eigen::MatrixXd::Zero(3, 2)),
                    contains_substring("inducing points, 50"));
}
