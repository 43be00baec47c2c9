// Tests `SeriesLikelihood` and `Transform` against dense linear algebra, quadrature and finite differences.
#include "memsde/series/likelihood/series_likelihood.hpp"

#include "memsde/solve/gradient_check.hpp"
#include "support/catch.hpp"
#include "support/series_models.hpp"

using namespace memsde;

namespace {

double compute_series_log_likelihood(const SeriesModel& model, const Dataset& data) {
  return detail::SeriesLikelihood<double>(model, data, {}).compute_log_likelihood(model);
}

/// Checks the gradient of the likelihood of `data` at `model` against central differences.
void check_series_gradient(const SeriesModel& model, const Dataset& data) {
  const GradientCheck check = check_gradient(model, detail::SeriesLikelihood<double>(model, data, {}));
  INFO(check.message);
  CHECK(check.passed);
}

/// Returns the log-density of the values of `data` under `distribution`, which covers all its steps.
double compute_dense_log_likelihood(const dense::Gaussian& distribution, const dense::SeriesWithGaps& data) {
  const dense::Gaussian observed = distribution.select_marginal(data.indices);
  return dense::log_density(observed.covariance, data.values - observed.mean);
}

/// Returns three tracks of positive 2-vectors. The last has gaps.
Dataset make_positive_pairs(Kind kind) {
  Dataset data(kind, {}, {"x", "y"});
  for (const Index length : {14, 9, 12}) {
    const Eigen::MatrixXd values = (0.5 * dense::draw_random_matrix(2, length, length)).array().exp();
    Trajectory& track =
        data.tracks.emplace_back(Trajectory{std::vector(values.data(), values.data() + values.size())});
    for (Index i = 0; i < length; ++i)
      track.times.push_back(static_cast<double>(i + (length == 12 ? i / 4 * 2 : 3)));
  }
  return data;
}

/// Returns `model` for 2-vectors, with a transform, a season, mixing, Student's t and volatility.
SeriesModel add_all_parts(SeriesModel model) {
  model.scalings = {{1, 0.7, 0.01}, {0.9, 0.6, -0.02}};
  model.transforms.assign(2, Transform({-1, 0, 1, 2}, {-0.5, 0.3, 0.6, 3}));
  model.season = {5.5, 0.2 * dense::draw_random_matrix(4, 2, 1), 0.2 * dense::draw_random_matrix(2, 2, 2)};
  model.mixing = {Eigen::VectorXd::Constant(1, 0.2), Eigen::Vector2d(-0.4, 0.3)};
  model.innovations = {6, Volatility{.leverage = -0.4}};
  return model;
}

}  // namespace

TEST_CASE(
    "every noise has the dense likelihood and gradient with a linear drift, gaps and observation error") {
  for (const Kind kind : {Kind::noise, Kind::path}) {
    for (const bool has_gaps : {false, true}) {
      const dense::SeriesWithGaps data(kind, has_gaps);
      for (const SeriesModel& model : dense::make_linear_models(kind)) {
        CAPTURE(get_enum_name(kind), has_gaps, get_enum_name(model.sde.noise.family()),
                model.sde.drift.inputs(), model.observation_scale.has_value());
        check_series_gradient(model, data.series);
        // A differenced model takes a gap as one step, which for these two noises differs from unit steps.
        const bool depends_on_step =
            model.sde.noise.family() == NoiseFamily::na || model.sde.noise.family() == NoiseFamily::mbm;
        if (depends_on_step && has_gaps && model.is_differenced()) continue;
        const dense::Gaussian distribution =
            dense::compute_linear_distribution(model, dense::SeriesWithGaps::steps, data.start);
        CHECK(compute_series_log_likelihood(model, data.series) ==
              within_abs(compute_dense_log_likelihood(distribution, data), 1e-8));
      }
    }
  }
}

TEST_CASE(
    "ARMA filters have the dense likelihood and gradient with every noise, gaps and observation error") {
  const auto filter_lists = dense::make_filter_lists();
  for (const Kind kind : {Kind::noise, Kind::path}) {
    for (const bool has_gaps : {false, true}) {
      const dense::SeriesWithGaps data(kind, has_gaps);
      for (std::size_t index = 0; SeriesModel model : dense::make_linear_models(kind)) {
        ++index;
        for (std::size_t list = 0; list < filter_lists.size(); ++list) {
          CAPTURE(get_enum_name(kind), has_gaps, get_enum_name(model.sde.noise.family()),
                  model.sde.drift.inputs(), model.observation_scale.has_value(), list);
          model.filters = filter_lists[list];
          const dense::Gaussian distribution =
              dense::compute_linear_distribution(model, dense::SeriesWithGaps::steps, data.start);
          CHECK(compute_series_log_likelihood(model, data.series) ==
                within_abs(compute_dense_log_likelihood(distribution, data), 1e-7));
          // Finite differences are slow, so the models take the lists in turn.
          if (list == index % filter_lists.size()) check_series_gradient(model, data.series);
        }
      }
    }
  }
}

TEST_CASE("an AR(2) filter that starts from its own partials has the stationary likelihood") {
  // By the Yule-Walker equations, the coefficients 0.9 and −0.5 give the partials 0.6 and −0.5.
  SeriesModel model = dense::make_series_model(Kind::noise, {BrownianNoise{}}, {}, 0, 1);
  model.filters = {{1, {0.6, -0.5}, {}, {0.6, -0.5}}};
  constexpr Index steps = dense::SeriesWithGaps::steps;
  std::vector correlations{1.0, 0.6};
  for (Index lag = 2; lag < steps; ++lag)
    correlations.push_back(0.9 * correlations[lag - 1] - 0.5 * correlations[lag - 2]);
  const double variance = 1 / (1 - 0.9 * correlations[1] + 0.5 * correlations[2]);
  dense::Gaussian distribution{Eigen::VectorXd::Zero(steps), Eigen::MatrixXd(steps, steps)};
  for (Index i = 0; i < steps * steps; ++i)
    distribution.covariance(i) = variance * correlations[std::abs(i / steps - i % steps)];
  for (const bool has_gaps : {false, true}) {
    const dense::SeriesWithGaps data(Kind::noise, has_gaps);
    CHECK(compute_series_log_likelihood(model, data.series) ==
          within_abs(compute_dense_log_likelihood(distribution, data), 1e-9));
  }
}

TEST_CASE("over many chunks of a noise's table, an AR(1) filter has the likelihood of a slope") {
  Series series = dense::draw_autoregression({0.6}, 1000);
  for (Index k = 0, time = 0; k < series.size(); ++k, time += k % 7 == 0 ? 3 : 1)
    series.times.push_back(static_cast<double>(time));
  const NeuralNaNoise na(0.5, Mlp({1, 1}), Mlp({1, 1}, {.output = Activation::exp}), 1300);
  for (const AnyNoise& noise :
       std::vector<AnyNoise>{{BrownianNoise{}}, {FractionalNoise(0.7)}, {ArmaNoise(0.5, -0.4)}, {na}}) {
    CAPTURE(get_enum_name(noise.family()));
    SeriesModel model = dense::make_series_model(Kind::noise, noise, {}, 0);
    model.filters = {{1, {0.6}}};
    const SeriesModel sloped = dense::make_series_model(Kind::noise, noise, 0.6, 0);
    CHECK(compute_series_log_likelihood(model, series) ==
          within_abs(compute_series_log_likelihood(sloped, series), 1e-7));
    model.filters.push_back({3, {0.5}, {0.2}});
    model.observation_scale = 0.4;
    check_series_gradient(model, series);
  }
}

TEST_CASE("a trend, a covariate and a level shift have the dense likelihood and gradient") {
  for (const Kind kind : {Kind::noise, Kind::path}) {
    for (const bool has_gaps : {false, true}) {
      const dense::SeriesWithGaps data(kind, has_gaps);
      for (const std::optional<double> slope : {std::optional<double>(), std::optional(-0.3)}) {
        CAPTURE(get_enum_name(kind), has_gaps, slope.has_value());
        SeriesModel model =
            dense::add_regression(dense::make_series_model(kind, {FractionalNoise(0.7)}, slope));
        model.filters = dense::make_filter_lists().back();
        const dense::Gaussian distribution =
            dense::compute_regression_distribution(model, dense::SeriesWithGaps::steps, data.start);
        CHECK(compute_series_log_likelihood(model, dense::add_covariate(data.series)) ==
              within_abs(compute_dense_log_likelihood(distribution, data), 1e-8));
        check_series_gradient(model, dense::add_covariate(data.series));
      }
    }
  }
}

TEST_CASE("a noise that is treated as a path has the path's likelihood times a density of its first value") {
  const dense::SeriesWithGaps data(Kind::path, true);
  const Series noise(data.series.values, Kind::noise, data.series.times);
  SeriesModel model = dense::make_series_model(Kind::noise, {FractionalNoise(0.3)});
  model.treats_noise_as_path = true;
  model.filters = dense::make_filter_lists()[0];
  const Eigen::ArrayXd levels = Eigen::ArrayXd::Map(noise.values.data(), noise.size());
  const double deviation = std::sqrt((levels - levels.mean()).square().mean());
  const double first_density =
      dense::compute_normal_density((levels[0] - levels.mean()) / deviation) / deviation;
  const dense::Gaussian distribution =
      dense::compute_linear_distribution(model, dense::SeriesWithGaps::steps, data.start);
  CHECK(compute_series_log_likelihood(model, noise) ==
        within_abs(compute_dense_log_likelihood(distribution, data) + std::log(first_density), 1e-8));
  check_series_gradient(model, noise);
}

TEST_CASE("a Box-Cox transform adds its Jacobian to the dense likelihood") {
  for (const Kind kind : {Kind::noise, Kind::path}) {
    for (const double power : {0.0, 0.25}) {
      const dense::SeriesWithGaps data(kind, true);
      SeriesModel model = dense::make_series_model(kind, {FractionalNoise(0.7)});
      model.box_cox = {{power, 2, 0.1}};
      Series series = data.series;
      double log_jacobian = 0;
      for (Index i = 0; i < series.size(); ++i) {
        const double excess = series.values[i] / 2 - 1;
        const double ratio = power == 0 ? std::exp(excess) : std::pow(1 + power * excess, 1 / power);
        series.values[i] = 2 * ratio - 0.1;
        if (i > 0 || kind == Kind::noise) log_jacobian += (power - 1) * std::log(ratio);
      }
      const dense::Gaussian distribution =
          dense::compute_linear_distribution(model, dense::SeriesWithGaps::steps, data.start);
      CHECK(compute_series_log_likelihood(model, series) ==
            within_abs(compute_dense_log_likelihood(distribution, data) + log_jacobian, 1e-8));
    }
  }
}

TEST_CASE("with Box-Cox, filters and skew, the next value's density integrates to one") {
  for (const bool is_differenced : {false, true}) {
    for (const double power : {0.0, 0.5}) {
      SeriesModel model = dense::make_series_model(Kind::noise, {ArmaNoise(0.5, -0.4)});
      model.treats_noise_as_path = is_differenced;
      model.scalings = {{3, 0.3}};
      model.box_cox = {{power, 3, 0.5}};
      model.filters = dense::make_filter_lists().back();
      model.innovations = {10, Volatility{}, 0.3};
      constexpr double spacing = 0.02;
      Dataset continuations(Kind::noise, {});
      for (int i = 0; i < 1000; ++i)
        continuations.tracks.push_back({{2.5, 2.2, 2.6, 2.9, 2.4, (i + 0.5) * spacing}, {0, 1, 2, 3, 4, 6}});
      const detail::SeriesLikelihood<double> likelihood(model, continuations, {});
      const Eigen::ArrayXd log_densities = likelihood.compute_residuals(model).log_densities;
      double total = 0;
      for (Index t = 1; t <= std::ssize(continuations.tracks); ++t)
        total += spacing * std::exp(log_densities[likelihood.time_index().first_row(t) - 2]);
      CHECK(total == within_abs(1, 1e-4));
    }
  }
}

TEST_CASE("a fixed drift is not a parameter, and a stable slope has the range that is not explosive") {
  for (const Kind kind : {Kind::noise, Kind::path}) {
    const dense::SeriesWithGaps data(kind, true);
    for (const std::optional<double> slope : {std::optional<double>(), std::optional(-0.3)}) {
      const SeriesModel unconstrained = dense::make_series_model(kind, {FractionalNoise(0.7)}, slope);
      SeriesModel model = unconstrained;
      model.trains_drift = false;
      model.has_stable_slope = slope.has_value();
      CHECK(parameter_count(model) == parameter_count(unconstrained) - 1);
      CHECK((get_parameters(model).array() != 0.1).all());
      CHECK(compute_series_log_likelihood(model, data.series) ==
            compute_series_log_likelihood(unconstrained, data.series));
      check_series_gradient(model, data.series);
      if (!slope) continue;
      const Range range = model.parameters()[0].range;
      CHECK(std::pair{range.lower, range.upper} ==
            (kind == Kind::noise ? std::pair{-1.0, 1.0} : std::pair{-2.0, 0.0}));
    }
  }
}

TEST_CASE("integrating the mean out adds half the logarithm of its dense information") {
  const dense::SeriesWithGaps data(Kind::noise, false);
  constexpr Index steps = dense::SeriesWithGaps::steps;
  const auto check_penalty = [&](const SeriesModel& model, double margin) {
    const Eigen::MatrixXd covariance = dense::compute_linear_distribution(model, steps, 0).covariance;
    const double information = covariance.llt().solve(Eigen::MatrixXd::Ones(steps, 1)).sum();
    const detail::SeriesLikelihood<double> integrated(model, data.series, {.integrates_mean = true});
    const detail::SeriesLikelihood<double> plain(model, data.series, {});
    CHECK(steps * (integrated(model).value - plain(model).value) ==
          within_abs(0.5 * std::log(information / steps), margin));
  };
  for (const std::vector<ArmaFilter>& filters : dense::make_filter_lists()) {
    SeriesModel model = dense::make_series_model(Kind::noise, {BrownianNoise{}}, {}, 0.1, 1);
    model.filters = filters;
    check_penalty(model, 1e-10);

    model.sde.noise = {FractionalNoise(0.7)};
    model = dense::add_regression(model);
    model.season = {4, Eigen::Vector2d(0.3, -0.2), Eigen::MatrixXd(0, 1)};
    const GradientCheck check =
        check_gradient(model, detail::SeriesLikelihood<double>(model, dense::add_covariate(data.series),
                                                               {.integrates_mean = true}));
    INFO(check.message);
    CHECK(check.passed);
  }
  // For fBm the information is an approximation, which is twice the exact value as H tends to 1.
  for (const auto& [hurst, margin] : {std::pair{0.3, 0.1}, {0.7, 0.1}, {0.9, 0.2}})
    check_penalty(dense::make_series_model(Kind::noise, {FractionalNoise(hurst)}, {}, 0.1, 1), margin);
}

TEST_CASE("the objective of an ensemble's member has the correct gradient, with all its penalties") {
  for (const Kind kind : {Kind::noise, Kind::path}) {
    for (const bool has_gaps : {false, true}) {
      CAPTURE(get_enum_name(kind), has_gaps);
      const dense::SeriesWithGaps data(kind, has_gaps);
      SeriesModel model = dense::make_series_model(kind, {FractionalNoise(0.7)});
      model.innovations = {6, Volatility{.leverage = -0.4}, 0.2};
      model.filters = {{1, {0.4}}, {4, {0.5}, {0.52}}};  // the seasonal filter incurs its penalty
      const detail::SeriesLikelihood<double> targeted(model, data.series,
                                                      {.integrates_mean = true, .targets_moments = true});
      const detail::SeriesLikelihood<double> untargeted(model, data.series, {.integrates_mean = true});
      CHECK(targeted(model).value > untargeted(model).value);
      const GradientCheck check = check_gradient(model, targeted);
      INFO(check.message);
      CHECK(check.passed);
    }
  }
}

TEST_CASE("all stages together have the correct gradient for several tracks and components") {
  const NeuralNaNoise na(0.5, Mlp({1, 2}), Mlp({1, 2}, {.output = Activation::exp}), 30);
  for (const auto& [kind, is_neural] :
       {std::pair{Kind::noise, false}, {Kind::path, false}, {Kind::path, true}}) {
    CAPTURE(get_enum_name(kind), is_neural);
    Dataset data = make_positive_pairs(kind);
    data.covariate_names = {"price"};
    for (Trajectory& track : data.tracks) {
      for (const double time : track.times) track.covariates.push_back(std::sin(time));
    }
    SeriesModel model = add_all_parts(dense::make_series_model(kind, {na}));
    model.innovations.skew = -0.3;
    model.box_cox = {{0.5, 1.1}, {0, 0.9, 0.1}};
    model.regression = {true, {{8, 5}, {0, 0.7}}, {7}, 0.3 * dense::draw_random_matrix(3, 2, 5)};
    model.filters = dense::make_filter_lists().back();
    if (is_neural) {
      model.sde.drift = Mlp({1, 3, 1});
      model.sde.diffusion = Mlp({1, 3, 1}, {.output = Activation::exp, .seed = 1});
    }
    check_series_gradient(model, data);
    double sum = 0;
    for (const Trajectory& track : data.tracks) {
      Dataset single_track = data;
      single_track.tracks = {track};
      sum += compute_series_log_likelihood(model, single_track);
    }
    CHECK(compute_series_log_likelihood(model, data) == within_abs(sum, 1e-9));
  }
}

TEST_CASE("all parts together have the correct gradient, and the log-likelihoods of tracks sum") {
  for (const Kind kind : {Kind::noise, Kind::path, Kind::log_path}) {
    const Dataset data = make_positive_pairs(kind);
    for (const std::optional<double> slope : {std::optional<double>(), std::optional(-0.3)}) {
      SeriesModel model = add_all_parts(dense::make_series_model(kind, {ArmaNoise(0.5, -0.4)}, slope));
      model.observation_scale = 0.3;
      check_series_gradient(model, data);
      double sum = 0;
      for (const Trajectory& track : data.tracks)
        sum += compute_series_log_likelihood(model, {kind, {track}, data.components});
      CHECK(compute_series_log_likelihood(model, data) == within_abs(sum, 1e-9));
    }
  }
  SeriesModel neural = add_all_parts(dense::make_series_model(Kind::path, {FractionalNoise(0.3)}));
  neural.sde.drift = Mlp({1, 3, 1});
  neural.sde.diffusion = Mlp({1, 3, 1}, {.output = Activation::exp, .seed = 1});
  check_series_gradient(neural, make_positive_pairs(Kind::path));
}

TEST_CASE("with all parts, the next pair's density integrates to one") {
  for (const Kind kind : {Kind::noise, Kind::log_path}) {
    SeriesModel model = add_all_parts(dense::make_series_model(kind, {ArmaNoise(0.5, -0.4)}));
    model.innovations.degrees_of_freedom = 30;
    const Trajectory past = make_positive_pairs(kind).tracks[1];
    Dataset continuations(kind, {}, {"x", "y"});
    std::vector<double> areas;
    constexpr double spacing = 0.025;
    // The quadrature nodes are densest where the transform is flat, because the density peaks there.
    const auto get_node = [kind](double u) {
      return kind == Kind::noise ? 0.4 + std::sinh(u) : std::exp(std::sinh(u));
    };
    for (int i = -130; i <= 130; ++i) {
      for (int j = -130; j <= 130; ++j) {
        Trajectory& track = continuations.tracks.emplace_back(past);
        track.values.insert(track.values.end(), {get_node(i * spacing), get_node(j * spacing)});
        track.times.push_back(track.times.back() + 2);
        areas.push_back(spacing * spacing * std::cosh(i * spacing) * std::cosh(j * spacing) *
                        (kind == Kind::noise ? 1 : get_node(i * spacing) * get_node(j * spacing)));
      }
    }
    const detail::SeriesLikelihood<double> likelihood(model, continuations, {});
    const Eigen::ArrayXd log_densities = likelihood.compute_residuals(model).log_densities;
    double total = 0;
    for (Index t = 0; t < std::ssize(areas); ++t)
      total += areas[t] * std::exp(log_densities[likelihood.time_index().first_row(t + 1) - 2]);
    CHECK(total == within_abs(1, 2e-3));
  }
}

TEST_CASE("a driven noise has the textbook likelihood in any model") {
  const Grid grid = Grid::uniform(0, 50, 50);
  const Eigen::VectorXd values = 1.3 * dense::draw_random_matrix(51, 1, 1);
  const Sde model{0.0, Mlp({0, 1}).start_at(1),
                  Driven{ArmaNoise(1, 0), {5, Volatility{0.9, 0.3, 0.2, 0.05, -0.5}}}};
  double expected = 0;
  double fast = 1;
  double slow = 1;
  for (const double value : values.tail(50)) {
    const double scale = std::sqrt((0.1 + 0.9 * (0.3 * fast + 0.7 * slow)) * 3 / 5);
    expected += std::log(8 / (3 * std::numbers::pi * std::sqrt(5) * scale) /
                         std::pow(1 + std::pow(value / scale, 2) / 5, 3));
    fast = 0.8 * fast + 0.2 * std::pow(value - 0.5, 2) / 1.25;
    slow = 0.95 * slow + 0.05 * std::pow(value - 0.5, 2) / 1.25;
  }
  CHECK(log_likelihood(model, grid, values, Autoregression{}) == within_abs(expected, 1e-10));
  CHECK(check_gradient(model, likelihood(grid, values, {}, Autoregression{})).error < 1e-6);
}

TEST_CASE("a transform is increasing and smooth, inverts, and keeps values positive") {
  const Transform transform({-2, -1, 0.5, 0.6, 3}, {0.1, 0.11, 2, 40, 41}, true);
  double previous_value = 0;
  for (int i = -400; i < 400; ++i) {
    const double latent = i / 50.0 + 1e-3;
    const double value = transform.value(latent);
    CHECK(value > previous_value);
    CHECK(transform.invert(value).latent == within_abs(latent, 1e-10));
    CHECK(transform.invert(value).derivative /
              ((transform.value(latent + 1e-7) - transform.value(latent - 1e-7)) / 2e-7) ==
          within_abs(1, 1e-5));
    previous_value = value;
  }
  for (const double knot : transform.value_knots()) {
    CHECK(transform.invert(knot - 1e-11).derivative / transform.invert(knot + 1e-11).derivative ==
          within_abs(1, 1e-4));
  }
  CHECK(Transform({0, 1}, {-0.4, 2.7}, true, 1).value(-3) == 0);
  CHECK(Transform({0, 1}, {-0.4, 2.7}, true, 1).value(1) == 3);
  CHECK_THROWS_WITH(Transform({0, 1}, {1, 1}), contains_substring("values[1] is 1"));
}
