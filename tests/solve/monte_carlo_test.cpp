// Tests Monte Carlo estimates: sampling schemes, standard errors, control variates and Greeks.
#include <numbers>

#include "../../examples/rough_bergomi.hpp"
#include "memsde/noise/brownian.hpp"
#include "memsde/noise/correlated.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/noise/per_component.hpp"
#include "memsde/random/sobol.hpp"
#include "memsde/solve/control_variates.hpp"
#include "memsde/solve/gradient_check.hpp"
#include "memsde/solve/greeks.hpp"
#include "memsde/solve/moments.hpp"
#include "memsde/solve/sample.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

/// With zero volatility of volatility this is the Black-Scholes model, for which the scheme is exact.
constexpr RoughBergomi black_scholes{.eta = 0, .xi = 0.04};
const double black_scholes_price = std::erf(0.1 / std::numbers::sqrt2);

/// Prices an at-the-money call. The second control is collinear with the first, and the third is constant.
ControlledMeans price_call(const RoughBergomi& model, Index steps, const SimulateOptions& options) {
  const auto controls = [](auto, const auto& x) { return std::tuple{exp(x[1]) - 1, 2 - 2 * exp(x[1]), 0.0}; };
  return simulate(model.sde(), model.start(), Grid::uniform(0, 1, steps), options,
                  ControlVariates{RoughBergomi::call(1), controls});
}

Greeks compute_call_greeks(const RoughBergomi& model, const Grid& grid, const SimulateOptions& options,
                           double strike = 1) {
  return greeks(model.sde(), model.start(), grid, RoughBergomi::call(strike), options);
}

/// Accumulates z-scores, (estimate − expected) / standard error, over many seeds.
struct StandardScores {
  double count = 0;
  double covered_count = 0;
  double squares = 0;

  void add(double estimate, double error, double expected) {
    const double score = (estimate - expected) / error;
    count += 1;
    covered_count += std::abs(score) < 2 ? 1 : 0;
    squares += score * score;
  }

  /// Checks the coverage of ±2 standard errors, and the root mean square of the scores.
  void check() const {
    CHECK(covered_count / count == within_abs(0.945, 0.04));
    CHECK(std::sqrt(squares / count) == within_abs(1.04, 0.15));
  }
};

/// Returns independent sampling for `group` 1, antithetic for 2, and Sobol otherwise.
PathSampling make_sampling(Index group) {
  if (group == 1) return {};
  return group == 2 ? PathSampling(Antithetic{}) : Sobol(group, 4);
}

}  // namespace

TEST_CASE("the mean of B(1) over antithetic pairs has the standard error 0") {
  const Grid grid = Grid::uniform(0, 1, 70);
  const Sde model{0.0, 1.0, prepare(FractionalNoise(0.3), grid)};
  const Moments moments = simulate(model, std::vector{0.0}, grid,
                                   {.paths = 10'000, .times = {1}, .sampling = Antithetic{}}, KeepMoments{});
  CHECK(moments.mean(0) == 0);
  CHECK(moments.mean_error(0) == 0);
  CHECK(moments.samples == 5000);
  CHECK(moments.variance_error(0) == Approx(std::sqrt(2.0 / 5000)).epsilon(0.1));
  CHECK(moments.variance(0) == within_abs(1, 4 * moments.variance_error(0)));

  const RowMatrix<double> pair =
      sample_increments(model.noise, {.paths = 2, .first_path = 74, .sampling = Antithetic{}});
  CHECK(pair.row(0) == sample_increments(model.noise, {.first_path = 37}));
  CHECK(pair.row(1) == -pair.row(0));
}

TEST_CASE("moments count a group as one sample, for any partition into tasks and any thread count") {
  const auto [group, samples] = GENERATE(table<Index, Index>({{2, 3001}, {4, 5}, {16, 701}, {2048, 3}}));
  CAPTURE(group);
  const Grid grid = Grid::uniform(0, 1, 70);
  const Sde model{0.0, 1.0, prepare(FractionalNoise(0.7), grid)};
  const std::vector start{1e6, 0.0};
  SimulateOptions options{.paths = group * samples, .threads = 1, .sampling = make_sampling(group)};
  const RowMatrix<double> paths = simulate(model, start, grid, options).values;
  const Moments moments = simulate(model, start, grid, options, KeepMoments{});
  const auto n = static_cast<double>(samples);
  for (const Index column : {2, 129, 140}) {
    std::vector<double> means(samples);
    double mean = 0;
    double square = 0;
    for (Index path = 0; path < options.paths; ++path) {
      const double value = paths(path, column) - start[column % 2];
      means[path / group] += value / static_cast<double>(group);
      mean += value / static_cast<double>(options.paths);
      square += value * value / static_cast<double>(options.paths);
    }
    double variance_of_mean = 0;
    for (const double group_mean : means)
      variance_of_mean += (group_mean - mean) * (group_mean - mean) / (n * (n - 1));
    CHECK(moments.mean(column) == within_abs(start[column % 2] + mean, 1e-8));
    CHECK(moments.mean_error(column) == within_abs(std::sqrt(variance_of_mean), 1e-9));
    CHECK(moments.variance(column) == Approx(square - mean * mean + variance_of_mean).epsilon(1e-8));
  }
  options.threads = 3;
  const Moments multithreaded = simulate(model, start, grid, options, KeepMoments{});
  CHECK(multithreaded.mean_error == moments.mean_error);
  CHECK(multithreaded.variance_error == moments.variance_error);
  options.paths = 1;
  options.first_path = 13;
  CHECK(simulate(model, start, grid, options).values == paths.row(13));
}

TEST_CASE("standard errors cover the true value at their nominal rate under every sampling") {
  const Index group = GENERATE(1, 2, 32);
  CAPTURE(group);
  const Grid grid = Grid::uniform(0, 1, 6);
  const Sde fbm{0.0, 1.0, prepare(FractionalNoise(0.3), grid)};
  std::array<StandardScores, 5> scores;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    const SimulateOptions options{1024, seed, 0, {1}, 1, make_sampling(group)};
    const ControlledMeans price = price_call(black_scholes, 6, options);
    scores[0].add(price.plain_mean(0), price.plain_error(0), black_scholes_price);
    scores[1].add(price.mean(0), price.mean_error(0), black_scholes_price);
    const Moments moments = simulate(fbm, std::vector{0.0}, grid, options, KeepMoments{});
    scores[2].add(moments.variance(0), moments.variance_error(0), 1);
    const Greeks call = compute_call_greeks(black_scholes, grid, options);
    scores[3].add(call.mean.initial_state[1], call.error.initial_state[1], (1 + black_scholes_price) / 2);
    // The state is log σ, so this is σ times vega.
    const double vega = std::exp(-0.005) / std::sqrt(2 * std::numbers::pi);
    scores[4].add(call.mean.initial_state[0], call.error.initial_state[0], 0.2 * vega);
  }
  for (std::size_t i = 0; i < scores.size(); ++i) {
    CAPTURE(i);
    scores[i].check();
  }
}

TEST_CASE("control variates give the least-squares intercept and its error, for any thread count") {
  const RoughBergomi model;
  const Grid grid = Grid::uniform(0, 1, 70);
  constexpr Index paths = 3001;
  const auto stored = simulate(model.sde(), model.start(), grid, {.paths = paths, .times = {1}});
  // The normal equations of the payoff y on 1 and the control c.
  double c = 0;
  double cc = 0;
  double y = 0;
  double cy = 0;
  double yy = 0;
  for (Index path = 0; path < paths; ++path) {
    const double gain = std::exp(stored(path, 0, 1)) - 1;
    const double payoff = std::max(gain, 0.0);
    c += gain;
    cc += gain * gain;
    y += payoff;
    cy += gain * payoff;
    yy += payoff * payoff;
  }
  const double determinant = paths * cc - c * c;
  const double intercept = (cc * y - c * cy) / determinant;
  const double residual = yy - intercept * y - (paths * cy - c * y) / determinant * cy;
  const ControlledMeans price = price_call(model, 70, {.paths = paths, .threads = 1});
  CHECK(price.mean(70) == within_abs(intercept, 1e-12));
  CHECK(price.mean_error(70) == within_abs(std::sqrt(residual / (paths - 2) * cc / determinant), 1e-12));
  CHECK(price.plain_mean(70) == within_abs(y / paths, 1e-12));
  CHECK(price.mean(0) == 0);
  CHECK(price.mean_error(0) == 0);
  CHECK(price_call(model, 70, {.paths = paths, .threads = 3}).mean_error == price.mean_error);
}

TEST_CASE("a control whose mean is significantly nonzero is rejected under every sampling") {
  const Index group = GENERATE(1, 2, 32);
  const auto controls = [](auto, const auto& x) { return std::tuple{exp(x[1]) - 1, exp(x[1]) + 0.5}; };
  const auto run_simulation = [&] {
    simulate(black_scholes.sde(), black_scholes.start(), Grid::uniform(0, 1, 6),
             {.paths = 4096, .sampling = make_sampling(group)},
             ControlVariates{RoughBergomi::call(1), controls});
  };
  CHECK_THROWS_AS(run_simulation(), InvalidArgument);
  CHECK_THROWS_WITH(run_simulation(),
                    contains_substring("the mean of control 1 at time 0.16666") &&
                        (contains_substring(" is 1.49") || contains_substring(" is 1.50")) &&
                        contains_substring("but must be 0"));
}

TEST_CASE("a control is rejected at 15 standard errors, but not at 5, nor because of skew or rounding") {
  const Grid grid = Grid::uniform(0, 1, 1);
  const Sde model{0.0, 1.0, prepare(BrownianNoise{}, grid)};
  const auto square = [](auto, const auto& x) { return x * x; };
  const auto run_simulation = [&](const auto& controls, const SimulateOptions& options) {
    return simulate(model, 0.0, grid, options, ControlVariates{square, controls});
  };
  const auto make_control = [](double offset, double curvature) {
    return [=](auto, const auto& x) { return x + offset + curvature * x * x; };
  };
  CHECK_NOTHROW(run_simulation(make_control(0.05, 0), {.paths = 10'000}));
  CHECK_THROWS_AS(run_simulation(make_control(0.15, 0), {.paths = 10'000}), InvalidArgument);

  const auto nearly_odd = make_control(0, 1e-15);
  CHECK_NOTHROW(run_simulation(nearly_odd, {.paths = 10'000, .sampling = Antithetic{}}));

  // Many of these runs put a control more than 10 of its own standard errors from zero.
  const double out_of_money_price =
      std::exp(-4.5) / std::sqrt(2 * std::numbers::pi) - 1.5 * std::erfc(3 / std::numbers::sqrt2);
  const auto skewed = [&](auto, const auto& x) {
    return std::tuple{max(x - 3, 0) - out_of_money_price, exp(4 * x - 8) - 1};
  };
  for (const Index paths : {4, 32, 1000}) {
    for (std::uint64_t seed = 0; seed < 500; ++seed)
      REQUIRE_NOTHROW(run_simulation(skewed, {.paths = paths, .seed = seed, .threads = 1}));
  }
}

TEST_CASE("Sobol points with the bridge have under 1/15 of the error of independent paths") {
  const ControlledMeans independent = price_call(black_scholes, 100, {.paths = 16'384, .times = {1}});
  const ControlledMeans sobol =
      price_call(black_scholes, 100, {.paths = 16'384, .times = {1}, .sampling = Sobol(1024)});
  CHECK(sobol.plain_error(0) < independent.plain_error(0) / 15);
  CHECK(sobol.plain_mean(0) == within_abs(black_scholes_price, 4 * sobol.plain_error(0)));
}

TEST_CASE("the rough Bergomi call has the hybrid scheme's price") {
  const ControlledMeans price = price_call({}, 500, {.paths = 65'536, .times = {1}, .sampling = Sobol(2048)});
  CHECK(price.mean_error(0) < 2.5e-4);
  CHECK(price.mean(0) == within_abs(0.0789, 3 * std::hypot(2e-4, price.mean_error(0))));
}

TEST_CASE("every Greek of rough Bergomi matches central differences") {
  const auto [hurst, group] = GENERATE(table<double, Index>({{0.07, 1}, {0.5, 2}, {0.9, 4}}));
  for (const Grid& grid : {Grid::uniform(0, 1, 131), dense::make_irregular_grid(70, 1)}) {
    SimulateOptions options{.paths = 12, .threads = 1, .sampling = make_sampling(group)};
    const auto compute_at = [&](const Eigen::VectorXd& x) {
      return compute_call_greeks({x[1], x[0], x[2], std::exp(2 * x[3]), std::exp(x[4])}, grid, options, 0.9)
          .mean;
    };
    const Eigen::VectorXd point{{1.9, hurst, -0.9, -1.45, 0.0}};
    const Gradient mean = compute_at(point);
    Eigen::VectorXd actual_gradient(5);
    for (Index i = 0; i < 5; ++i) actual_gradient[i] = i < 3 ? mean.parameters[i] : mean.initial_state[i - 3];
    const GradientCheck check =
        check_gradient([&](const auto& x) { return compute_at(x).value; }, point, actual_gradient);
    INFO(check.message);
    CHECK(check.passed);
  }
}

TEST_CASE("Greeks average over all paths, for any thread count") {
  const Grid grid = Grid::uniform(0, 1, 20);
  const Greeks call = compute_call_greeks({}, grid, {.paths = 1001, .threads = 1});
  CHECK(call.samples == 32);
  CHECK(call.mean.value ==
        within_abs(price_call({}, 20, {.paths = 1001, .times = {1}}).plain_mean(0), 1e-14));
  CHECK(compute_call_greeks({}, grid, {.paths = 1001, .threads = 3}).error.parameters ==
        call.error.parameters);
}

TEST_CASE("gradients of correlations and of the correlated noises match central differences") {
  const Eigen::MatrixXd correlation{{1, 0.5, -0.6}, {0.5, 1, 0.2}, {-0.6, 0.2, 1}};
  const PerComponent noises{std::vector{FractionalNoise(0.2), FractionalNoise(0.8), FractionalNoise(0.5)}};
  const Sde model{0.0, 1.0, Correlated(noises, correlation)};
  const auto loss = [](const Paths<double>& paths, Paths<double>& paths_bar) {
    double sum = 0;
    for (Index path = 0; path < paths.count(); ++path) {
      const double phase = paths(path, 0, 0) + 2 * paths(path, 0, 1) - 3 * paths(path, 0, 2);
      sum += std::sin(phase);
      for (Index i = 0; i < 3; ++i) paths_bar(path, 0, i) = std::array{1, 2, -3}[i] * std::cos(phase);
    }
    return sum;
  };
  const GradientCheck check = check_gradient(model, [&](const auto& perturbed_model) {
    return gradient(perturbed_model, std::vector(3, 0.0), Grid::uniform(0, 1, 70), loss,
                    {.paths = 19, .times = {1}, .threads = 1}, Euler{});
  });
  INFO(check.message);
  CHECK(check.passed);
  CHECK(parameter_names(model).back() == "noise.correlation[2]");
}

TEST_CASE("options that would invalidate a standard error are rejected") {
  const Grid grid = Grid::uniform(0, 1, 8);
  CHECK_THROWS_WITH(price_call({}, 8, {.paths = 101, .sampling = Antithetic{}}),
                    contains_substring("paths is 101, but must be a multiple of the sampling's group, 2"));
  CHECK_THROWS_WITH(price_call({}, 8, {.paths = 100, .first_path = 1, .sampling = Antithetic{}}),
                    contains_substring("first_path is 1, but must be a multiple"));
  CHECK_THROWS_WITH(price_call({}, 8, {.paths = 4}),
                    contains_substring("paths is 4, but must be at least 5"));
  CHECK_THROWS_WITH(compute_call_greeks({}, grid, {.paths = 64, .sampling = Sobol(64)}),
                    contains_substring("paths is 64, but must be at least 128, since a group"));
  CHECK_THROWS_WITH(compute_call_greeks({}, grid, {.paths = 64, .times = {0.5, 1}}),
                    contains_substring("options.times is 2"));
}

TEST_CASE("an integral against a rough Riemann-Liouville process is rejected") {
  const auto construct_problem = [](double hurst, const std::vector<double>& start) {
    const Sde model{0.0, Mlp({std::ssize(start), 1}), RiemannLiouvilleNoise(hurst)};
    const Grid grid = Grid::uniform(0, 1, 8);
    const SimulateOptions options;
    detail::NoiseSource(detail::Problem(model, start, grid, options, Euler{}).plan, std::ssize(start),
                        options);
  };
  CHECK_NOTHROW(construct_problem(0.5, {0, 0}));
  CHECK_THROWS_WITH(construct_problem(0.3, {0, 0}),
                    contains_substring("first component is 0.3, but must be at least 0.5"));
  CHECK_THROWS_WITH(
      construct_problem(0.7, {0, 0, 0}),
      contains_substring("components is 2, but must be the number that the diffusion takes, 3"));
}
