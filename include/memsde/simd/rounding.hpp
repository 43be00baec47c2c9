// Rounds lanes to whole numbers.
#pragma once

#include "memsde/simd/lanes.hpp"

namespace memsde::detail {

/// Returns the largest whole number that is not greater than `x`, in each lane.
template <class V>
MEMSDE_INLINE V floor_lanes(const V& x) {
  return V::apply([](auto packet) { return Eigen::internal::pfloor(packet); }, x);
}

}  // namespace memsde::detail
