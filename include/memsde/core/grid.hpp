// The times at which a path is simulated or observed.
#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "memsde/core/errors.hpp"

namespace memsde {

/// Increasing times t[0] < ... < t[steps]. Immutable and cheap to copy.
class Grid {
 public:
  /// Returns a grid of `steps` equal steps from `start` to `end`.
  static Grid uniform(double start, double end, Index steps) {
    detail::require_finite("Grid: start", start);
    detail::require(end > start && std::isfinite(end - start), "Grid: end", end, "finite and above start, ",
                    start);
    detail::require_between("Grid: steps", steps, 1, limits::steps);
    detail::require(std::isnormal((end - start) / static_cast<double>(steps)), "Grid: end", end,
                    "far enough from start for ", steps, " steps");
    return {start, end, steps};
  }

  /// Returns the grid of the strictly increasing `times`. It is uniform if they are equally spaced up to
  /// double-precision rounding.
  static Grid at(std::vector<double> times) {
    detail::require_between("Grid: the number of times", std::ssize(times), 2, limits::steps + 1);
    detail::require_increasing("Grid: times", times);
    double shortest = std::numeric_limits<double>::infinity();
    double longest = 0;
    for (std::size_t k = 1; k < times.size(); ++k) {
      shortest = std::min(shortest, times[k] - times[k - 1]);
      longest = std::max(longest, times[k] - times[k - 1]);
    }
    Grid grid = uniform(times.front(), times.back(), std::ssize(times) - 1);
    if (longest - shortest > std::min(grid.get_rounding_error(), 1e-3 * shortest)) {
      grid.shortest_step_ = shortest;
      grid.longest_step_ = longest;
    }
    grid.times_ = std::make_shared<const std::vector<double>>(std::move(times));
    return grid;
  }

  Index steps() const { return steps_; }
  double start() const { return start_; }
  double end() const { return end_; }
  double shortest_step() const { return shortest_step_; }
  double longest_step() const { return longest_step_; }
  bool is_uniform() const { return shortest_step_ == longest_step_; }

  /// Returns t[k], for `k` from 0 to `steps()`.
  double time(Index k) const {
    if (times_) return (*times_)[k];
    return k == steps_ ? end_ : start_ + static_cast<double>(k) * shortest_step_;
  }

  /// Returns the length of the step that starts at `time(k)`.
  double step(Index k) const { return is_uniform() ? shortest_step_ : time(k + 1) - time(k); }

  /// Returns the index k for which `time(k)` is nearest to `t`.
  Index nearest(double t) const {
    Index low = 0;
    for (Index high = steps_; low < high;) {
      const Index middle = (low + high) / 2;
      if (time(middle + 1) - t < t - time(middle)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// Returns the index k for which `time(k)` equals `t` up to rounding, or throws `InvalidArgument`. Either
  /// time may have been computed in `float`, as `k * 0.02F` is.
  Index index_of(double t) const {
    const Index k = nearest(t);
    detail::require(std::abs(time(k) - t) <= get_match_tolerance(k), "an output time", t,
                    "a time of the grid, such as ", time(k));
    return k;
  }

  /// Uniform grids are equal if their ends and step counts are. Other grids must have identical times.
  friend bool operator==(const Grid& a, const Grid& b) {
    if (a.steps_ != b.steps_ || a.start_ != b.start_ || a.end_ != b.end_) return false;
    if (a.is_uniform() || b.is_uniform()) return a.is_uniform() && b.is_uniform();
    return a.times_ == b.times_ || *a.times_ == *b.times_;
  }

 private:
  Grid(double start, double end, Index steps)
      : start_(start),
        end_(end),
        steps_(steps),
        shortest_step_((end - start) / static_cast<double>(steps)),
        longest_step_(shortest_step_) {}

  /// Returns a bound on the double-precision rounding error of a time.
  double get_rounding_error() const {
    return 8 * std::numeric_limits<double>::epsilon() * std::max(std::abs(start_), std::abs(end_));
  }

  /// Returns the largest distance from `time(k)` at which another time counts as the same.
  double get_match_tolerance(Index k) const {
    const double tolerance =
        std::min(std::max(get_rounding_error(), 1e-6 * shortest_step_), 0.25 * shortest_step_);
    // The error of start + k·step in float. Where it is comparable to the step, as for Unix times in
    // minutes, float cannot represent the grid, and allowing for it would accept times between grid points.
    const double float_error =
        2 * std::numeric_limits<float>::epsilon() * (std::abs(start_) + std::abs(time(k)));
    const double adjacent_step = std::min(step(std::max<Index>(k - 1, 0)), step(std::min(k, steps_ - 1)));
    return float_error <= 0.25 * adjacent_step ? std::max(tolerance, float_error) : tolerance;
  }

  double start_;
  double end_;
  Index steps_;
  double shortest_step_;
  double longest_step_;
  std::shared_ptr<const std::vector<double>> times_;  // null for a grid from `uniform`
};

}  // namespace memsde
