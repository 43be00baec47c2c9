// Dual numbers, for automatic differentiation of a user's lambda.
#pragma once

#include "memsde/simd/elementary_functions.hpp"

namespace memsde {

namespace detail {

/// The chain rule: returns `tangent` · `derivative`. A zero tangent stays zero where `derivative` is
/// infinite, as in sqrt(max(x, 0)).
template <class V>
MEMSDE_PORTABLE_INLINE V scale_tangent(const V& tangent, const V& derivative) {
  return where(abs(tangent) <= 0, 0, tangent * derivative);
}

/// Selects between two tangents, lane by lane. `Tape::Tangent` overloads it.
template <class V>
MEMSDE_PORTABLE_INLINE V select_tangent(const typename V::Mask& condition, const V& if_true,
                                        const V& if_false) {
  return condition.choose(if_true, if_false);
}

}  // namespace detail

/// Lanes of values with their tangents. `Tangent` is `V` for a directional derivative (forward mode), or
/// `Tape<V>::Tangent` for reverse mode.
template <class V, class Tangent = V>
struct Dual {
  V value;
  Tangent tangent;

  Dual() = default;
  // NOLINTNEXTLINE(modernize-pass-by-value): lanes gain nothing by a move
  MEMSDE_PORTABLE_INLINE Dual(const V& primal, const Tangent& derivative)
      : value(primal), tangent(derivative) {}
  MEMSDE_PORTABLE_INLINE Dual(const V& constant) : value(constant), tangent{0} {}
  template <Arithmetic Value>
  MEMSDE_PORTABLE_INLINE Dual(Value constant) : value(constant), tangent{0} {}

  /// Returns f(*this), given `result` = f(`value`) and `derivative` = f′(`value`).
  MEMSDE_PORTABLE_INLINE Dual apply_chain_rule(const V& result, const V& derivative) const {
    using detail::scale_tangent;
    return {result, scale_tangent(tangent, derivative)};
  }

  /// The implementation of `where` for dual numbers.
  static MEMSDE_PORTABLE_INLINE Dual choose(const V::Mask& condition, const Dual& if_true,
                                            const Dual& if_false) {
    using detail::select_tangent;
    return {condition.choose(if_true.value, if_false.value),
            select_tangent(condition, if_true.tangent, if_false.tangent)};
  }

  friend MEMSDE_PORTABLE_INLINE Dual operator+(const Dual& a, const Dual& b) {
    return {a.value + b.value, a.tangent + b.tangent};
  }
  friend MEMSDE_PORTABLE_INLINE Dual operator-(const Dual& a, const Dual& b) {
    return {a.value - b.value, a.tangent + -b.tangent};
  }
  friend MEMSDE_PORTABLE_INLINE Dual operator-(const Dual& a) { return {-a.value, -a.tangent}; }
  friend MEMSDE_PORTABLE_INLINE Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, a.tangent * b.value + b.tangent * a.value};
  }
  friend MEMSDE_PORTABLE_INLINE Dual operator/(const Dual& a, const Dual& b) {
    const V ratio = a.value / b.value;
    return {ratio, (a.tangent + b.tangent * -ratio) / b.value};
  }
  MEMSDE_PORTABLE_INLINE Dual& operator+=(const Dual& b) { return *this = *this + b; }
  MEMSDE_PORTABLE_INLINE Dual& operator-=(const Dual& b) { return *this = *this - b; }
  MEMSDE_PORTABLE_INLINE Dual& operator*=(const Dual& b) { return *this = *this * b; }
  MEMSDE_PORTABLE_INLINE Dual& operator/=(const Dual& b) { return *this = *this / b; }

  friend MEMSDE_PORTABLE_INLINE auto operator<(const Dual& a, const Dual& b) { return a.value < b.value; }
  friend MEMSDE_PORTABLE_INLINE auto operator<=(const Dual& a, const Dual& b) { return a.value <= b.value; }
  friend MEMSDE_PORTABLE_INLINE auto operator>(const Dual& a, const Dual& b) { return b < a; }
  friend MEMSDE_PORTABLE_INLINE auto operator>=(const Dual& a, const Dual& b) { return b <= a; }
};

/// At zero it takes the right derivative, as `max(x, 0)` does: `softplus` needs the two to agree.
template <class V, class Tangent>
MEMSDE_PORTABLE_INLINE Dual<V, Tangent> abs(const Dual<V, Tangent>& x) {
  return where(x < 0, -x, x);
}

template <class V, class Tangent>
MEMSDE_PORTABLE_INLINE Dual<V, Tangent> sqrt(const Dual<V, Tangent>& x) {
  const V root = sqrt(x.value);
  return x.apply_chain_rule(root, 0.5 / root);
}

template <class V, class Tangent>
MEMSDE_PORTABLE_INLINE Dual<V, Tangent> exp(const Dual<V, Tangent>& x) {
  const V result = exp(x.value);
  return x.apply_chain_rule(result, result);
}

template <class V, class Tangent>
MEMSDE_PORTABLE_INLINE Dual<V, Tangent> log(const Dual<V, Tangent>& x) {
  return x.apply_chain_rule(log(x.value), 1 / x.value);
}

template <class V, class Tangent>
MEMSDE_PORTABLE Dual<V, Tangent> sin(const Dual<V, Tangent>& x) {
  return x.apply_chain_rule(sin(x.value), cos(x.value));
}

template <class V, class Tangent>
MEMSDE_PORTABLE Dual<V, Tangent> cos(const Dual<V, Tangent>& x) {
  return x.apply_chain_rule(cos(x.value), -sin(x.value));
}

template <class V, class Tangent>
MEMSDE_PORTABLE_INLINE Dual<V, Tangent> tanh(const Dual<V, Tangent>& x) {
  const V result = tanh(x.value);
  return x.apply_chain_rule(result, 1 - result * result);
}

template <class V, class Tangent, Arithmetic Exponent>
MEMSDE_PORTABLE Dual<V, Tangent> pow(const Dual<V, Tangent>& x, Exponent exponent) {
  const auto power = static_cast<double>(exponent);
  return power == 0 ? Dual<V, Tangent>(1)
                    : x.apply_chain_rule(pow(x.value, power), power * pow(x.value, power - 1));
}

/// The power for an `exponent` that varies by lane or is differentiated. `base` must not be negative.
template <class Base, class Exponent>
  requires(!Arithmetic<Exponent> && requires(Exponent e) { where(e < 0, e, e); })
MEMSDE_PORTABLE auto pow(const Base& base, const Exponent& exponent) {
  using Result = std::common_type_t<Base, Exponent>;
  const Result& x = base;
  const auto is_zero = abs(x) <= 0;
  return where(is_zero, 0, exp(log(where(is_zero, 1, x)) * exponent));
}

}  // namespace memsde
