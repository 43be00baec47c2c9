// Tests the `KeepMoments` observer.
#include "memsde/solve/moments.hpp"

#include "memsde/noise/brownian.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/solve/simulate.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

TEST_CASE("moments match those of the stored paths, also for a large mean and any thread count") {
  const Grid grid = Grid::uniform(0, 1, 70);
  const Sde model{0.0, 1.0, prepare(FractionalNoise(0.7), grid)};
  const std::vector initial{1e9, 0.0};
  constexpr double n = 5003;
  const Eigen::ArrayXXd paths = simulate(model, initial, grid, {.paths = 5003}).values;
  const Moments moments = simulate(model, initial, grid, {.paths = 5003, .threads = 1}, KeepMoments{});
  for (const Index column : {2, 129, 140}) {
    const Eigen::ArrayXd shifted = paths.col(column) - initial[column % 2];
    const Eigen::ArrayXd centred = shifted - shifted.mean();
    const double variance = centred.square().sum() / (n - 1);
    CHECK(moments.mean(column / 2, column % 2) == within_abs(initial[column % 2] + shifted.mean(), 1e-6));
    CHECK(moments.variance(column / 2, column % 2) == Approx(variance).epsilon(1e-9));
    CHECK(moments.mean_error(column / 2, column % 2) == Approx(std::sqrt(variance / n)).epsilon(1e-9));
    CHECK(moments.variance_error(column / 2, column % 2) == Approx(variance * std::sqrt(2 / n)).epsilon(0.1));
  }
  CHECK(moments.variance(0, 0) == 0);
  for (const Index threads : {2, 7}) {
    const Moments multithreaded =
        simulate(model, initial, grid, {.paths = 5003, .threads = threads}, KeepMoments{});
    CHECK(multithreaded.mean == moments.mean);
    CHECK(multithreaded.variance_error == moments.variance_error);
  }
}

TEST_CASE("the mean of a payoff is the Black-Scholes price") {
  const Sde model{0.0, [](auto, const auto& x) { return 0.2 * x; }, BrownianNoise{}};
  const Grid grid = Grid::uniform(0, 1, 100);
  const KeepMoments call{[](auto, const auto& x) { return max(x - 1, 0); }};
  const Moments price = simulate(model, 1.0F, grid, {.paths = 200'000, .times = {1}}, call);
  CHECK(price.mean_error(0) == within_abs(2.94e-4, 1e-5));
  CHECK(price.mean(0) == within_abs(std::erf(0.1 / std::numbers::sqrt2), 4 * price.mean_error(0)));
  CHECK_THROWS_WITH(simulate(model, 1.0F, grid, {}, call),
                    contains_substring("paths is 1, but must be at least 2"));
}
