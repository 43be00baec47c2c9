// Maps unconstrained coordinates to a model's parameters, so that an optimiser cannot leave their ranges.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "memsde/core/parameters.hpp"

namespace memsde::detail {

/// The bijection between a model's trainable parameters and unconstrained coordinates. It is a logistic
/// function for a bounded range, an exponential for a half-line, and the identity otherwise.
class ParameterTransform {
 public:
  /// With `freeze_hidden`, the networks' internal parameters get no coordinates. Throws if a parameter is
  /// outside its range.
  template <class Model>
  ParameterTransform(const Model& model, bool freeze_hidden) : initial_parameters_(get_parameters(model)) {
    Index parameter_index = 0;
    for (const ParameterBlock& block : get_parameter_blocks(model)) {
      for (const double value : block.values) {
        const Range& range = block.range;
        const double upper = range.below_previous ? initial_parameters_[parameter_index - 1] : range.upper;
        require(!block.hidden || std::isfinite(value), block.name, value, "finite");
        if (!block.hidden) {
          require(value >= range.lower && value <= upper, block.name, value, "from ", range.lower, " to ",
                  upper, " to be trained");
        }
        if (!(freeze_hidden && block.hidden)) entries_.push_back({parameter_index, range, block.hidden});
        ++parameter_index;
      }
    }
  }

  /// The number of coordinates.
  Index size() const { return std::ssize(entries_); }
  /// Whether coordinate `i` is a network's internal parameter, to which the weight penalty applies.
  bool is_regularised(Index i) const { return entries_[i].regularised; }

  /// Returns the coordinates of the model that was passed to the constructor.
  Eigen::VectorXd get_initial_coordinates() const {
    Eigen::VectorXd coordinates(size());
    for (Index i = 0; i < size(); ++i) {
      const auto& [parameter_index, range, regularised] = entries_[i];
      const double value = initial_parameters_[parameter_index];
      // An initial value on a bound has no finite coordinate, so it moves just inside the bound.
      const auto log_distance = [](double distance) { return distance > 0 ? std::log(distance) : -10.0; };
      if (range.below_previous) {
        coordinates[i] = log_distance(1 - value / initial_parameters_[parameter_index - 1]);
      } else if (std::isfinite(range.lower) || std::isfinite(range.upper)) {
        coordinates[i] = (std::isfinite(range.lower) ? log_distance(value - range.lower) : 0) -
                         (std::isfinite(range.upper) ? log_distance(range.upper - value) : 0);
      } else {
        coordinates[i] = value;
      }
    }
    return coordinates;
  }

  /// Returns all of the model's parameters at `coordinates`. Frozen parameters have their initial values.
  Eigen::VectorXd to_parameters(const Eigen::VectorXd& coordinates) const {
    Eigen::VectorXd values = initial_parameters_;
    for (Index i = 0; i < size(); ++i) {
      const auto& [parameter_index, range, regularised] = entries_[i];
      values[parameter_index] = constrain_coordinate(range, coordinates[i]).value *
                                (range.below_previous ? values[parameter_index - 1] : 1);
    }
    return values;
  }

  /// Converts `parameters_bar`, a gradient with respect to all parameters, to the gradient with respect to
  /// `coordinates`.
  Eigen::VectorXd to_parameters_vjp(const Eigen::VectorXd& coordinates,
                                    Eigen::VectorXd parameters_bar) const {
    require(parameters_bar.size() == initial_parameters_.size(), "the size of the objective's gradient",
            parameters_bar.size(), initial_parameters_.size());
    const Eigen::VectorXd values = to_parameters(coordinates);
    Eigen::VectorXd coordinates_bar(size());
    for (Index i = size() - 1; i >= 0; --i) {
      const auto& [parameter_index, range, regularised] = entries_[i];
      const ConstrainedValue constrained = constrain_coordinate(range, coordinates[i]);
      coordinates_bar[i] = parameters_bar[parameter_index] * constrained.derivative *
                           (range.below_previous ? values[parameter_index - 1] : 1);
      if (range.below_previous)
        parameters_bar[parameter_index - 1] += parameters_bar[parameter_index] * constrained.value;
    }
    return coordinates_bar;
  }

 private:
  /// The parameter that one coordinate controls.
  struct Entry {
    Index parameter_index;  ///< In the vector of all parameters.
    Range range;
    bool regularised;
  };

  struct ConstrainedValue {
    double value;
    double derivative;
  };

  /// Maps one coordinate into `range`. With `range.below_previous`, the value is the ratio to the previous
  /// parameter. The exponents are clamped so that rounding cannot put the value on a bound.
  static ConstrainedValue constrain_coordinate(const Range& range, double coordinate) {
    const auto clamped_exp = [](double exponent, double limit) {
      return std::exp(std::clamp(exponent, -limit, limit));
    };
    if (range.below_previous) return {1 - clamped_exp(coordinate, 30), -clamped_exp(coordinate, 30)};
    if (std::isfinite(range.lower) && std::isfinite(range.upper)) {
      const double fraction = 1 / (1 + clamped_exp(-coordinate, 30));
      const double width = range.upper - range.lower;
      return {range.lower + width * fraction, width * fraction * (1 - fraction)};
    }
    if (std::isfinite(range.lower))
      return {range.lower + clamped_exp(coordinate, 300), clamped_exp(coordinate, 300)};
    if (std::isfinite(range.upper))
      return {range.upper - clamped_exp(-coordinate, 300), clamped_exp(-coordinate, 300)};
    return {coordinate, 1};
  }

  Eigen::VectorXd initial_parameters_;
  std::vector<Entry> entries_;
};

}  // namespace memsde::detail
