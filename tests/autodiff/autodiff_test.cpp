// Tests of dual numbers and of the reverse-mode tape against central differences.
#include <utility>

#include "memsde/autodiff/tape.hpp"
#include "support/catch.hpp"
#include "support/lanes.hpp"

using memsde::Index;
using memsde::Lanes;

TEST_CASE("dual numbers match central differences") {
  using V = Lanes<double>;
  const auto function = [](const auto& x) {
    return sin(x) * exp(-x) / (2 + cos(x)) + tanh(x) * softplus(x) - sigmoid(3 * x) + pow(x, 3) +
           log(1 + x * x) * sqrt(abs(x) + 1) + min(x, 0.5) + pow(2 + x, x) + sqrt(max(x - 0.1, 0));
  };
  for (const double x : {-1.3, -0.2, 0.3, 2.0}) {
    const double difference =
        (get_last_lane(function(V(x + 1e-6))) - get_last_lane(function(V(x - 1e-6)))) / 2e-6;
    CHECK(get_last_lane(function(memsde::Dual<V>(x, 1)).tangent) == within_abs(difference, 1e-7));
  }
  CHECK(get_last_lane(softplus(memsde::Dual<V>(0, 1)).tangent) == within_abs(0.5, 1e-15));
  CHECK(get_last_lane(sigmoid(memsde::Dual<V>(0, 1)).tangent) == within_abs(0.25, 1e-15));
}

TEST_CASE("a tape matches central differences, even if an unselected branch is not finite") {
  using V = Lanes<double>;
  using Tape = memsde::detail::Tape<V>;
  using Number = memsde::Dual<V, Tape::Tangent>;
  const auto function = [](const auto& x, const auto& y) {
    auto sum = x * y - sin(x - y) / (3 + y * y);
    for (int i = 0; i < 20; ++i) sum += 0.1 * tanh(sum * x);
    return sum + where(x + y > 0, log(x + y) * y, x) + sqrt(max(x, 0) + max(y, 0)) + pow(2 + x, y);
  };
  Tape tape;
  for (const auto& [x, y] : {std::pair{-1.3, -0.4}, {-0.2, 0.7}, {0.3, -0.9}, {2.0, 0.1}}) {
    V x_bar = 10;
    V y_bar = 0;
    tape.start();
    const Tape::Tangent output_tangent =
        function(Number(x, tape.input(x_bar)), Number(y, tape.input(y_bar))).tangent;
    output_tangent.accumulate_cotangent(2);
    tape.backpropagate();
    tape.propagate_tangents(y_bar);
    CHECK(get_last_lane(2 * output_tangent.get_derivative(y_bar)) == within_abs(get_last_lane(y_bar), 1e-12));
    const auto evaluate_at = [&](double a, double b) { return get_last_lane(function(V(a), V(b))); };
    CHECK(get_last_lane(x_bar) ==
          within_abs(10 + (evaluate_at(x + 1e-6, y) - evaluate_at(x - 1e-6, y)) / 1e-6, 1e-7));
    CHECK(get_last_lane(y_bar) ==
          within_abs((evaluate_at(x, y + 1e-6) - evaluate_at(x, y - 1e-6)) / 1e-6, 1e-7));
  }
}
