// Reads one value from a `Lanes`.
#pragma once

/// Returns the last lane, which is in the last register, so that a loop that omits a register fails the test.
template <class V>
double get_last_lane(const V& lanes) {
  return lanes.data()[V::size - 1];
}
