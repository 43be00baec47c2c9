// Quasi-Monte Carlo sampling. It needs Boost's headers, so memsde.hpp does not include it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "memsde/random/bridge.hpp"
#include "memsde/random/sampling.hpp"
#include "memsde/random/sobol_points.hpp"

namespace memsde {
namespace detail {

/// Generates all normals of a block from Sobol points and a Brownian bridge. The bridge starts at the end of
/// the grid, so they cannot be generated step by step.
template <class T>
class SobolBlockGenerator {
  using V = Lanes<T>;

 public:
  SobolBlockGenerator(Index point_count, Index knot_count, const Grid& grid, Index stream_count,
                      std::uint64_t seed)
      : stream_count_(stream_count),
        step_count_(grid.steps()),
        seed_(seed),
        points_(point_count, knot_count * stream_count, seed),
        bridge_(grid, knot_count),
        knot_normals_(knot_count),
        normals_(stream_count * step_count_ + steps_per_counter) {}

  /// Returns the block's normals, indexed by `[stream][step]`. They are valid until the next call.
  const V* operator()(Index first_path, Index active_count) {
    for (Index stream = 0; stream < stream_count_; ++stream) {
      // The first coordinates are the most uniformly distributed, so they go to the streams' end points.
      for (Index knot = 0; knot < std::ssize(knot_normals_); ++knot) {
        knot_normals_[knot] = points_.draw_normal<V>(first_path, active_count, knot * stream_count_ + stream);
      }
      V* const normals = &normals_[stream * step_count_];
      Normals(seed_, stream).draw_across_paths(first_path, active_count, 0, step_count_, normals);
      bridge_.condition_on_knots(knot_normals_.data(), normals);
    }
    return normals_.data();
  }

 private:
  Index stream_count_;
  Index step_count_;
  std::uint64_t seed_;
  SobolPoints points_;
  BrownianBridge<T> bridge_;
  std::vector<V> knot_normals_;
  std::vector<V> normals_;
};

}  // namespace detail

/// Randomised quasi-Monte Carlo sampling: each group of `points` consecutive paths is one scrambled Sobol
/// set. A point sets each stream's Brownian motion at `knots` times, or at as many as the grid and the
/// direction table allow. Between the knots, the normals are pseudo-random.
struct Sobol : PathSampling {
  /// The maximum of `points`.
  static constexpr Index max_points = Index{1} << 30;
  /// The maximum number of Sobol coordinates: knots times streams.
  static constexpr Index max_coordinates = detail::SobolTable::max_dimension;
  /// The maximum number of normals of one path: steps times streams.
  static constexpr Index max_normal_count = Index{1} << 22;

  explicit Sobol(Index points, Index knots = 32) {
    detail::require(
        points >= 2 && points <= max_points && std::has_single_bit(static_cast<std::uint64_t>(points)),
        "Sobol: points", points, "a power of two from 2 to ", max_points);
    detail::require_between("Sobol: knots", knots, 1, max_coordinates);
    group_size_ = points;
    knot_count_ = knots;
    generator_factories_ = {make_generator<float>, make_generator<double>};
  }

 private:
  template <class T>
  static BlockGenerator<T> make_generator(const PathSampling& sampling, const Grid& grid, Index stream_count,
                                          std::uint64_t seed) {
    detail::require_between("Sobol: the number of noises", stream_count, 1, max_coordinates);
    detail::require_between("Sobol: steps times noises", grid.steps() * stream_count, 1, max_normal_count);
    const Index knots = std::min({sampling.knot_count_, grid.steps(), max_coordinates / stream_count});
    return detail::SobolBlockGenerator<T>(sampling.group_size_, knots, grid, stream_count, seed);
  }
};

}  // namespace memsde
