// A recorder that accumulates statistics over a run's independent samples: paths, or means of groups of
// paths.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "memsde/solve/fields/field.hpp"
#include "memsde/solve/observers/observer.hpp"
#include "memsde/solve/observers/power_sums.hpp"

namespace memsde::detail {

/// Returns the number of independent samples, `paths / group`. Throws `InvalidArgument` in the name of
/// `caller` unless the run consists of at least `min_count` whole groups.
inline Index count_samples(std::string_view caller, Index paths, Index first_path, Index group,
                           Index min_count) {
  for (const auto& [name, value] : {std::pair{": paths", paths}, std::pair{": first_path", first_path}}) {
    require(value % group == 0, concat(caller, name), value, "a multiple of the sampling's group, ", group);
  }
  require(paths >= min_count * group, concat(caller, ": paths"), paths, "at least ", min_count * group,
          group > 1 ? ", since a group of paths is one sample" : "");
  return paths / group;
}

/// Throws `Diverged` if `sum`, a sum of squares of the values observed at `time`, is not finite.
inline void require_finite_sum(double sum, double time) {
  if (!std::isfinite(sum)) throw Diverged(concat("the observed values are not finite at time ", time));
}

/// The shape of one sample. It has one cell for each output time and function output, in that order.
struct SampleShape {
  Index times;
  Index outputs;
  Index last_function_outputs;  ///< The output count of the last function.
  Index group;                  ///< The number of paths in a sample.

  Index cells() const { return times * outputs; }
};

/// The sums of one task, or of the whole run: `Sums` over the completed groups, and power sums over the paths
/// of the incomplete group.
///
/// `Sums` has `count`, `merge_and_clear(other)` and `add(first_cell, cell_count, means, variances,
/// is_first_sample)`. `means` and `variances` are taken within one group. `variances` is null if a group is a
/// single path.
template <class Sums>
class SampleSums {
 public:
  explicit SampleSums(const SampleShape& shape)
      : completed_(shape),
        group_size_(shape.group),
        open_group_(group_size_ > 1 ? shape.cells() : 0),
        means_(open_group_.shift),
        variances_(means_) {}

  const Sums& completed() const { return completed_; }

  /// Adds the `size` cells from index `first` on, for the `active_count` paths of a block. `rows` has one row
  /// for each path. Call `end_block` after the block's last cells.
  template <class T>
  void add(Index first, Index size, Index active_count, const T* rows) {
    for (Index path = path_count_; path < path_count_ + active_count; ++path, rows += size) {
      if (group_size_ == 1) {
        completed_.add(first, size, rows, nullptr, path == 0);
        continue;
      }
      if (path % group_size_ == 0) std::copy_n(rows, size, &open_group_.shift[first]);
      open_group_.add(first, size, rows);
      if ((path + 1) % group_size_ == 0) close_group(first, size, path < group_size_);
    }
  }

  void share(auto& visit) { visit_result_arrays(visit, completed_, path_count_, open_group_); }

  void end_block(Index active_count) { set_path_count(path_count_ + active_count); }

  /// Moves the sums of `other` into these. `other` must hold the next paths in order, and either whole groups
  /// or a part of one group.
  void merge_and_clear(SampleSums& other) {
    const Index paths = path_count_ + other.path_count_;
    if (other.path_count_ >= group_size_) {
      completed_.merge_and_clear(other.completed_);
    } else {
      open_group_.merge_and_clear(other.open_group_);
      if (paths % group_size_ == 0) close_group(0, std::ssize(means_), paths == group_size_);
    }
    set_path_count(paths);
    other.set_path_count(0);
  }

 private:
  void set_path_count(Index paths) {
    path_count_ = paths;
    completed_.count = paths / group_size_;
    open_group_.count = paths % group_size_;
  }

  /// Adds the mean and variance of the open group to `completed_` as one sample, and clears the group's sums,
  /// for the `size` cells from index `first` on.
  void close_group(Index first, Index size, bool is_first) {
    const double weight = 1 / static_cast<double>(group_size_);
    for (Index i = first; i < first + size; ++i) {
      const double offset = open_group_.sums[0][i] * weight;
      means_[i] = open_group_.shift[i] + offset;
      variances_[i] = open_group_.sums[1][i] * weight - offset * offset;
    }
    for (std::vector<double>& sums : open_group_.sums) std::fill_n(&sums[first], size, 0.0);
    completed_.add(first, size, &means_[first], &variances_[first], is_first);
  }

  Sums completed_;
  Index group_size_;
  Index path_count_ = 0;
  PowerSums open_group_;
  std::vector<double> means_;
  std::vector<double> variances_;
};

/// Maps states to the values that an observer averages: the concatenated outputs of `Functions`, or the state
/// itself if there are no functions.
template <class V, int Size, class... Functions>
class ObservedFunctions {
 public:
  /// `functions` must outlive this object.
  explicit ObservedFunctions([[maybe_unused]] Index dimension, const Functions&... functions)
      : evaluators_(make_evaluator<V, Size>(functions, dimension, dimension, false)...),
        size_(sizeof...(Functions) == 0 ? dimension : 0) {
    std::apply(
        [this](const auto&... element) { ((size_ += last_function_size_ = element.shape().size), ...); },
        evaluators_);
  }

  Index size() const { return size_; }
  Index last_function_size() const { return last_function_size_; }

  /// Returns the observed values for the states in `tile`. The result is valid until the next call.
  Tile<typename V::Scalar> evaluate_tile(Tile<typename V::Scalar> tile, const OutputTimes& times) {
    if constexpr (sizeof...(Functions) > 0) {
      values_.resize(std::max<Index>(tile.count * size_, std::ssize(values_)));
      V* out = values_.data();
      for (Index k = 0; k < tile.count; ++k) {
        const auto append_outputs = [&](auto& evaluator) {
          evaluator.evaluate(times[tile.first + k], tile.states + k * tile.dimension, out);
          out += evaluator.shape().size;
        };
        std::apply([&](auto&... element) { (append_outputs(element), ...); }, evaluators_);
      }
      tile.states = values_.data();
      tile.dimension = size_;
    }
    return tile;
  }

 private:
  std::tuple<EvaluatorType<V, Size, Functions>...> evaluators_;
  Index size_;
  Index last_function_size_ = 0;
  std::vector<V> values_;
};

/// The recorder of an observer that sums over samples. In addition to what `SampleSums` needs, `Sums` has a
/// constructor from `SampleShape`, `name`, `min_sample_count()` and `compute_result(times)`.
template <class T, int Size, class Sums, class... Functions>
class SampleRecorder {
  using Observed = ObservedFunctions<Lanes<T>, Size, Functions...>;

 public:
  /// One worker's accumulator.
  struct Part {
    const OutputTimes& times;
    Observed outputs;
    SampleSums<Sums> sums;
    std::vector<T> rows = {};

    void operator()(const Tile<T>& states) {
      const Tile<T> tile = outputs.evaluate_tile(states, times);
      const Index size = tile.count * tile.dimension;
      rows.resize(std::max<Index>(size * Lanes<T>::size, std::ssize(rows)));
      tile.copy_to(rows.data(), size);
      sums.add(tile.first * tile.dimension, size, tile.paths.live, rows.data());
      if (tile.first + tile.count == times.size()) sums.end_block(tile.paths.live);
    }
  };

  explicit SampleRecorder(Run<T, Size> run, Functions... functions)
      : run_(std::move(run)), functions_(std::move(functions)...), total_(part().sums) {
    count_samples(Sums::name, run_.paths, run_.first_path, run_.group, total_.completed().min_sample_count());
  }

  Part part() const {
    Observed outputs = std::apply(
        [this](const auto&... element) { return Observed(run_.dimension, element...); }, functions_);
    SampleSums<Sums> zero_sums({run_.times.size(), outputs.size(), outputs.last_function_size(), run_.group});
    return {run_.times, std::move(outputs), std::move(zero_sums)};
  }

  void merge(Part& part) { total_.merge_and_clear(part.sums); }
  static void share(Part& part, const Block&, auto& visit) { part.sums.share(visit); }
  auto finish() const { return total_.completed().compute_result(run_.times); }

 private:
  Run<T, Size> run_;
  std::tuple<Functions...> functions_;
  SampleSums<Sums> total_;
};

}  // namespace memsde::detail
