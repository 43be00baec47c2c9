// Register-tiled matrix products for dense layers: the forward product and the weight gradient.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "memsde/simd/lane_operations.hpp"

namespace memsde::detail {

/// Returns the number of partial sums for each row of a tile with `rows` rows. Short tiles need several, to
/// have enough independent dependency chains to hide the multiply-add latency.
constexpr int count_partial_sums(int rows) { return std::max(1, 4 / rows); }

/// Calls `store(i, bias[i] + Σ_j weights[j * Rows + i] * input[j])` for i < `Rows`, with j < `input_count`.
/// One of `Weight` and `Input` is a lane type, and the other is a scalar.
template <int Rows, int PartialSums = count_partial_sums(Rows), class Weight, class Input, class Store>
MEMSDE_PORTABLE_INLINE void multiply_dense_tile(const Weight* weights, const Weight* bias, const Input* input,
                                                Index input_count, Store store) {
  using V = std::common_type_t<Weight, Input>;
  std::array<std::array<V, Rows>, PartialSums> sums;
  MEMSDE_UNROLL
  for (int s = 0; s < PartialSums; ++s) {
    MEMSDE_UNROLL
    for (int i = 0; i < Rows; ++i) sums[s][i] = s == 0 ? V(bias[i]) : V(0);
  }
  const Input* const end = input + input_count;
  for (; PartialSums > 1 && end - input >= PartialSums; input += PartialSums, weights += PartialSums * Rows) {
    MEMSDE_UNROLL
    for (int s = 0; s < PartialSums; ++s) {
      MEMSDE_UNROLL
      for (int i = 0; i < Rows; ++i)
        sums[s][i] = multiply_add(V(weights[s * Rows + i]), V(input[s]), sums[s][i]);
    }
  }
  for (; input != end; ++input, weights += Rows) {
    const V value = *input;
    MEMSDE_UNROLL
    for (int i = 0; i < Rows; ++i) sums[0][i] = multiply_add(V(weights[i]), value, sums[0][i]);
  }
  MEMSDE_UNROLL
  for (int i = 0; i < Rows; ++i) {
    MEMSDE_UNROLL
    for (int s = 1; s < PartialSums; ++s) sums[0][i] += sums[s][i];
    store(i, sums[0][i]);
  }
}

/// Returns Σ `weights[j] * input[j]` over j < `count`.
template <class V, class T>
MEMSDE_KERNEL V dot(const T* weights, const V* input, Index count) {
  const T zero = 0;
  V result;
  multiply_dense_tile<1>(weights, &zero, input, count, [&result](Index, const V& sum) { result = sum; });
  return result;
}

/// Partitions the rows of a matrix into tiles whose heights differ by at most one, because a short last tile
/// would be slow.
struct RowTiles {
  static constexpr int max_height = 6;
  Index rows;
  Index height;
  Index tall_row_count;  // the number of leading rows that are in tiles of `height + 1`

  explicit RowTiles(Index count) : rows(count) {
    const Index tile_count = std::max<Index>(1, divide_ceil(count, max_height));
    height = count / tile_count;
    tall_row_count = count % tile_count * (height + 1);
  }

  /// Calls `visit(first_row, height)` for each tile, with the height as a compile-time constant.
  MEMSDE_MAY_CALL_HOST
  template <class Visit>
  MEMSDE_PORTABLE void for_each(Visit visit) const {
    const auto visit_rows = [=](Index first, Index last, Index tile_height) {
      dispatch_constant<max_height>(tile_height, [=](auto constant_height) {
        for (Index i = first; i < last; i += constant_height) visit(i, constant_height);
      });
    };
    if (tall_row_count > 0) visit_rows(0, tall_row_count, height + 1);
    visit_rows(tall_row_count, rows, height);
  }
};

/// The epilogue of `multiply_dense` that stores each sum unchanged.
struct IdentityEpilogue {
  template <class V>
  MEMSDE_PORTABLE V operator()(Index, const V& sum) const {
    return sum;
  }
};

/// Writes the matrix `get_entry(row, column)` to `packed` in the order in which `multiply_dense` reads it:
/// tile by tile, and column-major within a tile.
template <class T, class GetEntry>
MEMSDE_KERNEL void pack_tiles(const RowTiles& tiles, Index columns, GetEntry get_entry, T* packed) {
  tiles.for_each([&](Index first, auto height) {
    for (Index j = 0; j < columns; ++j) {
      MEMSDE_UNROLL
      for (int i = 0; i < decltype(height)::value; ++i) *packed++ = static_cast<T>(get_entry(first + i, j));
    }
  });
}

/// A matrix and, optionally, its transpose for gradients, both in the layout of `pack_tiles`.
template <class T>
struct PackedMatrix {
  RowTiles outputs;  // the rows of the matrix
  RowTiles inputs;   // the rows of its transpose
  std::vector<T> forward;
  std::vector<T> transposed;

  PackedMatrix(Index rows, Index columns, bool with_transpose = true)
      : outputs(rows),
        inputs(columns),
        forward(rows * columns),
        transposed(with_transpose ? rows * columns : 0) {}

  /// Packs `scale` times the row-major `entries`.
  template <class Value>
  void load(const Value* entries, Value scale = 1) {
    const Index columns = inputs.rows;
    pack_tiles(
        outputs, columns, [=](Index i, Index j) { return scale * entries[i * columns + j]; }, forward.data());
    if (transposed.empty()) return;
    pack_tiles(
        inputs, outputs.rows, [=](Index j, Index i) { return scale * entries[i * columns + j]; },
        transposed.data());
  }
};

/// Sets `output[i] = epilogue(i, bias[i] + Σ_j weights(i, j) * input[j])` for each row i of `tiles`.
/// `weights` is in the layout of `pack_tiles`, and each lane is a sample.
template <class V, class T, class Epilogue>
MEMSDE_PORTABLE MEMSDE_KERNEL void multiply_dense(const T* weights, const T* bias, const V* input,
                                                  Index input_count, V* output, const RowTiles& tiles,
                                                  Epilogue epilogue) {
  tiles.for_each([=](Index i, auto height) {
    multiply_dense_tile<height>(weights + i * input_count, bias + i, input, input_count,
                                [=](Index row, const V& sum) { output[i + row] = epilogue(i + row, sum); });
  });
}

/// One `Rows` × `Columns` tile of `add_outer_products`. `stride` is the row stride of `sums`.
template <int Rows, int Columns, class V>
MEMSDE_PORTABLE_INLINE void add_outer_product_tile(const V* left, const V* right, Index record_count,
                                                   Index record_stride, double* sums, Index stride) {
  using Register = Lanes<typename V::Scalar, V::is_single ? 0 : 1>;
  std::array<std::array<Register, Columns>, Rows> tile;
  MEMSDE_UNROLL
  for (int i = 0; i < Rows; ++i) {
    MEMSDE_UNROLL
    for (int j = 0; j < Columns; ++j) tile[i][j] = 0;
  }
  for (Index record = 0; record < record_count; ++record, left += record_stride, right += record_stride) {
    MEMSDE_UNROLL
    for (Index lane = 0; lane < V::size; lane += Register::size) {
      std::array<Register, Columns> right_values;
      MEMSDE_UNROLL
      for (int j = 0; j < Columns; ++j)
        right_values[j] = force_into_register(Register::load(right[j].data() + lane));
      MEMSDE_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const Register factor = force_into_register(Register::load(left[i].data() + lane));
        MEMSDE_UNROLL
        for (int j = 0; j < Columns; ++j) tile[i][j] = multiply_add(factor, right_values[j], tile[i][j]);
      }
    }
  }
  MEMSDE_UNROLL
  for (int i = 0; i < Rows; ++i) {
    MEMSDE_UNROLL
    for (int j = 0; j < Columns; ++j) sums[i * stride + j] += sum_lanes(tile[i][j]);
  }
}

/// Adds Σ `left[i] * right[j]` to `sums[i * columns + j]`. The sum is over all lanes of `record_count`
/// records, which are `record_stride` apart in both `left` and `right`.
template <class V>
MEMSDE_KERNEL void add_outer_products(const V* left, Index rows, const V* right, Index columns,
                                      Index record_count, Index record_stride, double* sums) {
  // A tile of 4 by 3 would load less, but it leaves GCC no spare register and spills.
  constexpr Index max_width = 2;
  RowTiles(rows).for_each([=](Index i, auto height) {
    for (Index j = 0; j < columns; j += max_width) {
      dispatch_constant<max_width>(std::min(max_width, columns - j), [=](auto tile_width) {
        add_outer_product_tile<decltype(height)::value, tile_width>(
            left + i, right + j, record_count, record_stride, sums + i * columns + j, columns);
      });
    }
  });
}

}  // namespace memsde::detail
