// Whitens the observed increments of a series model's noise, through its ARMA filters.
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/noise/whitening.hpp"
#include "memsde/series/likelihood/kalman_filter.hpp"
#include "memsde/series/model/gap_transition.hpp"

namespace memsde::detail {

/// Has the interface of `Whitening`. If every step is observed without error, the filters are inverted
/// directly. If there are no filters, the noise's own factorisation handles gaps and errors. Only the
/// remaining case needs a `KalmanFilter`.
class SeriesWhitening {
 public:
  /// `model` and `steps` must outlive this object. With `future_table` and `future_gains`, `steps` may have
  /// more observations than `increments`, and the one that the algorithm uses receives their coefficients.
  template <class T = double>
  SeriesWhitening(const SeriesModel& model, const ObservedSteps& steps, Eigen::ArrayXXd increments,
                  Table<T>* future_table = nullptr, FutureGains* future_gains = nullptr) {
    if (std::optional<TableStream> stream = invert_filters(model, steps, increments, future_gains)) {
      whitening_.emplace(*std::move(stream), std::move(increments), future_table);
      weight_scales();
    }
  }

  const Eigen::ArrayXXd& innovations() const {
    return kalman_ ? kalman_->innovations() : whitening_.value().innovations();
  }
  /// The standard deviation of each increment, conditional on the earlier ones.
  const Eigen::ArrayXd& scales() const { return kalman_ ? kalman_->scales() : scales_; }

  /// Exactly one of these two is set.
  const std::optional<Whitening>& whitening() const { return whitening_; }
  const std::optional<KalmanFilter>& kalman_filter() const { return kalman_; }
  /// The increments before the filters, if those were inverted directly.
  const Eigen::ArrayXXd& unfiltered_increments() const { return signals_.back(); }

  /// As `Whitening::backward`. `gradient` is empty, or has the noise's parameters followed by the slope and
  /// the error variance of `LinearObservation`.
  Eigen::ArrayXXd backward(Eigen::ArrayXXd innovations_bar, const Eigen::ArrayXd& scales_bar,
                           std::span<double> gradient);

  /// Adds the gradient in the parameters of each filter to `filters_bar`. Call it after `backward`.
  void collect_gradient(std::vector<ArmaFilter>& filters_bar) const;

 private:
  /// Runs the Kalman filter if it is needed. Otherwise replaces `increments` by those before the filters, and
  /// returns the table that whitens them.
  std::optional<TableStream> invert_filters(const SeriesModel& model, const ObservedSteps& steps,
                                            Eigen::ArrayXXd& increments, FutureGains* future_gains);

  /// Sets `scales_` to those of `whitening_` times the filters' input weights.
  void weight_scales();

  std::vector<ArmaStage> stages_;
  std::vector<Eigen::ArrayXXd> signals_;  // stage i maps signal i + 1 to signal i
  std::optional<Whitening> whitening_;
  std::optional<KalmanFilter> kalman_;
  Eigen::ArrayXd scales_;
  bool is_directly_observed_ = true;
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/likelihood/series_whitening.ipp"
#endif
