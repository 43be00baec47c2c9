// `Lanes`: a SIMD value type that holds one number for each of several paths.
#pragma once

#include <algorithm>
#include <concepts>
#include <type_traits>

#include "memsde/simd/packets.hpp"

namespace memsde {

/// A built-in integer or floating-point type.
template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

namespace detail {

/// Eigen's packet type for `T`, or `T` itself if `Size` is 1. `std::conditional` would drop the vector type's
/// attributes.
template <class T, Index Size>
struct PacketSelector {
  using Type = Eigen::internal::packet_traits<T>::type;
};

template <class T>
struct PacketSelector<T, 1> {
  using Type = T;
};

}  // namespace detail

/// `Count` SIMD registers of `T`, with the element-wise arithmetic of a scalar. The default of two registers
/// gives two independent dependency chains, and a matrix tile still fits in sixteen registers. If `Count` is
/// 0 it holds one scalar: the path of one GPU thread.
template <std::floating_point T, int Count = 2>
struct Lanes {
  using Scalar = T;
  /// True for the one-path type that GPU threads use.
  static constexpr bool is_single = Count == 0;
  /// The number of lanes in one register.
  static constexpr Index packet_size =
      is_single || !detail::supports_simd_types ? 1 : Eigen::internal::packet_traits<T>::size;
  static constexpr int packet_count = std::max(Count, 1);
  /// The total number of lanes.
  static constexpr Index size = packet_count * packet_size;
  using Packet = detail::PacketSelector<T, packet_size>::Type;

  /// The lane-wise result of a comparison, for `where`. It does not convert to `bool`.
  struct Mask;

  Packet packets[packet_count];  // NOLINT(modernize-avoid-c-arrays): std::array drops the type's attributes

  Lanes() = default;

  // Copies whole registers. A compiler-generated copy uses narrower stores, which stall the next wide load.
#ifdef __CUDA_ARCH__
  Lanes(const Lanes&) = default;  // nvcc would silently leave the copy of a std::array out of a kernel
#else
  MEMSDE_PORTABLE_INLINE Lanes(const Lanes& other) { *this = other; }
#endif
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  MEMSDE_PORTABLE_INLINE constexpr Lanes& operator=(const Lanes& other) {
    MEMSDE_UNROLL
    for (int i = 0; i < packet_count; ++i) packets[i] = other.packets[i];
    return *this;
  }

  /// Broadcasts `value` to all lanes.
  template <Arithmetic Value>
  MEMSDE_PORTABLE_INLINE Lanes(Value value) {
    MEMSDE_UNROLL
    for (int i = 0; i < packet_count; ++i) {
      if constexpr (packet_size == 1) {
        packets[i] = static_cast<T>(value);
      } else {
        packets[i] = Eigen::internal::pset1<Packet>(static_cast<T>(value));
      }
    }
  }

  /// Loads `size` consecutive values, which need not be aligned.
  static MEMSDE_PORTABLE_INLINE Lanes load(const T* values) {
    Lanes result;
    MEMSDE_UNROLL
    for (int i = 0; i < packet_count; ++i) {
      if constexpr (packet_size == 1) {
        result.packets[i] = values[i];
      } else {
        result.packets[i] = Eigen::internal::ploadu<Packet>(values + i * packet_size);
      }
    }
    return result;
  }

  /// Stores `size` consecutive values, which need not be aligned.
  MEMSDE_PORTABLE_INLINE void store(T* values) const {
    MEMSDE_UNROLL
    for (int i = 0; i < packet_count; ++i) {
      if constexpr (packet_size == 1) {
        values[i] = packets[i];
      } else {
        Eigen::internal::pstoreu(values + i * packet_size, packets[i]);
      }
    }
  }

  /// The lanes as an array of `size` scalars.
  MEMSDE_PORTABLE T* data() { return reinterpret_cast<T*>(this); }
  MEMSDE_PORTABLE const T* data() const { return reinterpret_cast<const T*>(this); }

  /// Applies the packet function `function` to corresponding registers of `operands`.
  template <class Function, class... Operands>
  static MEMSDE_PORTABLE_INLINE Lanes apply(Function function, const Operands&... operands) {
    Lanes result;
    MEMSDE_UNROLL
    for (int i = 0; i < packet_count; ++i) result.packets[i] = function(operands.packets[i]...);
    return result;
  }

  friend MEMSDE_PORTABLE_INLINE Lanes operator+(const Lanes& a, const Lanes& b) {
    return apply([](Packet x, Packet y) { return detail::packet::padd(x, y); }, a, b);
  }
  friend MEMSDE_PORTABLE_INLINE Lanes operator-(const Lanes& a, const Lanes& b) {
    return apply([](Packet x, Packet y) { return detail::packet::psub(x, y); }, a, b);
  }
  friend MEMSDE_PORTABLE_INLINE Lanes operator*(const Lanes& a, const Lanes& b) {
    return apply([](Packet x, Packet y) { return detail::packet::pmul(x, y); }, a, b);
  }
  friend MEMSDE_PORTABLE_INLINE Lanes operator/(const Lanes& a, const Lanes& b) {
    return apply([](Packet x, Packet y) { return detail::packet::pdiv(x, y); }, a, b);
  }
  friend MEMSDE_PORTABLE_INLINE Lanes operator-(const Lanes& a) {
    return apply([](Packet x) { return -x; }, a);  // unlike Eigen's 0 − x, this fuses into a multiply-add
  }
  MEMSDE_PORTABLE_INLINE Lanes& operator+=(const Lanes& b) { return *this = *this + b; }
  MEMSDE_PORTABLE_INLINE Lanes& operator-=(const Lanes& b) { return *this = *this - b; }
  MEMSDE_PORTABLE_INLINE Lanes& operator*=(const Lanes& b) { return *this = *this * b; }
  MEMSDE_PORTABLE_INLINE Lanes& operator/=(const Lanes& b) { return *this = *this / b; }

  friend MEMSDE_PORTABLE_INLINE Mask operator<(const Lanes& a, const Lanes& b) {
    return {apply([](Packet x, Packet y) { return detail::packet::pcmp_lt(x, y); }, a, b)};
  }
  friend MEMSDE_PORTABLE_INLINE Mask operator<=(const Lanes& a, const Lanes& b) {
    return {apply([](Packet x, Packet y) { return detail::packet::pcmp_le(x, y); }, a, b)};
  }
  friend MEMSDE_PORTABLE_INLINE Mask operator>(const Lanes& a, const Lanes& b) { return b < a; }
  friend MEMSDE_PORTABLE_INLINE Mask operator>=(const Lanes& a, const Lanes& b) { return b <= a; }
};

template <std::floating_point T, int Count>
struct Lanes<T, Count>::Mask {
  Lanes bits;

  /// Returns `if_true` in the lanes where the mask is set, and `if_false` in the others.
  MEMSDE_PORTABLE_INLINE Lanes choose(const Lanes& if_true, const Lanes& if_false) const {
    return apply([](Packet m, Packet x, Packet y) { return detail::packet::pselect(m, x, y); }, bits, if_true,
                 if_false);
  }

  friend MEMSDE_PORTABLE_INLINE Mask operator&&(const Mask& a, const Mask& b) {
    return {a.choose(b.bits, a.bits)};
  }
  friend MEMSDE_PORTABLE_INLINE Mask operator||(const Mask& a, const Mask& b) {
    return {a.choose(a.bits, b.bits)};
  }
  friend MEMSDE_PORTABLE_INLINE Mask operator!(const Mask& a) { return {a.choose(0, (Lanes(0) <= 0).bits)}; }
};

}  // namespace memsde
