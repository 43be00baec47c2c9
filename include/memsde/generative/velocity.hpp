// Evaluates a score as a velocity, the form that training, sampling and the likelihood all use.
//
// Without its shift, the state is y = cos φ·data + sin φ·normal. Its velocity is the conditional mean of
// dy/dφ given y, which is −tan φ·(score + y). The velocity is of order one at every noise level, and zero for
// standard normal data.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include "memsde/autodiff/dual.hpp"
#include "memsde/generative/score_model.hpp"
#include "memsde/nn/conv/conv_evaluator.hpp"

namespace memsde::detail {

/// The coefficients of the data and of the normal in the state: cos φ and sin φ.
template <class Number>
struct NoiseLevel {
  Number signal;
  Number noise;
};

/// One thread's evaluator of a network whose outputs are the velocity.
template <ScoreNetwork Network, class V>
class NetworkVelocity {
 public:
  NetworkVelocity(const Network& network, bool with_gradient)
      : evaluator_(network, with_gradient), dimension_(network.outputs()) {}

  auto& evaluator() { return evaluator_; }

  /// Returns the velocity at the state `y`, valid until the next call. `Number` is a scalar, or `V` for a
  /// different noise level in each lane.
  template <class Number>
  const V* operator()(const NoiseLevel<Number>& level, const V* y) {
    V* const inputs = evaluator_.inputs();
    const Number log_noise = log(level.noise);
    inputs[0] = 0.5 * log_noise + 1;
    inputs[1] = 2 * level.signal - 1;
    inputs[2] = sin(1.5 * log_noise);
    inputs[3] = cos(1.5 * log_noise);
    std::copy_n(y, dimension_, inputs + noise_level_feature_count);
    return evaluator_.forward();
  }

  /// Returns `probe`ᵀ·J·`probe`, where J is the Jacobian of the velocity at the last evaluated state.
  V compute_quadratic_form(const V* probe) {
    const V* const input_bar = evaluator_.backpropagate(probe) + noise_level_feature_count;
    V sum = 0;
    for (Index i = 0; i < dimension_; ++i) sum = multiply_add(input_bar[i], probe[i], sum);
    return sum;
  }

 private:
  std::conditional_t<std::same_as<Network, Mlp>, MlpEvaluator<V>, ConvEvaluator<V>> evaluator_;
  Index dimension_;
};

/// The counterpart of `NetworkVelocity` for a `ScoreFormula`, which must outlive it. It differentiates with
/// dual numbers.
template <class Formula, class V>
class FormulaVelocity {
 public:
  FormulaVelocity(const Formula& formula, bool)
      : formula_(formula),
        centre_(formula.centre()),
        scale_(formula.scale()),
        y_(centre_.size()),
        velocity_(y_.size()),
        dual_y_(y_.size()),
        dual_velocity_(y_.size()) {}

  const V* operator()(const NoiseLevel<double>& level, const V* y) {
    level_ = level;
    for (Index i = 0; i < centre_.size(); ++i) y_[i] = scale_ * y[i] + level.signal * centre_[i];
    evaluate(y_, velocity_);
    return velocity_.data();
  }

  V compute_quadratic_form(const V* probe) {
    for (std::size_t i = 0; i < y_.size(); ++i) dual_y_[i] = {y_[i], scale_ * probe[i]};
    evaluate(dual_y_, dual_velocity_);
    V sum = 0;
    for (std::size_t i = 0; i < y_.size(); ++i) sum += dual_velocity_[i].tangent * probe[i];
    return sum;
  }

 private:
  /// Writes to `out` the velocity of the standardised state. `y`, and the noise level that is passed to the
  /// formula, are in the units of the data.
  template <class Number>
  void evaluate(const std::vector<Number>& y, std::vector<Number>& out) const {
    formula_.score(level_.signal, scale_ * level_.noise, std::span(y), std::span(out));
    for (Index i = 0; i < centre_.size(); ++i)
      out[i] =
          (scale_ * out[i] + (y[i] - level_.signal * centre_[i]) / scale_) * (-level_.noise / level_.signal);
  }

  const Formula& formula_;
  Eigen::VectorXd centre_;
  double scale_;
  NoiseLevel<double> level_{};
  std::vector<V> y_;
  std::vector<V> velocity_;
  std::vector<Dual<V>> dual_y_;
  std::vector<Dual<V>> dual_velocity_;
};

/// The lanes type on which a score is evaluated. A formula always uses double, because it works in the units
/// of the data, where float may be too imprecise.
template <class Source, class T>
using ScoreLanes = Lanes<std::conditional_t<ScoreNetwork<Source>, T, double>>;

/// Selects the velocity evaluator for a score of type `Source`.
template <class Source, class V>
struct VelocitySelector {
  using Type = FormulaVelocity<Source, V>;
};

template <ScoreNetwork Source, class V>
struct VelocitySelector<Source, V> {
  using Type = NetworkVelocity<Source, V>;
};

}  // namespace memsde::detail
