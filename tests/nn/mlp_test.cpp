// Tests of `Mlp` and its gradient against a dense reference implementation.
#include "memsde/nn/mlp_batch.hpp"
#include "memsde/solve/gradient_check.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

namespace {

double apply_reference_activation(Activation activation, double x) {
  const std::array values{
      x, std::tanh(x), std::max(x, 0.0), std::log1p(std::exp(x)), 1 / (1 + std::exp(-x)), std::exp(x)};
  return values.at(static_cast<std::size_t>(activation));
}

/// Evaluates `network` with Eigen's matrix products and scalar activations.
Eigen::MatrixXd evaluate_reference_mlp(const Mlp& network, const Eigen::MatrixXd& inputs) {
  Eigen::MatrixXd values = network.options().input_scale * inputs;
  for (Index layer = 0; layer < network.layers(); ++layer) {
    const Index rows = network.sizes()[layer + 1];
    const Eigen::Map<const RowMatrix<double>> weights(network.weights(layer).data(), rows, values.rows());
    values = weights.lazyProduct(values).eval();
    for (Index i = 0; i < values.size(); ++i) {
      values(i) =
          apply_reference_activation(network.activation(layer), values(i) + network.biases(layer)[i % rows]);
    }
  }
  return values;
}

}  // namespace

TEST_CASE("networks of any shape match the dense reference") {
  std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed): the test must be reproducible
  for (unsigned trial = 0; trial < 60; ++trial) {
    std::vector<Index> sizes(2 + trial % 4);
    for (Index& size : sizes) size = 1 + static_cast<Index>(engine() % 35);
    const Mlp network(sizes, {.activation = static_cast<Activation>(trial % 5),
                              .output = static_cast<Activation>(trial % 6),
                              .input_scale = 0.5,
                              .seed = trial});
    const Eigen::MatrixXd inputs = dense::draw_random_matrix(sizes.front(), 1 + trial, trial);
    const Eigen::MatrixXd expected = evaluate_reference_mlp(network, inputs);
    CAPTURE(sizes);
    CHECK(dense::max_abs_difference(evaluate(network, inputs), expected) < 1e-13 * (1 + expected.norm()));
    CHECK(dense::max_abs_difference(evaluate<float>(network, inputs), expected) <
          2e-6 * (1 + expected.norm()));
  }
}

TEST_CASE("a network's gradient matches central differences of the dense reference") {
  const auto activation =
      GENERATE(Activation::tanh, Activation::relu, Activation::softplus, Activation::sigmoid);
  const auto sizes =
      GENERATE(std::vector<Index>{0, 2}, std::vector<Index>{1, 1}, std::vector<Index>{3, 7, 13, 2});
  Mlp network(sizes, {.activation = activation, .output = Activation::exp, .input_scale = 0.7, .seed = 3});
  // The sample count exceeds the tape's capacity and is not a multiple of the lane count.
  const Eigen::MatrixXd inputs = dense::draw_random_matrix(sizes.front(), 301, 1);
  const Eigen::MatrixXd bar = dense::draw_random_matrix(sizes.back(), 301, 2);
  Eigen::VectorXd gradient = Eigen::VectorXd::Zero(parameter_count(network));
  Eigen::VectorXd float_gradient = gradient;
  evaluate_vjp(network, inputs, bar, std::span(gradient.data(), gradient.size()));
  evaluate_vjp<float>(network, inputs, bar, std::span(float_gradient.data(), float_gradient.size()));
  const Eigen::MatrixXd baseline =
      evaluate_reference_mlp(network, inputs);  // subtracted to reduce rounding error
  const auto loss = [&](const Eigen::VectorXd& parameters) {
    set_parameters(network, parameters);
    return (evaluate_reference_mlp(network, inputs) - baseline).cwiseProduct(bar).sum();
  };
  // For ReLU, the step must be too short to cross a non-differentiable point.
  const double step = activation == Activation::relu ? 3e-6 : 1e-4;
  const GradientCheck check = check_gradient(loss, get_parameters(network), gradient, {.step = step});
  INFO(check.message);
  CHECK(check.passed);
  CHECK(dense::max_abs_difference(float_gradient, gradient) < 1e-5 * gradient.norm());
}

TEST_CASE("a network initialised to a constant has a non-zero gradient") {
  const Mlp network = Mlp({1, 5, 1}).start_at(2);
  const Eigen::MatrixXd inputs = dense::draw_random_matrix(1, 9, 1);
  CHECK(dense::max_abs_difference(evaluate(network, inputs), Eigen::MatrixXd::Constant(1, 9, 2)) == 0);
  std::vector<double> gradient(16);
  evaluate_vjp(network, inputs, inputs, gradient);
  CHECK(gradient[10] != 0);
  CHECK(parameter_names(network)[10] == "layer1.weights[0]");
}

TEST_CASE("Mlp's errors name the invalid argument") {
  CHECK_THROWS_WITH(Mlp({3}), contains_substring("the number of sizes is 1"));
  CHECK_THROWS_WITH(Mlp({1, 0, 1}), contains_substring("a layer's size is 0"));
  CHECK_THROWS_WITH(Mlp({1, 60'000, 60'000, 1}), contains_substring("the number of parameters"));
  CHECK_THROWS_WITH(evaluate(Mlp({2, 1}), Eigen::MatrixXd::Zero(3, 1)),
                    contains_substring("input rows is 3, but must be 2"));
  Mlp network({1, 1});
  CHECK_THROWS_WITH(set_parameters(network, Eigen::VectorXd::Zero(3)),
                    contains_substring("is 3, but must be 2"));
  CHECK_THROWS_WITH(network.biases(1), contains_substring("layer is 1"));
}
