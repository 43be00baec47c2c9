// Non-Gaussian innovations ε for the recursion: heavy tails, skew, and volatility clustering.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "memsde/math/skewed_t.hpp"
#include "memsde/noise/plan.hpp"

namespace memsde {

/// The conditional variance of an innovation: 1 − strength + strength·(fast_share·fast + (1 −
/// fast_share)·slow). `fast` and `slow` are exponential moving averages of (ε + leverage)² / (1 + leverage²)
/// over the earlier innovations, and both start at 1.
struct Volatility {
  double strength = 0.8;
  double fast_share = 0.5;
  /// The weight of the latest squared innovation in the fast and in the slow average.
  double fast_rate = 0.1;
  double slow_rate = 0.01;
  /// If negative, a negative innovation raises the variance more than a positive one does.
  std::optional<double> leverage = std::nullopt;

  /// Returns the variance of the next innovation. `fast` and `slow` are the moving averages minus 1, so that
  /// they start at zero like the rest of a path's state.
  template <class V>
  MEMSDE_INLINE V variance(const V& fast, const V& slow) const {
    return detail::multiply_add(V(strength * fast_share), fast,
                                detail::multiply_add(V(strength * (1 - fast_share)), slow, V(1)));
  }

  /// Returns (innovation + leverage)² / (1 + leverage²) − 1, whose unconditional mean is zero.
  template <class V>
  MEMSDE_INLINE V compute_excess(const V& innovation) const {
    const double shift = leverage.value_or(0);
    return detail::multiply_add(innovation, innovation + V(2 * shift), V(-1)) * V(1 / (1 + shift * shift));
  }

  /// Updates `fast` and `slow`, the moving averages minus 1, with `innovation`.
  template <class V>
  MEMSDE_INLINE void update_moving_averages(const V& innovation, V& fast, V& slow) const {
    const V excess = compute_excess(innovation);
    fast = detail::multiply_add(V(fast_rate), excess - fast, fast);
    slow = detail::multiply_add(V(slow_rate), excess - slow, slow);
  }
};

/// The distribution of the recursion's ε. It always has mean 0 and variance 1, so it does not change the
/// covariance of a noise.
struct Innovations {
  /// The valid range of `degrees_of_freedom`.
  static constexpr Range degrees_of_freedom_range{2.05, 300};
  /// The valid range of `skew`.
  static constexpr Range skew_range{-0.9, 0.9};

  /// The degrees of freedom of Student's t. Empty for the normal distribution.
  std::optional<double> degrees_of_freedom = std::nullopt;
  /// Empty for a constant variance.
  std::optional<Volatility> volatility = std::nullopt;
  /// The λ of Hansen's (1994) skewed t. If positive, the right tail is longer. It requires
  /// `degrees_of_freedom`. Empty for a symmetric distribution.
  std::optional<double> skew = std::nullopt;

  bool is_gaussian() const { return !degrees_of_freedom && !volatility && !skew; }

  /// One block for each value that is set.
  ParameterBlocks parameters() {
    ParameterBlocks blocks;
    for_each_parameter(*this, [&](const char* name, double& value, const Range& range) {
      blocks.push_back({name, {&value, 1}, range});
    });
    return blocks;
  }

  /// Throws `InvalidArgument` if a parameter is outside its range, or `skew` is set without
  /// `degrees_of_freedom`. Each likelihood evaluation calls it, so it allocates only on failure.
  void validate() const {
    for_each_parameter(*this, [](const char* name, double value, const Range& range) {
      if (value >= range.lower && value <= range.upper) return;
      detail::require(false, detail::concat("Innovations: ", name), value, "from ", range.lower, " to ",
                      range.upper);
    });
    if (skew && !degrees_of_freedom)
      detail::require(false, "Innovations: skew", *skew, "empty unless degrees_of_freedom is set");
  }

  /// Returns the unit-variance innovation, before volatility, with the same cumulative probability as the
  /// standard normal value `normal`, whose magnitude must be at most 25.
  double from_normal_score(double normal) const {
    if (!degrees_of_freedom) return normal;
    if (skew) return detail::SkewedT(*degrees_of_freedom, *skew).invert_normal_score(normal);
    return detail::StudentT{*degrees_of_freedom}.invert_normal_score(normal);
  }

 private:
  /// Calls `visit(name, value, range)` for each value that is set. `Self` may be const.
  template <class Self, class Visit>
  static void for_each_parameter(Self& self, Visit visit) {
    if (self.degrees_of_freedom)
      visit("degrees_of_freedom", *self.degrees_of_freedom, degrees_of_freedom_range);
    if (self.volatility) {
      visit("volatility.strength", self.volatility->strength, Range{0, 0.999});
      visit("volatility.fast_share", self.volatility->fast_share, Range{0, 1});
      visit("volatility.fast_rate", self.volatility->fast_rate, Range{0, 1});
      visit("volatility.slow_rate", self.volatility->slow_rate, Range{0, 1});
      if (self.volatility->leverage) visit("volatility.leverage", *self.volatility->leverage, Range{-3, 3});
    }
    if (self.skew) visit("skew", *self.skew, skew_range);
  }
};

/// The plan of a `Driven` noise. A path's state is the two moving averages of `Volatility`, then the noise's
/// memory factors.
template <std::floating_point T>
class DrivenPlan {
 public:
  using Scalar = T;
  static constexpr Index moving_average_count = 2;

  DrivenPlan(RecursionPlan<T> recursion, const Innovations& innovations)
      : recursion_(std::move(recursion)), volatility_(innovations.volatility) {
    innovations.validate();
    if (!innovations.degrees_of_freedom) return;
    if (innovations.skew) {
      skewed_t_.emplace(detail::SkewedT(*innovations.degrees_of_freedom, *innovations.skew));
    } else {
      student_.emplace(*innovations.degrees_of_freedom);
    }
  }

  const Grid& grid() const { return recursion_.grid(); }
  const RecursionPlan<T>& recursion() const { return recursion_; }
  Index state_size() const { return moving_average_count + recursion_.state_size(); }
  std::optional<double> hurst() const { return recursion_.hurst(); }

  /// Returns a copy of the plan whose paths start from `state` instead of zero, to continue a series.
  DrivenPlan with_initial_state(const std::vector<double>& state) const {
    DrivenPlan plan = *this;
    plan.initial_state_ = state;
    return plan;
  }

  /// Returns a plan with the same innovations on `recursion`, without fitting their quantile map again. An
  /// initial state belongs to its recursion, so the paths of the result start from zero.
  DrivenPlan with_recursion(RecursionPlan<T> recursion) const {
    DrivenPlan plan(std::move(recursion), {.volatility = volatility_});
    plan.student_ = student_;
    plan.skewed_t_ = skewed_t_;
    return plan;
  }

  /// Returns the unit-variance innovation, before volatility, for the standard normal value `normal`. It
  /// approximates `Innovations::from_normal_score` for magnitudes up to 6.7.
  template <class V>
  MEMSDE_INLINE V standardise(const V& normal) const {
    if (skewed_t_) return (*skewed_t_)(normal);
    return student_ ? (*student_)(normal) : normal;
  }

  /// Writes the initial state given to `with_initial_state`, if there is one.
  template <class V>
  void start(V* state, Index) const {
    for (std::size_t j = 0; j < initial_state_.size(); ++j) state[j] = static_cast<T>(initial_state_[j]);
  }

  /// Updates `state`, and returns the increment of step `k`.
  template <class V>
  V step(Index k, V* state, const V& normal) const {
    V increment;
    advance(k, 1, state, &normal, &increment);
    return increment;
  }

  /// Takes `count` steps from step `first`. `increments` also serves as scratch space for the innovations.
  template <class V>
  MEMSDE_KERNEL void advance(Index first, Index count, V* state, const V* normals, V* increments) const {
    if (student_ || skewed_t_) {
      for (Index k = 0; k < count; ++k) increments[k] = standardise(normals[k]);
      normals = increments;
    }
    for (Index k = 0; volatility_ && k < count; ++k)
      increments[k] = apply_volatility(normals[k], state[0], state[1]);
    recursion_.advance(first, count, state + moving_average_count, volatility_ ? increments : normals,
                       increments);
  }

  /// `advance` for a single path. The arrays must be padded as `detail::advance_single_path` specifies.
  MEMSDE_KERNEL void advance_path(Index first, Index count, T* state, const T* normals, T* increments) const {
    using V = Lanes<T>;
    if (student_ || skewed_t_) {
      for (Index k = 0; k < count; k += V::size) standardise(V::load(normals + k)).store(increments + k);
      normals = increments;
    }
    if (volatility_) {  // computed in lanes, so that the rounding matches `advance`
      Lanes<T, 1> fast = state[0];
      Lanes<T, 1> slow = state[1];
      for (Index k = 0; k < count; ++k)
        increments[k] = apply_volatility(Lanes<T, 1>(normals[k]), fast, slow).data()[0];
      state[0] = fast.data()[0];
      state[1] = slow.data()[0];
    }
    recursion_.advance_path(first, count, state + moving_average_count, volatility_ ? increments : normals,
                            increments);
  }

 private:
  /// Scales `standardised`, which has unit variance, by the current volatility. It updates the moving
  /// averages with the result, and returns it.
  template <class V>
  MEMSDE_INLINE V apply_volatility(const V& standardised, V& fast, V& slow) const {
    const V innovation = standardised * sqrt(volatility_->variance(fast, slow));
    volatility_->update_moving_averages(innovation, fast, slow);
    return innovation;
  }

  RecursionPlan<T> recursion_;
  std::optional<Volatility> volatility_;
  std::optional<detail::NormalToStudentT> student_;
  std::optional<detail::NormalToSkewedT> skewed_t_;
  std::vector<double> initial_state_;
};

/// A noise on the recursion whose ε follows `innovations` instead of the standard normal distribution. It has
/// an exact likelihood.
template <RecursiveNoise Base>
struct Driven {
  Base noise;
  Innovations innovations;

  template <std::floating_point T>
  DrivenPlan<T> prepare(const Grid& grid) const {
    return {memsde::prepare<T>(noise, grid), innovations};
  }

  ParameterBlocks parameters() {
    ParameterBlocks blocks = detail::get_parameter_blocks(noise);
    detail::append_parameters(blocks, "", innovations);
    return blocks;
  }
};

template <class Base>
Driven(Base, Innovations) -> Driven<Base>;

namespace detail {

/// Returns the base noise and the innovations of any noise. They are Gaussian unless the noise is `Driven`.
template <class Base>
std::pair<const Base&, Innovations> split_noise(const Base& noise) {
  return {noise, {}};
}

template <class Base>
std::pair<const Base&, Innovations> split_noise(const Driven<Base>& driven) {
  return {driven.noise, driven.innovations};
}

}  // namespace detail

}  // namespace memsde
