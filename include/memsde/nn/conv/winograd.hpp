// Winograd's F(2×2, 3×3), which computes four outputs of a convolution with 16 multiplications instead of 36
// (Lavin and Gray, 2016).
#pragma once

#include <array>

#include "memsde/core/config.hpp"

namespace memsde::detail::winograd {

/// Returns Bᵀd for one row or column `d` of an input tile.
template <class R>
std::array<R, 4> transform_input(const std::array<R, 4>& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}
/// The adjoint of `transform_input`.
template <class R>
std::array<R, 4> transform_input_vjp(const std::array<R, 4>& v) {
  return {v[0], v[1] - v[2] + v[3], v[1] + v[2] - v[0], -v[3]};
}

/// Returns Gg for one row or column `g` of a filter.
template <class R>
std::array<R, 4> transform_filter(const std::array<R, 3>& g) {
  return {g[0], (g[0] + g[2] + g[1]) / 2, (g[0] + g[2] - g[1]) / 2, g[2]};
}
/// The adjoint of `transform_filter`.
template <class R>
std::array<R, 3> transform_filter_vjp(const std::array<R, 4>& u) {
  return {u[0] + (u[1] + u[2]) / 2, (u[1] - u[2]) / 2, (u[1] + u[2]) / 2 + u[3]};
}

/// Returns Aᵀm for one row or column `m` of the element-wise products.
template <class R>
std::array<R, 2> transform_output(const std::array<R, 4>& m) {
  return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
}
/// The adjoint of `transform_output`.
template <class R>
std::array<R, 4> transform_output_vjp(const std::array<R, 2>& y) {
  return {y[0], y[0] + y[1], y[0] - y[1], -y[1]};
}

/// Returns the input and output lengths of a one-dimensional transform.
template <class R, std::size_t InputLength, std::size_t OutputLength>
constexpr std::array<int, 2> get_lengths(std::array<R, OutputLength> (*)(const std::array<R, InputLength>&)) {
  return {InputLength, OutputLength};
}

/// Applies `Transform` to the columns and then to the rows of the square tile `load(row, column)`, and calls
/// `store(row, column, value)` for each result.
template <auto Transform, class Load, class Store>
MEMSDE_INLINE void transform_tile(Load load, Store store) {
  using R = decltype(load(0, 0));
  constexpr int input_length = get_lengths(Transform)[0];
  constexpr int output_length = get_lengths(Transform)[1];
  std::array<std::array<R, input_length>, output_length> transformed_columns;
  MEMSDE_UNROLL
  for (int j = 0; j < input_length; ++j) {
    std::array<R, input_length> column;
    MEMSDE_UNROLL
    for (int i = 0; i < input_length; ++i) column[i] = load(i, j);
    const std::array<R, output_length> result = Transform(column);
    MEMSDE_UNROLL
    for (int i = 0; i < output_length; ++i) transformed_columns[i][j] = result[i];
  }
  MEMSDE_UNROLL
  for (int i = 0; i < output_length; ++i) {
    const std::array<R, output_length> result = Transform(transformed_columns[i]);
    MEMSDE_UNROLL
    for (int j = 0; j < output_length; ++j) store(i, j, result[j]);
  }
}

}  // namespace memsde::detail::winograd
