// The Kalman filter of a `StateSpace`, and its adjoint. It whitens a noise with ARMA filters that is observed
// across gaps or with error, in O(size²) per step.
#pragma once

#include <span>
#include <vector>

#include "memsde/series/likelihood/state_space.hpp"

namespace memsde::detail {

/// The coefficients that simulate the observations after a history from their innovations.
struct FutureGains {
  /// The noise's table for all steps after the history.
  Table<double> table;
  /// A column for each future observation: the change of the state per unit of its innovation.
  Eigen::ArrayXXd gains;
};

/// Arrays have a row for each independent sequence and a column for each observation. For the adjoint, the
/// filter stores one checkpoint for each chunk of the noise's table.
class KalmanFilter {
 public:
  /// `stream` has the noise's table for each step of `steps`, which must outlive this object. If `future` is
  /// not null, `steps` may have more observations than `increments`, and `backward` must not be called.
  KalmanFilter(TableStream stream, StateSpace space, const ObservedSteps& steps, Eigen::ArrayXXd increments,
               FutureGains* future);

  const StateSpace& space() const { return space_; }
  const Eigen::ArrayXXd& innovations() const { return innovations_; }
  /// The standard deviation of each increment, conditional on the earlier ones.
  const Eigen::ArrayXd& scales() const { return scales_; }
  /// The conditional mean of the state after the last increment, with a column for each entry.
  const Eigen::ArrayXXd& final_means() const { return final_means_; }
  /// The cotangents in the layout of `StateSpace`, after `backward`.
  const std::vector<double>& cotangents() const { return cotangents_; }

  /// The adjoint, as in `Whitening::backward`.
  Eigen::ArrayXXd backward(Eigen::ArrayXXd innovations_bar, const Eigen::ArrayXd& scales_bar,
                           std::span<double> gradient);

 private:
  /// The distribution of the state before observation `k`, or its cotangent.
  struct Distribution {
    Eigen::ArrayXXd means;
    Eigen::ArrayXXd covariance;
    Index k = 0;
  };

  /// Advances `state_` by `step`, and by an observation if the step ends one. With `record`, it pushes the
  /// values that it overwrites to `tape_`.
  void advance(Index step, const TableRow<const double>& row, bool record);
  /// Sets `column_` to the covariance between the state and the sum of `terms`.
  void combine_covariances(std::span<const AssignmentList::Term> terms);
  void assign(const AssignmentList::Assignment& assignment, bool record);
  /// Conditions on observation `state_.k`, and leaves its gain in `column_`.
  void observe(bool record);
  /// The two adjoints undo their step in `state_`, from `tape_`, and update `bar_`.
  void assign_vjp(const AssignmentList::Assignment& assignment);
  void observe_vjp(Eigen::ArrayXXd& innovations_bar, double scale_bar);

  void push(const double* values, Index count) { tape_.insert(tape_.end(), values, values + count); }
  void pop(double* values, Index count);

  TableStream stream_;
  StateSpace space_;
  const ObservedSteps* steps_;
  Eigen::ArrayXXd increments_;
  Eigen::ArrayXXd innovations_;
  Eigen::ArrayXd scales_;
  Eigen::ArrayXXd final_means_;
  Distribution state_;
  Distribution bar_;
  std::vector<Distribution> checkpoints_;
  std::vector<double> tape_;
  std::vector<double> cotangents_;
  AssignmentList list_;
  Eigen::ArrayXd column_;  // scratch space with the size of the state
  Eigen::ArrayXd column_bar_;
  Eigen::ArrayXd sums_;  // scratch space with an entry for each sequence
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/likelihood/kalman_filter.ipp"
#endif
