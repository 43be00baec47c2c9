// Small data and networks for the tests of score models.
#pragma once

#include "memsde/generative.hpp"

/// Returns a matrix of independent standard normals.
inline memsde::RowMatrix<double> draw_normal_matrix(memsde::Index rows, memsde::Index columns,
                                                    std::uint64_t seed) {
  memsde::RowMatrix<double> values(rows, columns);
  memsde::Normals(seed).draw_along_path(0, 0, values.size(), values.data());
  return values;
}

/// Returns 8-bit images, one in each row. About half of the pixels are 0.
inline memsde::RowMatrix<std::uint8_t> draw_random_pixels(memsde::Index rows, memsde::Index columns) {
  return (150 * draw_normal_matrix(rows, columns, 4)).cwiseMax(0).cwiseMin(255).cast<std::uint8_t>();
}

/// Adds noise to all parameters of `network`. A new network's last layers are zero, which would hide most
/// errors.
template <class Network>
Network perturb_parameters(Network network) {
  const Eigen::VectorXd initial_parameters = memsde::get_parameters(network);
  memsde::set_parameters(network,
                         initial_parameters + 0.1 * draw_normal_matrix(initial_parameters.size(), 1, 5));
  return network;
}

/// Returns a mixture of three well-separated Gaussians in two dimensions.
inline memsde::GaussianMixture make_three_mode_mixture() {
  return {memsde::RowMatrix<double>{{-3, 0}, {2, 2}, {2.5, -2}}, Eigen::Vector3d(0.3, 0.5, 0.2),
          Eigen::Vector3d(5, 3, 2)};
}
