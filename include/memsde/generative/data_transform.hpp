// The invertible map from data to the standardised states that a score model diffuses.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "memsde/core/errors.hpp"
#include "memsde/simd/elementary_functions.hpp"

namespace memsde {

/// An Eigen matrix with one row for each sample.
template <class Candidate>
concept SampleRows = requires(const Candidate& data) { data.derived()(data.rows(), data.cols()); };

/// Maps data to states by state = (value − `centre`) / `scale`. If `levels` is positive, the data are
/// integers in [0, `levels`), and the value is the logit of (integer + uniform) / `levels`. The logit expands
/// the ends of the range, where most pixels of an image lie.
struct DataTransform {
  Index levels = 0;  ///< The number of integer levels, or 0 for continuous data.
  Eigen::VectorXd centre;
  Eigen::VectorXd scale;

  /// The distance from 0 and 1 that keeps the logit finite.
  static constexpr double logit_margin = 1e-6;

  /// Returns the transform that gives the states of `data` mean 0 and variance 1 in each channel. Column j
  /// belongs to channel j % `channels`.
  template <SampleRows Data>
  static DataTransform from_data(const Data& data, Index levels, Index channels) {
    detail::require(data.rows() >= 2, "the number of samples", data.rows(), "at least 2");
    DataTransform transform{levels, Eigen::VectorXd::Zero(data.cols()), Eigen::VectorXd::Ones(data.cols())};
    transform.validate_data(data);
    const auto get_value = [&](Index i, Index j) {
      const auto datum = static_cast<double>(data(i, j));
      return levels == 0 ? datum : std::log((datum + 0.5) / (static_cast<double>(levels) - datum - 0.5));
    };
    // Returns, for each column, the mean of `term(i, j)` over all rows and over the columns of its channel.
    const auto compute_channel_means = [&](auto term) {
      Eigen::VectorXd means = Eigen::VectorXd::Zero(data.cols());
      for (Index i = 0; i < data.rows(); ++i) {
        for (Index j = 0; j < data.cols(); ++j)
          means[j] += (term(i, j) - means[j]) / static_cast<double>(i + 1);
      }
      for (Index channel = 0; channel < channels; ++channel) {
        Eigen::Map<Eigen::VectorXd, 0, Eigen::InnerStride<>> channel_means(
            &means[channel], data.cols() / channels, Eigen::InnerStride<>(channels));
        channel_means.setConstant(channel_means.mean());
      }
      return means;
    };
    transform.centre = compute_channel_means(get_value);
    transform.scale = compute_channel_means([&](Index i, Index j) {
                        return std::pow(get_value(i, j) - transform.centre[j], 2);
                      }).cwiseSqrt();
    if (levels > 0) transform.scale = transform.scale.cwiseMax(1 / static_cast<double>(levels));
    for (Index j = 0; j < data.cols(); ++j) {
      detail::require_positive(detail::concat("the standard deviation of the data's column ", j),
                               transform.scale[j]);
    }
    return transform;
  }

  Index dimension() const { return centre.size(); }

  /// Throws unless the members are consistent and in range.
  void validate() const {
    detail::require_between("the dimension", dimension(), 1, limits::dimension);
    detail::require_between("coding.levels", levels, 0, 65'536);
    detail::require(scale.size() == dimension(), "the size of coding.scale", scale.size(), dimension());
    for (Index j = 0; j < dimension(); ++j) {
      detail::require_finite("coding.centre", centre[j]);
      detail::require_positive("coding.scale", scale[j]);
    }
  }

  /// Throws unless `data` has `dimension()` columns, and values that this transform accepts.
  template <SampleRows Data>
  void validate_data(const Data& data) const {
    validate();
    detail::require(data.rows() >= 1, "the number of samples", data.rows(), "at least 1");
    detail::require(data.cols() == dimension(), "the number of the data's columns", data.cols(),
                    "the model's dimension, ", dimension(), ", with a sample in each row");
    for (Index i = 0; i < data.rows(); ++i) {
      for (Index j = 0; j < data.cols(); ++j) {
        const auto value = static_cast<double>(data(i, j));
        if (levels == 0 ? std::isfinite(value)
                        : value >= 0 && value < static_cast<double>(levels) && value == std::floor(value))
          continue;
        detail::require(false, detail::concat("data(", i, ", ", j, ")"), value,
                        levels == 0 ? "finite" : detail::concat("an integer from 0 to ", levels - 1));
      }
    }
  }

  /// Writes the `dimension()` states of the given `rows` of `data`, one row in each lane. If `levels` is
  /// positive, `states` must hold the dequantisation uniforms on entry. Adds the log-determinant of the
  /// Jacobian to `log_jacobian`, unless that is null.
  template <class V, SampleRows Data>
  void encode(const Data& data, std::span<const Index, V::size> rows, V* states,
              V* log_jacobian = nullptr) const {
    const auto level_count = static_cast<double>(levels);
    for (Index j = 0; j < dimension(); ++j) {
      V value;
      for (Index lane = 0; lane < V::size; ++lane) {
        const auto datum = static_cast<double>(data(rows[lane], j));
        value.data()[lane] = static_cast<V::Scalar>(levels == 0 ? (datum - centre[j]) / scale[j] : datum);
      }
      V derivative = 1;
      if (levels > 0) {
        const V lower_distance = value + states[j] + level_count * logit_margin;
        const V upper_distance = (level_count - 1 - value) + (1 - states[j]) + level_count * logit_margin;
        value = (log(lower_distance / upper_distance) - centre[j]) / scale[j];
        derivative = 1 / lower_distance + 1 / upper_distance;
      }
      states[j] = value;
      if (log_jacobian != nullptr) *log_jacobian += log(derivative) - std::log(scale[j]);
    }
  }

  /// Returns the data value of `state` in `column`: the inverse of `encode`.
  double decode(double state, Index column) const {
    const double value = centre[column] + scale[column] * state;
    if (levels == 0) return value;
    const auto level_count = static_cast<double>(levels);
    return std::clamp(std::floor(level_count * ((1 + 2 * logit_margin) * sigmoid(value) - logit_margin)), 0.0,
                      level_count - 1);
  }
};

}  // namespace memsde
