// Evaluates a multilayer perceptron and its gradient on a matrix of samples.
#pragma once

#include <algorithm>
#include <span>

#include "memsde/nn/mlp_evaluator.hpp"

namespace memsde {
namespace detail {

/// Runs the forward pass on each block of `V::size` columns of `inputs`, and then calls
/// `visit(first_column, active_count, outputs)`.
template <class V, class Visit>
void evaluate_column_blocks(const Mlp& network, MlpEvaluator<V>& evaluator, const Eigen::MatrixXd& inputs,
                            Visit visit) {
  require(inputs.rows() == network.inputs(), "Mlp: the number of input rows", inputs.rows(),
          network.inputs());
  for (Index first_column = 0; first_column < inputs.cols(); first_column += V::size) {
    const Index active_count = std::min(V::size, inputs.cols() - first_column);
    for (Index i = 0; i < inputs.rows(); ++i) {
      evaluator.inputs()[i] = gather_lanes<V>(&inputs(i, first_column), inputs.rows(), active_count);
    }
    visit(first_column, active_count, evaluator.forward());
  }
}

}  // namespace detail

/// Returns the outputs of `network`, computed in precision `T`. Each column of `inputs` and of the result is
/// a sample.
template <std::floating_point T = double>
Eigen::MatrixXd evaluate(const Mlp& network, const Eigen::MatrixXd& inputs) {
  using V = Lanes<T>;
  detail::MlpEvaluator<V> evaluator(network, false);
  Eigen::MatrixXd outputs(network.outputs(), inputs.cols());
  detail::evaluate_column_blocks(
      network, evaluator, inputs, [&](Index first_column, Index active_count, const V* values) {
        for (Index i = 0; i < outputs.rows(); ++i) {
          detail::scatter_lanes(values[i], active_count, &outputs(i, first_column), outputs.rows());
        }
      });
  return outputs;
}

/// Adds to `gradient` the derivative of a loss with respect to the parameters, given `outputs_bar`, its
/// derivative with respect to the result of `evaluate`.
template <std::floating_point T = double>
void evaluate_vjp(const Mlp& network, const Eigen::MatrixXd& inputs, const Eigen::MatrixXd& outputs_bar,
                  std::span<double> gradient) {
  using V = Lanes<T>;
  const Index rows = network.outputs();
  detail::require(outputs_bar.rows() == rows && outputs_bar.cols() == inputs.cols(),
                  "evaluate_vjp: the size of outputs_bar", outputs_bar.size(), rows, " by ", inputs.cols());
  detail::require(std::ssize(gradient) == parameter_count(network), "evaluate_vjp: the size of gradient",
                  gradient.size(), parameter_count(network));
  detail::MlpEvaluator<V> evaluator(network, true);
  std::vector<V> bar(rows);
  detail::evaluate_column_blocks(
      network, evaluator, inputs, [&](Index first_column, Index active_count, const V*) {
        for (Index i = 0; i < rows; ++i)
          bar[i] = detail::gather_cotangents<V>(&outputs_bar(i, first_column), rows, active_count);
        evaluator.backward(bar.data());
      });
  evaluator.collect_gradient(gradient.data());
}

}  // namespace memsde
