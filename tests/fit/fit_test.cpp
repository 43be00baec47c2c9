// Tests the estimates, the standard errors and the error messages of `fit` and `fit_latent`.
#include "memsde/memsde.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

FitOptions make_constant_fbm_options() { return {.noise = NoiseFamily::fbm, .dynamics = Dynamics::constant}; }

std::vector<double> copy_to_vector(const Eigen::ArrayXd& values) {
  return {values.data(), values.data() + values.size()};
}

/// Returns `count` values of unit-step fGn, from the Cholesky factor of its dense covariance.
Eigen::ArrayXd sample_exact_fgn(double hurst, Index count, unsigned seed) {
  const Grid grid = Grid::uniform(0, static_cast<double>(count), count);
  return dense::cholesky(dense::fbm_covariance(grid, hurst)) * dense::draw_random_matrix(count, 1, seed);
}

/// Returns the path that starts at zero and has `increments`.
Eigen::ArrayXd compute_cumulative_sum(const Eigen::ArrayXd& increments) {
  Eigen::ArrayXd levels = Eigen::ArrayXd::Zero(increments.size() + 1);
  for (Index k = 0; k < increments.size(); ++k) levels[k + 1] = levels[k] + increments[k];
  return levels;
}

/// Returns the lag-1 autocorrelation within `rows`, pooled over all of them.
double compute_lag_one_correlation(const Eigen::ArrayXXd& rows) {
  const Eigen::ArrayXXd centred = rows - rows.mean();
  return (centred.leftCols(rows.cols() - 1) * centred.rightCols(rows.cols() - 1)).mean() /
         centred.square().mean();
}

}  // namespace

TEST_CASE("the three kinds agree, and each log-likelihood is in the data's units") {
  const Eigen::ArrayXd increments = 0.002 + 0.01 * sample_exact_fgn(0.7, 400, 1);
  const Eigen::ArrayXd levels = 3 + compute_cumulative_sum(increments);
  const FitResult noise = fit({copy_to_vector(increments), Kind::noise}, make_constant_fbm_options());
  const FitResult path = fit({copy_to_vector(levels), Kind::path}, make_constant_fbm_options());
  const FitResult prices = fit({copy_to_vector(levels.exp()), Kind::log_path}, make_constant_fbm_options());

  const double hurst = noise.parameter("hurst").value;
  const double scale = noise.parameter("scale").value;
  CHECK(
      noise.log_likelihood ==
      within_abs(dense::log_density(scale * scale * dense::fbm_covariance(Grid::uniform(0, 400, 400), hurst),
                                    increments - noise.parameter("mean").value),
                 0.01));
  CHECK(path.log_likelihood == within_abs(noise.log_likelihood, 1e-5));
  CHECK(prices.log_likelihood == within_abs(noise.log_likelihood - levels.tail(400).sum(), 1e-5));
  CHECK(prices.parameter("hurst").value == within_abs(hurst, 1e-4));
  CHECK(prices.parameter("drift").value == within_abs(noise.parameter("mean").value, 1e-5));

  const RowMatrix<double> new_noise = generate(noise.model, {.paths = 400, .seed = 1});
  const RowMatrix<double> new_prices = generate(prices.model, {.paths = 400, .seed = 1});
  REQUIRE(new_noise.cols() == 400);
  REQUIRE(new_prices.cols() == 401);
  CHECK((new_prices.col(0).array() == prices.model.data.tracks[0].values[0]).all());
  CHECK(dense::max_abs_difference(
            (new_prices.rightCols(400).array() / new_prices.leftCols(400).array()).log(), new_noise) < 1e-4);
  CHECK(new_noise.mean() == within_abs(noise.parameter("mean").value, 3e-4));
  CHECK(compute_lag_one_correlation(new_noise) == within_abs(std::pow(2, 2 * hurst - 1) - 1, 0.01));
  CHECK(generate(noise.model, {.length = 1000, .seed = 1}).cols() == 1000);
  CHECK(generate(noise.model, {.seed = 1, .first_path = 37}) == new_noise.row(37));
}

TEST_CASE("a series times 1e-15, times 1e200 or plus 1e9 has the same H") {
  const Eigen::ArrayXd values = sample_exact_fgn(0.3, 300, 2);
  for (const Kind kind : {Kind::noise, Kind::path}) {
    const Eigen::ArrayXd base = kind == Kind::noise ? values : compute_cumulative_sum(values);
    const Estimate expected =
        fit({copy_to_vector(base), kind}, make_constant_fbm_options()).parameter("hurst");
    for (const Eigen::ArrayXd& changed :
         std::vector<Eigen::ArrayXd>{base * 1e-15, base * 1e200, base + 1e9}) {
      const Estimate hurst =
          fit({copy_to_vector(changed), kind}, make_constant_fbm_options()).parameter("hurst");
      CHECK(hurst.value == within_abs(expected.value, 1e-6));
      CHECK(hurst.standard_error.value_or(NAN) == within_abs(expected.standard_error.value_or(NAN), 1e-6));
    }
  }
}

TEST_CASE("over 500 white-noise series, H averages 0.5 and 95% of its intervals cover that") {
  double mean = 0;
  double coverage = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    const Estimate hurst = fit({copy_to_vector(dense::draw_random_matrix(1000, 1, seed)), Kind::noise},
                               make_constant_fbm_options())
                               .parameter("hurst");
    mean += hurst.value / 500;
    coverage += std::abs(hurst.value - 0.5) < 1.96 * hurst.standard_error.value_or(NAN) ? 1.0 / 500 : 0;
  }
  CHECK(mean == within_abs(0.5, 0.006));
  CHECK(coverage == within_abs(0.95, 0.03));
}

TEST_CASE("a track with frames missing has the same scale and H, given its times") {
  const Eigen::ArrayXd levels =
      2 * std::pow(0.01, 0.3) * compute_cumulative_sum(sample_exact_fgn(0.3, 1200, 3));
  for (const auto is_observed : {+[](Index) { return true; }, +[](Index k) { return k % 2 == 0; },
                                 +[](Index k) { return k * k % 7 < 2; }}) {
    Series track({}, Kind::path);
    for (Index k = 0; k < levels.size(); ++k) {
      if (!is_observed(k)) continue;
      track.values.push_back(levels[k]);
      track.times.push_back(0.01 * static_cast<double>(k));
    }
    const FitResult result = fit(track, make_constant_fbm_options());
    CHECK(result.parameter("hurst").value ==
          within_abs(0.3, 3 * result.parameter("hurst").standard_error.value_or(NAN)));
    CHECK(result.parameter("scale").value ==
          within_abs(2, 3 * result.parameter("scale").standard_error.value_or(NAN)));
    CHECK(result.parameter("scale").standard_error.value_or(NAN) < 0.25);
    CHECK(generate(result.model, {.length = track.size() + 5}).allFinite());
  }
}

TEST_CASE("with default options, the fit selects the model that generated the data") {
  const auto select_model = [](const Eigen::ArrayXd& values) {
    const FitResult result = fit({copy_to_vector(values), Kind::noise});
    CHECK(result.candidates.size() >= 6);
    return std::pair{result.model.sde.noise.family(), get_dynamics(result.model.sde)};
  };
  Eigen::ArrayXd values = dense::draw_random_matrix(1500, 1, 5);
  CHECK(select_model(values) == std::pair{NoiseFamily::fbm, Dynamics::constant});
  CHECK(
      fit({copy_to_vector(values), Kind::noise}, {.dynamics = Dynamics::constant}).model.sde.noise.family() ==
      NoiseFamily::brownian);
  CHECK(select_model(sample_exact_fgn(0.8, 1500, 1)) == std::pair{NoiseFamily::fbm, Dynamics::constant});
  for (Index k = 1; k < values.size(); ++k) values[k] += 4 - 0.6 * values[k - 1];
  CHECK(select_model(values) == std::pair{NoiseFamily::brownian, Dynamics::constant});
  CHECK(parts_of(fit({copy_to_vector(values), Kind::noise}).model) == std::vector<std::string>{"arma-1-0"});
  const FitResult linear =
      fit({copy_to_vector(values), Kind::noise}, {.noise = NoiseFamily::brownian, .holdout = 0.4});
  CHECK(linear.parameter("slope").value == within_abs(-0.6, 0.08));
  CHECK(linear.parameter("intercept").value == within_abs(4, 0.25));
  CHECK(linear.parameter("slope").standard_error.value_or(NAN) == within_abs(std::sqrt(0.64 / 900), 0.003));
  CHECK(linear.holdout_r2.value_or(NAN) == within_abs(0.36, 0.08));
}

TEST_CASE("p and q of an ARMA-type noise are recovered in the series' time units") {
  const Grid grid = Grid::uniform(0, 1000, 20'000);
  Series series(copy_to_vector(sample_levels(prepare(ArmaNoise(3, 2), grid)).path(0)), Kind::path);
  for (Index k = 0; k <= grid.steps(); ++k) series.times.push_back(grid.time(k));
  const FitResult result = fit(series, {.noise = NoiseFamily::arma, .dynamics = Dynamics::constant});
  CHECK(result.parameter("p").value == within_abs(3, 0.5));
  CHECK(result.parameter("q").value == within_abs(2, 0.35));
  CHECK(result.parameter("scale").value == within_abs(1, 0.02));
}

TEST_CASE("neural fits learn memory, and no spurious dynamics") {
  for (const double hurst : {0.2, 0.8}) {
    const Eigen::ArrayXd values = sample_exact_fgn(hurst, 1000, 7);
    const FitResult result = fit({copy_to_vector(compute_cumulative_sum(values)), Kind::path},
                                 {.noise = NoiseFamily::na, .dynamics = Dynamics::neural});
    const Eigen::ArrayXXd paths = generate(result.model, {.paths = 200});
    const Eigen::ArrayXXd increments = paths.rightCols(1000) - paths.leftCols(1000);
    CHECK(compute_lag_one_correlation(increments) ==
          within_abs(compute_lag_one_correlation(values.transpose()), 0.04));
    CHECK(std::abs((increments.colwise().mean().transpose() * (values - values.mean())).mean()) < 0.02);
  }
}

TEST_CASE("NA-noise learns time-varying memory") {
  const Grid grid = Grid::uniform(0, 8000, 8000);
  const NaNoise true_noise(1.0, [](double u) { return 0.6 - 1.2 * u; }, 2.0, 8000);
  const Series series(copy_to_vector(sample_increments(prepare(true_noise, grid)).transpose()), Kind::noise);
  const FitResult result = fit(series, {.noise = NoiseFamily::na, .dynamics = Dynamics::constant});
  const Eigen::ArrayXXd expected = sample_increments(prepare(true_noise, grid), {.paths = 50});
  const Eigen::ArrayXXd actual = generate(result.model, {.paths = 50});
  CHECK(compute_lag_one_correlation(actual.leftCols(2000)) ==
        within_abs(compute_lag_one_correlation(expected.leftCols(2000)), 0.08));
  CHECK(compute_lag_one_correlation(actual.rightCols(2000)) ==
        within_abs(compute_lag_one_correlation(expected.rightCols(2000)), 0.08));
}

TEST_CASE("NA-noise at the invertibility boundary still forecasts") {
  // The best predictor of differenced white noise has R² = 0.5, and a root on the unit circle.
  for (unsigned seed = 0; seed < 10; ++seed) {
    const Series series(copy_to_vector(dense::draw_random_matrix(500, 1, seed)), Kind::path);
    const FitResult result =
        fit(series, {.noise = NoiseFamily::na, .dynamics = Dynamics::constant, .holdout = 0.4});
    CHECK(result.holdout_r2.value_or(NAN) == within_abs(0.5, 0.15));
  }
}

TEST_CASE("NA-noise of a higher rank stays invertible too") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Series series(copy_to_vector(sample_exact_fgn(0.85, 600, seed)), Kind::noise);
    CHECK(fit(series, {.noise = NoiseFamily::na, .dynamics = Dynamics::constant, .holdout = 0.5, .rank = 3})
              .holdout_r2.value_or(NAN) > 0.1);
  }
}

TEST_CASE("a linear drift reverts across a long gap, where one Euler step of a network is unstable") {
  const Eigen::ArrayXd normals = dense::draw_random_matrix(2000, 1, 1);
  Series series({0}, Kind::path, {0});
  for (Index k = 1; k < normals.size(); ++k) {
    series.values.push_back(0.9 * series.values.back() + normals[k]);
    series.times.push_back(series.times.back() + (k == 1000 ? 365 : 1));
  }
  series.values[999] = 0.1;
  const FitResult result = fit(series);
  CHECK(result.parameter("slope").value == within_abs(-0.1, 0.03));
  CHECK(generate(result.model, {.paths = 100}).cwiseAbs().maxCoeff() < 25);
  CHECK_THROWS_WITH(fit(series, {.noise = NoiseFamily::brownian, .dynamics = Dynamics::neural}),
                    contains_substring("the longest gap between times is 365"));
}

TEST_CASE("a fit learns h(t) in the data's time unit") {
  const Grid grid = Grid::uniform(0, 1, 2000);
  const auto plan = prepare(MultifractionalNoise([](double t) { return 0.3 + 0.4 * t; }), grid);
  Series series(copy_to_vector(3 * sample_levels(plan).path(0)), Kind::path);
  for (Index k = 0; k <= grid.steps(); ++k) series.times.push_back(grid.time(k));
  const FitResult result = fit(series, {.noise = NoiseFamily::mbm, .dynamics = Dynamics::constant});
  CHECK(result.parameter("hurst_start").value == within_abs(0.3, 0.06));
  CHECK(result.parameter("hurst").value == within_abs(0.5, 0.05));
  CHECK(result.parameter("hurst_end").value == within_abs(0.7, 0.06));
  CHECK(std::log(result.parameter("scale").value) == within_abs(std::log(3), 0.4));
}

TEST_CASE("h(t) at a bound is flagged, and has no standard error") {
  const FitResult result =
      fit({copy_to_vector(compute_cumulative_sum(dense::draw_random_matrix(300, 1, 1))), Kind::noise},
          {.noise = NoiseFamily::mbm, .dynamics = Dynamics::constant, .training = {.max_iterations = 0}});
  CHECK_THAT(result.warnings.at(0), contains_substring("upper bound"));
  CHECK_FALSE(result.parameter("hurst").standard_error);
}

TEST_CASE("the ELBO separates observation error from the noise, and scenarios include it") {
  const Eigen::ArrayXd values = compute_cumulative_sum(2 * dense::draw_random_matrix(1000, 1, 1)) +
                                1.5 * dense::draw_random_matrix(1001, 1, 2).array();
  const FitResult result = fit_latent({copy_to_vector(values), Kind::path}, {.elbo_iterations = 1000});
  CHECK(result.model.sde.noise.family() == NoiseFamily::brownian);
  CHECK(result.parameter("scale").value == within_abs(2, 0.25));
  CHECK(result.parameter("observation_scale").value == within_abs(1.5, 0.25));
  const Eigen::ArrayXXd paths = Generator(FittedModel(result.model))({.paths = 100});
  CHECK(compute_lag_one_correlation(paths.rightCols(1000) - paths.leftCols(1000)) ==
        within_abs(-2.25 / 8.5, 0.06));
}

TEST_CASE("a neural fit learns a double well and a state-dependent diffusion") {
  const auto drift = [](auto, const auto& x) { return x - x * x * x; };
  const auto diffusion = [](auto, const auto& x) { return 0.7 + 0.3 * tanh(x); };
  const Grid grid = Grid::uniform(0, 300, 6000);
  const Series series(copy_to_vector(simulate(Sde{drift, diffusion, BrownianNoise{}}, 0.0, grid).path(0)),
                      Kind::path);
  const FitResult result = fit(series, {.noise = NoiseFamily::fbm, .dynamics = Dynamics::neural});
  const FittedSde& sde = result.model.sde;
  const Scaling& scaling = result.model.scalings[0];
  CHECK(result.parameter("hurst").value == within_abs(0.5, 0.03));
  CHECK_FALSE(result.parameter("hurst").standard_error);
  for (const double x : {-1.3, -0.6, 0.5, 1.3}) {
    CAPTURE(x);
    const Eigen::MatrixXd state = Eigen::MatrixXd::Constant(1, 1, (x - scaling.centre) / scaling.scale);
    CHECK(evaluate(sde.drift, state)(0) * scaling.scale / 0.05 == within_abs(drift(0, x), 0.4));
    CHECK(evaluate(sde.diffusion, state)(0) * scaling.scale / std::sqrt(0.05) ==
          within_abs(diffusion(0, x), 0.06));
  }
}

TEST_CASE("the marginal objective learns the mean and variance, but no memory") {
  const Eigen::ArrayXd values = 5 + 3 * sample_exact_fgn(0.2, 300, 1);
  const FitResult result = fit({copy_to_vector(values), Kind::noise}, {.noise = NoiseFamily::na,
                                                                       .dynamics = Dynamics::constant,
                                                                       .objective = Objective::marginal,
                                                                       .training = {.max_iterations = 100}});
  const Eigen::ArrayXXd paths = generate(result.model, {.paths = 200});
  CHECK(paths.mean() == within_abs(5, 0.3));
  CHECK(std::sqrt((paths - paths.mean()).square().mean()) == within_abs(3, 0.3));
  CHECK(compute_lag_one_correlation(paths) > -0.2);
}

TEST_CASE("a fit is bit-identical for any thread count, and a callback can cancel it") {
  Eigen::ArrayXd values = dense::draw_random_matrix(9000, 1, 1);
  for (Index k = 1; k < values.size(); ++k) values[k] += std::cos(values[k - 1]);
  const Series series(copy_to_vector(values), Kind::noise);
  FitOptions options{.noise = NoiseFamily::na,
                     .dynamics = Dynamics::neural,
                     .threads = 1,
                     .training = {.max_iterations = 20}};
  const FitResult serial = fit(series, options);
  CHECK(serial.summary.best_iteration > 0);
  for (const Index threads : {2, 7}) {
    options.threads = threads;
    CHECK(get_parameters(fit(series, options).model.sde) == get_parameters(serial.model.sde));
  }
  int call_count = 0;
  const FitResult cancelled_result =
      fit(series, {.training = {.progress = [&call_count](const Progress&) { return ++call_count < 2; }}});
  CHECK(cancelled_result.summary.reason == StopReason::cancelled);
  CHECK(call_count == 2);
}

TEST_CASE("a count of events at uneven times has noise, though each value is one more than the last") {
  Series counts({}, Kind::path);
  double squares = 0;
  for (int k = 0; k <= 60; ++k) {
    counts.values.push_back(k);
    counts.times.push_back(k == 0 ? 0 : counts.times.back() + 1 + k % 3);
    if (k > 0) squares += std::pow(1 - 0.5 * (1 + k % 3), 2) / (1 + k % 3);
  }
  const FitResult result = fit(counts, {.noise = NoiseFamily::brownian});
  CHECK(result.parameter("drift").value == within_abs(0.5, 1e-4));
  CHECK(result.parameter("scale").value == within_abs(std::sqrt(squares / 60), 1e-4));
}

TEST_CASE("a series that cannot be fitted is rejected with the cause") {
  std::vector<double> values = copy_to_vector(dense::draw_random_matrix(20, 1, 1));
  const Eigen::ArrayXd line = Eigen::ArrayXd::LinSpaced(20, 0.1, 7);
  CHECK_THROWS_WITH(fit({{1, 1, 1}, Kind::noise}), contains_substring("constant"));
  CHECK_THROWS_WITH(fit({{1, 0}, Kind::noise}), contains_substring("too short"));
  CHECK_THROWS_WITH(fit({{}, Kind::path}), contains_substring("too short"));
  CHECK_THROWS_WITH(fit({copy_to_vector(line), Kind::path}), contains_substring("straight line"));
  CHECK_THROWS_WITH(fit({copy_to_vector(line.exp()), Kind::path}), contains_substring("no noise"));
  CHECK_THROWS_WITH(fit({copy_to_vector(1e200 * (-line).exp()), Kind::noise}),
                    contains_substring("no noise"));
  CHECK_THROWS_WITH(fit({values, Kind::log_path}), contains_substring("positive in a log-path"));
  CHECK_THROWS_WITH(fit({values, Kind::path, {1, 2}}), contains_substring("the number of times is 2"));
  CHECK_THROWS_WITH(fit({values, Kind::path, values}), contains_substring("above the time before it"));
  CHECK_THROWS_WITH(fit({values, Kind::noise, copy_to_vector(line.square())}),
                    contains_substring("about a multiple of"));
  CHECK_THROWS_WITH(fit({values, Kind::noise}, {.holdout = 0.9}), contains_substring("holdout is 0.9"));
  values[4] = NAN;
  CHECK_THROWS_WITH(fit({values, Kind::noise}), contains_substring("values[4] is nan"));
}
