// Tests of scrambled Sobol points and of the Brownian bridge.
#include "memsde/random/sobol.hpp"

#include <numbers>
#include <set>

#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

/// Returns one `coordinate` of `count` paths from `first`, mapped from normals back to (0, 1).
template <class T>
std::vector<double> draw_sobol_uniforms(const detail::SobolPoints& points, Index first, Index count,
                                        Index coordinate) {
  std::vector<double> values;
  for (Index offset = 0; offset < count; offset += Lanes<T>::size) {
    const Index active_count = std::min(Lanes<T>::size, count - offset);
    const auto normals = points.draw_normal<Lanes<T>>(first + offset, active_count, coordinate);
    for (Index lane = 0; lane < active_count; ++lane) {
      values.push_back(std::erfc(-normals.data()[lane] / std::numbers::sqrt2) / 2);
    }
  }
  return values;
}

}  // namespace

TEST_CASE("Sobol's direction numbers are those of SciPy") {
  CHECK(detail::compute_sobol_directions(0)[4] == 1U << 27U);
  CHECK(detail::compute_sobol_directions(1)[9] == 3233808384U);
  CHECK(detail::compute_sobol_directions(6)[2] == 2684354560U);
  CHECK(detail::compute_sobol_directions(40)[17] == 1834795008U);
  CHECK(detail::compute_sobol_directions(1000)[29] == 1107251980U);
  CHECK(detail::compute_sobol_directions(3666)[20] == 637573120U);
}

TEST_CASE("each scramble of the first two coordinates has one point in every elementary interval") {
  constexpr int bits = 8;
  const detail::SobolPoints points(1 << bits, 2, 5);
  for (const Index first : {0, 3 << bits}) {
    const std::vector<double> x = draw_sobol_uniforms<double>(points, first, 1 << bits, 0);
    const std::vector<double> y = draw_sobol_uniforms<double>(points, first, 1 << bits, 1);
    for (int x_bits = 0; x_bits <= bits; ++x_bits) {
      std::set<int> occupied_cells;
      for (std::size_t i = 0; i < x.size(); ++i) {
        occupied_cells.insert(static_cast<int>(std::ldexp(x[i], x_bits)) << bits |
                              static_cast<int>(std::ldexp(y[i], bits - x_bits)));
      }
      CHECK(occupied_cells.size() == x.size());
    }
    CHECK(draw_sobol_uniforms<float>(points, first + 37, 1, 1)[0] == within_abs(y[37], 1e-6));
  }
}

TEST_CASE("hash-based scrambling has the variance of Owen's scrambling") {
  // Owen's scrambling leaves each point independent and uniform in its stratum. A random shift alone has n
  // times the variance.
  constexpr Index n = 64;
  constexpr Index scramble_count = 2000;
  const std::vector<double> x =
      draw_sobol_uniforms<double>(detail::SobolPoints(n, 8, 1), 0, n * scramble_count, 7);
  double second_moment = 0;
  double fourth_moment = 0;
  for (Index scramble = 0; scramble < scramble_count; ++scramble) {
    double error = 0;
    for (Index i = 0; i < n; ++i) error += (x[scramble * n + i] - 0.5) * std::sqrt(12 * n);
    second_moment += error * error / scramble_count;
    fourth_moment += std::pow(error, 4) / scramble_count;
  }
  CHECK(second_moment == within_abs(1, 0.15));
  CHECK(fourth_moment / (second_moment * second_moment) < 4);
}

TEST_CASE("the bridge preserves independence, and its first normal sets the end point") {
  using V = Lanes<double>;
  const Grid grid = dense::make_irregular_grid(23, 2);
  const Index knot_count = GENERATE(1, 6, 23);
  detail::BrownianBridge<double> bridge(grid, knot_count);
  std::vector<std::vector<V>> responses;
  for (Index input = 0; input < knot_count + grid.steps(); ++input) {
    std::vector<V> normals(grid.steps() + knot_count, V(0));
    normals[(input + grid.steps()) % std::ssize(normals)] = 1;
    bridge.condition_on_knots(&normals[grid.steps()], normals.data());
    double end_value = 0;
    for (Index k = 0; k < grid.steps(); ++k) end_value += std::sqrt(grid.step(k)) * normals[k].data()[0];
    CHECK(end_value == within_abs(input == 0 ? std::sqrt(grid.end()) : 0, 1e-12));
    responses.push_back(normals);
  }
  for (Index i = 0; i < grid.steps(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      double covariance = 0;
      for (const std::vector<V>& response : responses) covariance += (response[i] * response[j]).data()[0];
      CHECK(covariance == within_abs(i == j ? 1 : 0, 1e-12));
    }
  }
}

TEST_CASE("Sobol's arguments are checked") {
  CHECK_THROWS_WITH(Sobol(1000), contains_substring("points is 1000, but must be a power of two"));
  CHECK_THROWS_WITH(Sobol(64, 0), contains_substring("knots is 0, but must be from 1 to 3667"));
  CHECK_THROWS_WITH(detail::BlockNormals<double>(Sobol(64), Grid::uniform(0, 1, 3'000'000), 2, 0),
                    contains_substring("steps times noises is 6000000"));
}
