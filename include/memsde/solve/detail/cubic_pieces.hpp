// The table of cubic polynomials behind `Piecewise`.
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "memsde/nn/mlp.hpp"

namespace memsde::detail {

/// Cubics on equal intervals. Piece i covers the inputs from (first + i)·width to (first + i + 1)·width, and
/// its argument is the fractional position in that interval.
struct CubicPieces {
  double width;  ///< A power of two, so that the fractional position is exact in float too.
  double first;  ///< A whole number.
  Index count;
  double error = 0;  ///< The largest measured error, relative to max(1, |value|).
  /// `[piece][network][power]`, in both precisions.
  std::tuple<std::vector<float>, std::vector<double>> coefficients = {};
};

/// Interpolates each network on the pieces of size `width` that cover [`lower`, `upper`]. The interpolation
/// points are the four Chebyshev nodes, and the error is measured at the five extrema of the error
/// polynomial.
CubicPieces fit_cubics(std::span<const Mlp> networks, double lower, double upper, double width);

/// Returns whether `network` has one input and one output, no time input and no ReLU.
inline bool is_smooth_scalar_function(const Mlp& network) {
  const MlpOptions& options = network.options();
  return network.inputs() == 1 && network.outputs() == 1 && options.time_input == TimeInput::none &&
         options.activation != Activation::relu && options.output != Activation::relu;
}

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/solve/detail/cubic_pieces.ipp"
#endif
