// The fixed-size state vector that a lambda receives. Its operators return values, which cannot dangle.
#pragma once

#include <array>
#include <concepts>
#include <functional>
#include <tuple>

#include "memsde/autodiff/dual.hpp"

namespace memsde {

/// An array with elementwise arithmetic. A scalar operand is broadcast to all components.
template <class V, std::size_t Size>
struct State : std::array<V, Size> {
  /// Returns the state whose components are `function` of this one's.
  template <class Function>
  MEMSDE_PORTABLE State map(Function function) const {
    State result;
    for (std::size_t i = 0; i < Size; ++i) result[i] = function((*this)[i]);
    return result;
  }

  State() = default;

  /// Sets every component to `value`.
  template <std::convertible_to<V> Value>
  MEMSDE_PORTABLE State(const Value& value) {
    this->fill(V(value));
  }

  /// An operand of the arithmetic operators: a state, or a scalar that is broadcast without being copied.
  struct Operand {
    const State* vector = nullptr;
    V scalar = 0;

    MEMSDE_PORTABLE_INLINE Operand(const State& state) : vector(&state) {}
    template <std::convertible_to<V> Value>
    MEMSDE_PORTABLE_INLINE Operand(const Value& value) : scalar(value) {}  // NOLINT(modernize-pass-by-value)

    MEMSDE_PORTABLE_INLINE const V& operator[](std::size_t i) const {
      return vector != nullptr ? (*vector)[i] : scalar;
    }
  };

  friend MEMSDE_PORTABLE State operator+(const Operand& a, const Operand& b) {
    return map_pairs(a, b, std::plus{});
  }
  friend MEMSDE_PORTABLE State operator-(const Operand& a, const Operand& b) {
    return map_pairs(a, b, std::minus{});
  }
  friend MEMSDE_PORTABLE State operator*(const Operand& a, const Operand& b) {
    return map_pairs(a, b, std::multiplies{});
  }
  friend MEMSDE_PORTABLE State operator/(const Operand& a, const Operand& b) {
    return map_pairs(a, b, std::divides{});
  }
  MEMSDE_PORTABLE State& operator+=(const Operand& b) { return *this = *this + b; }
  MEMSDE_PORTABLE State& operator-=(const Operand& b) { return *this = *this - b; }
  MEMSDE_PORTABLE State& operator*=(const Operand& b) { return *this = *this * b; }
  MEMSDE_PORTABLE State& operator/=(const Operand& b) { return *this = *this / b; }
  friend MEMSDE_PORTABLE State operator-(const State& a) { return a.map(std::negate{}); }

  friend MEMSDE_PORTABLE State abs(const State& a) {
    return a.map([](const V& x) { return abs(x); });
  }
  friend MEMSDE_PORTABLE State sqrt(const State& a) {
    return a.map([](const V& x) { return sqrt(x); });
  }
  friend MEMSDE_PORTABLE State exp(const State& a) {
    return a.map([](const V& x) { return exp(x); });
  }
  friend MEMSDE_PORTABLE State log(const State& a) {
    return a.map([](const V& x) { return log(x); });
  }
  friend MEMSDE_PORTABLE State sin(const State& a) {
    return a.map([](const V& x) { return sin(x); });
  }
  friend MEMSDE_PORTABLE State cos(const State& a) {
    return a.map([](const V& x) { return cos(x); });
  }
  friend MEMSDE_PORTABLE State tanh(const State& a) {
    return a.map([](const V& x) { return tanh(x); });
  }

  friend MEMSDE_PORTABLE State sigmoid(const State& a) {
    return a.map([](const V& x) { return sigmoid(x); });
  }
  friend MEMSDE_PORTABLE State softplus(const State& a) {
    return a.map([](const V& x) { return softplus(x); });
  }
  friend MEMSDE_PORTABLE State pow(const State& a, double power) {
    return a.map([power](const V& x) { return pow(x, power); });
  }
  friend MEMSDE_PORTABLE State min(const State& a, const State& b) {
    return map_pairs(a, b, [](const V& x, const V& y) { return min(x, y); });
  }
  friend MEMSDE_PORTABLE State max(const State& a, const State& b) {
    return map_pairs(a, b, [](const V& x, const V& y) { return max(x, y); });
  }

 private:
  /// Returns the state whose component i is `function(a[i], b[i])`.
  template <class Function>
  static MEMSDE_PORTABLE State map_pairs(const Operand& a, const Operand& b, Function function) {
    State result;
    for (std::size_t i = 0; i < Size; ++i) result[i] = function(a[i], b[i]);
    return result;
  }
};

/// The product of a fixed-size Eigen matrix and a state.
template <class T, int Rows, int Columns, int Options, class V, std::size_t Size>
  requires(Rows > 0 && Columns == Size)
State<V, Rows> operator*(const Eigen::Matrix<T, Rows, Columns, Options>& matrix, const State<V, Size>& x) {
  State<V, Rows> result = 0;
  for (int i = 0; i < Rows; ++i) {
    for (int j = 0; j < Columns; ++j) result[i] += matrix(i, j) * x[j];
  }
  return result;
}

}  // namespace memsde

// The standard permits these specialisations, which enable structured bindings.
/// @cond
// NOLINTBEGIN(bugprone-std-namespace-modification)
template <class V, std::size_t Size>
struct std::tuple_size<memsde::State<V, Size>> : std::integral_constant<std::size_t, Size> {};

template <std::size_t Position, class V, std::size_t Size>
struct std::tuple_element<Position, memsde::State<V, Size>> {
  using type = V;
};
// NOLINTEND(bugprone-std-namespace-modification)
/// @endcond
