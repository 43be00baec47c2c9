// The ARMA stage: a linear filter between the noise and the increments that drive the state equation.
#pragma once

#include <span>
#include <vector>

#include "memsde/core/parameters.hpp"

namespace memsde {

/// The filter output[k] = input[k] + Σ a[j]·output[k − j·lag] + Σ b[j]·input[k − j·lag], for j from 1. Both
/// polynomials are stored as partial autocorrelations, so that every parameter value in (−1, 1) gives a
/// stable and invertible filter.
struct ArmaFilter {
  /// 1, or the number of steps in a period for a stochastic season.
  Index lag = 1;
  /// The partial autocorrelations that give the coefficients a.
  std::vector<double> autoregressive = {};
  /// The partial autocorrelations that give the coefficients −b.
  std::vector<double> moving_average = {};
  /// The first outputs follow the stationary autoregression with these partial autocorrelations, which are
  /// not trained. It has the size of `autoregressive`, or is empty for a filter that starts from zeros.
  std::vector<double> initial = {};

  ParameterBlocks parameters() {
    constexpr Range range{-0.9999, 0.9999};
    return {{"autoregressive", autoregressive, range}, {"moving_average", moving_average, range}};
  }

  /// Throws `InvalidArgument` if the lag, an order or a partial autocorrelation is out of range.
  void validate() const;
};

namespace detail {

/// Returns the coefficients of the autoregression with the partial autocorrelations `partials`, by the
/// Durbin-Levinson recursion.
std::vector<double> convert_to_coefficients(std::span<const double> partials);

/// Applies an `ArmaFilter`, and accumulates the cotangents of its coefficients. Arrays have a row for each
/// independent sequence and a column for each step.
class ArmaStage {
 public:
  explicit ArmaStage(const ArmaFilter& filter);

  /// The number of earlier outputs that a step reads.
  Index output_memory() const { return filter_.lag * std::ssize(ar_); }
  /// The number of earlier inputs that a step reads.
  Index input_memory() const { return filter_.lag * std::ssize(ma_); }
  /// The weight of input `k` in output `k`, which is the Jacobian of `inverse`.
  double get_input_weight(Index k) const { return k < start_count_ ? start_weights_[k / filter_.lag] : 1; }

  /// Calls `visit(is_output, delay, coefficient, index)` for each earlier output and input that step `k`
  /// reads. `index` is that of the coefficient in `coefficients_bar()`, or −1 if it is not trained.
  template <class Visit>
  void for_each_term(Index k, Visit visit) const {
    const Index lag = filter_.lag;
    if (k < start_count_) {
      const std::vector<double>& row = start_rows_[k / lag];
      for (Index j = 0; j < std::ssize(row); ++j) visit(true, (j + 1) * lag, row[j], -1);
      return;
    }
    for (Index j = 0; j < std::ssize(ar_) && (j + 1) * lag <= k; ++j) visit(true, (j + 1) * lag, ar_[j], j);
    for (Index j = 0; j < std::ssize(ma_) && (j + 1) * lag <= k; ++j)
      visit(false, (j + 1) * lag, ma_[j], std::ssize(ar_) + j);
  }

  /// Returns the inputs that give `outputs`. This is the direction from the data to the noise. `StateSpace`
  /// runs the inverse direction.
  Eigen::ArrayXXd forward(const Eigen::ArrayXXd& outputs) const;

  /// The adjoint of `forward`, which returned `inputs`. Returns the cotangents of `outputs`, and adds to
  /// `coefficients_bar()`.
  Eigen::ArrayXXd vjp(const Eigen::ArrayXXd& outputs, const Eigen::ArrayXXd& inputs,
                      Eigen::ArrayXXd inputs_bar);

  /// The cotangents of a, followed by those of b.
  std::vector<double>& coefficients_bar() { return coefficients_bar_; }

  /// Converts `coefficients_bar()` to the gradient in the filter's parameters, and adds it to `filter_bar`.
  void collect_gradient(ArmaFilter& filter_bar) const;

 private:
  ArmaFilter filter_;
  std::vector<double> ar_;
  std::vector<double> ma_;
  Index start_count_;                            // the number of steps that follow `filter_.initial`
  std::vector<std::vector<double>> start_rows_;  // the predictor of each order below that of `initial`
  std::vector<double> start_weights_;            // its standard deviation, relative to the full order's
  std::vector<double> coefficients_bar_;
};

}  // namespace detail
}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/stages/arma_filter.ipp"
#endif
