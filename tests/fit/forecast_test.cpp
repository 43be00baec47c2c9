// Tests `forecast`, `generate`, `fill_gaps` and `observe` against exact conditional distributions.
#include <set>

#include "memsde/memsde.hpp"
#include "support/catch.hpp"
#include "support/series_models.hpp"

using namespace memsde;

namespace {

/// Returns the mean and the covariance of the samples in `rows`.
dense::Gaussian compute_sample_moments(const Eigen::MatrixXd& rows) {
  const Eigen::MatrixXd centred = rows.rowwise() - rows.colwise().mean();
  // Eigen's blocked product would start threads that spin while they wait for each other.
  return {rows.colwise().mean(), centred.transpose().lazyProduct(centred) / rows.rows()};
}

/// Checks the mean and the covariance of `rows` against `distribution`, relative to its standard deviations.
void check_sample_moments(const Eigen::MatrixXd& rows, const dense::Gaussian& distribution) {
  const dense::Gaussian sample = compute_sample_moments(rows);
  const Eigen::VectorXd sd = distribution.covariance.diagonal().cwiseAbs().cwiseSqrt().array() + 1e-6;
  const double margin = 6 / std::sqrt(rows.rows());
  CHECK(((sample.mean - distribution.mean).array() / sd.array()).abs().maxCoeff() < margin);
  CHECK(((sample.covariance - distribution.covariance).array() / (sd * sd.transpose()).array())
            .abs()
            .maxCoeff() < margin);
}

/// Checks `forecast`, `generate` and `fill_gaps` of `model`, whose data are `data`, against `prior`, the
/// distribution at times 1 to 37. `covariates` are those of the times 31, 32 and 37.
void check_conditional_distributions(const FittedModel& model, const dense::SeriesWithGaps& data,
                                     const dense::Gaussian& prior,
                                     const std::vector<double>& covariates = {}) {
  constexpr Index path_count = 2000;
  constexpr Index steps = dense::SeriesWithGaps::steps;
  const dense::Gaussian posterior = prior.condition_on(data.indices, data.values);
  if (data.values.size() < steps) {
    check_sample_moments(fill_gaps(model, {.paths = path_count}).values.rightCols(steps),
                         {posterior.mean.head(steps), posterior.covariance.topLeftCorner(steps, steps)});
  }
  check_sample_moments(generate(model, {.paths = path_count}).rightCols(data.values.size()),
                       prior.select_marginal(data.indices));
  // Without a gap in the history or in the future, the filters are applied directly.
  for (const Index count : {2, 3}) {
    std::vector<Index> indices{30, 31, 36};
    std::vector<double> times{31, 32, 37};
    indices.resize(count);
    times.resize(count);
    const dense::Gaussian expected = posterior.select_marginal(indices);
    const Forecast result = forecast(
        model, {.scenarios = path_count, .paths = path_count, .times = times, .covariates = covariates});
    check_sample_moments(result.scenarios, expected);
    for (Index i = 0; i < count; ++i) {
      const double sd = std::sqrt(expected.covariance(i, i));
      CHECK(result.mean[i] == within_abs(expected.mean[i], 0.1 * sd));
      CHECK(result.sd[i] == within_abs(sd, 0.07 * sd));
    }
  }
}

/// Returns an ensemble of white noises: N(0, 1), N(4, 0.5²) and N(−30, 2²).
FittedModel make_normal_mixture() {
  const auto make_member = [](double mean, double sd) {
    return dense::make_series_model(Kind::noise, {BrownianNoise{}}, {}, mean, sd);
  };
  FittedModel model{make_member(0, 1), Series({0.5, -0.5}, Kind::noise)};
  model.other_members = {{make_member(4, 0.5), 0.3, 0.125}, {make_member(-30, 2), 0.1, 0.25}};
  return model;
}

}  // namespace

TEST_CASE("after one value of unit fGn, the next has its known mean and variance") {
  const FittedModel model{dense::make_series_model(Kind::noise, {FractionalNoise(0.7, 2)}, {}, 0, 1),
                          Series({0}, Kind::noise)};
  const Forecast prediction = forecast(model, Series({1}, Kind::noise), {});
  CHECK(prediction.mean[0] == within_abs(0.31950791, 1e-7));
  CHECK(prediction.sd[0] * prediction.sd[0] == within_abs(0.89791469, 1e-7));
  CHECK(prediction.quantiles(0, 6) == within_abs(prediction.mean[0] + 1.959964 * prediction.sd[0], 1e-3));
}

TEST_CASE("forecasts, scenarios and filled gaps have the dense conditional distribution") {
  for (const Kind kind : {Kind::noise, Kind::path}) {
    const dense::SeriesWithGaps data(kind, true);
    for (const SeriesModel& base_model : dense::make_linear_models(kind)) {
      const NoiseFamily family = base_model.sde.noise.family();
      CAPTURE(get_enum_name(kind), get_enum_name(family), base_model.sde.drift.inputs(),
              base_model.observation_scale.has_value());
      const FittedModel model{base_model, data.series};
      const dense::Gaussian filled =
          dense::compute_linear_distribution(model, dense::SeriesWithGaps::steps, data.start)
              .condition_on(data.indices, data.values);
      check_sample_moments(fill_gaps(model, {.paths = 4000}).values.rightCols(dense::SeriesWithGaps::steps),
                           filled);
      if (base_model.is_differenced() && (family == NoiseFamily::na || family == NoiseFamily::mbm)) continue;

      const dense::Gaussian prior = dense::compute_linear_distribution(model, 37, data.start);
      check_sample_moments(generate(model, {.paths = 4000}).rightCols(data.values.size()),
                           prior.select_marginal(data.indices));
      const dense::Gaussian distribution =
          prior.condition_on(data.indices, data.values).select_marginal({30, 31, 36});
      const Forecast result = forecast(model, {.scenarios = 4000, .paths = 100, .times = {31, 32, 37}});
      CHECK(dense::max_abs_difference(result.mean, distribution.mean) < 1e-8);
      CHECK(dense::max_abs_difference(result.sd.array().square(), distribution.covariance.diagonal()) < 1e-8);
      check_sample_moments(result.scenarios, distribution);
    }
  }
}

TEST_CASE("with ARMA filters, forecasts, scenarios and filled gaps have the dense distribution") {
  const auto filter_lists = dense::make_filter_lists();
  for (const Kind kind : {Kind::noise, Kind::path}) {
    for (const bool has_gaps : {false, true}) {
      const dense::SeriesWithGaps data(kind, has_gaps);
      for (std::size_t index = 0; const SeriesModel& base_model : dense::make_linear_models(kind)) {
        FittedModel model{base_model, data.series};
        model.filters = filter_lists[++index % filter_lists.size()];
        CAPTURE(get_enum_name(kind), has_gaps, get_enum_name(model.sde.noise.family()),
                model.sde.drift.inputs(), model.observation_scale.has_value(), index);
        check_conditional_distributions(model, data,
                                        dense::compute_linear_distribution(model, 37, data.start));
      }
    }
  }
}

TEST_CASE("with regressors, forecasts, scenarios and filled gaps have the dense distribution") {
  const std::vector covariates{dense::compute_covariate(31), dense::compute_covariate(32),
                               dense::compute_covariate(37)};
  for (const auto& [kind, is_path] :
       {std::pair{Kind::noise, false}, {Kind::noise, true}, {Kind::path, true}}) {
    for (const std::optional<double> slope : {std::optional<double>(), std::optional(-0.3)}) {
      const dense::SeriesWithGaps data(is_path ? Kind::path : Kind::noise, true);
      SeriesModel base_model = dense::make_series_model(kind, {FractionalNoise(0.7)}, slope);
      base_model.treats_noise_as_path = kind == Kind::noise && is_path;
      FittedModel model{dense::add_regression(base_model),
                        dense::add_covariate({data.series.values, kind, data.series.times})};
      for (const bool has_filters : {false, true}) {
        CAPTURE(get_enum_name(kind), is_path, slope.has_value(), has_filters);
        if (has_filters) model.filters = dense::make_filter_lists().back();
        check_conditional_distributions(
            model, data, dense::compute_regression_distribution(model, 37, data.start), covariates);
      }
      CHECK_THROWS_WITH(forecast(model), contains_substring("the number of covariate values is 0"));
      CHECK_THROWS_WITH(generate(model, {.length = 100}), contains_substring("the covariates are known"));
    }
  }
}

TEST_CASE("a logarithmic Box-Cox transform has lognormal forecasts") {
  for (const Kind kind : {Kind::noise, Kind::path}) {
    FittedModel model{dense::make_series_model(kind, {BrownianNoise{}}), Series({1, 5}, kind)};
    model.box_cox = {{0, 2, 0}};
    // The level is 2·(1 + log(value / 2)), and has the mean 0.1 and the sd 0.8 in each step.
    const double median = kind == Kind::noise ? 2 * std::exp(0.05 - 1) : 5 * std::exp(0.05);
    const Forecast result = forecast(model, {.probabilities = {0.5, 0.975}});
    CHECK(result.quantiles(0, 0) / median == within_abs(1, 1e-3));
    CHECK(result.quantiles(0, 1) / median == within_abs(std::exp(0.4 * 1.959964), 2e-3));
    CHECK(result.mean[0] / median == within_abs(std::exp(0.08), 1e-3));
  }
}

TEST_CASE("the expected shortfall of a normal forecast has its closed form") {
  const FittedModel model{dense::make_series_model(Kind::noise, {BrownianNoise{}}, {}, 3, 2),
                          Series({0}, Kind::noise)};
  const Forecast result = forecast(model, {.probabilities = {0.01, 0.5, 0.95}});
  CHECK(result.expected_shortfall(0, 0) ==
        within_abs(3 - 2 * dense::compute_normal_density(2.326348) / 0.01, 3e-3));
  CHECK(result.expected_shortfall(0, 1) == within_abs(3 - 2 * dense::compute_normal_density(0) / 0.5, 3e-3));
  CHECK(result.expected_shortfall(0, 2) ==
        within_abs(3 + 2 * dense::compute_normal_density(1.644854) / 0.05, 3e-3));
}

TEST_CASE("an ensemble forecasts the mixture of its members' distributions") {
  const FittedModel model = make_normal_mixture();
  const Forecast result = forecast(model, {.horizon = 2, .scenarios = 1000});
  const double mean = 0.3 * 4 - 0.1 * 30;
  const double sd = std::sqrt(0.6 + 0.3 * 16.25 + 0.1 * 904 - mean * mean);
  // The first step is stratified, and the second has Monte Carlo error.
  for (const auto& [step, margin] : {std::pair{0, 1e-3}, {1, 0.02}}) {
    CHECK(result.mean[step] == within_abs(mean, 2 * margin));
    CHECK(result.sd[step] == within_abs(sd, 2 * margin));
    for (Index j = 0; j < result.quantiles.cols(); ++j) {
      const double quantile = result.quantiles(step, j);
      CHECK(0.6 * dense::compute_normal_probability(quantile) +
                0.3 * dense::compute_normal_probability((quantile - 4) / 0.5) +
                0.1 * dense::compute_normal_probability((quantile + 30) / 2) ==
            within_abs(result.probabilities[j], margin / 2));
    }
  }
  CHECK((result.scenarios.col(0).array() < -15).count() == 100);
  CHECK((result.scenarios.array() < -15).rowwise().all().count() == 100);  // a path keeps its member
  const Forecast serial = forecast(model, {.horizon = 2, .scenarios = 1000, .threads = 1});
  CHECK(serial.quantiles == result.quantiles);
  CHECK(serial.scenarios == result.scenarios);
}

TEST_CASE("an ensemble generates each member's share of series, bit-identically in any batch") {
  FittedModel model = make_normal_mixture();
  model.other_members[0].model.filters = dense::make_filter_lists()[2];
  const RowMatrix<double> rows = generate(model, {.paths = 768, .length = 40, .seed = 3, .threads = 2});
  const Eigen::ArrayXd means = rows.rowwise().mean();
  CHECK((means > 2).count() == 768 / 8);
  CHECK((means < -15).count() == 768 / 4);
  CHECK(std::set(means.begin(), means.end()).size() == 768);
  for (const auto& [first, count] : {std::pair<Index, Index>{0, 1}, {5, 3}, {250, 300}, {767, 1}}) {
    CHECK(generate(model, {.paths = count, .length = 40, .seed = 3, .first_path = first, .threads = 1}) ==
          rows.middleRows(first, count));
  }

  model.other_members[1].model.treats_noise_as_path = true;
  const RowMatrix<double> first_values = generate(model, {.paths = 256, .length = 1});
  REQUIRE(first_values.cols() == 1);
  CHECK((first_values.array() == 0.5).count() == 256 / 4);
}

TEST_CASE("a running total of counts is filled with whole numbers that never decrease") {
  std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed)
  std::poisson_distribution<int> draw_count(0.3);
  Series totals({}, Kind::path);
  for (int time = 0, total = 0; time < 400; ++time) {
    total += draw_count(engine);
    if (time >= 200 && time < 230) continue;
    totals.values.push_back(total);
    totals.times.push_back(time);
  }
  const Eigen::ArrayXXd values = fill_gaps(fit(totals), {.paths = 100}).values;
  REQUIRE(values.cols() == 400);
  CHECK((values == values.round()).all());
  CHECK((values.rightCols(399) >= values.leftCols(399)).all());
  CHECK((values.col(230) == totals.values[200]).all());
  // Given their total, the counts of a Poisson process are multinomial.
  const double gap_total = totals.values[200] - totals.values[199];
  CHECK(values.col(214).mean() - totals.values[199] == within_abs(gap_total * 15 / 31, 0.7));
  CHECK(values.col(214).minCoeff() < values.col(214).maxCoeff());
}

TEST_CASE(
    "with a season and a transform, summaries agree with scenarios, and scenarios with the likelihood") {
  for (const Kind kind : {Kind::noise, Kind::log_path}) {
    for (const bool is_gaussian : {true, false}) {
      SeriesModel base_model = dense::make_series_model(kind, {FractionalNoise(0.7)});
      base_model.scalings = {{0.2, 0.1, 0.01}};
      base_model.season = {7, dense::draw_random_matrix(2, 1, 1), 0.4 * dense::draw_random_matrix(2, 1, 2)};
      if (kind == Kind::noise || !is_gaussian)
        base_model.transforms = {Transform({-1, 0, 1}, {-0.3, 0, 1.5})};
      if (!is_gaussian) base_model.innovations = {8, Volatility{.leverage = 0.5}};
      const FittedModel model{base_model, Series({1.0, 1.1, 0.9, 1.2, 1.0}, kind, {0, 1, 2, 4, 5})};
      const Forecast result = forecast(model, {.horizon = 10, .scenarios = 20'000});
      const dense::Gaussian sample = compute_sample_moments(result.scenarios);
      const bool has_mean = is_gaussian || kind == Kind::noise;
      if (has_mean) CHECK(((sample.mean - result.mean).array() / result.sd.array()).abs().maxCoeff() < 0.03);
      CHECK((result.scenarios.col(9).array() < result.quantiles(9, 3)).cast<double>().mean() ==
            within_abs(0.5, 0.012));
      CHECK((result.scenarios.col(9).array() < result.quantiles(9, 5)).cast<double>().mean() ==
            within_abs(0.95, 0.006));

      Dataset continued(kind, std::vector(2000, model.data.tracks[0]));
      for (Index path = 0; path < 2000; ++path) {
        Trajectory& track = continued.tracks[path];
        track.values.insert(track.values.end(), &result.scenarios(path, 0), &result.scenarios(path, 0) + 10);
        track.times.insert(track.times.end(), result.times.begin(), result.times.end());
      }
      const detail::SeriesLikelihood<double> likelihood(model, continued, {});
      const Eigen::ArrayXXd scores = likelihood.compute_residuals(model).normal_scores;
      std::vector<Eigen::ArrayXd> sequences;
      sequences.reserve(2000);
      for (Index path = 0; path < 2000; ++path)
        sequences.emplace_back(scores.col(0).segment(likelihood.time_index().first_row(path + 1) - 11, 10));
      const Diagnostics residuals = diagnose(sequences);
      CHECK(residuals.mean == within_abs(0, 0.025));
      CHECK(residuals.deviation == within_abs(1, 0.02));
      CHECK(std::min({residuals.memory.p_value, residuals.volatility.p_value, residuals.normality.p_value}) >
            1e-3);
    }
  }
}

TEST_CASE("new observations extend the history without a refit, and invalid ones change nothing") {
  const dense::SeriesWithGaps data(Kind::path, true);
  const FittedModel complete{dense::make_series_model(Kind::path, {FractionalNoise(0.3)}, -0.2), data.series};
  FittedModel model = complete;
  Trajectory& track = model.data.tracks[0];
  const Series new_values({track.values.begin() + 8, track.values.end()}, Kind::path,
                          {track.times.begin() + 8, track.times.end()});
  track.values.resize(8);
  track.times.resize(8);
  observe(model, new_values);
  CHECK_THROWS_WITH(observe(model, new_values), contains_substring("the first new time"));
  CHECK_THROWS_WITH(observe(model, Series({1, NAN}, Kind::path)), contains_substring("values[1] is nan"));
  CHECK_THROWS_WITH(observe(model, Series({1}, Kind::noise)), contains_substring("the model's, path"));
  CHECK(forecast(model, {.horizon = 3}).quantiles ==
        forecast(complete, {.horizon = 3, .threads = 1}).quantiles);
  observe(model, Series({1, 2}, Kind::path));
  CHECK(forecast(model).times == std::vector{33.0});
  CHECK_THROWS_WITH(forecast(model, {.horizon = 0}), contains_substring("horizon is 0"));
  CHECK_THROWS_WITH(forecast(model, {.probabilities = {95}}), contains_substring("probability is 95"));
  CHECK_THROWS_WITH(forecast(model, {.track = "b"}), contains_substring("the track is \"b\""));
  CHECK_THROWS_WITH(forecast(model, {.times = {32}}), contains_substring("after the last observation's"));
}

TEST_CASE("a random walk's forecast widens by the error of its drift") {
  Series walk({0}, Kind::path);
  const Eigen::VectorXd steps = dense::draw_random_matrix(400, 1, 1);
  for (const double step : steps) walk.values.push_back(walk.values.back() + step);
  const FitResult fitted = fit(walk, {.noise = NoiseFamily::brownian, .dynamics = Dynamics::constant});
  const double variance = std::pow(fitted.parameter("scale").value, 2);
  CHECK(std::pow(forecast(fitted, {.horizon = 200, .parameter_uncertainty = false}).sd[199], 2) / variance ==
        within_abs(200, 1e-6));
  CHECK(std::pow(forecast(fitted, walk, {.horizon = 200}).sd[199], 2) / variance ==
        within_abs(200 + 200.0 * 200 / 400, 1));
}

TEST_CASE("forecasts use modified parameters, keep the mean in the support, and have stable moments") {
  const Eigen::VectorXd normals = dense::draw_random_matrix(100, 1, 1);
  FittedModel model = fit({{normals.begin(), normals.end()}, Kind::noise},
                          {.noise = NoiseFamily::brownian, .dynamics = Dynamics::constant})
                          .model;
  model.sde.drift.start_at(50);
  CHECK(forecast(model).mean[0] == within_abs(model.scalings[0].centre + 50 * model.scalings[0].scale, 1e-9));

  FittedModel positive{dense::make_series_model(Kind::noise, {BrownianNoise{}}), Series({1}, Kind::noise)};
  positive.transforms = {Transform({0, 1}, {0.1, 5}, true)};
  const double transformed_mean = forecast(positive).mean[0];
  for (const double untransformed_mean : {-0.01, transformed_mean + 0.1, 100.0}) {
    positive.mean_model = dense::make_series_model(Kind::noise, {BrownianNoise{}}, {}, untransformed_mean);
    CHECK(forecast(positive).mean[0] ==
          within_abs(untransformed_mean == transformed_mean + 0.1 ? untransformed_mean : transformed_mean,
                     1e-9));
  }

  FittedModel prices{dense::make_series_model(Kind::log_path, {BrownianNoise{}}, {}, 0, 0.05),
                     Series({100}, Kind::log_path)};
  prices.innovations.degrees_of_freedom = 2.5;
  CHECK(forecast(prices, {.horizon = 100}).sd[99] / forecast(prices, {.horizon = 100, .seed = 1}).sd[99] ==
        within_abs(1, 0.2));
}
