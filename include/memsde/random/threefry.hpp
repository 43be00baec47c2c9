// Counter-based random bits for each lane, from the Threefry generator.
#pragma once

// Under nvcc, Random123 declares its functions device-only by default.
#if defined(__CUDACC__) && !defined(R123_CUDA_DEVICE)
#define R123_CUDA_DEVICE __host__ __device__
#endif
#include <Random123/threefry.h>

#include <array>
#include <cstdint>

#include "memsde/simd/lanes.hpp"

namespace memsde::detail {

/// The number of consecutive steps whose normals come from one Threefry counter.
inline constexpr Index steps_per_counter = 4;

/// Salmon et al. (2011) pass BigCrush from 12 rounds on; 13 is the nearest count with published test vectors.
inline constexpr unsigned threefry_rounds = 13;

/// The Threefry counter of each lane, apart from the stream word.
template <class V>
struct Counters {
  std::array<std::uint32_t, V::size> path_low;
  std::array<std::uint32_t, V::size> path_high;
  std::array<std::uint32_t, V::size> group;  // step / steps_per_counter

  MEMSDE_PORTABLE void set_path(Index lane, std::uint64_t path) {
    path_low[lane] = static_cast<std::uint32_t>(path);
    path_high[lane] = static_cast<std::uint32_t>(path >> 32U);
  }
};

/// Threefry's output, indexed by `[word][lane]`.
template <class V>
using RandomWords = std::array<std::array<std::int32_t, V::size>, steps_per_counter>;

/// Returns four random 32-bit words for each lane, from the lane's counter advanced by `group_offset`.
template <class V>
MEMSDE_PORTABLE_INLINE RandomWords<V> generate_threefry_words(std::uint64_t seed, std::uint32_t stream,
                                                              const Counters<V>& counters,
                                                              Index group_offset) {
  const threefry4x32_key_t key{{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32U)}};
  RandomWords<V> words;
  MEMSDE_VECTORISE
  for (Index lane = 0; lane < V::size; ++lane) {
    const threefry4x32_ctr_t counter{{counters.path_low[lane],
                                      counters.group[lane] + static_cast<std::uint32_t>(group_offset), stream,
                                      counters.path_high[lane]}};
    const threefry4x32_ctr_t bits = threefry4x32_R(threefry_rounds, counter, key);
    MEMSDE_UNROLL
    for (Index i = 0; i < steps_per_counter; ++i) words[i][lane] = static_cast<std::int32_t>(bits.v[i]);
  }
  return words;
}

/// Writes the words of `group_count` consecutive counters to `output`, converted to floating point.
template <class V>
MEMSDE_PORTABLE_INLINE void draw_words(std::uint64_t seed, std::uint32_t stream, const Counters<V>& counters,
                                       Index group_count, V* output) {
  using T = V::Scalar;
  for (Index group = 0; group < group_count; ++group) {
    const RandomWords<V> words = generate_threefry_words(seed, stream, counters, group);
    MEMSDE_UNROLL
    for (Index i = 0; i < steps_per_counter; ++i) {
      std::array<T, V::size> values;
      MEMSDE_VECTORISE
      for (Index lane = 0; lane < V::size; ++lane) values[lane] = static_cast<T>(words[i][lane]);
      output[group * steps_per_counter + i] = V::load(values.data());
    }
  }
}

}  // namespace memsde::detail
