// The Box-Muller transform from random integers to standard normals.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "memsde/simd/elementary_functions.hpp"

namespace memsde::detail {

/// Returns the Taylor coefficients in x² of cos x (`first_power` 0) or of sin(x)/x (`first_power` 1). They
/// are used for |x| ≤ π/2.
template <std::size_t TermCount>
constexpr std::array<double, TermCount> compute_taylor_coefficients(int first_power) {
  std::array<double, TermCount> coefficients{1.0};
  for (std::size_t i = 1; i < TermCount; ++i) {
    const auto power = static_cast<double>(2 * i + first_power);
    coefficients[i] = -coefficients[i - 1] / (power * (power - 1));
  }
  return coefficients;
}

/// Returns −2·log(u) for a positive `u` in float's normal range. Eigen's logarithm takes twice as long,
/// because it handles special values that cannot occur here.
template <class V>
MEMSDE_PORTABLE_INLINE V minus_twice_log(const V& u) {
  using T = V::Scalar;
  constexpr auto series = [] {
    std::array<double, std::is_same_v<T, float> ? 4 : 10> terms{};
    for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = -4 / static_cast<double>(2 * i + 1);
    return terms;
  }();
  // With the nearest power of two, log u = exponent·log 2 + 2·atanh((u − power)/(u + power)).
  std::array<T, V::size> values;
  std::array<T, V::size> powers;
  std::array<T, V::size> exponents;
  (u * std::numbers::sqrt2).store(values.data());
  MEMSDE_VECTORISE
  for (Index lane = 0; lane < V::size; ++lane) {
    const auto bits = std::bit_cast<std::int32_t>(static_cast<float>(values[lane]));
    powers[lane] = std::bit_cast<float>(bits & 0x7f80'0000);
    exponents[lane] = static_cast<T>(127 - (bits >> 23));
  }
  const V power = V::load(powers.data());
  const V ratio = (u - power) / (u + power);
  return multiply_add(ratio, evaluate_polynomial(ratio * ratio, series),
                      V::load(exponents.data()) * (2 * std::numbers::ln2));
}

/// Replaces `count` uniformly distributed signed 32-bit integers in `values` by standard normals, pair by
/// pair. The sign of a pair's first value selects the half circle, so the angle needs no range reduction. Two
/// short loops keep more dependency chains in flight than one long loop would.
template <class V>
MEMSDE_PORTABLE_INLINE void apply_box_muller(V* values, Index count) {
  constexpr bool is_float = std::is_same_v<typename V::Scalar, float>;
  constexpr auto sine = compute_taylor_coefficients<is_float ? 6 : 11>(1);
  constexpr auto cosine = compute_taylor_coefficients<is_float ? 7 : 11>(0);
  for (V* pair = values; pair < values + count; pair += 2) {
    const V uniform = multiply_add(pair[0], V(0x1p-31), V(0x1p-32));
    pair[0] = apply_sign(uniform, minus_twice_log(abs(uniform)));
  }
  for (V* pair = values; pair < values + count; pair += 2) {
    const V radius = apply_sign(pair[0], sqrt(abs(pair[0])));
    const V angle = pair[1] * (0x1p-32 * std::numbers::pi);
    const V square = angle * angle;
    pair[0] = radius * evaluate_polynomial(square, cosine);
    pair[1] = radius * (angle * evaluate_polynomial(square, sine));
  }
}

}  // namespace memsde::detail
