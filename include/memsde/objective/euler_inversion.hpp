// Solves Euler's step for the noise increments of an observed path: dz = diffusion⁻¹ (dx − drift·dt).
#pragma once

#include <Eigen/LU>
#include <cmath>

#include "memsde/objective/field_evaluation.hpp"
#include "memsde/recursion/table.hpp"

namespace memsde::detail {

/// The result of `EulerInversion::solve`, or its cotangent.
struct NoiseIncrements {
  Eigen::ArrayXXd increments;       // a column for each step
  Eigen::ArrayXd log_determinants;  // of the diffusion, at each step
};

/// Inverts the Euler steps of a path. `ModelSystem` is the model's `System`, and `Size` the compile-time
/// dimension of its state. The constructor's arguments must outlive this object.
template <class ModelSystem, int Size>
class EulerInversion {
 public:
  EulerInversion(const ModelSystem& system, const ObservedPath& path, const FieldValues& fields)
      : system_(system), path_(path), fields_(fields) {
    require(system.noise_dimension() == system.dimension(), "likelihood: the diffusion's number of columns",
            system.noise_dimension(), "the size of the state, ", system.dimension());
  }

  /// Returns the noise increments that reproduce the path, and the log-determinants for its density.
  NoiseIncrements solve() const {
    NoiseIncrements noise{path_.increments, Eigen::ArrayXd::Zero(path_.grid.steps())};
    for (Index k = 0; k < path_.grid.steps(); ++k) {
      double* const dz = &noise.increments(0, k);
      for (Index i = 0; i < dimension(); ++i)
        dz[i] -= fields_.drift(system_.drift_entry(i), k) * path_.grid.step(k);
      if constexpr (Size != 1) {
        if (system_.has_full_diffusion()) {
          const Eigen::PartialPivLU<SquareMatrix> lu(map_matrix(fields_.diffusion, k));
          map_vector(dz) = lu.solve(map_vector(dz)).eval();
          noise.log_determinants[k] = lu.matrixLU().diagonal().array().abs().log().sum();
          continue;
        }
      }
      for (Index i = 0; i < dimension(); ++i) {
        dz[i] /= diagonal(i, k);
        noise.log_determinants[k] += std::log(std::abs(diagonal(i, k)));
      }
    }
    return noise;
  }

  /// The adjoint of `solve`, which returned `noise`. Returns the cotangents of the drift and the diffusion.
  FieldValues solve_vjp(const NoiseIncrements& noise, NoiseIncrements noise_bar) const {
    FieldValues fields_bar{Eigen::ArrayXXd::Zero(fields_.drift.rows(), path_.grid.steps()),
                           Eigen::ArrayXXd::Zero(fields_.diffusion.rows(), path_.grid.steps())};
    for (Index k = 0; k < path_.grid.steps(); ++k) {
      double* const residual_bar = &noise_bar.increments(0, k);
      const double* const dz = &noise.increments(0, k);
      if (dimension() > 1 && system_.has_full_diffusion()) {
        if constexpr (Size != 1) {
          const SquareMatrix inverse = map_matrix(fields_.diffusion, k).inverse().transpose();
          map_vector(residual_bar) = inverse.lazyProduct(map_vector(residual_bar)).eval();
          map_matrix(fields_bar.diffusion, k) =
              noise_bar.log_determinants[k] * inverse -
              map_vector(residual_bar).lazyProduct(map_vector(dz).transpose());
        }
      } else {
        for (Index i = 0; i < dimension(); ++i) {
          residual_bar[i] /= diagonal(i, k);
          fields_bar.diffusion(system_.diagonal_entry(i), k) +=
              noise_bar.log_determinants[k] / diagonal(i, k) - residual_bar[i] * dz[i];
        }
      }
      for (Index i = 0; i < dimension(); ++i)
        fields_bar.drift(system_.drift_entry(i), k) -= residual_bar[i] * path_.grid.step(k);
    }
    return fields_bar;
  }

 private:
  using SquareMatrix = Eigen::Matrix<double, Size, Size, Eigen::RowMajor>;

  Index dimension() const { return system_.dimension(); }
  double diagonal(Index i, Index k) const { return fields_.diffusion(system_.diagonal_entry(i), k); }

  /// Views column `k` of `values` as a square matrix.
  template <class Values>
  auto map_matrix(Values& values, Index k) const {
    return Eigen::Map<std::conditional_t<std::is_const_v<Values>, const SquareMatrix, SquareMatrix>>(
        &values(0, k), dimension(), dimension());
  }

  template <class Value>
  auto map_vector(Value* values) const {
    return map_array(values, dimension()).matrix();
  }

  const ModelSystem& system_;
  const ObservedPath& path_;
  const FieldValues& fields_;
};

}  // namespace memsde::detail
