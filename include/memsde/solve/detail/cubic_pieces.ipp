// Fits cubic pieces to networks by Chebyshev interpolation.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "memsde/nn/mlp_batch.hpp"
#include "memsde/solve/detail/cubic_pieces.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION CubicPieces fit_cubics(std::span<const Mlp> networks, double lower, double upper,
                                         double width) {
  // On [0, 1]: the four interpolation nodes, then the five points at which the error is measured.
  constexpr std::array nodes{0.038060233744356624,
                             0.30865828381745514,
                             0.6913417161825449,
                             0.9619397662556434,
                             0.0,
                             0.14644660940672624,
                             0.5,
                             0.8535533905932737,
                             1.0};
  const double first = std::floor(lower / width);
  CubicPieces pieces{width, first, static_cast<Index>(std::floor(upper / width) - first) + 1};
  Eigen::MatrixXd inputs(1, pieces.count * std::ssize(nodes));
  for (Index i = 0; i < inputs.size(); ++i) {
    const Index piece = i / std::ssize(nodes);
    inputs(i) = (first + static_cast<double>(piece) + nodes[i % nodes.size()]) * width;
  }
  std::vector<Eigen::MatrixXd> outputs;
  outputs.reserve(networks.size());
  for (const Mlp& network : networks) outputs.push_back(evaluate(network, inputs));
  for (Index piece = 0; piece < pieces.count; ++piece) {
    for (const Eigen::MatrixXd& output : outputs) {
      const double* const values = &output(piece * std::ssize(nodes));
      std::array<double, 4> cubic{values[0], values[1], values[2], values[3]};
      for (int order = 1; order < 4; ++order) {  // Newton's divided differences
        for (int i = 3; i >= order; --i) cubic[i] = (cubic[i] - cubic[i - 1]) / (nodes[i] - nodes[i - order]);
      }
      for (int order = 2; order >= 0; --order) {  // conversion to the monomial basis
        for (int i = order; i < 3; ++i) cubic[i] -= nodes[order] * cubic[i + 1];
      }
      for (std::size_t i = 4; i < nodes.size(); ++i) {
        const double error =
            std::abs(evaluate_polynomial(nodes[i], cubic) - values[i]) / std::max(1.0, std::abs(values[i]));
        pieces.error = std::isfinite(error) ? std::max(pieces.error, error) : INFINITY;
      }
      std::apply([&](auto&... tables) { (tables.insert(tables.end(), cubic.begin(), cubic.end()), ...); },
                 pieces.coefficients);
    }
  }
  return pieces;
}

}  // namespace memsde::detail
