// Tests of the elementary functions of `Lanes`, and of the transpose kernel.
#include "memsde/simd/elementary_functions.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "memsde/noise/brownian.hpp"
#include "memsde/solve/simulate.hpp"
#include "support/catch.hpp"
#include "support/lanes.hpp"

using memsde::Index;
using memsde::Lanes;

namespace {

/// Equality that distinguishes the signs of zero and treats all NaNs as equal.
bool is_same_number(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace

TEMPLATE_TEST_CASE("elementary functions of lanes have small relative errors", "", float, double) {
  using V = Lanes<TestType>;
  const auto max_error_in_epsilons = [](auto function, auto reference) {
    double max_error = 0;
    for (int i = -4000; i <= 4000; ++i) {
      const auto x = static_cast<TestType>(std::copysign(60 * std::exp(-std::abs(i) * 0.006), i));
      const long double expected = reference(static_cast<long double>(x));
      const auto error = static_cast<double>(std::abs((get_last_lane(function(V(x))) - expected) / expected));
      if (!(error <= max_error)) max_error = error;
    }
    return max_error / std::numeric_limits<TestType>::epsilon();
  };
  CHECK(max_error_in_epsilons([](const V& x) { return tanh(x); }, [](auto x) { return std::tanh(x); }) < 5);
  CHECK(max_error_in_epsilons([](const V& x) { return sigmoid(x); },
                              [](auto x) { return 1 / (1 + std::exp(-x)); }) < 5);
  CHECK(max_error_in_epsilons([](const V& x) { return softplus(x); },
                              [](auto x) { return std::log1p(std::exp(x)); }) < 5);
  CHECK(max_error_in_epsilons([](const V& x) { return pow(x, -3); }, [](auto x) { return 1 / (x * x * x); }) <
        5);
  CHECK(max_error_in_epsilons([](const V& x) { return pow(abs(x), 0.7); },
                              [](auto x) { return std::pow(std::abs(x), 0.7); }) < 30);
}

TEMPLATE_TEST_CASE("elementary functions of lanes handle special values as scalar functions do", "", float,
                   double) {
  using V = Lanes<TestType>;
  CHECK(std::isnan(get_last_lane(tanh(V(NAN)))));
  CHECK(std::isnan(get_last_lane(max(V(NAN), 0))));
  CHECK(std::isnan(get_last_lane(pow(V(-1), 0.5))));
  CHECK(std::isnan(get_last_lane(sqrt(V(-1)))));
  CHECK(get_last_lane(tanh(V(INFINITY))) == within_abs(1, 3 * std::numeric_limits<TestType>::epsilon()));
  for (const double x : {0.2, 3.0, 18.6, 30.0})
    CHECK(get_last_lane(tanh(V(-x))) == -get_last_lane(tanh(V(x))));
  CHECK(get_last_lane(tanh(Lanes<double>(-18.6))) >= -1);
  CHECK(get_last_lane(tanh(V(0))) == 0);
  CHECK(get_last_lane(pow(V(0), 0.5)) == 0);
  CHECK(get_last_lane(pow(V(-2), 3)) == -8);
  CHECK(get_last_lane(softplus(V(1e4))) == 1e4);
  CHECK(get_last_lane(where(V(2) > 1, 5, V(7))) == 5);
  for (const double x : {-1.0, 0.5, 2.0}) {
    const auto is_inside = V(x) > 0 && V(x) < 1;
    CHECK(get_last_lane(where(is_inside, 1, 0)) == (x == 0.5 ? 1 : 0));
    CHECK(get_last_lane(where(!is_inside, 1, 0)) == get_last_lane(where(V(x) <= 0 || V(x) >= 1, 1, 0)));
  }
}

TEMPLATE_TEST_CASE("sqrt of lanes is the IEEE square root", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  std::vector<TestType> arguments{0,
                                  -TestType{0},
                                  -1,
                                  Limits::denorm_min(),
                                  Limits::min(),
                                  Limits::max(),
                                  Limits::infinity(),
                                  Limits::quiet_NaN()};
  for (int i = 1; i <= 1000; ++i) arguments.push_back(static_cast<TestType>(i));
  for (const TestType x : arguments) {
    CAPTURE(x);
    REQUIRE(is_same_number(get_last_lane(sqrt(Lanes<TestType>(x))), std::sqrt(x)));
  }
}

TEMPLATE_TEST_CASE("a lane's result does not depend on the other lanes", "", float, double) {
  using V = Lanes<TestType>;
  const auto count_mismatches = [](V (*function)(const V&)) {
    int mismatch_count = 0;
    for (const double neighbour : {0.0, 20.0, -100.0, 800.0, 1e6, 1e20, double{INFINITY}, double{NAN}}) {
      for (int i = -500; i <= 500; ++i) {
        const auto x = static_cast<TestType>(std::sinh(0.0147 * i));  // from −778 to 778
        V mixed = neighbour;
        mixed.data()[V::size - 1] = x;
        if (!is_same_number(get_last_lane(function(mixed)), get_last_lane(function(V(x))))) ++mismatch_count;
      }
    }
    return mismatch_count;
  };
  CHECK(count_mismatches([](const V& x) { return sin(x); }) == 0);
  CHECK(count_mismatches([](const V& x) { return cos(x); }) == 0);
  CHECK(count_mismatches([](const V& x) { return exp(x); }) == 0);
  CHECK(count_mismatches([](const V& x) { return log(x); }) == 0);
  CHECK(count_mismatches([](const V& x) { return sqrt(x); }) == 0);
  CHECK(count_mismatches([](const V& x) { return tanh(x); }) == 0);
  CHECK(count_mismatches([](const V& x) { return pow(x, 0.7); }) == 0);
  CHECK(count_mismatches([](const V& x) { return sigmoid(x); }) == 0);
  CHECK(count_mismatches([](const V& x) { return softplus(x); }) == 0);
}

TEST_CASE("a path with a sine drift has the same bits alone as in a batch") {
  using namespace memsde;
  const Sde model{[](auto, const auto& x) { return -sin(x); }, 5.0, BrownianNoise{}};
  const Grid grid = Grid::uniform(0, 10, 200);
  const auto batch = simulate(model, 0.0, grid, {.paths = 256}, KeepPaths{}, Euler{});
  for (Index path = 0; path < 256; ++path) {
    const auto replayed = simulate(model, 0.0, grid, {.first_path = path}, KeepPaths{}, Euler{});
    REQUIRE((replayed.values.row(0) == batch.values.row(path)));
  }
}

TEMPLATE_TEST_CASE("transpose writes every entry of the block and nothing outside it", "", float, double) {
  constexpr Index stride = 41;
  std::vector<TestType> source(stride * stride);
  std::ranges::iota(source, 1);
  for (const Index rows : {1, 7, 16, 35}) {
    for (const Index columns : {1, 8, 19, 32}) {
      std::vector<TestType> destination(source.size());
      std::vector<TestType> expected(source.size());
      for (Index i = 0; i < rows * columns; ++i) {
        expected[i % columns * stride + i / columns] = source[i / columns * stride + i % columns];
      }
      memsde::detail::transpose(source.data(), stride, rows, columns, destination.data(), stride);
      CHECK(destination == expected);
    }
  }
}
