// An observer that reduces the variance of means by regression on control variates.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "memsde/solve/observers/sample_recorder.hpp"

namespace memsde {

/// The result of `ControlVariates`. Each matrix has a row for each output time and a column for each output
/// of the payoff. The errors are standard errors.
struct ControlledMeans {
  OutputTimes times;
  Index paths;
  RowMatrix<double> mean;
  RowMatrix<double> mean_error;
  /// The mean and its standard error without the controls.
  RowMatrix<double> plain_mean;
  RowMatrix<double> plain_error;
  /// The number of independent samples (paths, or groups of paths) from which the errors are estimated.
  Index samples;
};

namespace detail {

/// For each cell, the power sums and the sums of products with the controls of the same time. At each time
/// the payoff's cells precede the controls'. `Real` is the scalar type of the paths.
template <class Real>
class ControlSums : public PowerSums {
 public:
  static constexpr const char* name = "ControlVariates";

  explicit ControlSums(const SampleShape& shape)
      : PowerSums(shape.cells()),
        shape_(shape),
        control_count_(shape.last_function_outputs),
        products_(shape.cells() * control_count_),
        within_variance_sums_(shape.cells()) {}

  /// The regression needs one sample for each control, one for the mean and one for the variance.
  Index min_sample_count() const { return control_count_ + 2; }

  /// Adds one sample. `SampleSums` describes the arguments.
  template <class T>
  void add(Index first, Index size, const T* means, const double* variances, bool is_first) {
    if (is_first) std::copy_n(means, size, &shift[first]);
    PowerSums::add(first, size, means);
    const auto get_shifted = [&](Index cell) { return means[cell - first] - shift[cell]; };
    for (Index i = first; i < first + size; ++i) {
      if (variances != nullptr) within_variance_sums_[i] += variances[i - first];
      const double value = get_shifted(i);
      for (Index j = 0, control = get_first_control_cell(i); j < control_count_; ++j)
        product_sum(i, j) += value * get_shifted(control + j);
    }
  }

  void share(auto& visit) {
    PowerSums::share(visit);
    visit_result_arrays(visit, products_, within_variance_sums_);
  }

  /// Adds the sums of `other` to these, and sets those of `other` to zero.
  void merge_and_clear(ControlSums& other) {
    if (count > 0) other.set_shift(shift);
    PowerSums::merge_and_clear(other);
    for (const auto member : {&ControlSums::products_, &ControlSums::within_variance_sums_}) {
      for (std::size_t i = 0; i < (this->*member).size(); ++i)
        (this->*member)[i] += std::exchange((other.*member)[i], 0);
    }
  }

  /// Returns the regression's estimates. Throws `InvalidArgument` if a control's mean is significantly
  /// nonzero.
  ControlledMeans compute_result(const OutputTimes& times) const {
    const RowMatrix<double> uninitialised(shape_.times, shape_.outputs - control_count_);
    ControlledMeans means{times,         count * shape_.group, uninitialised, uninitialised,
                          uninitialised, uninitialised,        count};
    const auto n = static_cast<double>(count);
    std::vector<double> centre = shift;
    for (Index i = 0; i < shape_.cells(); ++i) centre[i] += sums[0][i] / n;
    ControlSums centred = *this;
    centred.set_shift(centre);
    for (Index time = 0; time < shape_.times; ++time) {
      const Index first = time * shape_.outputs;
      const auto write_estimates = [&](RowMatrix<double>& mean, RowMatrix<double>& error,
                                       double variance_per_square) {
        for (Index i = 0; i < uninitialised.cols(); ++i) {
          mean(time, i) = centred.shift[first + i];
          error(time, i) = std::sqrt(std::max(centred.square_sum(first + i), 0.0) * variance_per_square);
        }
      };
      for (Index i = first; i < first + shape_.outputs; ++i)
        require_finite_sum(centred.square_sum(i), times[time]);
      for (Index j = 0; j < control_count_; ++j)
        centred.require_zero_mean(get_first_control_cell(first) + j, j, times[time]);
      write_estimates(means.plain_mean, means.plain_error, 1 / (n * (n - 1)));
      write_estimates(means.mean, means.mean_error, centred.regress_on_controls(first));
    }
    return means;
  }

 private:
  /// Returns the cell of the first control at the time of `cell`.
  Index get_first_control_cell(Index cell) const {
    return (cell / shape_.outputs + 1) * shape_.outputs - control_count_;
  }
  /// The sum of products of cell `i` and control `j`, both shifted.
  double& product_sum(Index i, Index j) { return products_[i * control_count_ + j]; }
  /// The sum of squares of `cell`, shifted.
  double& square_sum(Index cell) { return sums[1][cell]; }

  /// Converts all sums to the shifts `centre`.
  void set_shift(const std::vector<double>& centre) {
    const auto n = static_cast<double>(count);
    for (Index i = 0; i < shape_.cells(); ++i) {
      const double offset = shift[i] - centre[i];
      for (Index j = 0, control = get_first_control_cell(i); j < control_count_; ++j, ++control) {
        const double control_offset = shift[control] - centre[control];
        product_sum(i, j) += offset * sums[0][control] + control_offset * (sums[0][i] + n * offset);
      }
    }
    for (Index i = 0; i < shape_.cells(); ++i) {
      const std::array<double, 4> recentred = get_sums_about(i, centre[i]);
      for (std::size_t power = 0; power < sums.size(); ++power) sums[power][i] = recentred[power];
    }
    shift = centre;
  }

  /// Throws if Student's t-test rejects a zero mean of `cell` at the level of 10 normal standard deviations.
  /// The cell's shift must be its mean. The degrees of freedom are the effective sample count (Σd²)² / Σd⁴,
  /// less one, because a skewed control would often fail the test with the full count.
  void require_zero_mean(Index cell, Index control, double time) {
    constexpr double max_z_score = 10;
    const auto n = static_cast<double>(count);
    const double mean = shift[cell];
    // If the control cancels within each group, only rounding error remains, and that may be biased.
    if (mean * mean <= std::numeric_limits<Real>::epsilon() * within_variance_sums_[cell] / n) return;
    const double variance = square_sum(cell) / (n * (n - 1));
    const double degrees_of_freedom = square_sum(cell) * square_sum(cell) / sums[3][cell] - 1;
    if (!std::isfinite(degrees_of_freedom) || degrees_of_freedom <= 0)
      return;  // the control is constant, or its fourth power overflows or underflows
    if (degrees_of_freedom * std::log1p(mean * mean / (variance * degrees_of_freedom)) <=
        max_z_score * max_z_score)
      return;
    require(false, concat("ControlVariates: the mean of control ", control, " at time ", time),
            concat(mean, " +/- ", std::sqrt(variance)), "0; subtract its mean under the discrete scheme");
  }

  /// Eliminates each control in turn from the cells of one time, which start at `first`. Their shifts must be
  /// their means, and become the intercepts. Returns the ratio of an intercept's variance, including the
  /// error of the slopes, to its residual sum of squares.
  double regress_on_controls(Index first) {
    auto degrees_of_freedom = static_cast<double>(count - 1);
    double leverage = 1 / static_cast<double>(count);
    for (Index j = 0; j < control_count_; ++j) {
      const Index control = get_first_control_cell(first) + j;
      const double pivot = product_sum(control, j);
      if (!(pivot > 1e-10 * square_sum(control))) continue;  // constant, or collinear with earlier controls
      degrees_of_freedom -= 1;
      leverage += shift[control] * shift[control] / pivot;
      for (Index i = first; i < first + shape_.outputs; ++i) {
        if (i == control) continue;
        const double slope = product_sum(i, j) / pivot;
        shift[i] -= slope * shift[control];
        if (i < get_first_control_cell(first)) square_sum(i) -= slope * product_sum(i, j);
        for (Index later_control = j + 1; later_control < control_count_; ++later_control)
          product_sum(i, later_control) -= slope * product_sum(control, later_control);
      }
    }
    return leverage / degrees_of_freedom;
  }

  SampleShape shape_;
  Index control_count_;
  std::vector<double> products_;              // [cell][control]
  std::vector<double> within_variance_sums_;  // for each cell, the sum of the within-group variances
};

}  // namespace detail

/// An observer that estimates the means of `payoff(t, x)` with the outputs of `controls(t, x)` as control
/// variates, and returns `ControlledMeans`.
///
/// Each control must have mean zero at every output time, under the discrete scheme. `simulate` throws
/// `InvalidArgument` if a control's sample mean clearly contradicts this.
template <class Payoff, class Controls>
struct ControlVariates {
  Payoff payoff;
  Controls controls;

  template <class T, int Size>
  auto start(const Run<T, Size>& run) const {
    return detail::SampleRecorder<T, Size, detail::ControlSums<T>, Payoff, Controls>(run, payoff, controls);
  }
};

template <class Payoff, class Controls>
ControlVariates(Payoff, Controls) -> ControlVariates<Payoff, Controls>;

}  // namespace memsde
