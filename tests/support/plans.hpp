// Extracts the linear map and the covariance that a noise's plan implements.
#pragma once

#include <vector>

#include "memsde/noise/plan.hpp"

/// Returns the matrix that maps the plan's normals to its increments, by passing it unit vectors. If
/// `columns` is positive, only that many leading columns are computed.
template <class Plan>
Eigen::MatrixXd compute_response_matrix(const Plan& plan, memsde::Index columns = 0) {
  using T = Plan::Scalar;
  Eigen::MatrixXd response(plan.grid().steps(), columns > 0 ? columns : plan.grid().steps());
  for (memsde::Index j = 0; j < response.cols(); ++j) {
    std::vector<T> state(plan.state_size());
    for (memsde::Index k = 0; k < response.rows(); ++k)
      response(k, j) = plan.step(k, state.data(), T(k == j));
  }
  return response;
}

/// Returns the covariance of the plan's increments, including the contribution of the normals in its initial
/// state.
template <class Plan>
Eigen::MatrixXd compute_plan_covariance(const Plan& plan) {
  using V = memsde::Lanes<double>;
  const memsde::Index drawn_count = memsde::detail::drawn_size(plan);
  const memsde::Index steps = plan.grid().steps();
  Eigen::MatrixXd response(steps, memsde::detail::round_up(drawn_count + steps, V::size));
  for (memsde::Index first = 0; first < response.cols(); first += V::size) {
    const auto make_unit_lanes = [first](memsde::Index normal_index) {
      V value = 0;
      if (normal_index >= first && normal_index < first + V::size) value.data()[normal_index - first] = 1;
      return value;
    };
    std::vector<V> state(plan.state_size(), V(0));
    for (memsde::Index j = 0; j < drawn_count; ++j) state[j] = make_unit_lanes(j);
    memsde::detail::initialise_plan_state(plan, state.data(), V::size);
    for (memsde::Index k = 0; k < steps; ++k) {
      memsde::detail::scatter_lanes(plan.step(k, state.data(), make_unit_lanes(drawn_count + k)), V::size,
                                    &response(k, first), steps);
    }
  }
  return response * response.transpose();
}
