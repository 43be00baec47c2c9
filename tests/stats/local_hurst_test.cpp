// Tests the sliding-window estimator of the Hurst exponent.
#include "memsde/stats/local_hurst.hpp"

#include "support/catch.hpp"
#include "support/fgn.hpp"

using namespace memsde;

TEST_CASE("each local estimate equals its window's variation ratio, also after much larger values") {
  Series path = dense::as_path(dense::draw_fgn_series(0.5, 200, 1)[0]);
  for (int i = 0; i <= 200; ++i) {
    path.values[i] = i == 0 ? 0 : path.values[i] * (i < 50 ? 1e8 : 1);
    path.times.push_back(1900 + 0.25 * i);
  }
  const LocalHurst local = local_hurst(path, {.window = 40});
  REQUIRE(local.hurst.size() == 161);
  const std::vector<double>& x = path.values;
  for (int first = 0; first <= 160; ++first) {
    double lag1_variation = 0;
    double lag2_variation = 0;
    for (int i = first + 2; i <= first + 38; ++i) {
      lag1_variation += std::pow(x[i + 1] - 2 * x[i] + x[i - 1], 2);
      lag2_variation += std::pow(x[i + 2] - 2 * x[i] + x[i - 2], 2);
    }
    const double ratio = std::log2(lag2_variation / lag1_variation) / 2;
    CHECK(local.hurst[first] == within_abs(std::clamp(ratio, 0.001, 0.999), 1e-9));
    CHECK(local.at_bound[first] == (ratio < 0.005 || ratio > 0.995));
    CHECK(local.times[first] == path.times[first + 20]);
  }
}

TEST_CASE("local estimates follow a change of exponent, and smoothing averages them") {
  Series series = dense::draw_fgn_series(0.25, 700, 1)[0];
  const Series second_half = dense::draw_fgn_series(0.75, 700, 1, 2)[0];
  series.values.insert(series.values.end(), second_half.values.begin(), second_half.values.end());
  const LocalHurst raw = local_hurst(series, {.window = 500});
  const LocalHurst smooth = local_hurst(series, {.window = 500, .smoothing = 10});
  CHECK(raw.times.front() == 249.5);
  CHECK(smooth.hurst[100] == within_abs(0.25, 0.15));
  CHECK(smooth.hurst[800] == within_abs(0.75, 0.15));
  CHECK(smooth.hurst[100] == within_abs(std::accumulate(&raw.hurst[90], &raw.hurst[111], 0.0) / 21, 1e-12));
  CHECK(smooth.hurst[1] == within_abs(std::accumulate(raw.hurst.data(), &raw.hurst[3], 0.0) / 3, 1e-12));
  CHECK(smooth.hurst.back() == within_abs(raw.hurst.back(), 1e-12));
  for (double& value : series.values) value = (value + 1e9) * 1e-15;
  CHECK(local_hurst(series, {.window = 500}).hurst[100] == within_abs(raw.hurst[100], 1e-6));
}

TEST_CASE("a local standard error matches the RMSE of the estimate") {
  const double hurst = GENERATE(0.3, 0.7);
  const Index smoothing = GENERATE(0, 30, 100);
  double mean_squared_error = 0;
  double mean_standard_error = 0;
  for (const Series& series : dense::draw_fgn_series(hurst, 300, 400)) {
    const LocalHurst local = local_hurst(series, {.window = 100, .smoothing = smoothing});
    mean_squared_error += std::pow(local.hurst[100] - hurst, 2) / 400;
    mean_standard_error += local.standard_error[100] / 400;
  }
  CAPTURE(hurst, smoothing);
  CHECK(mean_standard_error / std::sqrt(mean_squared_error) == within_abs(1, 0.12));
}

TEST_CASE("local_hurst throws for invalid windows, constant segments and uneven times") {
  Series path = dense::as_path(dense::draw_fgn_series(0.5, 100, 1)[0]);
  CHECK(local_hurst(path, {.window = 100}).times == std::vector{50.0});
  CHECK_THROWS_WITH(local_hurst(path, {.window = 101}), contains_substring("window is 101"));
  CHECK_THROWS_WITH(local_hurst(path, {.window = 15}), contains_substring("at least 16"));
  CHECK_THROWS_WITH(local_hurst(path, {.smoothing = -1}), contains_substring("smoothing is -1"));
  std::fill_n(path.values.begin(), 30, 1.0);
  CHECK_THROWS_WITH(local_hurst(path, {.window = 20}),
                    contains_substring("constant or a straight line around time 10"));
  for (int i = 0; i <= 100; ++i) path.times.push_back(i * i);
  CHECK_THROWS_WITH(local_hurst(path), contains_substring("uneven"));
}
