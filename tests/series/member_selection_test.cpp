// Tests that `fit` selects the parts of a known model and recovers its parameters.
#include "memsde/memsde.hpp"
#include "support/catch.hpp"
#include "support/series_models.hpp"

using namespace memsde;

namespace {

using Names = std::vector<std::string>;

/// Returns `tracks` series of `length` times from `model`. Paths start at 1.
Dataset generate_dataset(const SeriesModel& model, Index length, Index tracks = 1) {
  Dataset data(model.kind, {{std::vector<double>(model.dimension(), 1.0)}},
               model.dimension() == 1 ? Names{""} : Names{"x", "y"});
  const RowMatrix<double> rows = generate({model, data}, {.paths = tracks, .length = length, .seed = 5});
  data.tracks.clear();
  for (Index i = 0; i < tracks; ++i)
    data.tracks.push_back({{&rows(i, 0), &rows(i, 0) + rows.cols()}, {}, std::to_string(i)});
  return data;
}

/// Checks that the parameter `name` is within 3.5 standard errors of `expected`, and that its error is small.
void check_estimate(const FitResult& result, const std::string& name, double expected,
                    double max_standard_error) {
  CAPTURE(name);
  const Estimate& estimate = result.parameter(name);
  CHECK(estimate.standard_error.value_or(NAN) < max_standard_error);
  CHECK(estimate.value == within_abs(expected, 3.5 * estimate.standard_error.value_or(NAN)));
}

}  // namespace

TEST_CASE("the default fit finds heavy tails and volatility, bit-identically for any thread count") {
  SeriesModel true_model = dense::make_series_model(Kind::log_path, {FractionalNoise(0.4)}, {}, 0, 0.01);
  true_model.innovations = {6, Volatility{0.9, 0.7, 0.1, 0.02}};
  const Dataset data = generate_dataset(true_model, 4000);
  const FitResult result = fit(data, {.parts = {.transform = false}});
  CHECK(parts_of(result.model) == Names{"student", "volatility", "zero-drift"});
  check_estimate(result, "hurst", 0.4, 0.015);
  check_estimate(result, "degrees_of_freedom", 6, 1);
  check_estimate(result, "volatility_strength", 0.9, 0.1);
  CHECK(result.residuals.value_or(Diagnostics{}).volatility.p_value > 0.01);
  CHECK(get_parameters(fit(data, {.threads = 1, .parts = {.transform = false}}).model) ==
        get_parameters(result.model));
  CHECK(parts_of(fit(data, {.noise = NoiseFamily::fbm}).model).empty());
}

TEST_CASE("skewed values stay positive, and counts stay counts") {
  for (const bool is_count : {false, true}) {
    Dataset data = generate_dataset(dense::make_series_model(Kind::noise, {FractionalNoise(0.7)}), 2000);
    for (double& value : data.tracks[0].values)
      value = is_count ? std::floor(std::exp(value)) : std::exp(value);
    const FitResult result = fit(data);
    const Eigen::ArrayXXd values = generate(result.model, {.paths = 500});
    CHECK((is_count ? values.minCoeff() == 0 && (values == values.round()).all() : values.minCoeff() > 0));
    CHECK(values.maxCoeff() > std::ranges::max(data.tracks[0].values));
    const Evaluation evaluation = evaluate(result, data, {.paths = 200});
    CHECK(evaluation.scores.total_variation < 0.05);
    // Ties are broken at random, which hides some of the memory of small counts.
    CHECK(evaluation.scores.hurst_error < (is_count ? 0.04 : 0.02));
    CHECK(evaluation.log_likelihood == within_abs(result.log_likelihood, 1e-6));
    if (!is_count) check_estimate(result, "hurst", 0.7, 0.02);
  }
}

TEST_CASE("a season's harmonics are found, in the data's time and units, across gaps") {
  SeriesModel true_model = dense::make_series_model(Kind::noise, {FractionalNoise(0.7)}, {}, 0, 1);
  true_model.scalings = {{50, 4}};
  true_model.season = {12, Eigen::Vector4d(2, 0, 0, -1), Eigen::Vector2d(0, 0.4)};
  const Dataset complete = generate_dataset(true_model, 1800);
  Series series({}, Kind::noise);
  for (Index k = 0; k < complete.size(); ++k) {
    if (k % 17 > 13) continue;
    series.values.push_back(complete.tracks[0].values[k]);
    series.times.push_back(1900 + static_cast<double>(k) / 12);
  }
  const FitResult result = fit(series, {.noise = NoiseFamily::fbm, .period = 1});
  CHECK(parts_of(result.model) == Names{"season-2-1"});
  check_estimate(result, "hurst", 0.7, 0.02);
  check_estimate(result, "scale", 4, 0.2);
  check_estimate(result, "season_cos1", 8, 0.3);
  check_estimate(result, "season_sin2", -4, 0.3);
  check_estimate(result, "season_log_scale_sin1", 0.4, 0.05);
  CHECK(fill_gaps(result).values.cols() == 1799);
  CHECK_THROWS_WITH(fit(series, {.period = 0.1}), contains_substring("period is 0.1"));
}

TEST_CASE("short 2-D tracks share their H, and their measurement error is identified") {
  SeriesModel true_model = dense::make_series_model(Kind::path, {FractionalNoise(0.7)}, {}, 0, 1);
  true_model.scalings = {{0, 2}, {0, 3}};
  true_model.mixing = {Eigen::VectorXd::Constant(1, 0.5), Eigen::Vector2d(-0.75, std::log(1.25))};
  true_model.observation_scale = 0.5;
  const FitResult result = fit(generate_dataset(true_model, 12, 400));
  check_estimate(result, "hurst", 0.7, 0.02);
  check_estimate(result, "scale_x", 2, 0.1);
  check_estimate(result, "scale_y", 3, 0.15);
  check_estimate(result, "observation_scale_x", 1, 0.1);
  check_estimate(result, "correlation_x_y", 0.6, 0.02);
  check_estimate(result, "drift_x", 0, 0.1);
  check_estimate(result, "drift_y", 1.5, 0.1);
  const Forecast prediction = forecast(result, {.horizon = 2, .scenarios = 5000, .track = "7"});
  REQUIRE(prediction.mean.size() == 4);
  const Eigen::MatrixXd centred = prediction.scenarios.rowwise() - prediction.scenarios.colwise().mean();
  CHECK(dense::correlation(centred.transpose() * centred)(2, 3) == within_abs(0.6, 0.05));
}

TEST_CASE("mean reversion and short memory are found") {
  const FitResult reverting =
      fit(generate_dataset(dense::make_series_model(Kind::path, {FractionalNoise(0.7)}, -0.1, 2), 4000));
  check_estimate(reverting, "hurst", 0.7, 0.04);
  check_estimate(reverting, "long_run_mean", 20, 1);
  check_estimate(reverting, "reversion_rate", -std::log(0.9), 0.03);

  const Dataset autoregressive =
      generate_dataset(dense::make_series_model(Kind::noise, {BrownianNoise{}}, 0.8), 5000);
  const FitResult learned =
      fit(autoregressive, {.noise = NoiseFamily::stationary, .dynamics = Dynamics::constant});
  const Eigen::ArrayXXd values =
      generate(learned.model, {.paths = 100}).array() - learned.parameter("mean").value;
  CHECK((values.leftCols(4995) * values.rightCols(4995)).mean() / values.square().mean() ==
        within_abs(std::pow(0.8, 5), 0.08));
}

TEST_CASE("a skewed mean-reverting path gets a transform of its levels") {
  Dataset data =
      generate_dataset(dense::make_series_model(Kind::path, {BrownianNoise{}}, -0.1, 0, 0.44), 600);
  for (double& value : data.tracks[0].values) value = std::exp(value);
  const FitResult result = fit(data);
  CHECK(get_dynamics(result.model.sde) == Dynamics::linear);
  // The ensemble's differenced members widen its forecast, so the stationary quantile is the best member's.
  FittedModel model = result.model;
  model.other_members.clear();
  CHECK(forecast(model, {.horizon = 100}).quantiles(99, 0) == within_abs(std::exp(-1.96), 0.1));
  CHECK_THROWS_WITH(observe(model, Series({-5}, Kind::path)), contains_substring("at least 0"));
}

TEST_CASE("a fit starts from another model, with the requested parts") {
  const Dataset data = generate_dataset(dense::make_series_model(Kind::noise, {FractionalNoise(0.7)}), 500);
  const FitResult first = fit(data, {.noise = NoiseFamily::fbm, .parts = {.transform = true}});
  const FitResult resumed =
      fit(data,
          {.noise = NoiseFamily::fbm, .parts = {.student = true, .transform = false}, .start = first.model});
  CHECK(parts_of(resumed.model) == Names{"student"});
}

TEST_CASE("incompatible datasets and options are rejected") {
  const Dataset tracks = generate_dataset(dense::make_series_model(Kind::path, {BrownianNoise{}}), 12, 3);
  CHECK_THROWS_WITH(fit(tracks, {.objective = Objective::marginal}),
                    contains_substring("the likelihood for parts"));
  CHECK_THROWS_WITH(fit_latent(tracks), contains_substring("the likelihood for parts"));
  CHECK_THROWS_WITH(fit(tracks, {.dynamics = Dynamics::neural, .parts = {.measurement_error = true}}),
                    contains_substring("constant or linear"));
  const Series single_track(tracks.tracks[0].values, Kind::path);
  SeriesModel student_model = dense::make_series_model(Kind::path, {BrownianNoise{}});
  student_model.innovations.degrees_of_freedom = 5;
  CHECK_THROWS_WITH(fit_latent(single_track, {.start = student_model}),
                    contains_substring("a model with parts"));
  CHECK_THROWS_WITH(fit(single_track, {.objective = Objective::marginal, .start = student_model}),
                    contains_substring("a model with parts"));
  CHECK_THROWS_WITH(fit(Dataset(Kind::path, {})), contains_substring("the number of tracks is 0"));
  CHECK_THROWS_WITH(fit(Dataset(Kind::path, {{{1, 2, 3}}}, {"x", "y"})),
                    contains_substring("a multiple of the number of components"));
  Series irregular(tracks.tracks[0].values, Kind::noise, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1e9});
  CHECK_THROWS_WITH(fit(irregular), contains_substring("a gap between times"));
  irregular.times.back() = 10.001;
  CHECK_THROWS_WITH(fit(irregular), contains_substring("a duplicate row"));
  Dataset collinear(Kind::path, {{}}, {"x", "y"});
  for (const double x : irregular.values)
    collinear.tracks[0].values.insert(collinear.tracks[0].values.end(), {x, 2 * x + 1});
  CHECK_THROWS_WITH(fit(collinear), contains_substring(R"(component "y" is collinear)"));
}

TEST_CASE("the default fit finds an AR(2) cycle, with weights that sum to 1 on any thread count") {
  const Series series = dense::draw_autoregression({1.4, -0.8}, 400);
  const FitResult result = fit(series, {.threads = 2});
  check_estimate(result, "ar_1", 1.4, 0.05);
  check_estimate(result, "ar_2", -0.8, 0.05);
  CHECK_FALSE(result.detected_period);
  CHECK(result.outliers.empty());
  CHECK(result.level_shifts.empty());

  double weight_sum = 0;
  double scenario_weight_sum = 0;
  std::size_t member_count = 0;
  for (const Candidate& candidate : result.candidates) {
    weight_sum += candidate.weight;
    scenario_weight_sum += candidate.scenario_weight;
    member_count += candidate.weight > 0 ? 1 : 0;
    CHECK(candidate.weight <= result.candidates[0].weight);
  }
  CHECK(weight_sum == Approx(1));
  CHECK(scenario_weight_sum == Approx(1));
  CHECK(member_count == result.model.other_members.size() + 1);
  CHECK(member_count > 1);

  const Forecast prediction = forecast(result, {.horizon = 5, .threads = 2});
  CHECK(prediction.mean[0] == within_abs(1.4 * series.values[399] - 0.8 * series.values[398], 0.25));
  CHECK(prediction.sd[0] == within_abs(1, 0.12));
  const FitResult serial = fit(series, {.threads = 1});
  CHECK(serial.model.alternatives == result.model.alternatives);
  CHECK(forecast(serial, {.horizon = 5, .threads = 1}).quantiles == prediction.quantiles);
}

TEST_CASE("the default fit finds a trend in the data's time unit, and continues it") {
  Series series = dense::draw_autoregression({0.3}, 200);
  for (int k = 0; k < 200; ++k) {
    series.times.push_back(2000 + k / 4.0);
    series.values[k] += 0.05 * k;
  }
  const FitResult result = fit(series);
  check_estimate(result, "trend", 0.2, 0.02);
  CHECK(result.level_shifts.empty());
  CHECK(forecast(result, {.horizon = 40}).quantiles(39, 3) == within_abs(0.05 * 239, 1));
}

TEST_CASE("the default fit finds a level shift, and forecasts the new level") {
  Series series = dense::draw_autoregression({0.3}, 300);
  for (Index k = 180; k < 300; ++k) series.values[k] += 5;
  const FitResult result = fit(series);
  REQUIRE(result.level_shifts.size() == 1);
  CHECK(result.level_shifts[0].index == 180);
  check_estimate(result, "level_shift_1", 5, 0.4);
  CHECK(result.outliers.empty());
  const Forecast prediction = forecast(result, {.horizon = 50});
  CHECK(prediction.mean[49] == within_abs(5, 0.5));
  CHECK(prediction.sd[49] == within_abs(1.05, 0.3));
}

TEST_CASE("the default fit finds a period that is not stated") {
  for (const double period : {12.0, 9.4}) {
    const auto compute_season = [period](Index k) {
      return 2 * std::sin(2 * std::numbers::pi * static_cast<double>(k) / period);
    };
    Series series = dense::draw_autoregression({0.4}, 240);
    for (Index k = 0; k < 240; ++k) series.values[k] += compute_season(k);
    const FitResult result = fit(series);
    CHECK(result.detected_period.value_or(0) == within_abs(period, 0.03));
    const Forecast prediction = forecast(result, {.horizon = 24, .paths = 2000});
    for (Index k = 12; k < 24; ++k) CHECK(prediction.mean[k] == within_abs(compute_season(240 + k), 0.7));
  }
}

TEST_CASE("a mistyped price is an outlier, and a crash that persists is not") {
  Series prices(dense::draw_random_walk(400).values, Kind::log_path);
  for (double& value : prices.values) value = 100 * std::exp(0.01 * value);
  Series mistyped = prices;
  mistyped.values[390] *= 10;
  const FitResult result = fit(mistyped);
  REQUIRE(result.outliers.size() == 1);
  CHECK(result.outliers[0].index == 390);
  CHECK(result.outliers[0].value == mistyped.values[390]);
  CHECK(result.outliers[0].replacement / prices.values[390] == within_abs(1, 0.03));
  CHECK(result.model.data.tracks[0].values == mistyped.values);
  CHECK(forecast(result).sd[0] / prices.values.back() == within_abs(0.01, 0.0015));

  for (Index k = 250; k < 400; ++k) prices.values[k] *= 0.75;
  const FitResult crashed = fit(prices);
  CHECK(crashed.outliers.empty());
  CHECK(forecast(crashed, {.horizon = 20}).quantiles(19, 3) / prices.values.back() == within_abs(1, 0.03));
}

TEST_CASE("20 values of an AR(1) forecast on the scale of the process") {
  // The process has the sd 1.25.
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    const Forecast prediction = forecast(fit(dense::draw_autoregression({0.6}, 20, seed)),
                                         {.horizon = 20, .probabilities = {0.1, 0.5, 0.9}, .paths = 2000});
    CHECK(prediction.quantiles(19, 1) == within_abs(0, 2.5));
    CHECK(prediction.quantiles(19, 2) - prediction.quantiles(19, 0) > 1.5);
    CHECK(prediction.quantiles(19, 2) - prediction.quantiles(19, 0) < 10);
    CHECK(prediction.sd[19] < 5);
  }
}

TEST_CASE("the coefficients of covariates are recovered in their units, and forecasts use them") {
  for (Dataset data :
       {Dataset(dense::draw_autoregression({0.5}, 300)), Dataset(dense::draw_random_walk(300))}) {
    CAPTURE(get_enum_name(data.kind));
    Trajectory& track = data.tracks[0];
    const double next_error = (data.kind == Kind::noise ? 0.5 : 1) * track.values.back();
    const Eigen::MatrixXd normals = dense::draw_random_matrix(300, 2, 2);
    data.covariate_names = {"price", "holiday"};
    for (Index k = 0; k < 300; ++k) {
      const double price = 100 + 10 * normals(k, 0);
      const double holiday = normals(k, 1) > 1 ? 1 : 0;
      track.covariates.insert(track.covariates.end(), {price, holiday});
      track.values[k] += -0.3 * price + 20 * holiday;
    }
    const FitResult result = fit(data);
    check_estimate(result, "coefficient_price", -0.3, 0.01);
    check_estimate(result, "coefficient_holiday", 20, 0.2);
    const Forecast prediction = forecast(result, {.covariates = {80, 1}});
    CHECK(prediction.mean[0] == within_abs(next_error - 4, 0.6));
    CHECK(prediction.sd[0] == within_abs(1, 0.15));
  }
}

TEST_CASE("a spike that a covariate explains is not an outlier") {
  Dataset data = dense::draw_autoregression({0.8}, 300);
  data.covariate_names = {"promotion"};
  for (Index k = 0; k < 300; ++k) {
    data.tracks[0].covariates.push_back(k % 97 == 50 ? 1 : 0);
    data.tracks[0].values[k] += 30 * data.tracks[0].covariates[k];
  }
  data.tracks[0].values[100] += 30;
  const FitResult result = fit(data);
  REQUIRE(result.outliers.size() == 1);
  CHECK(result.outliers[0].index == 100);
  check_estimate(result, "coefficient_promotion", 30, 1);
}

TEST_CASE("a peak that recurs in every period is not an outlier, and is forecast") {
  Series sales = dense::draw_autoregression({0.7}, 260);
  for (Index k = 50; k < 260; k += 52) sales.values[k] += 40;
  const FitResult result = fit(sales, {.period = 52});
  CHECK(result.outliers.empty());
  CHECK(forecast(result, {.horizon = 52, .paths = 2000}).quantiles(50, 3) == within_abs(40, 8));

  sales.values[80] += 40;
  const std::vector<Outlier> outliers =
      fit(sales, {.noise = NoiseFamily::brownian, .parts = {.outliers = true}}).outliers;
  REQUIRE(outliers.size() == 1);
  CHECK(outliers[0].index == 80);
}

TEST_CASE("a fit of rainfall that is cancelled at once has the data's mean and sd") {
  Series rainfall = dense::draw_autoregression({0.4}, 1000);
  for (double& value : rainfall.values)
    value = value < 0.3 ? 0 : std::round(50 * std::pow(value - 0.3, 1.5)) / 10;
  const FitResult result = fit(rainfall, {.training = {.progress = [](const Progress&) { return false; }}});
  CHECK(result.summary.reason == StopReason::cancelled);
  const Eigen::ArrayXd observed = Eigen::ArrayXd::Map(rainfall.values.data(), rainfall.size());
  const Eigen::ArrayXXd values = generate(result, {.paths = 50});
  CHECK(values.mean() / observed.mean() == within_abs(1, 0.2));
  CHECK(std::sqrt((values - values.mean()).square().mean() / (observed - observed.mean()).square().mean()) ==
        within_abs(1, 0.2));
}
