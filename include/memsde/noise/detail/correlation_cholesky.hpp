// The Cholesky factor of a correlation matrix in packed storage, and its adjoint.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "memsde/core/errors.hpp"

namespace memsde::detail {

/// Returns the index of entry (`i`, `j`) in a packed lower triangle: row by row, including the diagonal.
constexpr Index get_packed_index(Index i, Index j) { return i * (i + 1) / 2 + j; }

/// Returns the packed Cholesky factor of a `size` × `size` correlation matrix. `correlations` holds its
/// strictly lower triangle, row by row. Throws `InvalidArgument` if the matrix is not positive definite.
inline std::vector<double> factorise_correlations(const std::vector<double>& correlations, Index size) {
  std::vector<double> factor(get_packed_index(size, 0));
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double residual = j < i ? correlations[get_packed_index(i - 1, j)] : 1;
      for (Index k = 0; k < j; ++k)
        residual -= factor[get_packed_index(i, k)] * factor[get_packed_index(j, k)];
      if (j == i && !(residual > 1e-12)) {
        throw_invalid_argument("Correlated: the correlation matrix must be positive definite, but component ",
                               i, " has the residual variance ", residual,
                               " given the preceding components (minimum 1e-12)");
      }
      factor[get_packed_index(i, j)] =
          j < i ? residual / factor[get_packed_index(j, j)] : std::sqrt(residual);
    }
  }
  return factor;
}

/// The adjoint of `factorise_correlations`: backpropagates `factor_bar`, and adds to `correlations_bar`.
inline void factorise_correlations_vjp(const std::vector<double>& factor, std::vector<double> factor_bar,
                                       Index size, std::span<double> correlations_bar) {
  for (Index i = size - 1; i > 0; --i) {
    for (Index j = i; j >= 0; --j) {
      const Index entry = get_packed_index(i, j);
      const double residual_bar = factor_bar[entry] / factor[get_packed_index(j, j)] * (j < i ? 1 : 0.5);
      if (j < i) {
        factor_bar[get_packed_index(j, j)] -= residual_bar * factor[entry];
        correlations_bar[get_packed_index(i - 1, j)] += residual_bar;
      }
      for (Index k = 0; k < j; ++k) {
        factor_bar[get_packed_index(i, k)] -= residual_bar * factor[get_packed_index(j, k)];
        factor_bar[get_packed_index(j, k)] -= residual_bar * factor[get_packed_index(i, k)];
      }
    }
  }
}

}  // namespace memsde::detail
