// The coefficient table of the linear recursion that generates most noises. With a standard normal ε for each
// step, a vector `memory` of `rank` factors, and ∘ the elementwise product:
//
//   increment = readout·memory + scale ε        memory ← memory − decay∘memory + gain ε
#pragma once

#include <cassert>
#include <type_traits>

#include "memsde/core/allocation.hpp"

namespace memsde {

/// Pointers to one step's coefficients. `readout`, `decay` and `gain` have one entry for each memory factor,
/// and `scale` is a single number.
template <class T>
struct TableRow {
  T* readout;
  T* decay;  // the fraction lost in the step; in float, the retained fraction would round to 1
  T* gain;
  T* scale;
};

namespace detail {

/// The offsets of a table's coefficients in one array, in host or device memory. The array holds all
/// readouts, then all decays, all gains and all scales.
struct TableLayout {
  Index rank = 0;
  Index steps = 0;
  Index readout_stride = 0;  // between the readouts, or decays, of consecutive steps; 0 if time-invariant
  Index readout_size = 0;    // the total number of readouts, and of decays

  /// Returns the row of step `k` in the array that starts at `base`.
  template <class Value>
  MEMSDE_PORTABLE TableRow<Value> locate_row(Value* base, Index k) const {
    Value* const gains = base + 2 * readout_size;
    return {base + k * readout_stride, base + readout_size + k * readout_stride, gains + k * rank,
            gains + steps * rank + k};
  }
};

}  // namespace detail

/// The coefficients of consecutive steps, or their cotangents. A time-invariant table has the same readout
/// and decay at every step, and stores them once.
template <class T>
class Table {
 public:
  Table() = default;

  /// Allocates the table, and leaves its coefficients uninitialised.
  Table(Index rank, Index steps, bool is_time_invariant)
      : layout_{rank, steps, is_time_invariant ? 0 : rank, rank * (is_time_invariant ? 1 : steps)},
        values_(detail::allocate_rows<T>("the size of a noise's table", 1,
                                         2 * layout_.readout_size + (rank + 1) * steps + padding_size)) {
    values_.rightCols(padding_size).setZero();
  }

  /// Returns a table whose coefficients are all zero.
  static Table zeros(Index rank, Index steps, bool is_time_invariant) {
    Table table(rank, steps, is_time_invariant);
    table.values_.setZero();
    return table;
  }

  Index rank() const { return layout_.rank; }
  Index steps() const { return layout_.steps; }
  bool is_time_invariant() const { return layout_.readout_stride == 0; }
  const detail::TableLayout& layout() const { return layout_; }

  TableRow<T> row(Index k) { return layout_.locate_row(values_.data(), k); }
  TableRow<const T> row(Index k) const { return layout_.locate_row(values_.data(), k); }

  /// The underlying array, for clearing and adding whole tables.
  RowMatrix<T>& values() { return values_; }
  const RowMatrix<T>& values() const { return values_; }

  /// Copies `count` steps of `source`, starting at `source_first`, to the steps starting at `first`, and
  /// converts them to `T`. Both tables must have the same rank and time invariance.
  template <class Other>
  void assign(Index first, const Table<Other>& source, Index source_first, Index count) {
    assert(source.rank() == rank() && source.is_time_invariant() == is_time_invariant());
    const auto copy = [](const Other* in, Index size, T* out) {
      for (Index i = 0; i < size; ++i) out[i] = static_cast<T>(in[i]);
    };
    const Index readout_count = is_time_invariant() ? rank() : rank() * count;
    copy(source.row(source_first).readout, readout_count, row(first).readout);
    copy(source.row(source_first).decay, readout_count, row(first).decay);
    copy(source.row(source_first).gain, rank() * count, row(first).gain);
    copy(source.row(source_first).scale, count, row(first).scale);
  }

 private:
  /// Trailing zeros, so that a vector load that starts at the last coefficient stays within the array.
  static constexpr Index padding_size = 32;

  detail::TableLayout layout_;
  RowMatrix<T> values_;
};

namespace detail {

/// Returns an Eigen array view of the `size` values at `data`.
template <class T>
auto map_array(T* data, Index size) {
  using Array = Eigen::Array<std::remove_const_t<T>, Eigen::Dynamic, 1>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Array, Array>>(data, size);
}

}  // namespace detail
}  // namespace memsde
