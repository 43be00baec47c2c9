// Elementary functions of `Lanes`, as overloads of the scalar names. A lane's result never depends on the
// other lanes, so a path has the same bits whether it is simulated alone or in a block.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "memsde/simd/lane_operations.hpp"

namespace memsde {

using std::abs;
using std::cos;
using std::exp;
using std::log;
using std::pow;
using std::sin;
using std::sqrt;
using std::tanh;

namespace detail {

/// Applies the scalar `function` to each lane of `x`.
template <class T, int Count, class Function>
MEMSDE_PORTABLE Lanes<T, Count> map_lanes(Lanes<T, Count> x, Function function) {
  for (Index lane = 0; lane < x.size; ++lane) x.data()[lane] = function(x.data()[lane]);
  return x;
}

/// Returns `magnitude`, which must not be negative, with the sign bit of `sign`.
template <class V>
MEMSDE_PORTABLE_INLINE V apply_sign(const V& sign, const V& magnitude) {
  using Packet = V::Packet;
  const auto copy_sign = [](Packet source, [[maybe_unused]] Packet sign_bit, Packet target) {
    if constexpr (V::packet_size == 1) {
      return std::copysign(target, source);
    } else {
      return Eigen::internal::por(Eigen::internal::pand(source, sign_bit), target);
    }
  };
  return V::apply(copy_sign, sign, V(-0.0), magnitude);
}

/// Clamps `x` to [−`limit`, `limit`]. The operand order of `pmin` and `pmax` propagates a NaN.
template <class V>
MEMSDE_PORTABLE_INLINE V clamp_magnitude(const V& x, double limit) {
  using Packet = V::Packet;
  const auto clamp = [](Packet v, Packet low, Packet high) {
    return packet::pmin(packet::pmax(v, low), high);
  };
  return V::apply(clamp, x, V(-limit), V(limit));
}

/// Shifts the lowest 12 bits of each double in `x` into its sign and exponent fields, giving a power of two.
template <class V>
MEMSDE_PORTABLE_INLINE V shift_into_exponent(const V& x) {
  std::array<double, V::size> values;
  x.store(values.data());
  MEMSDE_VECTORISE
  for (Index lane = 0; lane < V::size; ++lane)
    values[lane] = std::bit_cast<double>(std::bit_cast<std::uint64_t>(values[lane]) << 52U);
  return V::load(values.data());
}

/// Whether `sin` and `cos` of lanes use Eigen's packet functions. Those for double, new in Eigen 5, switch
/// the argument reduction of all lanes when one lane is large, so double always uses the scalar functions.
template <class T, int Count>
inline constexpr bool has_packet_trigonometry =
    std::is_same_v<T, float> && (Lanes<T, Count>::packet_size > 1) &&
    (Eigen::internal::packet_traits<T>::HasSin != 0) && (Eigen::internal::packet_traits<T>::HasCos != 0);

}  // namespace detail

/// Returns `condition ? if_true : if_false`, lane by lane. Both alternatives are evaluated.
template <class Condition, class IfTrue, class IfFalse>
MEMSDE_PORTABLE_INLINE auto where(const Condition& condition, const IfTrue& if_true,
                                  const IfFalse& if_false) {
  if constexpr (std::is_same_v<Condition, bool>) {
    using Result = std::common_type_t<IfTrue, IfFalse>;
    return condition ? Result(if_true) : Result(if_false);
  } else {
    using Result = std::common_type_t<decltype(condition.bits), IfTrue, IfFalse>;
    if constexpr (std::is_same_v<Result, decltype(condition.bits)>) {
      return condition.choose(if_true, if_false);
    } else {
      return Result::choose(condition, if_true, if_false);
    }
  }
}

/// The lane-wise maximum of scalars, lanes or dual numbers. Returns `a` if either is a NaN.
template <class A, class B>
MEMSDE_PORTABLE_INLINE auto max(const A& a, const B& b) -> decltype(where(a < b, b, a)) {
  return where(a < b, b, a);
}

/// The lane-wise minimum of scalars, lanes or dual numbers. Returns `a` if either is a NaN.
template <class A, class B>
MEMSDE_PORTABLE_INLINE auto min(const A& a, const B& b) -> decltype(where(b < a, b, a)) {
  return where(b < a, b, a);
}

template <class T, int Count>
MEMSDE_PORTABLE_INLINE Lanes<T, Count> abs(const Lanes<T, Count>& x) {
  return x.apply([](auto v) { return detail::packet::pabs(v); }, x);
}

/// The correctly rounded IEEE square root.
template <class T, int Count>
MEMSDE_PORTABLE_INLINE Lanes<T, Count> sqrt(const Lanes<T, Count>& x) {
  return x.apply([](auto v) { return detail::packet::psqrt(v); }, x);
}

template <class T, int Count>
MEMSDE_PORTABLE_INLINE Lanes<T, Count> exp(const Lanes<T, Count>& x) {
  if constexpr (Lanes<T, Count>::packet_size > 1 && Eigen::internal::packet_traits<T>::HasExp) {
    return x.apply([](auto v) { return Eigen::internal::pexp(v); }, x);
  } else {
    return detail::map_lanes(x, [](T v) { return std::exp(v); });
  }
}

template <class T, int Count>
MEMSDE_PORTABLE_INLINE Lanes<T, Count> log(const Lanes<T, Count>& x) {
  if constexpr (Lanes<T, Count>::packet_size > 1 && Eigen::internal::packet_traits<T>::HasLog) {
    return x.apply([](auto v) { return Eigen::internal::plog(v); }, x);
  } else {
    return detail::map_lanes(x, [](T v) { return std::log(v); });
  }
}

template <class T, int Count>
MEMSDE_PORTABLE Lanes<T, Count> sin(const Lanes<T, Count>& x) {
  if constexpr (detail::has_packet_trigonometry<T, Count>) {
    return x.apply([](auto v) { return Eigen::internal::psin(v); }, x);
  } else {
    return detail::map_lanes(x, [](T v) { return std::sin(v); });
  }
}

template <class T, int Count>
MEMSDE_PORTABLE Lanes<T, Count> cos(const Lanes<T, Count>& x) {
  if constexpr (detail::has_packet_trigonometry<T, Count>) {
    return x.apply([](auto v) { return Eigen::internal::pcos(v); }, x);
  } else {
    return detail::map_lanes(x, [](T v) { return std::cos(v); });
  }
}

/// Returns `x` to the scalar power `exponent`. As with `std::pow`, a negative `x` needs an integer exponent.
template <class T, int Count, Arithmetic Exponent>
MEMSDE_PORTABLE Lanes<T, Count> pow(const Lanes<T, Count>& x, Exponent exponent) {
  const auto power = static_cast<double>(exponent);
  if (power != std::floor(power) || std::abs(power) > 1e9) {
    const double value_at_zero = std::pow(0.0, power);
    return where(abs(x) <= 0, value_at_zero, exp(log(x) * power));
  }
  Lanes<T, Count> product = 1;
  Lanes<T, Count> square = x;
  for (auto bits = static_cast<unsigned>(std::abs(power)); bits != 0; bits /= 2, square *= square) {
    if (bits % 2 == 1) product *= square;
  }
  return power < 0 ? 1 / product : product;
}

/// The hyperbolic tangent, which takes half of a small network's time. Eigen's has more terms in float, and
/// Eigen 3.4's is not vectorised in double.
template <class T, int Count>
MEMSDE_PORTABLE_INLINE Lanes<T, Count> tanh(const Lanes<T, Count>& x) {
  using V = Lanes<T, Count>;
  if constexpr (std::is_same_v<T, float>) {
    // The minimax rational on [-8, 8], with a relative error of 1.6e-7.
    constexpr std::array numerator{1.0, 0.129303578, 0.00295581091, 1.14751481e-05};
    constexpr std::array denominator{1.0, 0.46263612, 0.0238357985, 0.000239315378, 2.4732436e-07};
    const V y = detail::clamp_magnitude(x, 8);
    const V square = y * y;
    return y * detail::evaluate_polynomial(square, numerator) /
           detail::evaluate_polynomial(square, denominator);
  } else {
    // With |x| = r + k·log(2)/2, exp(2|x|) = 2^k·(q + p)/(q − p), where p/q is tanh r to 2e-17.
    const V y = V::apply([](auto v, auto limit) { return detail::packet::pmin(v, limit); }, abs(x), V(20));
    const V rounding_offset = 0x1.8p52 + 1022;  // leaves the biased exponent of 2^(k − 1) in the lowest bits
    const V rounded = detail::multiply_add(y, V(2 / std::numbers::ln2), rounding_offset);
    const V r = detail::multiply_add(rounded - rounding_offset, V(-std::numbers::ln2 / 2), y);
    const V square = r * r;
    const V p =
        r * detail::evaluate_polynomial(square, std::array{1.0, 0.11109916492662235, 0.0010574052339804882});
    const V q = detail::evaluate_polynomial(square, std::array{1.0, 0.444432498259949, 0.015868237989319363});
    const V factor = detail::shift_into_exponent(rounded) - 0.5;
    return detail::apply_sign(
        x, detail::multiply_add(factor, q + p, p) / detail::multiply_add(factor, q + p, q));
  }
}

/// Returns 1 / (1 + exp(−x)), without overflow.
template <class Number>
MEMSDE_PORTABLE_INLINE Number sigmoid(const Number& x) {
  const Number exp_minus_abs = exp(-abs(x));
  return where(x < 0, exp_minus_abs, 1) / (1 + exp_minus_abs);
}

/// Returns log(1 + exp(x)), without overflow and with full relative accuracy for very negative `x`.
template <class Number>
MEMSDE_PORTABLE_INLINE Number softplus(const Number& x) {
  const Number exp_minus_abs = exp(-abs(x));
  const Number sum = 1 + exp_minus_abs;
  return max(x, 0) + (log(sum) + (exp_minus_abs - (sum - 1)) / sum);
}

}  // namespace memsde
