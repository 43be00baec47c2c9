// Tests the `Piecewise` approximation of a network.
#include "memsde/solve/piecewise.hpp"

#include "memsde/noise/brownian.hpp"
#include "memsde/solve/gradient.hpp"
#include "support/catch.hpp"

using namespace memsde;

TEMPLATE_TEST_CASE("Cubic pieces meet their tolerance, and equal the network outside their range", "", float,
                   double) {
  using V = Lanes<TestType>;
  const auto seed = GENERATE(as<std::uint64_t>{}, 1, 2, 3);
  const Mlp network({1, 20, 20, 1}, {.output = seed == 2 ? Activation::exp : Activation::identity,
                                     .input_scale = seed == 3 ? 9.0 : 1.0,
                                     .seed = seed});
  const Piecewise field(network, -3.1, 4.7, 1e-7);
  Piecewise<>::Evaluator<V> evaluator(field, false);
  const Eigen::MatrixXd inputs = Eigen::RowVectorXf::LinSpaced(3001 * V::size, -6, 6).template cast<double>();
  const Eigen::MatrixXd exact = evaluate(network, inputs);
  const Eigen::MatrixXd rounded = evaluate<TestType>(network, inputs);
  double max_error = 0;
  Index outside_mismatch_count = 0;
  for (Index first = 0; first < 3001; ++first) {
    const V values = evaluator(detail::gather_lanes<V>(&inputs(first), 3001, V::size))[0];
    for (Index lane = 0, i = first; lane < V::size; ++lane, i += 3001) {
      if (inputs(i) >= -3.1 && inputs(i) <= 4.7)
        max_error =
            std::max(max_error, std::abs(values.data()[lane] - exact(i)) / std::max(1.0, std::abs(exact(i))));
      if (std::abs(inputs(i)) > 5 && values.data()[lane] != rounded(i)) ++outside_mismatch_count;
    }
  }
  CHECK(max_error < (std::is_same_v<TestType, float> ? 4e-7 : 1e-7));
  CHECK(outside_mismatch_count == 0);
}

TEST_CASE("Cubic pieces approximate a network's paths and the gradient in the initial state") {
  const Mlp drift({1, 8, 1}, {.seed = 4});
  const Grid grid = Grid::uniform(0, 1, 50);
  const auto loss = [](const Paths<double>& paths, Paths<double>& paths_bar) {
    paths_bar.values.setOnes();
    return paths.values.sum();
  };
  const Gradient exact = gradient(Sde{drift, 1.0, BrownianNoise{}}, 0.3, grid, loss, {.paths = 20});
  const Gradient approximate =
      gradient(Sde{Piecewise(drift, -1, 1, 1e-10), 1.0, BrownianNoise{}}, 0.3, grid, loss, {.paths = 20});
  CHECK(approximate.value == within_abs(exact.value, 1e-6));
  CHECK(approximate.initial_state[0] == Approx(exact.initial_state[0]).epsilon(1e-6));

  CHECK_THROWS_WITH(Piecewise(Mlp({2, 4, 1}), 0, 1), contains_substring("from 2 inputs"));
  CHECK_THROWS_WITH(Piecewise(drift, 1, 1), contains_substring("upper is 1"));
  CHECK_THROWS_WITH(Piecewise(drift, -1e9, 1e9), contains_substring("65536 pieces"));
  CHECK_THROWS_WITH(simulate(Sde{Piecewise(drift, 0, 1), 1.0, BrownianNoise{}}, std::array{0.0, 0.0}, grid),
                    contains_substring("the size of the state is 2"));
}
