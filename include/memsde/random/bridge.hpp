// The Brownian bridge construction, which concentrates a path's coarse shape in a few normals.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "memsde/core/grid.hpp"
#include "memsde/simd/lane_operations.hpp"

namespace memsde::detail {

/// Treats the normals of a grid's steps as the standardised increments of a Brownian motion W. It resamples W
/// at `knot_count` times, the end first and then by bisection, and preserves the bridges between them.
/// Independent standard normals map to independent standard normals, so every noise keeps its distribution.
template <class T>
class BrownianBridge {
  using V = Lanes<T>;

 public:
  /// `knot_count` is from 1 to `grid.steps()`.
  BrownianBridge(const Grid& grid, Index knot_count) : knot_values_(knot_count + 1, V(0)) {
    for (Index k = 0; k < grid.steps(); ++k)
      sqrt_step_lengths_.push_back(static_cast<T>(std::sqrt(grid.step(k))));
    for (Index knot = 0; knot <= knot_count; ++knot)
      knot_indices_.push_back(knot * grid.steps() / knot_count);
    const auto get_duration = [&](Index from, Index to) {
      return grid.time(knot_indices_[to]) - grid.time(knot_indices_[from]);
    };
    for (Index knot = 0; knot < knot_count; ++knot)
      inverse_durations_.push_back(1 / get_duration(knot, knot + 1));

    bisections_.push_back({0, knot_count, 0, 0.0, std::sqrt(get_duration(0, knot_count))});
    std::vector<std::pair<Index, Index>> intervals{{0, knot_count}};
    for (std::size_t i = 0; i < intervals.size(); ++i) {
      const auto [left, right] = intervals[i];
      if (right - left < 2) continue;
      const Index middle = (left + right) / 2;
      const double right_weight = get_duration(left, middle) / get_duration(left, right);
      bisections_.push_back(
          {left, middle, right, right_weight, std::sqrt(right_weight * get_duration(middle, right))});
      intervals.emplace_back(left, middle);
      intervals.emplace_back(middle, right);
    }
  }

  /// Samples W at the knots from `knot_normals` (one for each knot), and shifts `normals` (one for each step)
  /// so that W passes through those values.
  MEMSDE_KERNEL void condition_on_knots(const V* knot_normals, V* normals) {
    for (const Bisection& bisection : bisections_) {
      const V& left = knot_values_[bisection.left];
      const V mean = multiply_add(knot_values_[bisection.right] - left, V(bisection.right_weight), left);
      knot_values_[bisection.middle] = multiply_add(*knot_normals++, V(bisection.standard_deviation), mean);
    }
    for (std::size_t knot = 0; knot < inverse_durations_.size(); ++knot) {
      const Index begin = knot_indices_[knot];
      const Index end = knot_indices_[knot + 1];
      V residual = knot_values_[knot + 1] - knot_values_[knot];
      for (Index k = begin; k < end; ++k)
        residual = multiply_add(-normals[k], V(sqrt_step_lengths_[k]), residual);
      residual *= inverse_durations_[knot];
      for (Index k = begin; k < end; ++k)
        normals[k] = multiply_add(residual, V(sqrt_step_lengths_[k]), normals[k]);
    }
  }

 private:
  /// The conditional distribution of W at knot `middle`, given W at knots `left` and `right`.
  struct Bisection {
    Index left;
    Index middle;
    Index right;
    double right_weight;  // the interpolation weight of `right` in the mean
    double standard_deviation;
  };

  std::vector<T> sqrt_step_lengths_;
  std::vector<Index> knot_indices_;  // the grid index of each knot
  std::vector<double> inverse_durations_;
  std::vector<Bisection> bisections_;
  std::vector<V> knot_values_;
};

}  // namespace memsde::detail
