// Sampling schemes, which define how the normals of different paths depend on each other.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <tuple>

#include "memsde/core/grid.hpp"
#include "memsde/random/normals.hpp"

namespace memsde {

namespace detail {
template <class T>
class BlockNormals;
struct SamplingKind;
}  // namespace detail

/// A sampling scheme. It divides the paths into groups of consecutive indices. Each path has the same
/// marginal distribution under any scheme, and groups are independent, so a standard error must count a group
/// as one sample. By default every path is its own group.
class PathSampling {
 public:
  /// The number of paths in a group, a power of two.
  Index group() const { return group_size_; }

 protected:
  /// Called with `(first_path, active_count)`, it returns all step normals of that block, indexed by
  /// `[stream][step]`.
  template <class T>
  using BlockGenerator = std::function<const Lanes<T>*(Index, Index)>;
  /// Creates one thread's `BlockGenerator`.
  template <class T>
  using GeneratorFactory = BlockGenerator<T> (*)(const PathSampling&, const Grid&, Index stream_count,
                                                 std::uint64_t seed);

  Index group_size_ = 1;
  bool is_antithetic_ = false;
  Index knot_count_ = 0;
  /// Null unless the scheme precomputes its normals. Function pointers keep Sobol's tables out of programs
  /// that do not use them.
  std::tuple<GeneratorFactory<float>, GeneratorFactory<double>> generator_factories_;

  template <class T>
  friend class detail::BlockNormals;
  friend struct detail::SamplingKind;
  friend struct Sobol;
};

/// Path 2i has the normals of the independent path i, and path 2i + 1 has their negatives.
struct Antithetic : PathSampling {
  Antithetic() {
    group_size_ = 2;
    is_antithetic_ = true;
  }
};

namespace detail {

/// The properties of a `PathSampling`, for code that draws normals without `BlockNormals`.
struct SamplingKind {
  bool is_antithetic;
  bool is_precomputed;  // a block's normals are all generated before its first step, as with `Sobol`

  explicit SamplingKind(const PathSampling& sampling)
      : is_antithetic(sampling.is_antithetic_),
        is_precomputed(std::get<0>(sampling.generator_factories_) != nullptr) {}
};

/// One thread's source of normals under a `PathSampling`, for one block of paths at a time.
template <class T>
class BlockNormals {
  using V = Lanes<T>;

 public:
  BlockNormals(const PathSampling& sampling, const Grid& grid, Index stream_count, std::uint64_t seed)
      : seed_(seed), total_steps_(grid.steps()), is_antithetic_(sampling.is_antithetic_) {
    const auto make_generator = std::get<PathSampling::GeneratorFactory<T>>(sampling.generator_factories_);
    if (make_generator != nullptr) generator_ = make_generator(sampling, grid, stream_count, seed);
  }

  /// Selects the block of `active_count` paths that starts at `first_path`.
  void start(Index first_path, Index active_count) {
    first_path_ = first_path;
    active_count_ = active_count;
    if (generator_) precomputed_normals_ = generator_(first_path, active_count);
  }

  /// Writes the block's normals of `stream` for `step_count` steps from `first_step`, which must be a
  /// multiple of 4. `normals` must hold `step_count` rounded up to a multiple of 4.
  void draw(Index stream, Index first_step, Index step_count, V* normals,
            StreamPurpose purpose = StreamPurpose::steps) const {
    const Normals source(seed_, stream, purpose);
    if (precomputed_normals_ != nullptr && purpose == StreamPurpose::steps) {
      std::copy_n(precomputed_normals_ + stream * total_steps_ + first_step, step_count, normals);
    } else if (is_antithetic_) {
      source.draw_antithetic_across_paths(first_path_, active_count_, first_step, step_count, normals);
    } else if (active_count_ <= max_single_path_count<V> && step_count >= 4 * V::size) {
      draw_each_path(source, first_step, step_count, normals);
    } else {
      source.draw_across_paths(first_path_, active_count_, first_step, step_count, normals);
    }
  }

 private:
  /// Draws each path separately and transposes, which is faster when most lanes are inactive.
  void draw_each_path(const Normals& source, Index first_step, Index step_count, V* normals) const {
    constexpr Index max_chunk_steps = 16 * V::size;
    std::array<T, max_chunk_steps * max_single_path_count<V>> rows;
    for (Index offset = 0; offset < step_count; offset += max_chunk_steps) {
      const Index chunk_steps = std::min(max_chunk_steps, step_count - offset);
      for (Index lane = 0; lane < active_count_; ++lane)
        source.draw_along_path(first_path_ + lane, first_step + offset, chunk_steps,
                               &rows[lane * max_chunk_steps]);
      transpose_rows_to_lanes(rows.data(), max_chunk_steps, active_count_, chunk_steps, normals + offset);
    }
  }

  std::uint64_t seed_;
  Index total_steps_;
  bool is_antithetic_;
  PathSampling::BlockGenerator<T> generator_;
  const V* precomputed_normals_ = nullptr;
  Index first_path_ = 0;
  Index active_count_ = 0;
};

}  // namespace detail
}  // namespace memsde
