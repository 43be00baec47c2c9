// Tests `fit`, `forecast`, `generate` and `backtest` on real series.
#include "support/real_series.hpp"

#include <chrono>

#include "memsde/memsde.hpp"

using namespace memsde;

namespace {

/// Returns the second column of the file `name` in the directory "cases" beside the real data, as a log-path.
/// If the file is missing, prints a warning.
std::optional<Series> read_case_prices(const std::string& name) {
  const auto directory = get_data_directory();
  if (!directory) return std::nullopt;
  const std::filesystem::path file = *directory / ".." / "cases" / name;
  if (std::filesystem::exists(file)) return Series(read_csv_column(file, 1), Kind::log_path);
  WARN(file << " is missing");
  return std::nullopt;
}

double compute_scenario_median(Eigen::ArrayXd values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

// The expected values are from the exact fGn likelihood, by dense linear algebra.
TEST_CASE("the classic long-memory series have their known estimates", "[data]") {
  const auto directory = get_data_directory();
  if (!directory) return;
  struct ExpectedFit {
    const char* file;
    double hurst, standard_error, log_likelihood, r2;
  };
  FitOptions options{.noise = NoiseFamily::fbm, .dynamics = Dynamics::constant};
  for (const ExpectedFit& expected : {ExpectedFit{"NileMin.csv", 0.83147, 0.0246, -3757.463, 0.397},
                                      ExpectedFit{"NhemiTemp.csv", 0.82722, 0.0155, 34.483, 0.420},
                                      ExpectedFit{"ethernetTraffic.csv", 0.69134, 0.0098, -35447.336, 0.057},
                                      ExpectedFit{"NBSdiff1kg.csv", 0.58050, 0.0348, 437.038, 0.011}}) {
    CAPTURE(expected.file);
    const Series series = read_second_column(*directory / expected.file);
    options.holdout = 0;
    const FitResult result = fit(series, options);
    CHECK(result.parameter("hurst").value == within_abs(expected.hurst, 1e-4));
    CHECK(result.parameter("hurst").standard_error.value_or(NAN) ==
          within_abs(expected.standard_error, 1e-4));
    CHECK(result.log_likelihood == within_abs(expected.log_likelihood, 0.03));
    CHECK(result.warnings.empty());
    options.holdout = 0.2;
    CHECK(fit(series, options).holdout_r2.value_or(NAN) == within_abs(expected.r2, 0.0015));
  }
}

TEST_CASE("video traffic, read as a noise, is at the upper bound and may be a path", "[data]") {
  const auto directory = get_data_directory();
  if (!directory) return;
  const FitResult result = fit(read_second_column(*directory / "videoVBR.csv"),
                               {.noise = NoiseFamily::fbm, .dynamics = Dynamics::constant});
  CHECK(result.parameter("hurst").value > 0.99);
  CHECK_FALSE(result.parameter("hurst").standard_error);
  REQUIRE(result.warnings.size() == 1);
  CHECK_THAT(result.warnings[0], contains_substring("upper bound") && contains_substring("may be a path"));
}

TEST_CASE("the VIX has no false drift", "[data]") {
  const std::optional<Series> series = read_case_prices("vix_close.csv");
  if (!series) return;
  const FitResult result = fit(*series);
  CHECK(forecast(result, {.horizon = 250, .probabilities = {0.5}, .paths = 2000}).quantiles(249, 0) ==
        within_abs(18, 4));
  CHECK(compute_scenario_median(generate(result, {.paths = 201}).col(series->size() - 1)) ==
        within_abs(22.5, 12.5));
}

TEST_CASE("scenarios of the Euro Stoxx 50 have no false drift, and have its leverage effect", "[data]") {
  const auto directory = get_data_directory();
  if (!directory) return;
  const Series series(read_csv_column(*directory / "equity_indices.csv", 3), Kind::log_path);
  const Eigen::ArrayXXd prices = generate(fit(series), {.paths = 201});
  const Index step_count = prices.cols() - 1;
  const double growth = compute_scenario_median(prices.col(step_count) / series.values[0]);
  CHECK(growth > 0.4);
  CHECK(growth < 2.5);
  Eigen::ArrayXXd returns = (prices.rightCols(step_count) / prices.leftCols(step_count)).log();
  returns -= returns.mean();
  CHECK(compute_scenario_median(
            (returns.leftCols(step_count - 1) * returns.rightCols(step_count - 1).abs()).rowwise().mean()) <
        0);
}

TEST_CASE("scenarios of the Red River have floods of the observed size", "[data]") {
  std::optional<Series> series = read_case_prices("red_river_4y.csv");
  if (!series) return;
  const auto first_day = std::chrono::sys_days(std::chrono::October / 1 / 2006).time_since_epoch().count();
  for (Index k = 0; k < series->size(); ++k) series->times.push_back(static_cast<double>(first_day + k));
  Dataset data(*series);
  data.time_unit = "days";
  const Eigen::ArrayXXd flows = generate(fit(data, {.period = 365.25}), {.paths = 201});
  const double ratio = compute_scenario_median(flows.rowwise().maxCoeff()) / std::ranges::max(series->values);
  CHECK(ratio > 0.25);
  CHECK(ratio < 4);
}

TEST_CASE("the 1% value at risk of the S&P 500 is as good as that of GJR-GARCH with skewed t", "[data]") {
  const auto directory = get_data_directory();
  if (!directory) return;
  Series series(read_csv_column(*directory / "equity_indices.csv", 1), Kind::log_path);
  constexpr Index fitted_count = 3501;
  constexpr Index forecast_count = 1990;
  series.values.resize(fitted_count + forecast_count);
  const Backtest result = backtest(
      series, {.start = double{fitted_count} / (fitted_count + forecast_count), .probabilities = {0.01}});
  REQUIRE(result.quantiles.rows() == forecast_count);
  double pinball_loss = 0;  // of the log returns
  for (Index i = 0; i < forecast_count; ++i) {
    const double error = std::log(result.observed[i] / result.quantiles(i, 0));
    pinball_loss += error * (error < 0 ? -0.99 : 0.01) / forecast_count;
  }
  // Those of GJR-GARCH(1, 1) with Hansen's skewed t, fitted to the same values by maximum likelihood.
  CHECK(result.scores[0].exceedances <= 27);
  CHECK(pinball_loss <= 3.595e-4);
}
