// Tests the factorisations and their adjoints, by whitening the increments that a plan generates.
#include "memsde/noise/whitening.hpp"

#include "memsde/noise/arma.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/noise/multifractional.hpp"
#include "memsde/noise/na.hpp"
#include "memsde/solve/gradient_check.hpp"
#include "support/catch.hpp"
#include "support/dense.hpp"
#include "support/plans.hpp"

using namespace memsde;

namespace {

/// Checks that whitening inverts the plan of `noise`, and that its gradient matches central differences.
template <class Source>
void check_whitening(const Source& noise, const Grid& grid) {
  const Eigen::MatrixXd normals = dense::draw_random_matrix(2, grid.steps(), 1);
  const Eigen::MatrixXd response = compute_response_matrix(prepare(noise, grid));
  const Eigen::ArrayXXd increments = normals * response.transpose();
  const Whitening whitening(noise, grid, increments);
  CHECK(dense::max_abs_difference(whitening.innovations(), normals) < 1e-9);
  CHECK(dense::max_abs_difference(whitening.scales(), response.diagonal()) < 1e-14);

  const Eigen::ArrayXXd innovations_bar = dense::draw_random_matrix(2, grid.steps(), 2);
  const Eigen::ArrayXd scales_bar = dense::draw_random_matrix(grid.steps(), 1, 3);
  const Eigen::ArrayXXd direction = dense::draw_random_matrix(2, grid.steps(), 4);
  // The last coordinate moves the increments along `direction`.
  const Index count = parameter_count(noise);
  Eigen::VectorXd point = Eigen::VectorXd::Zero(count + 1);
  Eigen::VectorXd gradient = point;
  point.head(count) = get_parameters(noise);
  gradient[count] = (Whitening(noise, grid, increments)
                         .backward(innovations_bar, scales_bar, std::span(gradient.data(), count)) *
                     direction)
                        .sum();
  const auto loss = [&](const Eigen::VectorXd& x) {
    Source perturbed_noise = noise;
    set_parameters(perturbed_noise, x.head(count));
    const Whitening perturbed_whitening(perturbed_noise, grid, increments + x[count] * direction);
    return (perturbed_whitening.innovations() * innovations_bar).sum() +
           (perturbed_whitening.scales() * scales_bar).sum();
  };
  const GradientCheck check = check_gradient(loss, point, gradient);
  INFO(check.message);
  CHECK(check.passed);
}

}  // namespace

TEST_CASE("whitening inverts fBm and ARMA-type noise, and its gradient matches finite differences") {
  const Grid grid = GENERATE(Grid::uniform(0, 3, 600), dense::make_irregular_grid(150, 3));
  CAPTURE(grid.is_uniform());
  for (const double hurst : {0.1, 0.5, 0.502, 0.9}) {
    CAPTURE(hurst);
    check_whitening(FractionalNoise(hurst), grid);
  }
  check_whitening(ArmaNoise(3, 2), grid);
  check_whitening(ArmaNoise(400, -300), grid);
  check_whitening(ArmaNoise(400, 0), grid);
}

TEST_CASE("the whitening gradient of multifractional noise matches finite differences") {
  const Grid grid = GENERATE(Grid::uniform(0, 3, 100), dense::make_irregular_grid(70, 3));
  for (const double hurst : {0.1, 0.5, 0.502, 0.9}) {
    CAPTURE(hurst, grid.is_uniform());
    check_whitening(MultifractionalNoise(hurst), grid);
  }
  check_whitening(MultifractionalNoise(Mlp({3, 3, 1}, {.output = Activation::sigmoid})), grid);
}

TEST_CASE("the whitening gradient of NA-noise matches finite differences across chunks") {
  const Mlp rate({1, 3, 2}, {.output = Activation::exp, .seed = 3});
  check_whitening(NaNoise(Mlp({1, 3, 1}, {.seed = 1}), Mlp({1, 3, 2}, {.seed = 2}), rate, 2),
                  dense::make_irregular_grid(1100, 3));
}
