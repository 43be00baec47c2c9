// The definitions for arma_filter.hpp.
#pragma once

#include <algorithm>
#include <cmath>

#include "memsde/series/stages/arma_filter.hpp"

namespace memsde {

MEMSDE_DEFINITION void ArmaFilter::validate() const {
  detail::require_between("ArmaFilter: lag", lag, 1, limits::seasonal_lag);
  detail::require(initial.empty() || initial.size() == autoregressive.size(),
                  "ArmaFilter: the length of initial", initial.size(), "0, or that of autoregressive, ",
                  autoregressive.size());
  for (const std::vector<double>* partials : {&autoregressive, &moving_average, &initial}) {
    detail::require_between("ArmaFilter: an order", std::ssize(*partials), 0,
                            lag == 1 ? limits::arma_order : 1);
    for (const double partial : *partials) {
      detail::require(std::abs(partial) < 1, "ArmaFilter: a partial autocorrelation", partial,
                      "above -1 and below 1");
    }
  }
}

namespace detail {

MEMSDE_DEFINITION std::vector<double> convert_to_coefficients(std::span<const double> partials) {
  std::vector<double> coefficients;
  for (const double partial : partials) {
    const std::vector<double> reversed(coefficients.rbegin(), coefficients.rend());
    for (std::size_t j = 0; j < reversed.size(); ++j) coefficients[j] -= partial * reversed[j];
    coefficients.push_back(partial);
  }
  return coefficients;
}

/// The adjoint of `convert_to_coefficients`. Returns the cotangents of `partials`.
inline std::vector<double> convert_to_coefficients_vjp(std::span<const double> partials,
                                                       std::vector<double> bar) {
  for (Index order = std::ssize(partials) - 1; order > 0; --order) {
    const std::vector<double> previous = convert_to_coefficients(partials.first(order));
    const std::vector<double> next_bar = bar;
    for (Index j = 0; j < order; ++j) {
      bar[order] -= next_bar[j] * previous[order - 1 - j];
      bar[order - 1 - j] -= next_bar[j] * partials[order];
    }
  }
  return bar;
}

/// Returns `values` with the opposite signs.
inline std::vector<double> negate_values(std::vector<double> values) {
  for (double& value : values) value = -value;
  return values;
}

MEMSDE_DEFINITION ArmaStage::ArmaStage(const ArmaFilter& filter)
    : filter_(filter),
      ar_(convert_to_coefficients(filter.autoregressive)),
      ma_(negate_values(convert_to_coefficients(filter.moving_average))),
      start_count_(filter.lag * std::ssize(filter.initial)),
      start_rows_(filter.initial.size()),
      start_weights_(filter.initial.size()),
      coefficients_bar_(ar_.size() + ma_.size()) {
  filter.validate();
  double weight = 1;
  for (Index order = std::ssize(filter.initial) - 1; order >= 0; --order) {
    weight /= std::sqrt(1 - filter.initial[order] * filter.initial[order]);
    start_weights_[order] = weight;
    start_rows_[order] = convert_to_coefficients(std::span(filter.initial).first(order));
  }
}

// In both functions below, the arrays are column-major, so a delay of one step is an offset of `rows()`.
// After the first steps, the autoregressive terms are operations on whole arrays.

MEMSDE_DEFINITION Eigen::ArrayXXd ArmaStage::forward(const Eigen::ArrayXXd& outputs) const {
  const Index rows = outputs.rows();
  const Index stride = rows * filter_.lag;
  const Index head = std::min(rows * std::max(output_memory(), input_memory()), outputs.size());
  const Index tail = outputs.size() - head;
  Eigen::ArrayXXd inputs = outputs;
  for (Index i = 0; i < head; ++i) {
    for_each_term(i / rows, [&](bool is_output, Index delay, double coefficient, Index) {
      inputs(i) -= coefficient * (is_output ? outputs : inputs)(i - delay * rows);
    });
    inputs(i) /= get_input_weight(i / rows);
  }
  for (Index j = 0; tail > 0 && j < std::ssize(ar_); ++j) {
    Eigen::ArrayXd::Map(&inputs(head), tail) -=
        ar_[j] * Eigen::ArrayXd::Map(outputs.data() + head - (j + 1) * stride, tail);
  }
  for (Index i = head; !ma_.empty() && i < inputs.size(); ++i) {
    for (Index j = 0; j < std::ssize(ma_); ++j) inputs(i) -= ma_[j] * inputs(i - (j + 1) * stride);
  }
  return inputs;
}

MEMSDE_DEFINITION Eigen::ArrayXXd ArmaStage::vjp(const Eigen::ArrayXXd& outputs,
                                                 const Eigen::ArrayXXd& inputs, Eigen::ArrayXXd inputs_bar) {
  const Index rows = outputs.rows();
  const Index stride = rows * filter_.lag;
  const Index head = std::min(rows * std::max(output_memory(), input_memory()), outputs.size());
  const Index tail = outputs.size() - head;
  for (Index i = inputs.size() - 1; !ma_.empty() && i >= head; --i) {
    for (Index j = 0; j < std::ssize(ma_); ++j) inputs_bar(i - (j + 1) * stride) -= ma_[j] * inputs_bar(i);
  }
  Eigen::ArrayXXd outputs_bar = inputs_bar;
  std::fill_n(outputs_bar.data(), head, 0.0);
  const auto tail_bar = Eigen::ArrayXd::Map(inputs_bar.data() + head, tail);
  for (Index j = 0; tail > 0 && j < std::ssize(ar_); ++j) {
    const Index first = head - (j + 1) * stride;
    Eigen::ArrayXd::Map(&outputs_bar(first), tail) -= ar_[j] * tail_bar;
    coefficients_bar_[j] -= (tail_bar * Eigen::ArrayXd::Map(outputs.data() + first, tail)).sum();
  }
  for (Index j = 0; tail > 0 && j < std::ssize(ma_); ++j) {
    coefficients_bar_[ar_.size() + j] -=
        (tail_bar * Eigen::ArrayXd::Map(inputs.data() + head - (j + 1) * stride, tail)).sum();
  }
  for (Index i = head - 1; i >= 0; --i) {
    const double bar = inputs_bar(i) / get_input_weight(i / rows);
    outputs_bar(i) += bar;
    for_each_term(i / rows, [&](bool is_output, Index delay, double coefficient, Index index) {
      (is_output ? outputs_bar : inputs_bar)(i - delay * rows) -= coefficient * bar;
      if (index >= 0) coefficients_bar_[index] -= bar * (is_output ? outputs : inputs)(i - delay * rows);
    });
  }
  return outputs_bar;
}

MEMSDE_DEFINITION void ArmaStage::collect_gradient(ArmaFilter& filter_bar) const {
  const auto middle = coefficients_bar_.begin() + std::ssize(ar_);
  const auto add = [](const std::vector<double>& gradient, std::vector<double>& sum) {
    for (std::size_t j = 0; j < sum.size(); ++j) sum[j] += gradient[j];
  };
  add(convert_to_coefficients_vjp(filter_.autoregressive, {coefficients_bar_.begin(), middle}),
      filter_bar.autoregressive);
  add(convert_to_coefficients_vjp(filter_.moving_average, negate_values({middle, coefficients_bar_.end()})),
      filter_bar.moving_average);
}

}  // namespace detail
}  // namespace memsde
