// Tests sampling from score models and their likelihood.
#include "../../examples/score/settings.hpp"
#include "support/catch.hpp"
#include "support/score_models.hpp"

using namespace memsde;

TEST_CASE("With a mixture's exact score, both samplers reproduce it and the likelihood equals its density") {
  const auto model = make_score_model(score::make_forward_process(GENERATE(from_range(score::all_settings))),
                                      make_three_mode_mixture());
  const std::array<std::array<double, 4>, 3> modes{
      {{-3, 0, 0.3, 0.5}, {2, 2, 0.5, 0.3}, {2.5, -2, 0.2, 0.2}}};
  for (const Sampler sampler : {Sampler::reverse_sde, Sampler::probability_flow}) {
    const Eigen::ArrayXXd samples = draw_samples(model, {.count = 20'000, .sampler = sampler});
    for (const auto& [x, y, deviation, weight] : modes) {
      const Eigen::ArrayXd standardised_x = (samples.col(0) - x) / deviation;
      const Eigen::ArrayXd squared_distances =
          standardised_x.square() + ((samples.col(1) - y) / deviation).square();
      const Eigen::ArrayXd in_mode = (squared_distances < 25).cast<double>();
      CHECK(in_mode.mean() == within_abs(weight, 0.012));
      CHECK((in_mode * standardised_x).sum() / in_mode.sum() == within_abs(0, 0.05));
      CHECK((in_mode * squared_distances).sum() / in_mode.sum() == within_abs(2, 0.1));
    }
  }

  const RowMatrix<double> points = make_three_mode_mixture().draw(500, 1);
  const Density result = density(model, points);
  Eigen::ArrayXd bits(points.rows());
  for (Index i = 0; i < points.rows(); ++i) {
    double sum = 0;
    for (const auto& [x, y, deviation, weight] : modes) {
      const double variance = deviation * deviation;
      sum += weight * std::exp(-(points.row(i) - Eigen::RowVector2d(x, y)).squaredNorm() / (2 * variance)) /
             (2 * std::numbers::pi * variance);
    }
    bits[i] = -std::log2(sum) / 2;
    REQUIRE(make_three_mode_mixture().log_density(points.row(i)) == within_abs(std::log(sum), 1e-12));
  }
  CHECK((bits + result.log_densities.array() / (2 * std::numbers::ln2)).abs().maxCoeff() < 0.01);
  CHECK(result.bits_per_dimension == within_abs(bits.mean(), 0.001));
  CHECK(result.standard_error == Approx(std::sqrt((bits - bits.mean()).square().mean() / 499)).epsilon(0.01));
  CHECK(density(model, points, {.exact_dimension = 0}).bits_per_dimension == within_abs(bits.mean(), 0.05));
}

TEST_CASE("A closed-form score gives correct samples and densities at any scale") {
  const auto [mean, deviation] =
      GENERATE(std::pair{5000.0, 1000.0}, std::pair{0.0, 0.001}, std::pair{1e6, 1.0});
  const GaussianMixture normal(RowMatrix<double>::Constant(1, 1, mean),
                               Eigen::VectorXd::Constant(1, deviation), Eigen::VectorXd::Ones(1));
  const auto model = make_score_model(ForwardProcess(), normal);
  const Eigen::ArrayXd standardised = (draw_samples(model, {.count = 4000}).array() - mean) / deviation;
  CHECK(standardised.mean() == within_abs(0, 0.06));
  CHECK(standardised.square().mean() == within_abs(1, 0.08));
  CHECK(density(model, RowMatrix<double>::Constant(1, 1, mean + deviation)).log_densities[0] ==
        within_abs(-0.5 - std::log(deviation * std::sqrt(2 * std::numbers::pi)), 1e-3));
}

TEST_CASE("Inducing values shift the samples, and end states reproduce the data") {
  const auto model = make_score_model(ForwardProcess(0.8), make_three_mode_mixture());
  const RowMatrix<double> points = make_three_mode_mixture().draw(40, 2);
  const Eigen::MatrixXd inducing = model.process.draw_inducing(2, 1);
  const RowMatrix<double> ends =
      density(model, points).ends.rowwise() + model.process.shift(1, inducing).transpose();
  const DrawOptions options{
      .count = 40, .sampler = Sampler::probability_flow, .inducing = inducing, .ends = ends};
  CHECK((draw_samples(model, options, RungeKutta4()) - points).cwiseAbs().maxCoeff() < 0.002);

  const DrawOptions left_shifted{.count = 500, .inducing = model.process.inducing_for(Eigen::Vector2d(3, 0))};
  CHECK((draw_samples(model, left_shifted).col(0).array() < 0).count() > 490);
}

TEST_CASE("A network's probabilities sum to one over the pixel levels") {
  const RowMatrix<double> levels{{0}, {1}, {2}, {3}};
  const auto model = make_score_model(ForwardProcess(), perturb_parameters(score_mlp(1, {8})), levels, 4);
  const RowMatrix<double> repeated = levels.replicate(3000, 1);
  const Eigen::ArrayXd masses = density(model, repeated).log_densities.array().exp();
  CHECK(masses.sum() / 3000 == within_abs(1, 0.02));
  const RowMatrix<double> samples =
      draw_samples(model, {.count = 10'000, .sampler = Sampler::probability_flow});
  for (Index level = 0; level < 4; ++level) {
    const double mass = masses.reshaped(4, 3000).row(level).mean();
    CHECK((samples.array() == static_cast<double>(level)).cast<double>().mean() == within_abs(mass, 0.02));
  }
}

TEST_CASE("Samples and densities depend only on the seed and the row index") {
  const auto pixels = draw_random_pixels(50, 20);
  const auto model =
      make_score_model(ForwardProcess(), perturb_parameters(ConvNet({4, 5}, {.widths = {2, 3}})), pixels);
  const RowMatrix<double> samples = draw_samples(model, {.count = 50, .seed = 1, .steps = 8, .threads = 1});
  CHECK(draw_samples(model, {.count = 37, .seed = 1, .steps = 8, .threads = 3}) == samples.topRows(37));
  CHECK(draw_samples(model, {.count = 50, .seed = 2, .steps = 8}) != samples);
  const Density single_threaded = density(model, pixels, {.steps = 8, .threads = 1});
  CHECK(density(model, pixels, {.steps = 8, .threads = 3}).log_densities == single_threaded.log_densities);
  CHECK(density(model, pixels, {.steps = 8, .exact_dimension = 20}).bits_per_dimension ==
        within_abs(single_threaded.bits_per_dimension, 0.03));
}

TEST_CASE("Sampling and the likelihood name the invalid argument") {
  const auto model = make_score_model(ForwardProcess(0.3), make_three_mode_mixture());
  CHECK_THROWS_WITH(draw_samples(model, {.count = 0}), contains_substring("count is 0"));
  CHECK_THROWS_WITH(draw_samples(model, {.steps = 0}), contains_substring("steps is 0"));
  CHECK_THROWS_WITH(draw_samples(model, {.inducing = Eigen::MatrixXd::Zero(50, 3)}),
                    contains_substring("columns of inducing values is 3"));
  CHECK_THROWS_WITH(draw_samples(model, {.ends = draw_normal_matrix(5, 2, 1)}),
                    contains_substring("ends is 5 by 2"));
  CHECK_THROWS_WITH(density(model, draw_normal_matrix(2, 5, 1)), contains_substring("columns is 5"));
  CHECK_THROWS_WITH(density(model, RowMatrix<double>{{0, NAN}}), contains_substring("data(0, 1) is nan"));
}
