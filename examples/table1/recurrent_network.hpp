// A vanilla RNN that generates a series, with backpropagation through time:
//   r[k] = mean + exp(log_scale)·ε[k],   (mean, log_scale) = V·(h[k], 1),
//   h[k + 1] = tanh(W·(h[k], 1, r[k])).
#pragma once

#include <memsde/core/eigen_serial_scope.hpp>
#include <memsde/nn/mlp.hpp>
#include <vector>

namespace table1 {

using memsde::Index;

struct RecurrentNetwork {
  Index hidden;
  /// W and then V, each with the weights of one output together.
  std::vector<double> weights;

  /// V starts at zero, which gives standard white noise.
  RecurrentNetwork(Index units, std::uint64_t seed) : hidden(units) {
    const memsde::Mlp random({hidden + 2, hidden}, {.seed = seed});
    // Halving the initial weights makes the recurrence contractive, so that its gradients stay bounded.
    for (const double weight : random.weights(0)) weights.push_back(weight / 2);
    weights.resize(weights.size() + 2 * (hidden + 1));
  }

  std::span<double> parameters() { return weights; }
};

/// A batch of paths through the network. Its arguments and results have a row for each path and a column for
/// each step.
template <class T>
class RecurrentPass {
 public:
  using Matrix = Eigen::MatrixX<T>;
  using Array = Eigen::ArrayXX<T>;

  explicit RecurrentPass(const RecurrentNetwork& network)
      : hidden_(network.hidden),
        recurrence_(Eigen::MatrixXd::Map(network.weights.data(), hidden_ + 2, hidden_).template cast<T>()),
        readout_(
            Eigen::MatrixXd::Map(&network.weights[recurrence_.size()], hidden_ + 1, 2).template cast<T>()) {}

  /// Returns the values that `normals` generate. If `tape` is not null, it receives the inputs of each step.
  Array generate(const Array& normals, Matrix* tape = nullptr) {
    Array values(normals.rows(), normals.cols());
    run(normals.rows(), normals.cols(), tape, [&](Index k) {
      values.col(k) = means_.col(k) + scales_.col(k) * normals.col(k);
      return values.col(k);
    });
    return values;
  }

  /// Runs the network on observed `values` instead of on its own draws.
  void run_teacher_forced(const Array& values) {
    run(values.rows(), values.cols(), nullptr, [&](Index k) { return values.col(k); });
  }

  /// The conditional mean and standard deviation of each value in the last run.
  const Array& means() const { return means_; }
  const Array& scales() const { return scales_; }

  /// Returns the gradient in the weights, given `values_bar` and the `normals` and `tape` of the last
  /// `generate`.
  Eigen::VectorXd backward(const Array& normals, const Matrix& tape, const Array& values_bar) const {
    const memsde::detail::EigenSerialScope serial;
    const Index paths = normals.rows();
    Matrix recurrence_bar = Matrix::Zero(hidden_ + 2, hidden_);
    Matrix readout_bar = Matrix::Zero(hidden_ + 1, 2);
    Matrix sums_bar = Matrix::Zero(paths, hidden_);  // in the argument of the tanh that ends the step
    Matrix inputs_bar(paths, hidden_ + 2);
    Matrix outputs_bar(paths, 2);
    for (Index k = normals.cols() - 1; k >= 0; --k) {
      const auto inputs = tape.middleCols(k * (hidden_ + 2), hidden_ + 2);
      recurrence_bar.noalias() += inputs.transpose() * sums_bar;
      inputs_bar.noalias() = sums_bar * recurrence_.transpose();
      outputs_bar.col(0) = values_bar.col(k).matrix() + inputs_bar.col(hidden_ + 1);
      outputs_bar.col(1) = outputs_bar.col(0).array() * scales_.col(k) * normals.col(k);
      readout_bar.noalias() += inputs.leftCols(hidden_ + 1).transpose() * outputs_bar;
      inputs_bar.leftCols(hidden_ + 1).noalias() += outputs_bar * readout_.transpose();
      sums_bar = inputs_bar.leftCols(hidden_).array() * (1 - inputs.leftCols(hidden_).array().square());
    }
    Eigen::VectorX<T> gradient(recurrence_bar.size() + readout_bar.size());
    gradient << recurrence_bar.reshaped(), readout_bar.reshaped();
    return gradient.template cast<double>();
  }

 private:
  template <class ValuesAt>
  void run(Index paths, Index steps, Matrix* tape, ValuesAt values_at) {
    const memsde::detail::EigenSerialScope serial;
    means_.resize(paths, steps);
    scales_.resize(paths, steps);
    if (tape != nullptr) tape->resize(paths, steps * (hidden_ + 2));
    Matrix inputs = Matrix::Zero(paths, hidden_ + 2);
    inputs.col(hidden_).setOnes();
    Matrix outputs(paths, 2);
    Matrix sums(paths, hidden_);
    for (Index k = 0; k < steps; ++k) {
      outputs.noalias() = inputs.leftCols(hidden_ + 1) * readout_;
      means_.col(k) = outputs.col(0);
      scales_.col(k) = outputs.col(1).array().exp();
      inputs.col(hidden_ + 1) = values_at(k);
      if (tape != nullptr) tape->middleCols(k * inputs.cols(), inputs.cols()) = inputs;
      sums.noalias() = inputs * recurrence_;
      inputs.leftCols(hidden_) = sums.array().tanh();
    }
  }

  Index hidden_;
  Matrix recurrence_;
  Matrix readout_;
  Array means_;
  Array scales_;
};

}  // namespace table1
