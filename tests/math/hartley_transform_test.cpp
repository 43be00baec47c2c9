// Tests the fast Hartley transform against the direct sum.
#include "memsde/math/hartley_transform.hpp"

#include "support/catch.hpp"
#include "support/dense.hpp"

using namespace memsde;

TEST_CASE("the fast Hartley transform matches the direct sum") {
  for (const Index size : {4, 8, 32, 512}) {
    const Eigen::MatrixXd values = dense::draw_random_matrix(size, 1, 1);
    std::vector<double> result = detail::tabulate_bit_reversed(size, [&](Index j) { return values(j); });
    detail::HartleyTransform{size}(result.data());
    Eigen::VectorXd error = Eigen::Map<const Eigen::VectorXd>(result.data(), size);
    for (Index k = 0; k < size; ++k) {
      for (Index j = 0; j < size; ++j) {
        const double angle =
            2 * std::numbers::pi * static_cast<double>(j * k % size) / static_cast<double>(size);
        error[k] -= values(j) * (std::cos(angle) + std::sin(angle));
      }
    }
    CHECK(error.cwiseAbs().maxCoeff() < 1e-12);
  }
}
