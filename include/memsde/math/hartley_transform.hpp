// The fast Hartley transform, out[k] = Σ in[j]·(cos + sin)(2πjk/n), for n a power of two.
//
// It is the real-valued, in-place counterpart of the Fourier transform. Unlike Eigen's FFT, it accepts
// `Lanes`.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "memsde/simd/lane_operations.hpp"

namespace memsde::detail {

/// Returns `entry(j)` for each j in [0, `size`), in bit-reversed order of j. `size` is a power of two.
template <class Entry>
auto tabulate_bit_reversed(Index size, Entry entry) {
  std::vector<decltype(entry(0))> values(size);
  for (Index i = 0, j = 0; i < size; ++i) {
    values[i] = entry(j);
    j ^= size - (size >> (std::countr_one(static_cast<std::size_t>(i)) + 1));
  }
  return values;
}

/// An in-place transform of fixed size. The input is in bit-reversed order, and the output in natural order.
class HartleyTransform {
 public:
  /// `size` is a power of two and at least 4.
  explicit HartleyTransform(Index size) : size_(size), cosines_(size / 4 + 1) {
    for (Index k = 0; k <= size / 8; ++k) {
      const double angle = 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size);
      cosines_[k] = std::cos(angle);
      cosines_[size / 4 - k] = std::sin(angle);
    }
  }

  Index size() const { return size_; }

  /// Transforms one sequence of `size()` values in each lane.
  template <class T>
  void operator()(Lanes<T>* values) const {
    transform(values, size_, 1);
  }

  /// Transforms a single sequence, with results bit-identical to the overload for lanes. Each lane transforms
  /// one contiguous segment, and the last stages merge the segments.
  template <std::floating_point T>
  void operator()(T* values) const {
    using V = Lanes<T>;
    const Index segment_size = size_ / V::size;
    if (segment_size > 1) {
      std::vector<V> segments(segment_size);
      transpose(values, segment_size, V::size, segment_size, segments[0].data(), V::size);
      transform(segments.data(), segment_size, 1);
      transpose(segments[0].data(), V::size, segment_size, V::size, values, segment_size);
    }
    transform(values, size_, std::max<Index>(segment_size, 1));
  }

 private:
  /// Runs the remaining stages on `size` values, whose segments of `transformed_size` values are already
  /// transformed. The order is depth first, so that most stages work within the cache.
  template <class V>
  void transform(V* values, Index size, Index transformed_size) const {
    const Index leaf_size = std::clamp<Index>(64, transformed_size, size);
    for (Index end = leaf_size; end <= size; end += leaf_size) {
      for (Index half = transformed_size; half < leaf_size; half *= 2)
        merge_halves(values + end - leaf_size, leaf_size, half);
      for (Index merged_size = 2 * leaf_size; end % merged_size == 0; merged_size *= 2)
        merge_halves(values + end - merged_size, merged_size, merged_size / 2);
    }
  }

  /// One radix-2 stage: merges each adjacent pair of transforms of `half` values, those of the even and of
  /// the odd entries, into one transform.
  template <class V>
  MEMSDE_KERNEL void merge_halves(V* values, Index size, Index half) const {
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a reference could alias the stores to `even`.
    const auto butterfly = [half](V* even, const V odd) {
      const V even_value = *even;
      even[0] = even_value + odd;
      even[half] = even_value - odd;
    };
    const Index quarter = half / 2;
    const Index stride = size_ / (2 * half);
    const double* const cosines = cosines_.data();
    const double* const sines = cosines + size_ / 4;  // indexed with negative offsets
    for (V* even = values; even < values + size; even += 2 * half) {
      const V* const odd = even + half;
      butterfly(even, *odd);
      if (half > 1) butterfly(even + quarter, odd[quarter]);
      MEMSDE_VECTORISE
      for (Index k = 1; k < quarter; ++k) {
        const auto cosine = static_cast<V>(cosines[k * stride]);
        const auto sine = static_cast<V>(sines[-k * stride]);
        const V low = odd[k];
        const V high = odd[half - k];
        butterfly(even + k, multiply_add(cosine, low, sine * high));
        butterfly(even + half - k, multiply_add(sine, low, -(cosine * high)));
      }
    }
  }

  Index size_;
  std::vector<double> cosines_;  // cos(2πk/size) for k from 0 to size/4
};

}  // namespace memsde::detail
