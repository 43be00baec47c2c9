// The steps of the recursion defined in table.hpp, and their adjoint, for scalars and lanes.
#pragma once

#include <array>

#include "memsde/recursion/table.hpp"
#include "memsde/simd/lane_operations.hpp"

namespace memsde::detail {

/// Returns the value of one memory factor after a step: factor − decay·factor + gain·normal.
template <class V>
MEMSDE_PORTABLE_INLINE V advance_factor(const V& factor, const V& decay, const V& gain, const V& normal) {
  return multiply_add(decay, -factor, multiply_add(gain, normal, factor));
}

/// A second normal for each step, which enters the recursion through the gains and scales of `table`.
template <class V, class T>
struct SecondNormals {
  const Table<T>& table;
  const V* normals;
};

/// Takes `Steps` steps from step `k`: reads `normals`, updates `memory` and writes `increments`. Taking
/// several steps in one call loads and stores each factor only once. `second` is empty or one
/// `SecondNormals`.
MEMSDE_MAY_CALL_HOST
template <int Steps, class V, class T, template <class> class Rows, class... Second>
MEMSDE_PORTABLE_INLINE void advance_recursion(const Rows<T>& table, Index k, V* memory, const V* normals,
                                              V* increments, const Second&... second) {
  std::array<TableRow<const T>, Steps> rows;
  std::array<V, Steps> normal;
  std::array<V, Steps> sum;
  // NOLINTBEGIN(misc-const-correctness): these are assigned only if `second` is not empty.
  [[maybe_unused]] std::array<const T*, Steps> second_gains;
  [[maybe_unused]] std::array<V, Steps> second_normal;
  // NOLINTEND(misc-const-correctness)
  MEMSDE_UNROLL
  for (int s = 0; s < Steps; ++s) {
    rows[s] = table.row(k + s);
    normal[s] = normals[s];
    sum[s] = V(*rows[s].scale) * normal[s];
    if constexpr (sizeof...(Second) > 0) {
      const SecondNormals<V, T>& other = (second, ...);
      second_gains[s] = other.table.row(k + s).gain;
      second_normal[s] = other.normals[s];
      sum[s] = multiply_add(V(*other.table.row(k + s).scale), second_normal[s], sum[s]);
    }
  }
  for (Index j = 0, rank = table.rank(); j < rank; ++j) {
    V factor = force_into_register(memory[j]);
    MEMSDE_UNROLL
    for (int s = 0; s < Steps; ++s) {
      sum[s] = multiply_add(V(rows[s].readout[j]), factor, sum[s]);
      factor = advance_factor<V>(factor, rows[s].decay[j], rows[s].gain[j], normal[s]);
      if constexpr (sizeof...(Second) > 0)
        factor = multiply_add(V(second_gains[s][j]), second_normal[s], factor);
    }
    memory[j] = factor;
  }
  MEMSDE_UNROLL
  for (int s = 0; s < Steps; ++s) increments[s] = sum[s];
}

/// The adjoint of one step, where `memory` holds the factors before the step. It updates `memory_bar` from
/// after the step to before it, and adds the coefficients' cotangents, summed over the lanes, to `row_bar`.
template <class V, class T, class Sum>
MEMSDE_PORTABLE_INLINE void advance_recursion_vjp(const TableRow<const T>& row, Index rank,
                                                  const V* __restrict memory, const V normal,
                                                  const V increment_bar, V* __restrict memory_bar,
                                                  const TableRow<Sum>& row_bar) {
  Sum* __restrict const readout_bar = row_bar.readout;
  Sum* __restrict const decay_bar = row_bar.decay;
  Sum* __restrict const gain_bar = row_bar.gain;
  *row_bar.scale += sum_lanes(increment_bar * normal);
  for (Index j = 0; j < rank; ++j) {
    const V bar = memory_bar[j];
    readout_bar[j] += sum_lanes(increment_bar * memory[j]);
    decay_bar[j] -= sum_lanes(bar * memory[j]);
    gain_bar[j] += sum_lanes(bar * normal);
    memory_bar[j] = advance_factor<V>(bar, row.decay[j], row.readout[j], increment_bar);
  }
}

/// The number of steps in one tile of `advance_single_path`. It is a multiple of every vector width.
inline constexpr Index path_tile_steps = 32;

/// Advances `Count` vector registers of one path's factors, starting at `first_factor`, through `steps` steps
/// from step `k`. It stores their values before step `k + s` at `history + s * stride`.
template <int Count, class T>
MEMSDE_INLINE void record_factor_history(const Table<T>& table, Index k, Index steps, Index first_factor,
                                         T* memory, const T* normals, T* history, Index stride) {
  using V = Lanes<T, Count>;
  const TableRow<const T> row = table.row(k);
  const Index rank = table.rank();
  const Index decay_stride = table.is_time_invariant() ? 0 : rank;
  V factor_values = V::load(memory + first_factor);
  for (Index s = 0; s < steps; ++s) {
    factor_values.store(history + s * stride);
    factor_values = advance_factor<V>(factor_values, V::load(row.decay + s * decay_stride + first_factor),
                                      V::load(row.gain + s * rank + first_factor), normals[s]);
  }
  factor_values.store(memory + first_factor);
}

/// Takes `count` steps of a single path from step `first`. The lanes run across factors to update them, and
/// across time to read them out. Each sum has the order of `advance_recursion`, so the results are
/// bit-identical. `memory` must be padded to whole registers, and `normals` and `increments` to whole tiles.
template <class T>
MEMSDE_KERNEL void advance_single_path(const Table<T>& table, Index first, Index count, T* memory,
                                       const T* normals, T* increments) {
  constexpr Index lane_count = Lanes<T>::packet_size;
  constexpr int max_registers = 6;
  constexpr Index group_size = max_registers * lane_count;
  using TimeLanes = Lanes<T, path_tile_steps / lane_count>;
  alignas(TimeLanes) std::array<T, path_tile_steps * group_size> history{};
  alignas(TimeLanes) std::array<T, path_tile_steps * group_size> transposed_history;
  alignas(TimeLanes) std::array<T, path_tile_steps * group_size> readouts{};
  const Index rank = table.rank();
  for (Index step_offset = 0; step_offset < count; step_offset += path_tile_steps) {
    const Index steps = std::min(path_tile_steps, count - step_offset);
    const TableRow<const T> row = table.row(first + step_offset);
    TimeLanes sum = TimeLanes::load(row.scale) * TimeLanes::load(normals + step_offset);
    for (Index first_factor = 0; first_factor < rank; first_factor += group_size) {
      const Index active_count = std::min(group_size, rank - first_factor);
      dispatch_constant<max_registers>(divide_ceil(active_count, lane_count), [&](auto registers) {
        record_factor_history<registers>(table, first + step_offset, steps, first_factor, memory,
                                         normals + step_offset, history.data(), group_size);
      });
      const Index padded_count = round_up(active_count, lane_count);
      transpose(history.data(), group_size, path_tile_steps, padded_count, transposed_history.data(),
                path_tile_steps);
      if (!table.is_time_invariant())
        transpose(row.readout + first_factor, rank, steps, padded_count, readouts.data(), path_tile_steps);
      for (Index j = 0; j < active_count; ++j) {
        const Index offset = j * path_tile_steps;
        const TimeLanes readout = table.is_time_invariant() ? TimeLanes(row.readout[first_factor + j])
                                                            : TimeLanes::load(&readouts[offset]);
        sum = multiply_add(readout, TimeLanes::load(&transposed_history[offset]), sum);
      }
    }
    sum.store(increments + step_offset);
  }
}

}  // namespace memsde::detail
