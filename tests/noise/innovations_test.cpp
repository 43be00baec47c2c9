// Tests Student's t and skewed t innovations, and stochastic volatility in a Driven noise.
#include "memsde/noise/innovations.hpp"

#include "memsde/noise/fractional.hpp"
#include "memsde/solve/sample.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

TEST_CASE("normals map to the quantiles of Student's t") {
  // With four degrees of freedom and unit variance, the tail is a cubic in x/√(2 + x²).
  const auto exact_tail_probability = [](double x) {
    const double complement = 2 / (std::sqrt(2 + x * x) * (std::sqrt(2 + x * x) + x));
    return complement * complement * (3 - complement) / 4;
  };
  const detail::NormalToStudentT student_map(4);
  for (const double normal : {0.01, 0.5, 1.96, 4.0, 6.6}) {
    CHECK(exact_tail_probability(student_map(normal)) / detail::normal_tail(normal) == within_abs(1, 1e-5));
    CHECK(student_map(-normal) == -student_map(normal));
    for (const double degrees_of_freedom : {2.05, 7.0, 300.0}) {
      CHECK(detail::StudentT{degrees_of_freedom}.normal_score(
                -detail::NormalToStudentT(degrees_of_freedom)(normal)) == within_abs(-normal, 1e-5));
    }
  }
}

TEST_CASE("the skewed t has mass 1, mean 0 and variance 1, and its normal score matches its integral") {
  const double degrees_of_freedom = GENERATE(3.0, 8.0, 300.0);
  const double skew = GENERATE(-0.9, 0.0, 0.4);
  CAPTURE(degrees_of_freedom, skew);
  const detail::SkewedT distribution(degrees_of_freedom, skew);
  // Returns the moments of order 0 to 2 beyond `start`, by the trapezoidal rule in log |x − start|.
  const auto integrate_tail = [&](double start, double side) {
    Eigen::Array3d moments = Eigen::Array3d::Zero();
    for (int i = -600; i <= 600; ++i) {
      const double distance = std::exp(0.05 * i);
      const double x = start + side * distance;
      moments += 0.05 * distance * std::exp(distribution.log_density(x)) * Eigen::Array3d(1, x, x * x);
    }
    return moments;
  };
  const double mode = distribution.mode();
  const Eigen::Array3d moments = integrate_tail(mode, -1) + integrate_tail(mode, 1);
  CHECK((moments - Eigen::Array3d(1, 0, 1)).abs().maxCoeff() < 1e-10);
  for (const double side : {-1.0, 1.0}) {
    const double x = mode + 0.3 * side;
    CHECK(detail::normal_tail(side * distribution.normal_score(x)) ==
          within_abs(integrate_tail(x, side)[0], 1e-10));
  }
}

TEST_CASE("the skewed t with skew 0 is Student's t, and from_normal_score accepts either sign") {
  const Innovations symmetric{.degrees_of_freedom = 5};
  const Innovations zero_skew{.degrees_of_freedom = 5, .skew = 0};
  for (const double normal : {-25.0, -3.0, -1e-12, 0.0, 4e-4, 6e-4, 0.7, 25.0}) {
    CAPTURE(normal);
    const double x = symmetric.from_normal_score(normal);
    CHECK(detail::StudentT{5}.normal_score(x) == within_abs(normal, 1e-9));
    CHECK(detail::SkewedT(5, 0).normal_score(x) == within_abs(normal, 1e-9));
    CHECK(zero_skew.from_normal_score(normal) == Approx(x).epsilon(1e-9).margin(1e-9));
    CHECK(Innovations{}.from_normal_score(normal) == normal);
  }
}

TEST_CASE("the sampler's map to the skewed t is increasing and agrees with the scalar inverse") {
  const double degrees_of_freedom = GENERATE(2.05, 6.0, 300.0);
  const double skew = GENERATE(-0.9, -0.2, 0.0, 0.9);
  CAPTURE(degrees_of_freedom, skew);
  const Innovations innovations{.degrees_of_freedom = degrees_of_freedom, .skew = skew};
  const detail::SkewedT distribution(degrees_of_freedom, skew);
  const auto plan = prepare<double>(Driven{FractionalNoise(0.7), innovations}, Grid::uniform(0, 1, 2));
  Eigen::ArrayXd actual(269);
  for (Index i = 0; i < actual.size(); ++i) {
    const double normal = 0.05 * static_cast<double>(i - 134);
    const double expected = innovations.from_normal_score(normal);
    actual[i] = plan.standardise(Lanes<double>(normal)).data()[0];
    REQUIRE(distribution.normal_score(expected) == within_abs(normal, 1e-8));
    REQUIRE(actual[i] == Approx(expected).epsilon(1e-5).margin(1e-6));
  }
  CHECK((actual.tail(268) > actual.head(268)).all());
  CHECK(innovations.from_normal_score(distribution.normal_score_at_mode()) ==
        within_abs(distribution.mode(), 1e-12));
}

TEST_CASE("skewed paths have the same bits alone, in a block and after with_recursion") {
  const Grid grid = Grid::uniform(0, 99, 99);
  const Innovations innovations{8, Volatility{.strength = 0.3, .leverage = -0.5}, 0.5};
  const auto plan = prepare<double>(Driven{FractionalNoise(0.5), innovations}, grid);
  const Eigen::ArrayXXd rows = sample_increments(plan, {.paths = 1000});
  CHECK(rows.mean() == within_abs(0, 0.01));
  CHECK(rows.square().mean() == within_abs(1, 0.03));
  CHECK(rows.cube().mean() > 0.8);
  CHECK((sample_increments(plan, {.first_path = 37}).array() == rows.row(37)).all());
  const auto other_plan = prepare<double>(Driven{FractionalNoise(0.8), innovations}, Grid::uniform(0, 1, 5));
  CHECK((sample_increments(other_plan.with_recursion(plan.recursion()), {.paths = 9}).array() ==
         rows.topRows(9))
            .all());
}

TEST_CASE("skew is the last parameter, and invalid values of it are rejected") {
  CHECK(parameter_names(Innovations{5, Volatility{.leverage = 0}, 0.1}).at(6) == "skew");
  CHECK_NOTHROW(Innovations{.degrees_of_freedom = 5, .skew = -0.9}.validate());
  CHECK_THROWS_WITH((Innovations{.degrees_of_freedom = 5, .skew = 0.95}.validate()),
                    "Innovations: skew is 0.95, but must be from -0.9 to 0.9");
  CHECK_THROWS_WITH((Innovations{.degrees_of_freedom = 5, .skew = NAN}.validate()),
                    contains_substring("skew is nan"));
  CHECK_THROWS_WITH(Innovations{.skew = 0.1}.validate(),
                    "Innovations: skew is 0.1, but must be empty unless degrees_of_freedom is set");
}

TEST_CASE(
    "a driven noise has the base covariance, heavy tails and, with volatility, autocorrelated squares") {
  const Grid grid = Grid::uniform(0, 200, 200);
  const auto sample = [&](const Innovations& innovations, const SimulateOptions& options) {
    return Eigen::ArrayXXd(
        sample_increments(prepare(Driven{FractionalNoise(0.7), innovations}, grid), options));
  };
  const auto autocovariance = [](const Eigen::ArrayXXd& rows, Index lag) {
    return (rows.leftCols(200 - lag) * rows.rightCols(200 - lag)).mean();
  };
  const Innovations student{.degrees_of_freedom = 10};
  const Innovations student_with_volatility{10, Volatility{.leverage = -0.5}};
  for (const Innovations& innovations : {student, student_with_volatility}) {
    const Eigen::ArrayXXd rows = sample(innovations, {.paths = 2000});
    CHECK(autocovariance(rows, 0) == within_abs(1, 0.02));
    CHECK(autocovariance(rows, 1) == within_abs(0.3195, 0.01));
    CHECK(rows.square().square().mean() > 3.6);
    CHECK((autocovariance(rows.square(), 8) > 1.07) == innovations.volatility.has_value());
    CHECK((sample(innovations, {.first_path = 37}) == rows.row(37)).all());
  }
  CHECK(sample({}, {.paths = 9}).matrix() ==
        sample_increments(prepare(FractionalNoise(0.7), grid), {.paths = 9}));
  CHECK_THROWS_WITH(sample({.degrees_of_freedom = 2}, {}), contains_substring("degrees_of_freedom is 2"));
}
