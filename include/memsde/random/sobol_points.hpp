// Scrambled Sobol points as a pure function of (seed, path, coordinate). It needs Boost's headers.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <boost/random/detail/sobol_table.hpp>
#include <cstddef>
#include <cstdint>
#include <unsupported/Eigen/SpecialFunctions>
#include <vector>

#include "memsde/random/normals.hpp"

namespace memsde::detail {

/// Joe and Kuo's direction numbers. Boost's engine generates points only in sequence, but lanes need random
/// access by index.
using SobolTable = boost::random::detail::qrng_tables::sobol;

MEMSDE_INLINE std::uint32_t reverse_bits(std::uint32_t x) {
  x = (x & 0x5555'5555U) << 1U | (x >> 1U & 0x5555'5555U);
  x = (x & 0x3333'3333U) << 2U | (x >> 2U & 0x3333'3333U);
  x = (x & 0x0f0f'0f0fU) << 4U | (x >> 4U & 0x0f0f'0f0fU);
  x = (x & 0x00ff'00ffU) << 8U | (x >> 8U & 0x00ff'00ffU);
  return x << 16U | x >> 16U;
}

/// Returns the direction numbers of `coordinate`: entry i is that coordinate of point 2^i, as a 32-bit binary
/// fraction.
inline std::array<std::uint32_t, 32> compute_sobol_directions(Index coordinate) {
  const unsigned polynomial = coordinate == 0 ? 0U : SobolTable::polynomial(coordinate - 1);
  const unsigned degree = coordinate == 0 ? 32 : 31 - std::countl_zero(polynomial);
  std::array<std::uint32_t, 32> directions{};
  for (unsigned i = 0; i < 32; ++i) {
    if (i < degree) {
      directions[i] = (coordinate == 0 ? 1U : SobolTable::minit(coordinate - 1, i)) << (31 - i);
      continue;
    }
    directions[i] = directions[i - degree] >> degree;
    for (unsigned lag = 1; lag <= degree; ++lag) {
      directions[i] ^= (polynomial >> (degree - lag) & 1U) * directions[i - lag];
    }
  }
  return directions;
}

/// Independently scrambled copies of one Sobol set. Path p is point `p % point_count` of copy
/// `p / point_count`.
class SobolPoints {
 public:
  /// `point_count` must be a power of two.
  SobolPoints(Index point_count, Index coordinate_count, std::uint64_t seed)
      : index_bits_(std::countr_zero(static_cast<std::uint64_t>(point_count))), seed_(seed) {
    for (Index coordinate = 0; coordinate < coordinate_count; ++coordinate) {
      const std::array<std::uint32_t, 32> directions = compute_sobol_directions(coordinate);
      for (Index bit = 0; bit < index_bits_; ++bit)
        reversed_directions_.push_back(reverse_bits(directions[bit]));
    }
  }

  /// Returns `coordinate` of `active_count` paths from `first_path`, transformed to a standard normal.
  /// Inactive lanes repeat the last path.
  template <class V>
  MEMSDE_KERNEL V draw_normal(Index first_path, Index active_count, Index coordinate) const {
    using T = V::Scalar;
    Counters<V> scramble_counters{};
    std::array<std::uint32_t, V::size> point_indices;
    for (Index lane = 0; lane < V::size; ++lane) {
      const Index path = first_path + std::min(lane, active_count - 1);
      scramble_counters.set_path(lane, path >> index_bits_);
      point_indices[lane] = static_cast<std::uint32_t>(path);
    }
    std::array<std::uint32_t, V::size> digits{};
    for (Index bit = 0; bit < index_bits_; ++bit) {
      const std::uint32_t direction = reversed_directions_[coordinate * index_bits_ + bit];
      MEMSDE_VECTORISE
      for (Index lane = 0; lane < V::size; ++lane)
        digits[lane] ^= (point_indices[lane] >> bit & 1U) * direction;
    }
    const RandomWords<V> keys = generate_threefry_words(seed_, make_stream_id(0, StreamPurpose::scramble),
                                                        scramble_counters, coordinate);
    // The leading digit becomes the sign, so that float has the same resolution in both tails.
    Eigen::Array<T, V::size, 1> tail_probabilities;
    Eigen::Array<T, V::size, 1> signs;
    MEMSDE_VECTORISE
    for (Index lane = 0; lane < V::size; ++lane) {
      const auto fraction = static_cast<std::int32_t>(reverse_bits(
          scramble_digits(digits[lane], keys[0][lane], keys[1][lane], keys[2][lane], keys[3][lane])));
      const std::int32_t sign_mask = fraction >> 31;
      tail_probabilities.data()[lane] = (static_cast<T>(fraction ^ sign_mask) + T(0.5)) * T(0x1p-32);
      signs.data()[lane] = static_cast<T>(2 * sign_mask + 1);
    }
    tail_probabilities = tail_probabilities.ndtri() * signs;
    return V::load(tail_probabilities.data());
  }

 private:
  /// Hash-based Owen scrambling, after Laine and Karras. `digits` has the leading digit in its lowest bit, so
  /// additions and multiplications change each digit by a function of the preceding ones, which preserves the
  /// net's stratification. `shift` alone makes each point exactly uniform.
  static MEMSDE_INLINE std::uint32_t scramble_digits(std::uint32_t digits, std::uint32_t shift,
                                                     std::uint32_t first_key, std::uint32_t second_key,
                                                     std::uint32_t third_key) {
    digits += shift;
    digits ^= digits * 0x9e37'79baU;
    digits = digits * (first_key | 1U) + second_key;
    digits ^= digits * 0x6a09'e666U;
    digits *= third_key | 1U;
    return digits ^ digits * 0xbb67'ae86U;
  }

  Index index_bits_;
  std::uint64_t seed_;
  std::vector<std::uint32_t> reversed_directions_;
};

}  // namespace memsde::detail
