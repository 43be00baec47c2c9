// Reference covariances and dense linear algebra for tests. They share no numerical code with the library.
#pragma once

#include <Eigen/Cholesky>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "memsde/core/grid.hpp"

namespace dense {

using memsde::Grid;
using memsde::Index;

/// Returns a matrix of independent standard normals.
inline Eigen::MatrixXd draw_random_matrix(Index rows, Index columns, unsigned seed) {
  std::mt19937 engine(seed);
  std::normal_distribution<double> normal;
  Eigen::MatrixXd values(rows, columns);
  for (Index i = 0; i < values.size(); ++i) values(i) = normal(engine);
  return values;
}

/// Returns a grid from 0 to about `end`, with random steps that differ by a factor of up to 20.
inline Grid make_irregular_grid(Index steps, double end, unsigned seed = 1) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<double> relative_step(0.1, 2);
  std::vector<double> times{0};
  for (Index k = 0; k < steps; ++k)
    times.push_back(times.back() + relative_step(engine) * end / static_cast<double>(steps));
  return Grid::at(times);
}

/// Returns the covariance of the increments on `grid` of a process with stationary increments and Var Z(t) =
/// `variance(t)`.
template <class Variance>
Eigen::MatrixXd increment_covariance(const Grid& grid, Variance variance) {
  const auto variance_between = [&](Index i, Index j) {
    return variance(std::abs(grid.time(i) - grid.time(j)));
  };
  Eigen::MatrixXd covariance(grid.steps(), grid.steps());
  for (Index i = 0; i < grid.steps(); ++i) {
    for (Index j = 0; j < grid.steps(); ++j) {
      covariance(i, j) = (variance_between(i + 1, j) + variance_between(i, j + 1) - variance_between(i, j) -
                          variance_between(i + 1, j + 1)) /
                         2;
    }
  }
  return covariance;
}

/// Returns the covariance of the increments of fractional Brownian motion on `grid`.
inline Eigen::MatrixXd fbm_covariance(const Grid& grid, double hurst) {
  return increment_covariance(grid, [hurst](double t) { return std::pow(t, 2 * hurst); });
}

/// Returns the covariance of the increments of Z(t) = W(t) − ∫∫ q exp(−p(s − u)) dW(u) ds on `grid`. Var Z(t)
/// is the integral of the squared moving-average kernel.
inline Eigen::MatrixXd arma_covariance(const Grid& grid, double p, double q) {
  return increment_covariance(grid, [p, r = q / p](double t) {
    const double decay = -std::expm1(-p * t);
    const double negative_time_variance = r * r * decay * decay / (2 * p);
    return negative_time_variance + (1 - r) * (1 - r) * t + 2 * (1 - r) * r * decay / p -
           r * r * std::expm1(-2 * p * t) / (2 * p);
  });
}

/// Converts the covariance of increments to the covariance of their cumulative sums.
inline Eigen::MatrixXd to_level_covariance(Eigen::MatrixXd covariance) {
  for (Index k = 1; k < covariance.rows(); ++k) covariance.row(k) += covariance.row(k - 1);
  for (Index k = 1; k < covariance.rows(); ++k) covariance.col(k) += covariance.col(k - 1);
  return covariance;
}

/// Returns the correlation matrix of `covariance`.
inline Eigen::MatrixXd correlation(const Eigen::MatrixXd& covariance) {
  const Eigen::VectorXd inverse_deviations = covariance.diagonal().cwiseSqrt().cwiseInverse();
  return inverse_deviations.asDiagonal() * covariance * inverse_deviations.asDiagonal();
}

/// Returns the lower Cholesky factor of `covariance`.
inline Eigen::MatrixXd cholesky(const Eigen::MatrixXd& covariance) { return covariance.llt().matrixL(); }

/// Returns the log density at `values` of the normal distribution with mean zero and this `covariance`.
inline double log_density(const Eigen::MatrixXd& covariance, const Eigen::VectorXd& values) {
  const Eigen::MatrixXd lower = cholesky(covariance);
  const Eigen::VectorXd whitened = lower.triangularView<Eigen::Lower>().solve(values);
  return -0.5 * whitened.squaredNorm() - lower.diagonal().array().log().sum() -
         0.5 * static_cast<double>(values.size()) * std::log(2 * std::numbers::pi);
}

/// Returns the largest absolute difference between entries of `a` and `b`, or NaN if any difference is NaN.
inline double max_abs_difference(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b) {
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace dense
