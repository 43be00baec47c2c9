// Learns a ring of eight Gaussians, scores it against the true density, and steers the samples.
#include <iostream>
#include <memsde/generative.hpp>

#include "output/figure.hpp"

int main(int argc, char** argv) try {
  using namespace memsde;
  if (argc > 1) Figure::validate_output_path(argv[1]);
  const Eigen::ArrayXd angles = Eigen::ArrayXd::LinSpaced(8, 0, 1.75 * std::numbers::pi);
  RowMatrix<double> means(8, 2);
  means << 4 * angles.cos(), 4 * angles.sin();
  const GaussianMixture ring(means, Eigen::VectorXd::Constant(8, 0.4), Eigen::VectorXd::Ones(8));
  const RowMatrix<double> data = ring.draw(20'000, 1);

  const ForwardProcess falling([](double t) { return 0.8 - 0.5 * t; });
  auto model = make_score_model(falling, score_mlp(2), data);
  train_score(model, data, {.steps = 16'000, .batch = 256, .learning_rate = 0.005});

  const RowMatrix<double> held_out = ring.draw(2000, 2);
  const Density learned = density(model, held_out);
  double true_bits_per_dimension = 0;
  for (const auto& x : held_out.rowwise())
    true_bits_per_dimension -= ring.log_density(x) / std::numbers::ln2 / static_cast<double>(held_out.size());
  std::cout << "Bits per dimension: " << learned.bits_per_dimension << " ± " << learned.standard_error
            << ", and " << true_bits_per_dimension << " for the true density\n";

  const RowMatrix<double> samples = draw_samples(model, {.count = 2000});
  // Samples move in the opposite direction to the shift, so a negative shift moves them to the right.
  const RowMatrix<double> steered =
      draw_samples(model, {.count = 2000, .inducing = falling.inducing_for(Eigen::Vector2d(-1.2, 0))});
  std::cout << "Mean of the samples: " << samples.colwise().mean()
            << "\nSteered: " << steered.colwise().mean() << '\n';

  if (argc > 1) {
    Figure figure;
    for (const auto& [name, rows] : {std::pair{"Data", &held_out},
                                     {"Reverse SDE", &samples},
                                     {"Flow, steered to the right", &steered}}) {
      figure.add_panel(name, "", "");
      figure.set_axis_ranges(-6, 6, -6, 6);
      figure.add_points(rows->col(0).head(2000), rows->col(1).head(2000), "samples");
    }
    figure.save(argv[1]);
  }
  return learned.bits_per_dimension < true_bits_per_dimension + 0.05 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
