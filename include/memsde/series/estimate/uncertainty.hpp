// The uncertainty of a model's parameters, from the curvature of the log-likelihood at its maximum.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <concepts>
#include <initializer_list>
#include <vector>

#include "memsde/optimise/parameter_transform.hpp"
#include "memsde/random/normals.hpp"
#include "memsde/series/estimate/estimates.hpp"
#include "memsde/series/likelihood/series_likelihood.hpp"

namespace memsde::detail {

/// Returns the precision of the Gaussian prior on the hidden parameters of `model` if BFGS trains them, as it
/// does for a stationary noise with constant or linear dynamics. Returns 0 otherwise.
inline double get_prior_precision(const SeriesModel& model) {
  const bool is_regularised =
      model.sde.noise.family() == NoiseFamily::stationary && get_linear_dynamics(model.sde);
  return is_regularised ? 1 / (StationaryNoise::prior_width * StationaryNoise::prior_width) : 0;
}

/// The step of the finite differences, in the unconstrained coordinates.
inline constexpr double difference_step = 1e-4;

/// Returns `model` with `offset` added to its coordinates in `free`.
inline SeriesModel perturb_model(SeriesModel model, const ParameterTransform& free,
                                 const Eigen::VectorXd& offset) {
  set_parameters(model, free.to_parameters(free.get_initial_coordinates() + offset));
  return model;
}

/// Returns the Hessian of the mean loss in the coordinates `free`, by central or by forward differences of
/// its exact gradient. A column is NaN if a perturbed model diverges.
template <std::floating_point T>
Eigen::MatrixXd compute_hessian(const SeriesModel& model, const SeriesLikelihood<T>& likelihood,
                                const ParameterTransform& free, bool is_central, Index threads) {
  const auto compute_gradient = [&](Index i, double step) {
    const Eigen::VectorXd offset = step * Eigen::VectorXd::Unit(free.size(), i);
    return free.to_parameters_vjp(free.get_initial_coordinates() + offset,
                                  likelihood(perturb_model(model, free, offset)).parameters);
  };
  const double step = is_central ? difference_step : 0.01 * difference_step;
  const Eigen::VectorXd central_gradient = is_central ? Eigen::VectorXd() : compute_gradient(0, 0);
  Eigen::MatrixXd hessian(free.size(), free.size());
  for_each_task({free.size(), threads}, [&](Index i) {
    try {
      hessian.col(i) =
          (compute_gradient(i, step) - (is_central ? compute_gradient(i, -step) : central_gradient)) /
          (is_central ? 2 * step : step);
    } catch (const Diverged&) {
      hessian.col(i).setConstant(NAN);
    }
  });
  return hessian;
}

/// Returns a factor F such that F·Fᵀ is the inverse of `matrix` plus a diagonal matrix. That is `diagonal`
/// times the first of `multiples` for which the sum is positive definite. The result is empty if there is
/// none.
inline Eigen::MatrixXd factorise_inverse(const Eigen::MatrixXd& matrix, const Eigen::VectorXd& diagonal,
                                         std::initializer_list<double> multiples) {
  for (const double multiple : multiples) {
    Eigen::MatrixXd sum = matrix;
    sum.diagonal() += multiple * diagonal;
    const Eigen::LLT<Eigen::MatrixXd> cholesky(sum);
    if (!sum.allFinite() || cholesky.info() != Eigen::Success) continue;
    Eigen::MatrixXd factor = Eigen::MatrixXd::Identity(sum.rows(), sum.rows());
    for (Index j = 0; j < factor.cols(); ++j) cholesky.matrixU().solveInPlace(factor.col(j));
    return factor;
  }
  return {};
}

/// Returns a positive definite estimate of the inverse Hessian at `model`, for BFGS. It may be empty.
template <std::floating_point T>
Eigen::MatrixXd estimate_inverse_hessian(const SeriesModel& model, const SeriesLikelihood<T>& likelihood,
                                         Index threads) {
  Eigen::MatrixXd hessian =
      compute_hessian(model, likelihood, ParameterTransform(model, true), false, threads);
  // The floor is the curvature of a standard normal prior. It limits the steps along flat directions.
  hessian.diagonal() = hessian.diagonal().cwiseAbs().array() + 1 / likelihood.observation_count();
  const Eigen::MatrixXd factor = factorise_inverse(hessian, hessian.diagonal(), {0.01, 0.1, 1.0, 10.0});
  return factor.lazyProduct(factor.transpose());
}

/// A Gaussian approximation of the posterior of the parameters that BFGS trains, in the optimiser's
/// unconstrained coordinates. Networks are evaluated in `T`.
template <std::floating_point T>
class LaplaceApproximation {
 public:
  /// `model` must be at the optimum of `likelihood`. Both must outlive this object.
  /// Without `is_precise`, it takes half the time.
  LaplaceApproximation(const SeriesModel& model, const SeriesLikelihood<T>& likelihood, Index threads,
                       bool is_precise = true)
      : model_(model),
        likelihood_(likelihood),
        threads_(threads),
        free_(model, get_prior_precision(model) == 0) {
    Eigen::MatrixXd information =
        compute_hessian(model, likelihood, free_, is_precise, threads) * likelihood.observation_count();
    for (Index i = 0; i < free_.size(); ++i)
      information(i, i) += free_.is_regularised(i) ? get_prior_precision(model) : 0;
    // A parameter at a bound, or one that another parameter disables, has no curvature. The ridge keeps the
    // matrix positive definite, so that the other parameters still get standard errors.
    covariance_factor_ =
        factorise_inverse(information, Eigen::VectorXd::Ones(free_.size()), {1e-4, 1e-2, 1.0});
  }

  /// Returns the effective number of regularised parameters: the sum of 1 − posterior variance / prior
  /// variance.
  double get_effective_parameter_count() const {
    double count = 0;
    for (Index i = 0; i < free_.size(); ++i) {
      const double variance_ratio =
          covariance_factor_.size() == 0
              ? 0
              : get_prior_precision(model_) * covariance_factor_.row(i).squaredNorm();
      if (free_.is_regularised(i)) count += std::max(1 - variance_ratio, 0.0);
    }
    return count;
  }

  /// Sets the standard errors of `estimates` by the delta method. `data` supplies the components' names.
  void add_standard_errors(std::vector<Estimate>& estimates, const Dataset& data) const {
    if (covariance_factor_.size() == 0) return;
    Eigen::MatrixXd gradients(free_.size(), std::ssize(estimates));  // a column for each estimate
    for (Index i = 0; i < free_.size(); ++i) {
      const auto get_perturbed_estimates = [&](double sign) {
        return extract_estimates<T>(
            perturb_model(sign * difference_step * Eigen::VectorXd::Unit(free_.size(), i)), model_, data);
      };
      const std::vector<Estimate> upper = get_perturbed_estimates(1);
      const std::vector<Estimate> lower = get_perturbed_estimates(-1);
      for (Index j = 0; j < gradients.cols(); ++j)
        gradients(i, j) = (upper[j].value - lower[j].value) / (2 * difference_step);
    }
    for (Index j = 0; j < gradients.cols(); ++j) {
      const Eigen::VectorXd sensitivities = covariance_factor_.transpose().lazyProduct(gradients.col(j));
      if (sensitivities.allFinite() && !gradients.col(j).isZero(0))
        estimates[j].standard_error = sensitivities.hypotNorm();
    }
  }

  /// Returns the optimum in column 0, followed by at most `max_pair_count` pairs of opposite sigma points. If
  /// that allows a pair for each column of the covariance's factor, they have exactly the parameters'
  /// covariance. Otherwise each pair adds the columns with random signs from `seed`, which has that
  /// covariance on average. A point is moved towards the optimum while its log-likelihood is far below that
  /// which the quadratic approximation predicts.
  Eigen::MatrixXd compute_sigma_points(Index max_pair_count, std::uint64_t seed) const {
    const auto count = static_cast<double>(free_.size());
    const Index column_count = covariance_factor_.cols();
    const double min_log_likelihood = likelihood_.compute_log_likelihood(model_) - count - 2;
    Eigen::MatrixXd points(parameter_count(model_), 1 + 2 * std::min(column_count, max_pair_count));
    points.col(0) = get_parameters(model_);
    for_each_task({points.cols() - 1, threads_}, [&](Index j) {
      Eigen::VectorXd direction = std::sqrt(count) * Eigen::VectorXd::Unit(column_count, j / 2);
      if (max_pair_count < column_count) {
        Normals(seed, 0, StreamPurpose::probe).draw_along_path(j / 2, 0, column_count, direction.data());
        direction = direction.cwiseSign();
      }
      Eigen::VectorXd offset = (j % 2 == 0 ? 1 : -1) * covariance_factor_.lazyProduct(direction);
      for (int trial = 0; trial < 60 && try_log_likelihood(perturb_model(offset)) < min_log_likelihood;
           ++trial)
        offset *= trial < 8 ? 0.7 : 0.3;
      points.col(j + 1) = get_parameters(perturb_model(offset));
    });
    return points;
  }

 private:
  /// Returns the model with `offset` added to its unconstrained coordinates.
  SeriesModel perturb_model(const Eigen::VectorXd& offset) const {
    return detail::perturb_model(model_, free_, offset);
  }

  /// Returns the log-likelihood of `model`, or −∞ if it diverges.
  double try_log_likelihood(const SeriesModel& model) const {
    try {
      return likelihood_.compute_log_likelihood(model);
    } catch (const Diverged&) {
      return -HUGE_VAL;
    }
  }

  const SeriesModel& model_;
  const SeriesLikelihood<T>& likelihood_;
  Index threads_;
  ParameterTransform free_;
  /// The covariance is factor·factorᵀ. Empty if the information matrix is not positive definite.
  Eigen::MatrixXd covariance_factor_;
};

}  // namespace memsde::detail
