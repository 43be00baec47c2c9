// Tests of `ConvNet` and its gradient against a direct implementation of its definition.
#include "memsde/nn/conv/conv_evaluator.hpp"
#include "memsde/nn/mlp_batch.hpp"
#include "support/catch.hpp"
#include "support/score_models.hpp"

using namespace memsde;

namespace {

/// Evaluates `network` with one direct sum for each output, without Winograd's transforms.
std::vector<double> evaluate_reference_conv_net(const ConvNet& network, const Eigen::VectorXd& input) {
  using Layer = detail::ConvLayer;
  const auto get_offset = [](const ImageShape& shape, Index i, Index j, Index c) {
    return (i * shape.width + j) * shape.channels + c;
  };
  const auto for_each_element = [](const ImageShape& shape, auto visit) {
    for (Index k = 0; k < shape.size(); ++k)
      visit(k / shape.channels / shape.width, k / shape.channels % shape.width, k % shape.channels);
  };
  const Index conditions = network.options().conditions;
  const Eigen::VectorXd modulation = evaluate(network.modulator(), input.head(conditions));
  const ImageShape& image = network.image();
  std::vector<std::vector<double>> tensors(1,
                                           std::vector<double>(network.layers().front().input_shape.size()));
  for_each_element(image, [&](Index i, Index j, Index c) {
    tensors[0][get_offset(network.layers().front().input_shape, i, j, c)] =
        input[conditions + get_offset(image, i, j, c)];
  });
  for (const Layer& layer : network.layers()) {
    const auto get_activation = [&](Index i, Index j, Index c) {
      if (i < 0 || j < 0 || i >= layer.input_shape.height || j >= layer.input_shape.width) return 0.0;
      const double x = tensors.back()[get_offset(layer.input_shape, i, j, c)];
      if (layer.modulation_offset == Layer::none) return x;
      const double squares = Eigen::VectorXd::Map(&tensors.back()[get_offset(layer.input_shape, i, j, 0)],
                                                  layer.input_shape.channels)
                                 .squaredNorm();
      const double z = (1 + modulation[layer.modulation_offset + c]) * x /
                           std::sqrt(1 + squares / static_cast<double>(layer.input_shape.channels)) +
                       modulation[layer.modulation_offset + layer.input_shape.channels + c];
      return z / (1 + std::exp(-z));
    };
    const double* const weights = &network.weights()[layer.weight_offset];
    const Index input_channels = layer.input_shape.channels;
    const Index output_channels = layer.output_shape.channels;
    std::vector<double> output = layer.residual_tensor == Layer::none
                                     ? std::vector<double>(layer.output_shape.size())
                                     : tensors[layer.residual_tensor];
    for_each_element(layer.output_shape, [&](Index i, Index j, Index o) {
      double& sum = output[get_offset(layer.output_shape, i, j, o)];
      if (layer.kind == Layer::Kind::convolution) {
        for_each_element({3, 3, input_channels}, [&](Index a, Index b, Index c) {
          sum += weights[((3 * a + b) * output_channels + o) * input_channels + c] *
                 get_activation(i + a - 1, j + b - 1, c);
        });
      } else if (layer.kind == Layer::Kind::down) {
        for_each_element({2, 2, input_channels}, [&](Index a, Index b, Index c) {
          sum += weights[(4 * o + 2 * a + b) * input_channels + c] * get_activation(2 * i + a, 2 * j + b, c);
        });
      } else {
        for (Index c = 0; c < input_channels; ++c)
          sum += weights[((i % 2 * 2 + j % 2) * output_channels + o) * input_channels + c] *
                 get_activation(i / 2, j / 2, c);
      }
    });
    tensors.push_back(output);
  }
  std::vector<double> result;
  for_each_element(image, [&](Index i, Index j, Index c) {
    result.push_back(tensors.back()[get_offset(network.layers().back().output_shape, i, j, c)]);
  });
  return result;
}

}  // namespace

TEST_CASE("ConvNet matches the direct reference, and its input gradient matches central differences") {
  const ImageShape shape = GENERATE(ImageShape{1, 1}, ImageShape{5, 9, 2}, ImageShape{14, 12});
  const ConvNet network = perturb_parameters(ConvNet(shape, {.widths = {3, 7, 4}, .middle_blocks = 1}));
  using V = Lanes<double>;
  const RowMatrix<double> inputs = draw_normal_matrix(V::size, network.inputs(), 1);
  const RowMatrix<double> bars = draw_normal_matrix(V::size, network.outputs(), 2);
  detail::ConvEvaluator<V> evaluator(network, true);
  std::vector<V> bar(network.outputs());
  for (Index j = 0; j < inputs.cols(); ++j)
    evaluator.inputs()[j] = detail::gather_lanes<V>(&inputs(0, j), inputs.cols(), V::size);
  for (Index j = 0; j < bars.cols(); ++j) bar[j] = detail::gather_lanes<V>(&bars(0, j), bars.cols(), V::size);
  const auto extract_lane = [](const V* values, Index count) {
    return Eigen::VectorXd(Eigen::VectorXd::NullaryExpr(count, [=](Index j) { return values[j].data()[1]; }));
  };
  const auto evaluate_reference = [&](const Eigen::VectorXd& x) {
    return Eigen::VectorXd(
        Eigen::VectorXd::Map(evaluate_reference_conv_net(network, x).data(), network.outputs()));
  };

  const Eigen::VectorXd x = inputs.row(1);
  CHECK(extract_lane(evaluator.forward(), network.outputs()).isApprox(evaluate_reference(x), 1e-11));
  evaluator.backpropagate(bar.data());
  const Eigen::VectorXd direction = draw_normal_matrix(1, x.size(), 3).transpose();
  const double difference =
      bars.row(1).dot(evaluate_reference(x + 1e-6 * direction) - evaluate_reference(x - 1e-6 * direction)) /
      2e-6;
  CHECK(extract_lane(evaluator.backpropagate(bar.data()), x.size()).dot(direction) ==
        Approx(difference).epsilon(1e-6));
}

TEST_CASE("ConvNet's output stays bounded when its hidden weights are scaled up") {
  ConvNet network = perturb_parameters(ConvNet({6, 6}, {.widths = {4, 4}}));

  detail::ConvEvaluator<Lanes<double>> evaluator(network, false);
  for (Index j = 0; j < network.inputs(); ++j) evaluator.inputs()[j] = std::sin(j);

  for (double& weight : network.parameters()[0].values.first(network.layers().back().weight_offset))
    weight *= 1000;
  evaluator.load(network);
  CHECK(Eigen::VectorXd::Map(evaluator.forward()->data(), 36 * Lanes<double>::size).cwiseAbs().maxCoeff() <
        10);
}

TEST_CASE("ConvNet throws for invalid shapes") {
  CHECK_THROWS_WITH(ConvNet({0, 4}), contains_substring("the height is 0"));
  CHECK_THROWS_WITH(ConvNet({1000, 1000}), contains_substring("the values in an image is 1000000"));
  CHECK_THROWS_WITH(ConvNet({4, 4}, {.widths = {}}), contains_substring("the number of widths is 0"));
  CHECK_THROWS_WITH(ConvNet({4, 4}, {.widths = {1024, 1024, 1024, 1024}}),
                    contains_substring("the number of weights"));
}
