// The options of a simulation, its output times, and the accepted types of initial state.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "memsde/core/grid.hpp"
#include "memsde/exec/result_serialisation.hpp"
#include "memsde/random/sampling.hpp"
#include "memsde/simd/lane_operations.hpp"

namespace memsde {

/// The options of `simulate`, `gradient`, `greeks` and the noise samplers.
struct SimulateOptions {
  /// The number of paths.
  Index paths = 1;
  /// The key of the random number generator.
  std::uint64_t seed = 0;
  /// The index of the first path. A path's random numbers depend only on its index and on `seed`.
  Index first_path = 0;
  /// The output times: increasing times of the grid at which the paths are observed. Empty for all of them.
  std::vector<double> times = {};
  /// The number of threads, or 0 for all cores. The results do not depend on it.
  Index threads = 0;
  /// Independent paths, `Antithetic{}` pairs, or sets of `Sobol(points)` from memsde/random/sobol.hpp.
  PathSampling sampling = {};
};

/// A number, a std::array or std::vector of numbers, or an Eigen vector.
template <class Candidate>
concept InitialState = Arithmetic<Candidate> ||(Candidate::IsVectorAtCompileTime != 0) ||
                       (
                           Arithmetic<typename Candidate::value_type> &&
                           !requires { Candidate::IsVectorAtCompileTime; } && !requires { Candidate::npos; });

/// The subset of a grid's times at which paths are observed.
class OutputTimes {
 public:
  /// `times` must be increasing times of `grid`. If it is empty, all grid times are output times.
  explicit OutputTimes(Grid grid, const std::vector<double>& times = {}) : grid_(std::move(grid)) {
    for (const double t : times) {
      const Index k = grid_.index_of(t);
      detail::require(grid_indices_.empty() || k > grid_indices_.back(), "an entry of options.times", t,
                      "greater than the previous entry");
      grid_indices_.push_back(k);
    }
  }

  Index size() const { return is_all() ? grid_.steps() + 1 : std::ssize(grid_indices_); }
  double operator[](Index i) const { return grid_.time(grid_index(i)); }

  /// Whether every grid time is an output time by default, because no times were given.
  bool is_all() const { return grid_indices_.empty(); }
  /// The grid index of output time `i`.
  Index grid_index(Index i) const { return is_all() ? i : grid_indices_[i]; }

  /// Returns the number of output times whose grid index is less than `k`.
  Index count_before(Index k) const {
    return is_all() ? k : std::ranges::lower_bound(grid_indices_, k) - grid_indices_.begin();
  }

 private:
  Grid grid_;
  std::vector<Index> grid_indices_;
};

namespace detail {

/// Throws `InvalidArgument` if `options.paths` or `options.first_path` is out of range.
inline void validate(const SimulateOptions& options) {
  require_between("paths", options.paths, 1, limits::paths);
  require_between("first_path", options.first_path, 0, limits::paths);
}

/// Throws `InvalidArgument` for antithetic or Sobol sampling. For callers that draw additional normals, to
/// which `options.sampling` would not apply.
inline void require_independent_paths(std::string_view caller, const SimulateOptions& options) {
  require(options.sampling.group() == 1, concat(caller, ": the size of the sampling's groups"),
          options.sampling.group(), "1: this function supports only independent paths");
}

/// Derives a run's scalar type and compile-time dimension from the type of its initial state.
template <class Initial>
struct StateTraits {
  using Scalar = Initial::Scalar;
  static constexpr int dimension = Initial::SizeAtCompileTime;
};

template <Arithmetic Value>
struct StateTraits<Value> {
  using Scalar = std::conditional_t<std::is_same_v<Value, float>, float, double>;
  static constexpr int dimension = 1;
};

template <Arithmetic Value, std::size_t Size>
struct StateTraits<std::array<Value, Size>> : StateTraits<Value> {
  static constexpr int dimension = Size;
};

template <Arithmetic Value>
struct StateTraits<std::vector<Value>> : StateTraits<Value> {
  static constexpr int dimension = Eigen::Dynamic;
};

/// Returns the components of `initial`. Throws `InvalidArgument` if one is not finite or the size is invalid.
template <class Initial>
std::vector<double> flatten_initial_state(const Initial& initial) {
  std::vector<double> values;
  if constexpr (Arithmetic<Initial>) {
    values.push_back(initial);
  } else {
    require_between("the size of the initial state", std::ssize(initial), 1, limits::dimension);
    for (Index i = 0; i < std::ssize(initial); ++i) values.push_back(initial[i]);
  }
  require_all_finite("the initial state", values);
  return values;
}

}  // namespace detail
}  // namespace memsde
