// Tests the estimators of a constant Hurst exponent.
#include "memsde/stats/hurst.hpp"

#include "support/fgn.hpp"
#include "support/real_series.hpp"

using namespace memsde;

namespace {

constexpr std::array hurst_methods{HurstMethod::whittle, HurstMethod::likelihood, HurstMethod::rs,
                                   HurstMethod::dfa, HurstMethod::variogram};

/// An estimator's mean, the coverage of its 95% intervals, its mean standard error and its actual RMSE.
struct EstimatorAccuracy {
  double mean = 0;
  double coverage = 0;
  double mean_standard_error = 0;
  double rmse = 0;
};

/// Runs `method` on each of `samples`. An estimate at a bound has no interval, so it does not cover
/// `true_hurst`.
EstimatorAccuracy measure_accuracy(const std::vector<Series>& samples, HurstMethod method,
                                   double true_hurst) {
  EstimatorAccuracy result;
  const double weight = 1 / static_cast<double>(samples.size());
  for (const Series& series : samples) {
    const HurstEstimate estimate = estimate_hurst(series, {.method = method, .threads = 1});
    const double error = estimate.standard_error.value_or(0);
    result.mean += weight * estimate.hurst;
    result.coverage += std::abs(estimate.hurst - true_hurst) < 1.96 * error ? weight : 0;
    result.mean_standard_error += weight * error;
    result.rmse += weight * std::pow(estimate.hurst - true_hurst, 2);
  }
  result.rmse = std::sqrt(result.rmse);
  return result;
}

/// Returns `series` with each value multiplied by `factor` and increased by `shift`.
Series transform_affinely(Series series, double factor, double shift) {
  for (double& value : series.values) value = value * factor + shift;
  return series;
}

}  // namespace

TEST_CASE("white noise has a mean estimate of one half, and intervals that cover it") {
  std::vector<Series> samples;
  samples.reserve(500);
  for (unsigned seed = 0; seed < 500; ++seed)
    samples.push_back(dense::as_noise(dense::draw_random_matrix(1000, 1, seed)));
  const EstimatorAccuracy result =
      measure_accuracy(samples, GENERATE(HurstMethod::whittle, HurstMethod::likelihood), 0.5);
  CHECK(result.mean == within_abs(0.5, 0.006));
  CHECK(result.coverage == within_abs(0.95, 0.03));
}

TEST_CASE("every method's standard error covers its true error") {
  const double hurst = GENERATE(0.3, 0.75);
  const std::vector<Series> samples = dense::draw_fgn_series(hurst, 160, 120);
  for (const HurstMethod method : hurst_methods) {
    CAPTURE(hurst, get_enum_name(method));
    const EstimatorAccuracy result = measure_accuracy(samples, method, hurst);
    CHECK(result.mean == within_abs(hurst, method == HurstMethod::rs ? 0.13 : 0.04));
    CHECK(result.coverage > 0.87);
    // The rescaled range is biased towards ½, and its standard error allows for a more extreme exponent.
    CHECK(result.mean_standard_error / result.rmse ==
          (method == HurstMethod::rs ? within_abs(1.5, 0.5) : within_abs(1, 0.25)));
  }
}

TEST_CASE("beyond the simulated length, the standard error falls as the square root of the length") {
  const detail::ScaleRegression variogram(HurstMethod::variogram, 70'000);
  Eigen::ArrayXd estimates(100);
  Eigen::ArrayXd white(70'000);
  for (Index path = 0; path < estimates.size(); ++path) {
    Normals(3).draw_along_path(path, 0, white.size(), white.data());
    estimates[path] = variogram(detail::as_span(white));
  }
  const HurstEstimate estimate = estimate_hurst(dense::as_noise(white), {.method = HurstMethod::variogram});
  CHECK(estimate.standard_error.value_or(NAN) / std::sqrt((estimates - 0.5).square().mean()) ==
        within_abs(1, 0.2));
}

TEST_CASE("the statistics of the scale regressions match directly computed values") {
  const std::vector<double> values{1, 3, 2, 6, 5, 5, 5, 5, 9};
  CHECK(detail::compute_rescaled_range(values, 4) == within_abs(3 / std::sqrt(3.5), 1e-12));
  // The first block's running sum is 1, 4, 6, 12, with residuals 0.5, 0, -1.5, 1 around its line.
  CHECK(detail::compute_detrended_fluctuation(values, 4) == within_abs(std::sqrt(3.5 / 8), 1e-12));
  CHECK(detail::compute_second_difference_rms(values, 4) == within_abs(std::sqrt((64 + 64) / 2.0), 1e-12));
  CHECK(detail::compute_expected_rescaled_range(2) == within_abs(1, 1e-12));
  const Eigen::MatrixXd white = dense::draw_random_matrix(220'000, 1, 1);
  CHECK(detail::compute_rescaled_range(detail::as_span(white), 11) ==
        within_abs(detail::compute_expected_rescaled_range(11), 0.015));
}

TEST_CASE("on uneven times, likelihood is the maximum of the dense likelihood") {
  const Grid grid = dense::make_irregular_grid(80, 3);
  Eigen::VectorXd steps(80);
  for (Index k = 0; k < 80; ++k) steps[k] = grid.step(k);
  const Eigen::VectorXd increments =
      dense::cholesky(dense::fbm_covariance(grid, 0.3)) * dense::draw_random_matrix(80, 1, 2) + 5 * steps;
  Series path = dense::as_path(dense::as_noise(increments));
  for (Index k = 0; k <= 80; ++k) path.times.push_back(2000 + grid.time(k));
  const auto profile = [&](double hurst) {
    const Eigen::MatrixXd covariance = dense::fbm_covariance(grid, hurst);
    const Eigen::VectorXd weights = covariance.llt().solve(steps);
    const Eigen::VectorXd residuals = increments - steps * (weights.dot(increments) / weights.dot(steps));
    return dense::log_density(covariance * (residuals.dot(covariance.llt().solve(residuals)) / 80),
                              residuals);
  };
  const HurstEstimate estimate = estimate_hurst(path, {.method = HurstMethod::likelihood});
  const double above = profile(estimate.hurst + 1e-3);
  const double below = profile(estimate.hurst - 1e-3);
  const double information = (2 * profile(estimate.hurst) - above - below) / 1e-6;
  CHECK((above - below) / 2e-3 / information == within_abs(0, 2e-4));
  CHECK(estimate.standard_error.value_or(NAN) == within_abs(1 / std::sqrt(information), 1e-4));
  for (const HurstMethod method : hurst_methods) {
    if (method == HurstMethod::likelihood) continue;
    CHECK_THROWS_WITH(estimate_hurst(path, {.method = method}),
                      contains_substring("uneven") && contains_substring("likelihood"));
  }
}

TEST_CASE("a track with frames missing has the exponent of the whole track") {
  const Series full_track = dense::as_path(dense::draw_fgn_series(0.35, 600, 1)[0]);
  const int period = GENERATE(2, 3);
  Series partial_track({}, Kind::path);
  for (int frame = 0; frame <= 600; ++frame) {
    if (frame % period == 1) continue;
    partial_track.values.push_back(full_track.values[frame]);
    partial_track.times.push_back(0.04 * frame);
  }
  const HurstOptions options{.method = HurstMethod::likelihood};
  const HurstEstimate estimate = estimate_hurst(partial_track, options);
  CHECK(estimate.hurst ==
        within_abs(estimate_hurst(full_track, options).hurst, 2 * estimate.standard_error.value_or(NAN)));
}

TEST_CASE("an estimate does not depend on units, origin, kind or threads") {
  const Series noise = dense::draw_fgn_series(0.7, 211, 1)[0];
  Series prices(dense::as_path(transform_affinely(noise, 0.01, 0.003)).values, Kind::log_path);
  for (double& value : prices.values) value = std::exp(value);
  for (const HurstMethod method : hurst_methods) {
    CAPTURE(get_enum_name(method));
    const HurstEstimate expected = estimate_hurst(noise, {.method = method, .threads = 1});
    CHECK(estimate_hurst(noise, {.method = method, .threads = 3}).standard_error == expected.standard_error);
    for (const Series& equivalent :
         {transform_affinely(noise, 1e-15, 0), transform_affinely(noise, -1e300, 0),
          transform_affinely(noise, 1, 1e9), transform_affinely(dense::as_path(noise), 1, 1e9), prices}) {
      const HurstEstimate estimate = estimate_hurst(equivalent, {.method = method, .threads = 1});
      CHECK(estimate.hurst == within_abs(expected.hurst, 2e-6));
      CHECK(estimate.standard_error.value_or(NAN) == within_abs(expected.standard_error.value_or(NAN), 1e-5));
    }
  }
}

TEST_CASE("a series of the wrong kind gives an estimate at a bound and a warning with the cause") {
  const Series walk(dense::as_path(dense::draw_fgn_series(0.7, 300, 1)[0]).values, Kind::noise);
  Series alternating({}, Kind::path);
  for (int i = 0; i <= 100; ++i) alternating.values.push_back(i % 2);
  for (const HurstMethod method :
       {HurstMethod::whittle, HurstMethod::likelihood, HurstMethod::dfa, HurstMethod::variogram}) {
    const HurstEstimate estimate = estimate_hurst(walk, {.method = method});
    CHECK(estimate.at_bound);
    CHECK(estimate.hurst == within_abs(0.999, 0.004));
    CHECK_FALSE(estimate.standard_error);
    CHECK_THAT(estimate.warning.value_or(""),
               contains_substring("upper bound") && contains_substring("may be a path"));
  }
  CHECK_THAT(estimate_hurst(alternating).warning.value_or(""),
             contains_substring("lower bound") && contains_substring("may be a noise"));
  CHECK_THROWS_WITH(estimate_hurst(alternating, {.method = HurstMethod::variogram}),
                    contains_substring("repeats exactly"));
}

TEST_CASE("a degenerate series throws an error that names the cause") {
  Series line({}, Kind::path);
  for (int i = 0; i < 100; ++i) line.values.push_back(0.1 * i);
  for (const HurstMethod method : hurst_methods) {
    CHECK_THROWS_WITH(estimate_hurst({{1, 1, 1}, Kind::noise}, {.method = method}),
                      contains_substring("constant"));
    CHECK_THROWS_WITH(estimate_hurst({{1, 0}, Kind::noise}, {.method = method}),
                      contains_substring("too short"));
    CHECK_THROWS_WITH(estimate_hurst(line, {.method = method}), contains_substring("straight line"));
  }
  const Series short_series = dense::draw_fgn_series(0.5, 63, 1)[0];
  CHECK_THROWS_WITH(estimate_hurst(short_series, {.method = HurstMethod::dfa}),
                    contains_substring("at least 64 for dfa"));
  CHECK_THROWS_WITH(estimate_hurst(short_series, {.threads = -1}), contains_substring("threads"));
}

// The expected likelihood estimates come from dense algebra, and the Whittle estimates from R's longmemo,
// which normalises its objective differently and reports asymptotic standard errors.
TEST_CASE("the classic long-memory series have their known exponents", "[data]") {
  const auto directory = get_data_directory();
  if (!directory) return;
  struct ReferenceEstimates {
    const char* file;
    double exact, exact_error, whittle, whittle_error;
  };
  for (const ReferenceEstimates& expected :
       {ReferenceEstimates{"NileMin.csv", 0.83147, 0.0246, 0.8374, 0.0260},
        ReferenceEstimates{"NhemiTemp.csv", 0.82722, 0.0155, 0.8336, 0.0166},
        ReferenceEstimates{"ethernetTraffic.csv", 0.69134, 0.0098, 0.6912, 0.0104},
        ReferenceEstimates{"NBSdiff1kg.csv", 0.58050, 0.0348, 0.5886, 0.0377}}) {
    CAPTURE(expected.file);
    const Series series = read_second_column(*directory / expected.file);
    const HurstEstimate exact = estimate_hurst(series, {.method = HurstMethod::likelihood});
    CHECK(exact.hurst == within_abs(expected.exact, 5e-5));
    CHECK(exact.standard_error.value_or(NAN) == within_abs(expected.exact_error, 1e-4));
    const HurstEstimate whittle = estimate_hurst(series);
    CHECK(whittle.hurst == within_abs(expected.whittle, 0.0015));
    CHECK(whittle.standard_error.value_or(NAN) / expected.whittle_error == within_abs(1.025, 0.035));
    CHECK(detail::compute_whittle_standard_error(detail::FgnSpectrum(10'000), expected.whittle) *
              std::sqrt(1e4 / static_cast<double>(series.size())) ==
          within_abs(expected.whittle_error, 1e-4));
    CHECK_FALSE((exact.at_bound || whittle.at_bound || whittle.warning));
  }
  const Series video = read_second_column(*directory / "videoVBR.csv");
  for (const HurstMethod method : {HurstMethod::whittle, HurstMethod::likelihood}) {
    const HurstEstimate estimate = estimate_hurst(video, {.method = method});
    CHECK(estimate.at_bound);
    CHECK_THAT(estimate.warning.value_or(""),
               contains_substring("upper bound") && contains_substring("may be a path"));
  }
}
