// A mixture of isotropic Gaussians, whose score and density have a closed form at every noise level.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

#include "memsde/core/allocation.hpp"
#include "memsde/random/normals.hpp"

namespace memsde {

/// A mixture of isotropic Gaussians. It is a `ScoreFormula`, and a source of test data.
class GaussianMixture {
 public:
  /// `means` has one row, and `deviations` and `weights` one entry, for each mixture component. The weights
  /// are normalised to sum to 1.
  GaussianMixture(RowMatrix<double> means, Eigen::VectorXd deviations, Eigen::VectorXd weights)
      : means_(std::move(means)), deviations_(std::move(deviations)), weights_(std::move(weights)) {
    detail::require(means_.rows() >= 1, "GaussianMixture: the number of means", means_.rows(), "at least 1");
    detail::require_between("GaussianMixture: the size of a mean", dimension(), 1, limits::dimension);
    detail::require_all_finite("GaussianMixture: means", detail::as_span(means_));
    for (const auto& [name, values] :
         {std::pair{"deviations", &deviations_}, std::pair{"weights", &weights_}}) {
      detail::require(values->size() == means_.rows(),
                      detail::concat("GaussianMixture: the number of ", name), values->size(),
                      "that of the means, ", means_.rows());
      for (const double value : *values)
        detail::require_positive(detail::concat("GaussianMixture: one of the ", name), value);
    }
    weights_ /= weights_.sum();
  }

  Index dimension() const { return means_.cols(); }

  /// The mean of the mixture.
  Eigen::VectorXd centre() const { return means_.transpose().lazyProduct(weights_); }

  /// The square root of the mixture's variance, averaged over the dimensions.
  double scale() const {
    const Eigen::VectorXd between_variances =
        (means_.rowwise() - centre().transpose()).array().square().rowwise().mean();
    return std::sqrt(weights_.dot(between_variances + deviations_.cwiseAbs2()));
  }

  /// Returns `count` samples, one in each row.
  RowMatrix<double> draw(Index count, std::uint64_t seed = 0) const {
    detail::require_between("GaussianMixture: count", count, 1, limits::paths);
    RowMatrix<double> samples = detail::allocate_rows<double>("the size of the samples", count, dimension());
    Eigen::VectorXd selection_normals(count);
    Normals(seed, 0, StreamPurpose::initial_state).draw_along_path(0, 0, samples.size(), samples.data());
    Normals(seed, 1, StreamPurpose::initial_state).draw_along_path(0, 0, count, selection_normals.data());
    for (Index i = 0; i < count; ++i) {
      // The normal tail probability is uniform, and selects a component by inverting the cumulative weights.
      double remaining_probability = std::erfc(selection_normals[i] / std::numbers::sqrt2) / 2;
      Index component = 0;
      for (; component + 1 < weights_.size() && remaining_probability > weights_[component]; ++component)
        remaining_probability -= weights_[component];
      samples.row(i) = means_.row(component) + deviations_[component] * samples.row(i);
    }
    return samples;
  }

  /// Returns the natural logarithm of the mixture's density at `x`.
  double log_density(const Eigen::RowVectorXd& x) const {
    detail::require(x.size() == dimension(), "log_density: the size of x", x.size(), dimension());
    Eigen::ArrayXd log_terms(weights_.size());
    for (Index component = 0; component < log_terms.size(); ++component)
      log_terms[component] = compute_log_term(component, 1, 0, x.data());
    return log_terms.maxCoeff() + std::log((log_terms - log_terms.maxCoeff()).exp().sum());
  }

  /// Writes to `out` the gradient at `y` of the log-density of `signal`·data + `noise`·normal.
  template <class V>
  void score(double signal, double noise, std::span<const V> y, std::span<V> out) const {
    V max_log_term = compute_log_term(0, signal, noise, y.data());
    for (Index component = 1; component < weights_.size(); ++component)
      max_log_term = max(max_log_term, compute_log_term(component, signal, noise, y.data()));
    V total_weight = 0;
    std::fill(out.begin(), out.end(), V(0));
    for (Index component = 0; component < weights_.size(); ++component) {
      const V relative_weight = exp(compute_log_term(component, signal, noise, y.data()) - max_log_term);
      total_weight += relative_weight;
      for (Index j = 0; j < dimension(); ++j)
        out[j] += relative_weight * (signal * means_(component, j) - y[j]) /
                  compute_variance(component, signal, noise);
    }
    for (V& value : out) value /= total_weight;
  }

 private:
  /// Returns the variance per dimension of `component` at the given noise level.
  double compute_variance(Index component, double signal, double noise) const {
    return std::pow(signal * deviations_[component], 2) + noise * noise;
  }

  /// Returns the logarithm of the weight of `component` times its density at `y`, at the given noise level.
  template <class V>
  V compute_log_term(Index component, double signal, double noise, const V* y) const {
    const double variance = compute_variance(component, signal, noise);
    V squared_distance = 0;
    for (Index j = 0; j < dimension(); ++j) {
      const V difference = y[j] - signal * means_(component, j);
      squared_distance += difference * difference;
    }
    return std::log(weights_[component]) -
           0.5 * static_cast<double>(dimension()) * std::log(2 * std::numbers::pi * variance) -
           squared_distance * (0.5 / variance);
  }

  RowMatrix<double> means_;
  Eigen::VectorXd deviations_;
  Eigen::VectorXd weights_;
};

}  // namespace memsde
