// Operations on one packet: Eigen's for a SIMD register, and GPU-compatible overloads for a scalar.
#pragma once

#include <cmath>
#include <concepts>

#include "memsde/core/config.hpp"

namespace memsde::detail::packet {

using Eigen::internal::pabs;
using Eigen::internal::padd;
using Eigen::internal::pcmp_le;
using Eigen::internal::pcmp_lt;
using Eigen::internal::pdiv;
using Eigen::internal::pmadd;
using Eigen::internal::pmax;
using Eigen::internal::pmin;
using Eigen::internal::pmul;
using Eigen::internal::predux;
using Eigen::internal::pselect;
using Eigen::internal::psqrt;
using Eigen::internal::psub;

// IEEE square roots. For these packets Eigen refines a reciprocal estimate, which is not correctly rounded
// and can return NaN for infinity. EIGEN_FAST_MATH=0 would prevent that, but it also turns off the vectorised
// sine and cosine, and it must agree across a user's whole program.
#if defined(EIGEN_VECTORIZE_SSE2) && !defined(__CUDA_ARCH__)
MEMSDE_INLINE __m128 psqrt(const __m128& a) { return _mm_sqrt_ps(a); }
#endif
#if defined(EIGEN_VECTORIZE_AVX) && !defined(__CUDA_ARCH__)
MEMSDE_INLINE __m256 psqrt(const __m256& a) { return _mm256_sqrt_ps(a); }
#endif
#if defined(EIGEN_VECTORIZE_AVX512) && !defined(__CUDA_ARCH__)
MEMSDE_INLINE __m512 psqrt(const __m512& a) { return _mm512_sqrt_ps(a); }
MEMSDE_INLINE __m512d psqrt(const __m512d& a) { return _mm512_sqrt_pd(a); }
#endif

// The scalar overloads follow. They have Eigen's names, so that one call serves both kinds of packet.

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T padd(const T& a, const T& b) {
  return a + b;
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T psub(const T& a, const T& b) {
  return a - b;
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T pmul(const T& a, const T& b) {
  return a * b;
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T pdiv(const T& a, const T& b) {
  return a / b;
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T pmadd(const T& a, const T& b, const T& c) {
  return a * b + c;
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T pabs(const T& a) {
  return std::abs(a);
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T psqrt(const T& a) {
  return std::sqrt(a);
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T pmin(const T& a, const T& b) {
  return b < a ? b : a;
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T pmax(const T& a, const T& b) {
  return a < b ? b : a;
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T predux(const T& a) {
  return a;
}

/// A scalar mask is 1 for true and 0 for false.
template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T pcmp_lt(const T& a, const T& b) {
  return a < b ? 1 : 0;
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T pcmp_le(const T& a, const T& b) {
  return a <= b ? 1 : 0;
}

template <std::floating_point T>
MEMSDE_PORTABLE_INLINE T pselect(const T& mask, const T& yes, const T& no) {
  return mask != 0 ? yes : no;
}

}  // namespace memsde::detail::packet
