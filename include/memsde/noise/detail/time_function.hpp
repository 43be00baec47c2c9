// Uniform evaluation and differentiation of a function of time: a constant, a user's callable, or a network.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>
#include <type_traits>

#include "memsde/core/grid.hpp"
#include "memsde/nn/mlp_batch.hpp"

namespace memsde {

/// A constant, an `Mlp`, or a callable of `double t` that returns a number or an array with one number for
/// each memory factor. A network with one input receives t, and one with three receives sin t, cos t and t.
template <class Function>
concept TimeFunction =
    Arithmetic<Function> || std::same_as<Function, Mlp> || std::invocable<const Function&, double>;

namespace detail {

/// Throws `InvalidArgument` unless `horizon` is finite and not negative.
inline void require_horizon(double horizon) {
  require(horizon >= 0 && std::isfinite(horizon), "horizon", horizon, "finite and at least 0");
}

/// Returns `count` times of `grid`, from index `first` on, as a 1 × `count` matrix. If `horizon` is positive,
/// each time t is replaced by min(t / horizon, 1).
inline Eigen::MatrixXd make_time_inputs(const Grid& grid, Index first, Index count, double horizon) {
  Eigen::MatrixXd times(1, count);
  for (Index k = 0; k < count; ++k) {
    const double t = grid.time(first + k);
    times(k) = horizon > 0 ? std::min(t / horizon, 1.0) : t;
  }
  return times;
}

/// Returns the inputs of `network`, with a column for each of `times`: (t), or (sin t, cos t, t).
inline Eigen::MatrixXd make_time_features(const Mlp& network, const Eigen::MatrixXd& times) {
  if (network.inputs() == 1) return times;
  require(network.inputs() == 3, "the number of inputs of a network of time", network.inputs(), "1 or 3");
  Eigen::MatrixXd features(3, times.cols());
  for (Index k = 0; k < times.cols(); ++k) {
    features(0, k) = std::sin(times(k));
    features(1, k) = std::cos(times(k));
    features(2, k) = times(k);
  }
  return features;
}

/// Evaluates `function` at `times`, a 1 × n matrix. The result has a row for each output and n columns.
template <TimeFunction Function>
Eigen::MatrixXd evaluate_time_function(const Function& function, const Eigen::MatrixXd& times) {
  if constexpr (Arithmetic<Function>) {
    return Eigen::MatrixXd::Constant(1, times.cols(), function);
  } else if constexpr (std::same_as<Function, Mlp>) {
    return evaluate(function, make_time_features(function, times));
  } else {
    Eigen::MatrixXd values;
    for (Index k = 0; k < times.cols(); ++k) {
      const auto value = function(times(k));
      if constexpr (std::is_arithmetic_v<decltype(value)>) {
        values.resize(1, times.cols());
        values(k) = value;
      } else {
        if (k == 0) values.resize(std::ssize(value), times.cols());
        require(std::ssize(value) == values.rows(), "the size of a kernel's value", std::ssize(value),
                "the same at all times, ", values.rows());
        for (Index j = 0; j < values.rows(); ++j) values(j, k) = value[j];
      }
    }
    return values;
  }
}

/// The adjoint of `evaluate_time_function`. It adds to the leading entries of `gradient`, one for each
/// parameter of `function`, and returns the remaining entries. Only a network has parameters.
template <TimeFunction Function>
std::span<double> evaluate_time_function_vjp(const Function& function, const Eigen::MatrixXd& times,
                                             const Eigen::MatrixXd& values_bar, std::span<double> gradient) {
  if constexpr (std::same_as<Function, Mlp>) {
    const Index count = parameter_count(function);
    evaluate_vjp(function, make_time_features(function, times), values_bar, gradient.first(count));
    return gradient.subspan(count);
  } else {
    return gradient;
  }
}

}  // namespace detail
}  // namespace memsde
