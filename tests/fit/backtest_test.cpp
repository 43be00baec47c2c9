// Tests `backtest` against `forecast` from each origin, and its scores against their definitions.
#include "memsde/memsde.hpp"
#include "support/catch.hpp"
#include "support/series_models.hpp"

using namespace memsde;

namespace {

/// Returns the first `length` values of `data`, which is one scalar track with at most one covariate.
Dataset truncate_series(Dataset data, Index length) {
  Trajectory& track = data.tracks[0];
  for (std::vector<double>* column : {&track.values, &track.times, &track.covariates})
    column->resize(std::min(length, std::ssize(*column)));
  return data;
}

/// Checks each forecast of a backtest of the last 8 values of `data` against `fit` and `forecast`.
void check_backtest_quantiles(const Dataset& data, const FitOptions& fit_options, Index refit_every = 0) {
  const Trajectory& track = data.tracks[0];
  const Index fitted_count = data.size() - 8;
  for (const Index horizon : {1, 3}) {
    const BacktestOptions options{
        .start = static_cast<double>(fitted_count) / static_cast<double>(data.size()),
        .horizon = horizon,
        .refit_every = refit_every,
        .probabilities = {0.1, 0.5, 0.9},
        .paths = 10'000,
        .fit = fit_options};
    const Backtest result = backtest(data, options);
    REQUIRE(result.quantiles.rows() == 9 - horizon);
    std::optional<FitResult> fitted;
    for (Index entry = 0; entry < result.quantiles.rows(); ++entry) {
      CAPTURE(horizon, entry);
      const Index origin = fitted_count + entry;
      const Dataset history = truncate_series(data, origin);
      if (!fitted || (refit_every > 0 && entry % refit_every == 0)) fitted = fit(history, fit_options);
      const auto select_future = [&](const std::vector<double>& column) {
        return column.empty() ? column
                              : std::vector(column.begin() + origin, column.begin() + origin + horizon);
      };
      const Forecast expected = forecast(fitted->model, history,
                                         {.horizon = horizon,
                                          .probabilities = options.probabilities,
                                          .times = select_future(track.times),
                                          .covariates = select_future(track.covariates)});
      // Four standard errors of the difference between two estimates of a normal's 10% quantile.
      CHECK(dense::max_abs_difference(result.quantiles.row(entry), expected.quantiles.bottomRows(1)) <
            0.085 * expected.sd[horizon - 1]);
      CHECK(result.observed[entry] == track.values[origin + horizon - 1]);
      CHECK(result.times[entry] == expected.times.back());
    }
  }
}

/// Returns `series` with a gap of two steps before every fifth value.
Series insert_regular_gaps(Series series) {
  for (Index k = 0, time = 0; k < series.size(); ++k, time += k % 5 == 0 ? 3 : 1)
    series.times.push_back(static_cast<double>(time));
  return series;
}

FitOptions make_white_noise_options() {
  return {.noise = NoiseFamily::brownian, .dynamics = Dynamics::constant};
}

/// Returns the log-likelihood of `successes` in `trials` Bernoulli trials with `probability`.
double compute_binomial_log_likelihood(double successes, double trials, double probability) {
  return successes * std::log(probability) + (trials - successes) * std::log(1 - probability);
}

}  // namespace

TEST_CASE("a backtest's quantiles are those of a forecast from each origin") {
  const Series cycle = dense::draw_autoregression({1.2, -0.6}, 80);
  const FitOptions filtered{
      .noise = NoiseFamily::fbm, .dynamics = Dynamics::constant, .ar_order = 2, .ma_order = 1};
  SECTION("filters") { check_backtest_quantiles(cycle, filtered); }
  SECTION("filters and gaps") { check_backtest_quantiles(insert_regular_gaps(cycle), filtered); }
  SECTION("a path with a slope, observation error and gaps") {
    check_backtest_quantiles(
        insert_regular_gaps({cycle.values, Kind::path}),
        {.noise = NoiseFamily::fbm, .dynamics = Dynamics::linear, .parts = {.measurement_error = true}});
  }
  SECTION("volatility") {
    Series series = dense::draw_autoregression({}, 200);
    for (Index k = 0; k < series.size(); ++k) series.values[k] *= k % 40 < 20 || k > 195 ? 4 : 1;
    FitOptions options = make_white_noise_options();
    options.parts.volatility = true;
    check_backtest_quantiles(series, options);
  }
  SECTION("a covariate, with refits") {
    Dataset data = dense::draw_random_walk(30);
    data.covariate_names = {"price"};
    data.tracks[0].covariates = dense::draw_autoregression({}, 30, 2).values;
    for (Index k = 0; k < 30; ++k) data.tracks[0].values[k] += 3 * data.tracks[0].covariates[k];
    check_backtest_quantiles(data, make_white_noise_options(), 3);
  }
  SECTION("an ensemble") { check_backtest_quantiles(cycle, {}); }
}

TEST_CASE("a backtest's forecast does not depend on the values after its origin, or on the thread count") {
  for (const Index horizon : {1, 3}) {
    const Series series = dense::draw_autoregression({0.8}, 60);
    Series changed = series;
    constexpr Index first_changed = 52;
    for (Index k = first_changed; k < 60; ++k) changed.values[k] += k % 2 == 0 ? 100 : 5;
    BacktestOptions options{.start = 0.75, .horizon = horizon, .paths = 200, .fit = {.threads = 1}};
    const Eigen::MatrixXd expected = backtest(series, options).quantiles;
    options.fit.threads = 2;
    const Eigen::MatrixXd actual = backtest(changed, options).quantiles;
    constexpr Index unchanged_count = first_changed - 45 + 1;
    CHECK(actual.topRows(unchanged_count) == expected.topRows(unchanged_count));
    CHECK(actual(unchanged_count, 3) > expected(unchanged_count, 3) + 10);
  }
}

TEST_CASE("a backtest has the textbook pinball loss, CRPS, and tests of Kupiec and Christoffersen") {
  // The fitted values have the mean 0 and the sd 1, and are enough to make the parameters' errors negligible.
  constexpr Index fitted_count = 4000;
  Series series = dense::draw_autoregression({}, fitted_count);
  auto fitted_values = Eigen::ArrayXd::Map(series.values.data(), fitted_count);
  fitted_values -= fitted_values.mean();
  fitted_values /= std::sqrt(fitted_values.square().mean());
  const std::vector<double> observed{0, -2, -3, -2, 0.5, 1, 0, -1, 2, 0, -2, -2, 0, 1, 0, 0.3, 0, -0.4, 0, 0};
  series.values.append_range(observed);
  const Backtest result = backtest(
      series,
      {.start = fitted_count / 4020.0, .probabilities = {0.1, 0.9}, .fit = make_white_noise_options()});
  REQUIRE(result.observed == observed);

  constexpr double quantile = 1.281552;
  double crps = 0;
  double lower_loss = 0;
  double upper_loss = 0;
  for (const double value : observed) {
    crps += value * (2 * dense::compute_normal_probability(value) - 1) +
            2 * dense::compute_normal_density(value) - std::numbers::inv_sqrtpi;
    lower_loss += std::max(0.1 * (value + quantile), -0.9 * (value + quantile));
    upper_loss += std::max(0.9 * (value - quantile), -0.1 * (value - quantile));
  }
  CHECK(result.crps == within_abs(crps / 20, 1e-3));
  const QuantileScore& lower = result.scores[0];
  const QuantileScore& upper = result.scores[1];
  CHECK(lower.pinball_loss == within_abs(lower_loss / 20, 1e-3));
  CHECK(upper.pinball_loss == within_abs(upper_loss / 20, 1e-3));
  CHECK(lower.exceedances == 5);
  CHECK(upper.exceedances == 1);
  CHECK(upper.expected_exceedances == Approx(2));

  const auto compute_maximum = [](double successes, double trials) {
    return compute_binomial_log_likelihood(successes, trials, successes / trials);
  };
  const auto compute_p_value = [](double gain) {
    return 2 * dense::compute_normal_probability(-std::sqrt(2 * gain));
  };
  CHECK(lower.coverage_p_value ==
        Approx(compute_p_value(compute_maximum(5, 20) - compute_binomial_log_likelihood(5, 20, 0.1))));
  CHECK(upper.coverage_p_value ==
        Approx(compute_p_value(compute_maximum(1, 20) - compute_binomial_log_likelihood(1, 20, 0.1))));
  // An exceedance follows 3 of the 5 lower exceedances, and 2 of the 14 other values that have a successor.
  CHECK(lower.independence_p_value ==
        Approx(compute_p_value(compute_maximum(3, 5) + compute_maximum(2, 14) - compute_maximum(5, 19))));
  CHECK(upper.independence_p_value ==
        Approx(compute_p_value(compute_maximum(1, 18) - compute_maximum(1, 19))));
}

TEST_CASE("a cancelled backtest returns the forecasts that it finished") {
  const Series series = dense::draw_autoregression({0.5}, 40);
  BacktestOptions options{.refit_every = 4, .paths = 100, .fit = make_white_noise_options()};
  int call_count = 0;
  int max_call_count = std::numeric_limits<int>::max();
  options.fit.training.progress = [&](const Progress&) { return ++call_count <= max_call_count; };
  const Backtest complete = backtest(series, options);
  for (const int limit : {0, call_count / 2}) {
    call_count = 0;
    max_call_count = limit;
    const Backtest result = backtest(series, options);
    const Index count = std::ssize(result.observed);
    CHECK(count < 12);
    CHECK((count > 0) == (limit > 0));
    CHECK(std::ssize(result.times) == count);
    CHECK(result.quantiles == complete.quantiles.topRows(count));
  }
}

TEST_CASE("a backtest rejects invalid options and data with the cause") {
  const Series series = dense::draw_autoregression({}, 40);
  for (const auto& [options, message] : std::vector<std::pair<BacktestOptions, std::string>>{
           {{.start = 1}, "start is 1"},
           {{.start = NAN}, "start is nan"},
           {{.start = 0.05}, "start is 0.05"},
           {{.horizon = 0}, "horizon is 0"},
           {{.horizon = 13}, "the horizon of 13"},
           {{.refit_every = -1}, "refit_every is -1"},
           {{.probabilities = {0.5, 1}}, "probability is 1"},
           {{.paths = 10}, "paths is 10"},
           {{.fit = {.holdout = 0.2}}, "fit.holdout is 0.2"}}) {
    CHECK_THROWS_WITH(backtest(series, options), contains_substring(message));
  }
  CHECK_THROWS_WITH(backtest({Kind::noise, {{series.values}, {series.values}}}),
                    contains_substring("the number of tracks is 2"));
  CHECK_THROWS_WITH(backtest({Kind::noise, {{series.values}}, {"x", "y"}}),
                    contains_substring("the number of components is 2"));
  CHECK(backtest(series, {.horizon = 12, .fit = make_white_noise_options()}).observed.size() == 1);
}
