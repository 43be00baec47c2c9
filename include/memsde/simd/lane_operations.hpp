// Arithmetic building blocks of the kernels: multiply-add, polynomials and sums across lanes.
#pragma once

#include <array>
#include <cmath>
#include <type_traits>

#include "memsde/simd/lane_layout.hpp"
#include "memsde/simd/lanes.hpp"

namespace memsde::detail {

/// Returns a·b + c, fused if the CPU has FMA. Kernels call it so that rounding is the same in every layout.
template <class T, int Count>
MEMSDE_PORTABLE_INLINE Lanes<T, Count> multiply_add(const Lanes<T, Count>& a, const Lanes<T, Count>& b,
                                                    const Lanes<T, Count>& c) {
  using Packet = Lanes<T, Count>::Packet;
  return Lanes<T, Count>::apply([](Packet x, Packet y, Packet z) { return packet::pmadd(x, y, z); }, a, b, c);
}

/// The scalar overload, with the same rounding as a lane.
template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T multiply_add(T a, T b, T c) {
#if defined(EIGEN_VECTORIZE_FMA) || defined(__ARM_FEATURE_FMA)
  return std::fma(a, b, c);
#else
  return a * b + c;
#endif
}

/// Returns `value` through an optimisation barrier that holds it in registers. Otherwise GCC reloads it from
/// memory for each use, and the loads limit throughput.
template <class V>
// NOLINTNEXTLINE(performance-unnecessary-value-param): the asm statement modifies `value`
MEMSDE_PORTABLE_INLINE V force_into_register(V value) {
#if defined(EIGEN_VECTORIZE_AVX) && !defined(__CUDA_ARCH__)
  if constexpr (!Arithmetic<V>) {
    if constexpr (V::packet_size > 1) {
      MEMSDE_UNROLL
      for (int i = 0; i < V::packet_count; ++i) __asm__("" : "+v"(value.packets[i]));
    }
  }
#endif
  return value;
}

/// Calls `function` with `value` as a `std::integral_constant`. `value` is at least 1, and is capped at
/// `MaxValue`.
template <int MaxValue, class Function>
MEMSDE_PORTABLE_INLINE void dispatch_constant(Index value, Function function) {
  if constexpr (MaxValue > 1) {
    if (value < MaxValue) return dispatch_constant<MaxValue - 1>(value, function);
  }
  function(std::integral_constant<int, MaxValue>{});
}

/// Returns the element-wise sum of the registers of `a`, as one packet.
template <class T, int Count>
MEMSDE_PORTABLE_INLINE auto sum_packets(const Lanes<T, Count>& a) {
  auto total = a.packets[0];
  MEMSDE_UNROLL
  for (int i = 1; i < Count; ++i) total = packet::padd(total, a.packets[i]);
  return total;
}

/// Returns the sum of all lanes of `a`.
template <class T, int Count>
MEMSDE_PORTABLE_INLINE T sum_lanes(const Lanes<T, Count>& a) {
  return packet::predux(sum_packets(a));
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T sum_lanes(T a) {
  return a;
}

/// Evaluates Σ coefficients[i]·xⁱ by Horner's rule.
template <class V, std::size_t TermCount>
MEMSDE_PORTABLE_INLINE V evaluate_polynomial(const V& x, const std::array<double, TermCount>& coefficients) {
  V value = coefficients[TermCount - 1];
  MEMSDE_UNROLL
  for (std::size_t i = 2; i <= TermCount; ++i) value = multiply_add(value, x, V(coefficients[TermCount - i]));
  return value;
}

/// Adds the sum over the lanes of `factor * values[j]` to `sums[j]`, for j < `count`. One register transpose
/// reduces `V::packet_size` products at once.
template <class V>
MEMSDE_INLINE void add_lane_products(const V& factor, const V* values, Index count, double* sums) {
  using T = V::Scalar;
  constexpr Index packet_size = V::packet_size;
  for (; count >= packet_size; count -= packet_size, values += packet_size, sums += packet_size) {
    PacketSquare<T> square;
    MEMSDE_UNROLL
    for (Index j = 0; j < packet_size; ++j) square.packet[j] = sum_packets(factor * values[j]);
    Eigen::internal::ptranspose(square);
    Lanes<T, 1> totals = 0;
    MEMSDE_UNROLL
    for (Index j = 0; j < packet_size; ++j)
      totals.packets[0] = Eigen::internal::padd(totals.packets[0], square.packet[j]);
    MEMSDE_VECTORISE
    for (Index j = 0; j < packet_size; ++j) sums[j] += totals.data()[j];
  }
  for (Index j = 0; j < count; ++j) sums[j] += sum_lanes(factor * values[j]);
}

}  // namespace memsde::detail
