// Tests the scenario scores and the residual diagnostics.
#include "memsde/stats/scenario_scores.hpp"

#include <cstdint>

#include "memsde/stats/diagnostics.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

/// Returns an AR(1) series with skewed innovations. The expected values in the tests were computed from the
/// same recurrence with NumPy and SciPy.
Eigen::ArrayXd make_skewed_series(Index length, std::int64_t seed, double persistence) {
  Eigen::ArrayXd values(length);
  double level = 0;
  for (double& value : values) {
    seed = seed * 48271 % 2147483647;
    value = level = persistence * level + std::pow(static_cast<double>(seed) / 2147483647, 3);
  }
  return values;
}

RowMatrix<double> make_skewed_paths(Index length) {
  RowMatrix<double> paths(3, length);
  for (int i = 0; i < 3; ++i) paths.row(i) = make_skewed_series(length, 777 + 1000 * i, 0.25 * i - 0.3);
  return paths;
}

/// Returns the sum of the absolute differences of all scores.
double sum_score_differences(const Scores& a, const Scores& b) {
  const Eigen::Array<double, 7, 1> differences(
      a.hurst_data - b.hurst_data, a.hurst_generated - b.hurst_generated, a.hurst_error - b.hurst_error,
      a.total_variation - b.total_variation, a.acf - b.acf, a.weighted_acf - b.weighted_acf,
      a.memory - b.memory);
  return differences.abs().sum();
}

}  // namespace

TEST_CASE("scores match reference values in any units, at a composite length and a prime length") {
  const double unit = GENERATE(1.0, 1e-15, 1e200, 1e-200);
  const auto score = [unit](Index length, const ScoreOptions& options) {
    return score_scenarios(unit * make_skewed_series(length, 12345, 0.4), unit * make_skewed_paths(length),
                           options);
  };
  CHECK(sum_score_differences(score(300, {}), {0.7399, 0.4811, 0.2588, 0.3722, 0.6279, 0.7042, 0.7490}) <
        4e-4);
  CHECK(sum_score_differences(score(331, {}), {0.7359, 0.4725, 0.2634, 0.3837, 0.5496, 0.6269, 0.7203}) <
        4e-4);
  const Scores uncentred = score(300, {.centred = false});
  const Eigen::ArrayXd standardised = detail::standardise(make_skewed_series(300, 12345, 0.4));
  CHECK(uncentred.hurst_data == within_abs(detail::estimate_by_whittle(standardised).hurst, 1e-4));
  CHECK(uncentred.acf == within_abs(0.683993, 1e-5));
  CHECK(uncentred.weighted_acf == within_abs(0.681165, 1e-5));
  CHECK(sum_score_differences(score(331, {.threads = 1}), score(331, {.threads = 3})) == 0);
}

TEST_CASE("scores accept short series and constant paths, and throw for invalid input") {
  const Eigen::ArrayXd observed = make_skewed_series(10, 12345, 0.4);
  const Scores self_scores = score_scenarios(observed, observed.matrix().transpose());
  CHECK(sum_score_differences(self_scores, {self_scores.hurst_data, self_scores.hurst_data, 0, 0, 0, 0, 0}) <
        1e-5);

  RowMatrix<double> constant = RowMatrix<double>::Constant(2, 10, GENERATE(0.0, 0.1, -1e300));
  CHECK(std::isfinite(sum_score_differences(score_scenarios(observed, constant), self_scores)));
  CHECK_THROWS_WITH(score_scenarios(observed, make_skewed_paths(11)),
                    contains_substring("length of the paths is 11"));
  CHECK_THROWS_WITH(score_scenarios(observed, constant, {.lags = 0}), contains_substring("lags is 0"));
  constant(1, 1) = std::nan("");
  CHECK_THROWS_WITH(score_scenarios(observed, constant), contains_substring("finite"));
}

TEST_CASE("total variation and R squared match directly computed values") {
  using Values = std::vector<double>;
  CHECK(total_variation(Values{0, 1}, Values{0, 1, 1, 0}) == 0);
  CHECK(total_variation(Values{0, 1}, Values{-1e308, 1e308, 50}) == within_abs(1, 1e-12));
  CHECK(total_variation(Values{2, 2}, Values{2, 2, 2, 3}) == 0.25);
  CHECK(r_squared(Values{1, 2, 3}, Values{1, 2, 4}) == within_abs(0.5, 1e-12));
  CHECK(r_squared(Values{1e200, 2e200, 3e200}, Values{3e200, 2e200, 1e200}) == within_abs(-3, 1e-12));
  CHECK(r_squared(Values{2, 2}, Values{2, 2}) == 1);
  CHECK_THROWS_WITH(r_squared(Values{1, 2}, Values{1}), contains_substring("size of predicted is 1"));
}

TEST_CASE("diagnostics of one track match reference values") {
  const Diagnostics diagnostics = diagnose({3 * make_skewed_series(60, 12345, 0.1) - 1}, 7);
  CHECK(diagnostics.count == 60);
  CHECK(diagnostics.mean == within_abs(-0.1770204, 1e-6));
  CHECK(diagnostics.deviation == within_abs(0.8393767, 1e-6));
  CHECK(diagnostics.skewness == within_abs(1.0944614, 1e-6));
  CHECK(diagnostics.excess_kurtosis == within_abs(0.1506446, 1e-6));
  CHECK(diagnostics.coverage == within_abs(59.0 / 60, 1e-12));
  CHECK(diagnostics.memory.statistic == within_abs(9.8186162, 1e-6));
  CHECK(diagnostics.memory.p_value == within_abs(0.1990875, 1e-6));
  CHECK(diagnostics.volatility.statistic == within_abs(9.6489579, 1e-6));
  CHECK(diagnostics.volatility.p_value == within_abs(0.2093546, 1e-6));
  CHECK(diagnostics.normality.statistic == within_abs(12.0351931, 1e-6));
  CHECK(diagnostics.normality.p_value == within_abs(0.0024355, 1e-6));
}

TEST_CASE("diagnostics reject at the nominal rate on many short tracks") {
  Eigen::Array3d rejections = Eigen::Array3d::Zero();
  for (unsigned seed = 0; seed < 400; ++seed) {
    const Eigen::MatrixXd draws = dense::draw_random_matrix(11, 500, seed);
    std::vector<Eigen::ArrayXd> tracks;
    for (const auto& track : draws.colwise()) tracks.emplace_back(track);
    const Diagnostics diagnostics = diagnose(tracks);
    const Eigen::Array3d p_values(diagnostics.memory.p_value, diagnostics.volatility.p_value,
                                  diagnostics.normality.p_value);
    rejections += (p_values < 0.05).cast<double>();
  }
  CHECK((rejections / 400 - 0.05).abs().maxCoeff() < 0.035);
}

TEST_CASE("autocorrelation lags do not cross from one track to the next") {
  const Eigen::ArrayXd persistent = make_skewed_series(200, 12345, 0.9);
  std::vector<Eigen::ArrayXd> single_value_tracks;
  for (const double value : persistent) single_value_tracks.emplace_back(Eigen::ArrayXd::Constant(1, value));
  CHECK(diagnose({persistent}).memory.p_value < 1e-10);
  CHECK(diagnose(single_value_tracks).memory.p_value == 1);
  CHECK(diagnose({Eigen::ArrayXd::Ones(30)}).normality.p_value == 1);
  CHECK_THROWS_WITH(diagnose({}), contains_substring("number of residuals is 0"));
}
