// Tests of the bits, distribution and independence of `Normals`.
#include "memsde/random/normals.hpp"

#include <algorithm>
#include <vector>

#include "support/catch.hpp"

using memsde::Index;
using memsde::Normals;

namespace {

/// Returns the first `step_count` normals of one path.
template <class T = double>
std::vector<T> draw_path_normals(std::uint64_t seed, Index stream, Index path, Index step_count) {
  std::vector<T> values(step_count);
  Normals(seed, stream).draw_along_path(path, 0, step_count, values.data());
  return values;
}

/// Returns the absolute correlation of `a` and `b` at `lag`, in standard errors. `power` is 1 for the values
/// and 2 for their squares.
double compute_correlation_z_score(const std::vector<double>& a, const std::vector<double>& b,
                                   std::size_t lag, int power) {
  const double mean = power == 1 ? 0 : 1;
  double sum = 0;
  for (std::size_t i = lag; i < a.size(); ++i)
    sum += (std::pow(a[i], power) - mean) * (std::pow(b[i - lag], power) - mean);
  return std::abs(sum) / power / std::sqrt(a.size());
}

}  // namespace

TEST_CASE("normals are Box-Muller transforms of Threefry's words") {
  const std::uint64_t seed = 0x0000'0005'0000'0009;
  const Index path = (Index{3} << 32) + 37;
  const std::vector<double> actual = draw_path_normals(seed, 2, path, 4000);
  double max_error = 0;
  for (std::uint32_t step = 0; step < actual.size(); ++step) {
    const auto words = threefry4x32_R(13, {{37, step / 4, 2, 3}}, {{9, 5, 0, 0}});
    const double uniform = (static_cast<std::int32_t>(words.v[step & 2U]) + 0.5) * 0x1p-31;
    const double angle = static_cast<std::int32_t>(words.v[(step & 2U) + 1]) * 0x1p-32 * std::numbers::pi;
    const double radius = std::copysign(std::sqrt(-2 * std::log(std::abs(uniform))), uniform);
    max_error = std::max(
        max_error, std::abs(actual[step] - radius * (step % 2 == 0 ? std::cos(angle) : std::sin(angle))));
  }
  CHECK(max_error < 1e-14);
}

TEMPLATE_TEST_CASE("a path's normals are the same when vectorised over time and over paths", "", float,
                   double) {
  using V = memsde::Lanes<TestType>;
  std::vector<V> lane_normals(600);
  Normals(0, 1).draw_across_paths(36, 2, 8, 600, lane_normals.data());
  const std::vector<TestType> path_normals = draw_path_normals<TestType>(0, 1, 37, 608);
  for (std::size_t k = 0; k < lane_normals.size(); ++k) {
    REQUIRE(lane_normals[k].data()[1] == path_normals[k + 8]);
    REQUIRE(lane_normals[k].data()[V::size - 1] == path_normals[k + 8]);
  }
}

TEST_CASE("normals pass the Kolmogorov test, and float agrees with double") {
  constexpr Index count = 1'000'000;
  std::vector<double> values = draw_path_normals(0, 0, 0, count);
  const std::vector<float> float_values = draw_path_normals<float>(0, 0, 0, count);
  double mean_squared_difference = 0;
  for (Index i = 0; i < count; ++i)
    mean_squared_difference += std::pow(values[i] - float_values[i], 2) / count;
  CHECK(std::sqrt(mean_squared_difference) < 1e-6);

  std::ranges::sort(values);
  double ks_statistic = 0;
  for (Index i = 0; i < count; ++i) {
    ks_statistic = std::max(ks_statistic, std::abs(std::erfc(-values[i] / std::numbers::sqrt2) / 2 -
                                                   (static_cast<double>(i) + 0.5) / count));
  }
  CHECK(ks_statistic * std::sqrt(count) < 1.95);  // the 99.9% quantile of the Kolmogorov distribution
  const auto tail_count = std::ranges::count_if(values, [](double x) { return std::abs(x) > 4; });
  CHECK(static_cast<double>(tail_count) == within_abs(63.3, 30));
}

TEST_CASE("adjacent steps, paths, streams and seeds are independent") {
  const std::vector<double> reference = draw_path_normals(0, 0, 0, 200'000);
  for (const int power : {1, 2}) {
    for (const std::size_t lag : {1, 2, 3, 4, 8})
      CHECK(compute_correlation_z_score(reference, reference, lag, power) < 4);
    CHECK(compute_correlation_z_score(reference, draw_path_normals(1, 0, 0, 200'000), 0, power) < 4);
    CHECK(compute_correlation_z_score(reference, draw_path_normals(0, 1, 0, 200'000), 0, power) < 4);
    CHECK(compute_correlation_z_score(reference, draw_path_normals(0, 0, 1, 200'000), 0, power) < 4);
    CHECK(compute_correlation_z_score(draw_path_normals(1, 0, 0, 200'000),
                                      draw_path_normals(0, 0, 1, 200'000), 0, power) < 4);
  }
}
