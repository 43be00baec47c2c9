// The regression stage: removes the season, the trend, the covariates and the level shifts from scaled
// values, and decorrelates components.
#pragma once

#include "memsde/series/model/time_index.hpp"

namespace memsde::detail {

/// Returns the cosines and sines of the first harmonics of `period`, with a row for each row of `time_index`
/// and `column_count` columns in the order of `Season`.
Eigen::ArrayXXd compute_fourier_terms(const TimeIndex& time_index, double period, Index column_count);

/// The design matrices of a model, with a row for each row of a time index. A differenced model has the
/// increments of `means` and of `terms`.
struct Regressors {
  /// The Fourier terms that `Season::means` multiplies.
  Eigen::ArrayXXd means;
  /// The Fourier terms that `Season::log_scales` multiplies.
  Eigen::ArrayXXd log_scales;
  /// The terms that `Regression::coefficients` multiplies.
  Eigen::ArrayXXd terms;
  /// The term that `Mixing::offsets` multiplies: 1, or the preceding gap in a differenced model.
  Eigen::ArrayXd offset;

  /// `data` supplies the covariates, which must cover all of `time_index` even if the values do not.
  Regressors(const SeriesModel& model, const Dataset& data, const TimeIndex& time_index);
};

/// Maps scaled values to states, state = mixing·((scaled value − centre) / exp(log_scale)). Arrays have a row
/// for each row of the time index, and a column for each component.
class RegressionStage {
 public:
  /// All arguments must outlive this object.
  RegressionStage(const SeriesModel& model, const Regressors& regressors, const TimeIndex& time_index);

  /// True for a scalar series without a season or regressors.
  bool is_identity() const { return centres_.size() == 0; }
  double centre(Index row, Index component) const { return is_identity() ? 0 : centres_(row, component); }
  double scale(Index row, Index component) const {
    return inverse_scales_.size() == 0 ? 1 : 1 / inverse_scales_(row, component);
  }

  /// Returns the states of `scaled_values`, which may have fewer rows than the time index.
  Eigen::ArrayXXd forward(const Eigen::ArrayXXd& scaled_values);

  /// Returns the scaled value of `component` at `row`, given its `state`. `unmixed` has an entry for each
  /// component, `stride` apart, and keeps the intermediate results of this row. So the components must be
  /// processed in increasing order.
  template <class V>
  V inverse(Index row, Index component, V state, V* unmixed, Index stride) const {
    for (Index j = 0; j < component; ++j) state -= model_.mixing(component, j) * unmixed[j * stride];
    unmixed[component * stride] = state * (1 / model_.mixing(component, component));
    return unmixed[component * stride] * scale(row, component) + centre(row, component);
  }

  /// Returns the log-determinant of `forward` at each row.
  Eigen::ArrayXd log_jacobian() const;

  /// The adjoint of the latest `forward`, for a loss that also has the term −Σ weights·log_jacobian. Writes
  /// the gradient in the season, the regression and the mixing to `model_bar`.
  void vjp(Eigen::ArrayXXd states_bar, const Eigen::ArrayXd& weights, SeriesModel& model_bar) const;

 private:
  /// Zeroes the first row of each track, unless it holds a value, as it does only for a path's levels.
  void clear_first_rows(Eigen::ArrayXXd& values) const;

  const SeriesModel& model_;
  const Regressors& regressors_;
  const TimeIndex& time_index_;
  Eigen::ArrayXXd centres_;
  Eigen::ArrayXXd log_scales_;  // empty without a seasonal scale
  Eigen::ArrayXXd inverse_scales_;
  Eigen::ArrayXXd residuals_;  // the standardised values, before the mixing
};

/// Returns the inverse of the mixing matrix. Entry (i, j) is the weight of independent state j in component
/// i.
Eigen::MatrixXd compute_loadings(const SeriesModel& model);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/stages/regression.ipp"
#endif
