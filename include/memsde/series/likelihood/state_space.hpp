// A noise, its ARMA filters and its observation error as one linear state-space model.
//
// A step is a short list of assignments, each of which sets one entry of the state to a linear combination of
// entries. The Kalman filter, its adjoint and the simulation all interpret the same list. Delay lines are
// ring buffers, so a seasonal lag costs no more assignments than a lag of 1.
#pragma once

#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "memsde/recursion/observation_covariance.hpp"
#include "memsde/series/stages/arma_filter.hpp"

namespace memsde::detail {

/// The assignments of one step, in order.
struct AssignmentList {
  /// `coefficient` times the state's entry `source`.
  struct Term {
    Index source;
    double coefficient;
    /// The index of the cotangent of the parameter that sets `coefficient`, or −1, and the derivative in it.
    Index parameter = -1;
    double derivative = 1;
  };

  /// Sets the entry `target` to the sum of some of `terms`, plus an independent error of variance `variance`.
  struct Assignment {
    Index target;
    Index first_term;
    Index term_count;
    double variance;
  };

  std::vector<Assignment> assignments;
  std::vector<Term> terms;

  std::span<const Term> get_terms(const Assignment& assignment) const {
    return std::span(terms).subspan(assignment.first_term, assignment.term_count);
  }

  /// Applies the assignments to `state`, without their errors.
  template <class V>
  void apply(V* state) const {
    for (const Assignment& assignment : assignments) {
      V sum = 0;
      for (const Term& term : get_terms(assignment))
        sum = multiply_add(V(term.coefficient), state[term.source], sum);
      state[assignment.target] = sum;
    }
  }

  /// Applies the transpose of `apply` to `bar`.
  template <class V>
  void apply_transposed(V* bar) const {
    for (const Assignment& assignment : std::views::reverse(assignments)) {
      const V target_bar = bar[assignment.target];
      bar[assignment.target] = 0;
      for (const Term& term : get_terms(assignment)) bar[term.source] += V(term.coefficient) * target_bar;
    }
  }
};

/// Lays out the state and the cotangents, and lists the assignments of each step.
class StateSpace {
 public:
  /// The entries of the state that hold the noise accumulated since the last observation, and that
  /// observation's error.
  static constexpr Index observed_entry = 0;
  static constexpr Index error_entry = 1;
  /// The indices of the cotangents of `LinearObservation::slope` and of its error variance.
  static constexpr Index slope_parameter = 0;
  static constexpr Index error_variance_parameter = 1;

  /// `rank` is the number of the noise's memory factors that the state includes.
  StateSpace(const std::vector<ArmaFilter>& filters, Index rank, const LinearObservation& observation);

  Index size() const { return first_factor_entry_ + rank_; }
  /// The cotangents are the two above, the coefficients of each filter, and then one row of the noise's
  /// table.
  Index parameter_count() const { return first_row_parameter_ + 3 * rank_ + 1; }
  Index first_coefficient_parameter(Index filter) const { return first_coefficient_parameters_[filter]; }
  /// Returns a view of the cotangents of the table's row within `cotangents`.
  TableRow<double> locate_row_cotangents(double* cotangents) const;

  /// The entry that holds the noise of `step` before the filters, and the one that holds it after them.
  Index get_input_entry(Index step) const { return signals_.back().locate(step); }
  Index get_output_entry(Index step) const { return signals_.front().locate(step); }

  /// Writes to `list` the assignments that apply the filters to the input of `step`.
  void list_filter_assignments(Index step, AssignmentList& list) const;

  /// Writes to `list` all assignments of `step`, which belongs to observation `k` of `steps`. `row` has the
  /// noise's coefficients. After the observation's last step, `observed_entry` holds its increment.
  void list_assignments(const ObservedSteps& steps, Index k, Index step, const TableRow<const double>& row,
                        AssignmentList& list) const;

 private:
  static constexpr Index innovation_entry = 2;

  /// The ring buffer of the latest values of one filter's input or output.
  struct Signal {
    Index first_entry;
    Index length;

    Index locate(Index step) const { return first_entry + step % length; }
  };

  void append_filter_assignments(Index step, AssignmentList& list) const;

  std::vector<ArmaStage> stages_;
  Index rank_;
  LinearObservation observation_;
  std::vector<Signal> signals_;  // filter i maps signal i + 1 to signal i
  std::vector<Index> first_coefficient_parameters_;
  Index first_factor_entry_ = innovation_entry + 1;
  Index first_row_parameter_ = error_variance_parameter + 1;
};

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/series/likelihood/state_space.ipp"
#endif
