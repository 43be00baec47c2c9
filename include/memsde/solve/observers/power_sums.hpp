// Mergeable sums of powers, from which the first four moments follow.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "memsde/exec/result_serialisation.hpp"

namespace memsde::detail {

/// For each of several entries, the sums of the first four powers of (value − shift). A shift near the mean
/// avoids catastrophic cancellation.
struct PowerSums {
  Index count = 0;  ///< The number of samples. `add` leaves it to the caller.
  std::vector<double> shift;
  std::array<std::vector<double>, 4> sums;  ///< `sums[p][i]` is Σ (value − shift[i])^(p + 1).

  explicit PowerSums(Index size) : shift(size) { sums.fill(shift); }

  /// Adds one sample's `values` to the `size` entries from index `first` on.
  template <class T>
  void add(Index first, Index size, const T* values) {
    const double* __restrict const centre = shift.data() + first;
    double* __restrict const s1 = sums[0].data() + first;
    double* __restrict const s2 = sums[1].data() + first;
    double* __restrict const s3 = sums[2].data() + first;
    double* __restrict const s4 = sums[3].data() + first;
    MEMSDE_VECTORISE
    for (Index i = 0; i < size; ++i) {
      const double d = values[i] - centre[i];
      s1[i] += d;
      s2[i] += d * d;
      s3[i] += d * d * d;
      s4[i] += (d * d) * (d * d);
    }
  }

  /// Returns the four sums of entry `i` with the shift `centre`, by the binomial theorem.
  std::array<double, 4> get_sums_about(std::size_t i, double centre) const {
    const double d = shift[i] - centre;
    const auto n = static_cast<double>(count);
    return {sums[0][i] + d * n, sums[1][i] + d * (2 * sums[0][i] + d * n),
            sums[2][i] + d * (3 * sums[1][i] + d * (3 * sums[0][i] + d * n)),
            sums[3][i] + d * (4 * sums[2][i] + d * (6 * sums[1][i] + d * (4 * sums[0][i] + d * n)))};
  }

  /// Calls `visit` with a span of each member, for serialisation.
  void share(auto& visit) { visit_result_arrays(visit, count, shift, sums); }

  /// Adds the sums of `other` to these, and sets those of `other` to zero.
  void merge_and_clear(PowerSums& other) {
    if (count == 0) shift = other.shift;
    for (std::size_t i = 0; i < shift.size(); ++i) {
      const std::array<double, 4> recentred = other.get_sums_about(i, shift[i]);
      for (std::size_t power = 0; power < sums.size(); ++power) {
        sums[power][i] += recentred[power];
        other.sums[power][i] = 0;
      }
    }
    count += std::exchange(other.count, 0);
  }
};

}  // namespace memsde::detail
