// Fits, scenarios, forecasts and backtests, in double, mostly on returns with heavy tails and volatility.
#include "memsde/fit/fit.hpp"

#include <cmath>

#include "memsde/fit/backtest.hpp"
#include "memsde/fit/forecast.hpp"
#include "support.hpp"

namespace memsde::benchmarks {
namespace {

Series make_returns(Index length, const Innovations& innovations = {6, Volatility{0.95, 0.6}},
                    double hurst = 0.45) {
  const Grid grid = Grid::uniform(0, static_cast<double>(length), length);
  const RowMatrix<double> values =
      sample_increments(prepare(Driven{FractionalNoise(hurst), innovations}, grid));
  return {{values.data(), values.data() + length}, Kind::noise};
}

/// Returns a sample of fGn with the Hurst exponent `hurst`.
Series make_fgn(Index length, double hurst = 0.7) { return make_returns(length, {}, hurst); }

/// Returns a price whose log returns are Gaussian GARCH(1,1), with a standard deviation of 1%.
Series make_garch_price(Index length) {
  Series series(make_fgn(length, 0.5).values, Kind::log_path);
  double variance = 1;
  double log_price = std::log(100.0);
  for (double& value : series.values) {
    const double percent_return = std::sqrt(variance) * value;
    variance = 0.02 + 0.08 * percent_return * percent_return + 0.9 * variance;
    log_price += 0.01 * percent_return;
    value = std::exp(log_price);
  }
  return series;
}

void measure_default_fit(benchmark::State& state, const Series& series) {
  measure(state, [&](std::uint64_t) { return fit(series); });
}

void default_fit(benchmark::State& state) { measure_default_fit(state, make_returns(state.range(1))); }
void fgn_default_fit(benchmark::State& state) { measure_default_fit(state, make_fgn(state.range(1))); }
void garch_default_fit(benchmark::State& state) {
  measure_default_fit(state, make_garch_price(state.range(1)));
}

void fbm_fit(benchmark::State& state) {
  const Series series = make_returns(state.range(1), {});
  measure(state, [&](std::uint64_t) {
    return fit(series, {.noise = NoiseFamily::fbm, .dynamics = Dynamics::constant});
  });
}

const FittedModel& get_returns_model() {
  static const FittedModel model = fit(make_returns(5500)).model;
  return model;
}

void scenarios(benchmark::State& state) {
  const FittedModel& model = get_returns_model();
  measure(state,
          [&](std::uint64_t seed) { return generate<float>(model, {state.range(0), state.range(1), seed}); });
}

void measure_forecast(benchmark::State& state, const FittedModel& model) {
  state.counters["members"] = static_cast<double>(model.other_members.size() + 1);
  measure(state, [&](std::uint64_t seed) {
    return forecast(model, {.horizon = state.range(1), .paths = state.range(0), .seed = seed});
  });
}

void forecast_fan(benchmark::State& state) { measure_forecast(state, get_returns_model()); }

/// Many models fit 1,000 values of fGn almost equally well, so this ensemble has many members.
void ensemble_forecast(benchmark::State& state) {
  static const FittedModel model = fit(make_fgn(1000)).model;
  if (model.other_members.empty()) return state.SkipWithError("the fitted model has only one member");
  measure_forecast(state, model);
}

/// The time includes one fit of the first 70% of the prices, and a one-step forecast of each later price.
void garch_backtest(benchmark::State& state) {
  const Dataset data(make_garch_price(state.range(1)));
  measure(state, [&](std::uint64_t) { return backtest(data); });
}

/// Fits NA-noise and networks as large as those of `na_sample` to a path in a double-well potential.
FittedModel fit_double_well() {
  const Sde double_well{[](auto, auto x) { return x - x * x * x; },
                        [](auto, auto x) { return 0.7 + 0.2 * tanh(x); }, BrownianNoise{}};
  const RowMatrix<double> values = simulate(double_well, 0.0, Grid::uniform(0, 300, 3000)).values;
  const Series series{{values.data(), values.data() + values.size()}, Kind::path};
  return fit(series, {.noise = NoiseFamily::na, .dynamics = Dynamics::neural}).model;
}

/// The time includes approximating the networks by cubic pieces.
void neural_scenarios(benchmark::State& state) {
  static const FittedModel model = fit_double_well();
  if (model.sde.drift.layers() < 3) return state.SkipWithError("the fitted model has no hidden layers");
  measure(state,
          [&](std::uint64_t seed) { return generate<float>(model, {state.range(0), state.range(1), seed}); });
}

BENCHMARK(neural_scenarios)->Args({10'000, 1000})->Apply(use_real_time);
BENCHMARK(default_fit)->Args({1, 5500})->Apply(use_real_time);
BENCHMARK(fgn_default_fit)->ArgsProduct({{1}, {1000, 10'000, 100'000}})->Apply(use_real_time);
BENCHMARK(garch_default_fit)->ArgsProduct({{1}, {1000, 10'000, 100'000}})->Apply(use_real_time);
BENCHMARK(fbm_fit)->Args({1, 10'000})->Args({1, 100'000})->Args({1, 1'000'000})->Apply(use_real_time);
BENCHMARK(scenarios)->Args({1000, 5500})->Apply(use_real_time);
BENCHMARK(forecast_fan)->Args({20'000, 50})->Apply(use_real_time);
BENCHMARK(ensemble_forecast)->Args({20'000, 50})->Apply(use_real_time);
BENCHMARK(garch_backtest)->Args({1, 1000})->Args({1, 10'000})->Apply(use_real_time);

}  // namespace
}  // namespace memsde::benchmarks
