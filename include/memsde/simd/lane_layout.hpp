// Moves values between lanes and scalar arrays: transposes, gathers and scatters.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "memsde/simd/lanes.hpp"

namespace memsde::detail {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"
/// A square matrix of scalars with one register for each row, which Eigen's `ptranspose` transposes in place.
template <class T>
struct PacketSquare : Eigen::internal::PacketBlock<typename Lanes<T>::Packet, Lanes<T>::packet_size> {};
#pragma GCC diagnostic pop

/// Sets `destination[c * destination_stride + r] = source[r * source_stride + c]` for r < `rows` and
/// c < `columns`. It converts between a `Lanes` for each step and a row for each path.
template <class T>
MEMSDE_KERNEL void transpose(const T* source, Index source_stride, Index rows, Index columns, T* destination,
                             Index destination_stride) {
  using Packet = Lanes<T>::Packet;
  constexpr Index packet_size = Lanes<T>::packet_size;
  const Index tiled_rows = rows / packet_size * packet_size;
  const Index tiled_columns = columns / packet_size * packet_size;
  for (Index c = 0; c < tiled_columns; c += packet_size) {
    for (Index r = 0; r < tiled_rows; r += packet_size) {
      PacketSquare<T> square;
      MEMSDE_UNROLL
      for (Index i = 0; i < packet_size; ++i) {
        square.packet[i] = Eigen::internal::ploadu<Packet>(source + (r + i) * source_stride + c);
      }
      Eigen::internal::ptranspose(square);
      MEMSDE_UNROLL
      for (Index i = 0; i < packet_size; ++i)
        Eigen::internal::pstoreu(destination + (c + i) * destination_stride + r, square.packet[i]);
    }
  }
  for (Index c = tiled_rows == rows ? tiled_columns : 0; c < columns; ++c) {
    for (Index r = c < tiled_columns ? tiled_rows : 0; r < rows; ++r) {
      destination[c * destination_stride + r] = source[r * source_stride + c];
    }
  }
}

/// The largest number of paths for which processing each path separately is faster than leaving the remaining
/// lanes of `V` unused.
template <class V>
inline constexpr Index max_single_path_count = V::size / 4;

/// Transposes `active_count` rows of `count` values, `stride` apart, into `lanes[0..count)`, one row in each
/// lane. Inactive lanes repeat the last row.
template <class V>
void transpose_rows_to_lanes(const typename V::Scalar* rows, Index stride, Index active_count, Index count,
                             V* lanes) {
  if (active_count < V::size) std::copy_n(rows + --active_count * stride, count, lanes);
  if (active_count > 0) transpose(rows, stride, active_count, count, lanes->data(), V::size);
}

/// Returns `columns`, where lane i of `columns[j]` is `table[offsets[i] + j]`, for j < 4.
template <class V>
MEMSDE_INLINE std::array<V, 4> gather_quads(const typename V::Scalar* table,
                                            const std::array<std::int32_t, V::size>& offsets) {
  std::array<V, 4> columns;
#ifdef EIGEN_VECTORIZE_AVX
  if constexpr (std::is_same_v<typename V::Scalar, float> && V::packet_size == 8) {  // faster than gathers
    MEMSDE_UNROLL
    for (int p = 0; p < V::packet_count; ++p) {
      const auto load_pair = [&](int lane) {
        return _mm256_loadu2_m128(table + offsets[8 * p + lane + 4], table + offsets[8 * p + lane]);
      };
      const __m256 low = _mm256_unpacklo_ps(load_pair(0), load_pair(1));
      const __m256 high = _mm256_unpackhi_ps(load_pair(0), load_pair(1));
      const __m256 next_low = _mm256_unpacklo_ps(load_pair(2), load_pair(3));
      const __m256 next_high = _mm256_unpackhi_ps(load_pair(2), load_pair(3));
      columns[0].packets[p] = _mm256_shuffle_ps(low, next_low, 0x44);
      columns[1].packets[p] = _mm256_shuffle_ps(low, next_low, 0xee);
      columns[2].packets[p] = _mm256_shuffle_ps(high, next_high, 0x44);
      columns[3].packets[p] = _mm256_shuffle_ps(high, next_high, 0xee);
    }
    return columns;
  }
#endif
  MEMSDE_UNROLL
  for (Index j = 0; j < 4; ++j) {
    std::array<typename V::Scalar, V::size> values;
    MEMSDE_VECTORISE
    for (Index lane = 0; lane < V::size; ++lane) values[lane] = (table + j)[offsets[lane]];
    columns[j] = V::load(values.data());
  }
  return columns;
}

/// Loads `values[i * stride]` into lane i, for i < `active_count`. Inactive lanes repeat the last value, so
/// they are finite whenever the active lanes are.
template <class V, class Value>
V gather_lanes(const Value* values, Index stride, Index active_count) {
  V result;
  for (Index lane = 0; lane < V::size; ++lane) {
    result.data()[lane] = static_cast<V::Scalar>(values[std::min(lane, active_count - 1) * stride]);
  }
  return result;
}

/// Like `gather_lanes`, but with zeros in the inactive lanes, so that they add nothing to a gradient.
template <class V, class Value>
V gather_cotangents(const Value* values, Index stride, Index active_count) {
  V result = gather_lanes<V>(values, stride, active_count);
  std::fill(result.data() + active_count, result.data() + V::size, typename V::Scalar{0});
  return result;
}

/// Stores lane i in `values[i * stride]`, for i < `active_count`.
template <class V, class Value>
void scatter_lanes(const V& lanes, Index active_count, Value* values, Index stride) {
  for (Index lane = 0; lane < active_count; ++lane)
    values[lane * stride] = static_cast<Value>(lanes.data()[lane]);
}

}  // namespace memsde::detail
