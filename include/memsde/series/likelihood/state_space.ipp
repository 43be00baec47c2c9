// The definitions for state_space.hpp.
#pragma once

#include <algorithm>

#include "memsde/series/likelihood/state_space.hpp"

namespace memsde::detail {

/// Appends to `list` an assignment of the terms that were added since the previous assignment.
inline void finish_assignment(AssignmentList& list, Index target, double variance = 0) {
  const Index first_term =
      list.assignments.empty() ? 0 : list.assignments.back().first_term + list.assignments.back().term_count;
  list.assignments.push_back({target, first_term, std::ssize(list.terms) - first_term, variance});
}

MEMSDE_DEFINITION StateSpace::StateSpace(const std::vector<ArmaFilter>& filters, Index rank,
                                         const LinearObservation& observation)
    : stages_(filters.begin(), filters.end()), rank_(rank), observation_(observation) {
  for (std::size_t i = 0; i <= stages_.size(); ++i) {
    const Index memory = std::max(i < stages_.size() ? stages_[i].output_memory() : 0,
                                  i > 0 ? stages_[i - 1].input_memory() : 0);
    signals_.push_back({first_factor_entry_, memory + 1});
    first_factor_entry_ += memory + 1;
  }
  for (ArmaStage& stage : stages_) {
    first_coefficient_parameters_.push_back(first_row_parameter_);
    first_row_parameter_ += std::ssize(stage.coefficients_bar());
  }
}

MEMSDE_DEFINITION TableRow<double> StateSpace::locate_row_cotangents(double* cotangents) const {
  double* const first = cotangents + first_row_parameter_;
  return {first, first + rank_, first + 2 * rank_, first + 3 * rank_};
}

MEMSDE_DEFINITION void StateSpace::list_filter_assignments(Index step, AssignmentList& list) const {
  list.assignments.clear();
  list.terms.clear();
  append_filter_assignments(step, list);
}

MEMSDE_DEFINITION void StateSpace::list_assignments(const ObservedSteps& steps, Index k, Index step,
                                                    const TableRow<const double>& row,
                                                    AssignmentList& list) const {
  list.assignments.clear();
  list.terms.clear();
  const std::optional<double> error_variance = observation_.error_variance;
  if (step == 0 && error_variance) finish_assignment(list, error_entry, *error_variance);

  finish_assignment(list, innovation_entry, 1);
  for (Index j = 0; j < rank_; ++j)
    list.terms.push_back({first_factor_entry_ + j, row.readout[j], first_row_parameter_ + j});
  list.terms.push_back({innovation_entry, *row.scale, first_row_parameter_ + 3 * rank_});
  finish_assignment(list, get_input_entry(step));
  for (Index j = 0; j < rank_; ++j) {
    list.terms.push_back({first_factor_entry_ + j, 1 - row.decay[j], first_row_parameter_ + rank_ + j, -1});
    list.terms.push_back({innovation_entry, row.gain[j], first_row_parameter_ + 2 * rank_ + j});
    finish_assignment(list, first_factor_entry_ + j);
  }
  append_filter_assignments(step, list);

  // The sum starts at minus the previous observation's error, because that observation overstates the state.
  const double length = steps.grid.step(step);
  const double retention = observation_.retention(length);
  if (step > steps.start(k)) {
    list.terms.push_back({observed_entry, retention, slope_parameter, length});
  } else if (error_variance) {
    list.terms.push_back({error_entry, -retention, slope_parameter, -length});
  }
  list.terms.push_back({get_output_entry(step), 1});
  finish_assignment(list, observed_entry);
  if (!error_variance || step + 1 < steps.start(k + 1)) return;
  finish_assignment(list, error_entry, *error_variance);
  list.terms.insert(list.terms.end(), {{observed_entry, 1}, {error_entry, 1}});
  finish_assignment(list, observed_entry);
}

MEMSDE_DEFINITION void StateSpace::append_filter_assignments(Index step, AssignmentList& list) const {
  for (Index i = std::ssize(stages_) - 1; i >= 0; --i) {
    const Index input_entry = signals_[i + 1].locate(step);
    const Index output_entry = signals_[i].locate(step);
    list.terms.push_back({input_entry, stages_[i].get_input_weight(step)});
    stages_[i].for_each_term(step, [&](bool is_output, Index delay, double coefficient, Index index) {
      const Signal& signal = signals_[is_output ? i : i + 1];
      const Index entry = (is_output ? output_entry : input_entry) - delay;
      list.terms.push_back({entry < signal.first_entry ? entry + signal.length : entry, coefficient,
                            index < 0 ? -1 : first_coefficient_parameters_[i] + index});
    });
    finish_assignment(list, output_entry);
  }
}

}  // namespace memsde::detail
