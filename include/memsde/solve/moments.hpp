// An observer for means and variances with standard errors, in memory independent of the path count.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include "memsde/solve/observers/sample_recorder.hpp"

namespace memsde {

/// The result of `KeepMoments`. Each matrix has a row for each output time and a column for each component.
/// The errors are standard errors.
struct Moments {
  OutputTimes times;
  Index paths;
  RowMatrix<double> mean;
  RowMatrix<double> mean_error;
  RowMatrix<double> variance;
  RowMatrix<double> variance_error;
  /// The number of independent samples (paths, or groups of paths) from which the errors are estimated.
  Index samples;
};

namespace detail {

/// The sums from which `Moments` follow. By the law of total variance, the variance of a path is the variance
/// of the group means plus the mean of the within-group variances.
class MomentSums : public PowerSums {
 public:
  static constexpr const char* name = "KeepMoments";

  explicit MomentSums(const SampleShape& shape)
      : PowerSums(shape.cells()), shape_(shape), within_(shape.group > 1 ? shape.cells() : 0) {}

  static Index min_sample_count() { return 2; }

  /// Adds one sample. `SampleSums` describes the arguments.
  template <class T>
  void add(Index first, Index size, const T* means, const double* variances, bool is_first) {
    if (is_first) std::copy_n(means, size, &shift[first]);
    PowerSums::add(first, size, means);
    for (Index i = 0; variances != nullptr && i < size; ++i) {
      within_[first + i].add({variances[i], variances[i] * variances[i]}, means[i] - shift[first + i]);
    }
  }

  void share(auto& visit) {
    PowerSums::share(visit);
    visit_result_arrays(visit, within_);
  }

  /// Adds the sums of `other` to these, and sets those of `other` to zero.
  void merge_and_clear(MomentSums& other) {
    PowerSums::merge_and_clear(other);
    for (std::size_t i = 0; i < within_.size(); ++i) {
      within_[i].add(std::exchange(other.within_[i], {}), other.shift[i] - shift[i]);
    }
  }

  /// Returns the estimates. Throws `Diverged` if a sum is not finite.
  Moments compute_result(const OutputTimes& times) const;

 private:
  /// Σw, Σw², Σw·d and Σw·d² over groups, where w is a group's variance and d is its mean minus the shift.
  struct WithinGroupSums {
    double sum = 0;
    double squares = 0;
    double first_moment = 0;
    double second_moment = 0;

    /// Adds the sums of `other`, with `offset` added to each of its d.
    void add(const WithinGroupSums& other, double offset) {
      sum += other.sum;
      squares += other.squares;
      first_moment += other.first_moment + offset * other.sum;
      second_moment += other.second_moment + offset * (2 * other.first_moment + offset * other.sum);
    }
  };

  SampleShape shape_;
  std::vector<WithinGroupSums> within_;  // for each cell; empty if a group is a single path
};

/// The default function of `KeepMoments`, which observes the state itself.
struct IdentityFunction {};

}  // namespace detail

/// An observer that returns the `Moments` of the state, or of a function `(t, x)` of it such as a payoff.
template <class Function = detail::IdentityFunction>
struct KeepMoments {
  Function function = {};

  template <class T, int Size>
  auto start(const Run<T, Size>& run) const {
    if constexpr (std::is_same_v<Function, detail::IdentityFunction>) {
      return detail::SampleRecorder<T, Size, detail::MomentSums>(run);
    } else {
      return detail::SampleRecorder<T, Size, detail::MomentSums, Function>(run, function);
    }
  }
};

template <class Function>
KeepMoments(Function) -> KeepMoments<Function>;

}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/solve/moments.ipp"
#endif
