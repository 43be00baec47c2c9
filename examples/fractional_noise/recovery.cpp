// Section 5.2: recovers h(t) = 0.3 + 0.5·sigmoid(7(1 − t)) from five exact paths of 100 steps.
#include <algorithm>
#include <iostream>

#include "experiments.hpp"

namespace experiments {
namespace {

using memsde::Grid;
using memsde::Mlp;

double true_hurst(double t) { return 0.3 + 0.5 / (1 + std::exp(-7 * (1 - t))); }

/// Logarithms of the paper's solution of dX = ½X dt + ½X dB, with a column for each path.
Eigen::MatrixXd sample_log_paths(const Grid& grid, std::uint64_t seed) {
  const auto plan = memsde::prepare(memsde::ExactMultifractionalNoise(&true_hurst), grid);
  Eigen::MatrixXd logs = 0.5 * memsde::sample_levels(plan, {.paths = 5, .seed = seed}).values.transpose();
  for (Index k = 0; k < logs.rows(); ++k) {
    const double t = grid.time(k);
    logs.row(k).array() += 0.5 * t - 0.125 * std::pow(t, 2 * true_hurst(t));
  }
  return logs;
}

/// The drift and the diffusion of the logarithm are learned too.
template <class Noise>
auto make_log_model(Noise noise) {
  return memsde::Sde{Mlp({0, 1}).start_at(0), make_positive_constant(1), std::move(noise)};
}

/// The five paths are the components of one vector series.
Eigen::ArrayXd estimate_by_likelihood(const Grid& grid, const Eigen::MatrixXd& logs) {
  auto model = make_log_model(memsde::MultifractionalNoise(make_hurst_network()));
  memsde::train(model, memsde::likelihood(grid, logs),
                {.optimiser = memsde::Optimiser::bfgs, .tolerance = 1e-7, .weight_penalty = 0.003});
  return model.noise.hurst_function().values(grid);
}

template <class Noise>
auto train_by_elbo(const Grid& grid, const Eigen::MatrixXd& logs, Noise noise) {
  std::vector<memsde::Track> tracks;
  tracks.reserve(logs.cols());
  for (Index path = 0; path < logs.cols(); ++path)
    tracks.emplace_back(to_vector(get_grid_times(grid)), Eigen::MatrixXd(logs.col(path)));
  auto latent = memsde::make_latent(make_log_model(std::move(noise)), tracks);
  memsde::train(latent, memsde::Elbo<float>({.paths = 16}), memsde::latent_training(2000));
  return latent;
}

}  // namespace

bool run_recovery(const Settings& settings, Figure& figure) {
  const Grid grid = Grid::uniform(0, 2, 100);
  const Eigen::ArrayXd times = get_grid_times(grid);
  const Eigen::ArrayXd truth = times.unaryExpr(&true_hurst);
  const std::array<std::string, 3> names{"likelihood", "ELBO, mbm", "ELBO, sparse-gp"};
  std::array<std::vector<double>, 3> errors;
  for (std::uint64_t seed = 0; seed < (settings.quick ? 3U : 21U); ++seed) {
    const Eigen::MatrixXd logs = sample_log_paths(grid, seed);
    const auto recursive = train_by_elbo(grid, logs, memsde::MultifractionalNoise(make_hurst_network()));
    const auto sparse =
        train_by_elbo(grid, logs, memsde::SparseGpNoise(make_hurst_network(), {.inducing = 10}));
    const std::array estimates{estimate_by_likelihood(grid, logs),
                               recursive.prior.noise.hurst_function().values(grid),
                               sparse.prior.noise.shape().values(grid)};
    for (std::size_t i = 0; i < estimates.size(); ++i)
      errors.at(i).push_back(std::sqrt((estimates.at(i) - truth).square().mean()));
    if (seed > 0) continue;
    figure.add_panel("The Hurst function", "t", "h(t)");
    figure.add_line(times, truth, "true");
    for (std::size_t i = 0; i < estimates.size(); ++i) figure.add_line(times, estimates.at(i), names.at(i));
    figure.add_panel("One path", "t", "X");
    plot_mean_and_band(figure, times,
                       memsde::sample_predictive(sparse, 0, {.paths = 1000}).values.array().exp(),
                       "posterior");
    figure.add_points(times, logs.col(0).array().exp(), "data");
  }
  bool passed = true;
  for (std::size_t i = 0; i < errors.size(); ++i) {
    std::ranges::sort(errors.at(i));
    const double median = errors.at(i)[errors.at(i).size() / 2];
    std::cout << names.at(i) << ": median RMSE " << median << ", worst " << errors.at(i).back() << '\n';
    passed = passed && median <= (i == 0 ? 0.04 : 0.08);
  }
  return passed;
}

}  // namespace experiments
