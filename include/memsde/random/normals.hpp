// Standard normals as a pure function of (seed, path, step, stream).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "memsde/random/box_muller.hpp"
#include "memsde/random/threefry.hpp"

namespace memsde {
namespace detail {

/// Writes `group_count * steps_per_counter` standard normals for each lane. Float and double use the same
/// random bits, so they agree to rounding. It is never inlined, so that all callers get identical results.
template <class V>
MEMSDE_PORTABLE MEMSDE_KERNEL void draw_normals(std::uint64_t seed, std::uint32_t stream,
                                                const Counters<V> counters, Index group_count, V* normals) {
  draw_words(seed, stream, counters, group_count, normals);
  apply_box_muller(normals, group_count * steps_per_counter);
}

}  // namespace detail

/// The purpose of a stream of random numbers. Each purpose has an independent stream for every component.
enum class StreamPurpose : Index {
  steps = 0,
  noise_start = 1,
  initial_state = 2,
  observation = 3,
  ties = 4,
  batch = 5,
  probe = 6,
  scramble = 7
};

namespace detail {

/// Returns the stream word of the counter: `purpose` in the top 8 bits, and `component` below.
constexpr std::uint32_t make_stream_id(Index component, StreamPurpose purpose) {
  return static_cast<std::uint32_t>(component + (static_cast<Index>(purpose) << 24));
}

}  // namespace detail

/// The stream of standard normals for one seed, component and purpose. In all methods, `first_step` must be a
/// multiple of `steps_per_counter` (4).
class Normals {
 public:
  explicit MEMSDE_PORTABLE Normals(std::uint64_t seed, Index component = 0,
                                   StreamPurpose purpose = StreamPurpose::steps)
      : seed_(seed), stream_(detail::make_stream_id(component, purpose)) {}

  /// Writes the normal of path `first_path + i` at step `first_step + k` to lane i of `normals[k]`, for i <
  /// `active_count`. Inactive lanes repeat the last path. `normals` must hold `step_count` rounded up to a
  /// multiple of 4.
  template <class V>
  MEMSDE_PORTABLE void draw_across_paths(Index first_path, Index active_count, Index first_step,
                                         Index step_count, V* normals) const {
    detail::draw_normals(seed_, stream_, make_counters<V>(first_path, active_count, first_step),
                         detail::divide_ceil(step_count, detail::steps_per_counter), normals);
  }

  /// Like `draw_across_paths`, for antithetic pairs: path 2i has the normals of the independent path i, and
  /// path 2i + 1 has their negatives.
  template <class V>
  MEMSDE_PORTABLE void draw_antithetic_across_paths(Index first_path, Index active_count, Index first_step,
                                                    Index step_count, V* normals) const {
    detail::Counters<V> counters = make_counters<V>(first_path, active_count, first_step);
    std::array<typename V::Scalar, V::size> signs;
    for (Index lane = 0; lane < V::size; ++lane) {
      const Index path = first_path + std::min(lane, active_count - 1);
      counters.set_path(lane, path / 2);
      signs[lane] = path % 2 == 0 ? 1 : -1;
    }
    detail::draw_normals(seed_, stream_, counters, detail::divide_ceil(step_count, detail::steps_per_counter),
                         normals);
    for (Index k = 0; k < step_count; ++k) normals[k] *= V::load(signs.data());
  }

  /// Like `draw_across_paths` from step 0, but converts the same random bits to uniforms on (0, 1). In float
  /// they can round to 0 or 1.
  template <class V>
  MEMSDE_KERNEL void draw_uniforms_across_paths(Index first_path, Index active_count, Index step_count,
                                                V* uniforms) const {
    detail::draw_words(seed_, stream_, make_counters<V>(first_path, active_count, 0),
                       detail::divide_ceil(step_count, detail::steps_per_counter), uniforms);
    for (Index k = 0; k < step_count; ++k) uniforms[k] = uniforms[k] * 0x1p-32 + (0.5 + 0x1p-33);
  }

  /// Writes `step_count` normals of one `path`, with the same bits as `draw_across_paths`. It vectorises over
  /// time.
  template <class T>
  void draw_along_path(Index path, Index first_step, Index step_count, T* normals) const {
    using V = Lanes<T>;
    constexpr Index per_counter = detail::steps_per_counter;
    constexpr Index max_steps_per_lane = 4 * per_counter;
    const Index steps_per_lane =
        std::min(max_steps_per_lane, detail::round_up(detail::divide_ceil(step_count, V::size), per_counter));
    detail::Counters<V> counters;
    for (Index lane = 0; lane < V::size; ++lane) counters.set_path(lane, path);
    for (Index offset = 0; offset < step_count; offset += steps_per_lane * V::size) {
      for (Index lane = 0; lane < V::size; ++lane) {
        counters.group[lane] =
            static_cast<std::uint32_t>((first_step + offset + lane * steps_per_lane) / per_counter);
      }
      std::array<V, max_steps_per_lane> lane_normals;
      std::array<T, max_steps_per_lane * V::size> path_normals;
      detail::draw_normals(seed_, stream_, counters, steps_per_lane / per_counter, lane_normals.data());
      detail::transpose(lane_normals[0].data(), V::size, steps_per_lane, V::size, path_normals.data(),
                        steps_per_lane);
      std::copy_n(path_normals.data(), std::min(steps_per_lane * V::size, step_count - offset),
                  normals + offset);
    }
  }

 private:
  /// Returns the counters of `active_count` consecutive paths at `first_step`. Inactive lanes repeat the
  /// last.
  template <class V>
  static MEMSDE_PORTABLE detail::Counters<V> make_counters(Index first_path, Index active_count,
                                                           Index first_step) {
    detail::Counters<V> counters;
    for (Index lane = 0; lane < V::size; ++lane)
      counters.set_path(lane, first_path + std::min(lane, active_count - 1));
    counters.group.fill(static_cast<std::uint32_t>(first_step / detail::steps_per_counter));
    return counters;
  }

  std::uint64_t seed_;
  std::uint32_t stream_;
};

}  // namespace memsde
