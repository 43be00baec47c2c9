// SDE-Net, fSDE-Net and NANSDE-Net: dX = b(X) dt + σ(X) dZ with three kinds of Z.
#include <memsde/fit/likelihood.hpp>
#include <memsde/fit/marginal.hpp>
#include <memsde/fit/train.hpp>
#include <memsde/noise/brownian.hpp>
#include <memsde/noise/fractional.hpp>
#include <memsde/noise/na.hpp>
#include <numeric>

#include "models.hpp"

namespace table1 {
namespace {

using memsde::Grid;
using memsde::Mlp;
using memsde::Sde;

/// The series as a path X over the times from 0 to 1, with increments as large as Brownian motion's.
struct UnitPath {
  Grid grid;
  Grid training_grid;
  double increment_scale;
  Eigen::VectorXd states;

  explicit UnitPath(const SplitSeries& data)
      : grid(Grid::uniform(0, 1, data.steps())),
        training_grid(Grid::uniform(0, grid.time(data.training_count), data.training_count)),
        increment_scale(std::sqrt(grid.step(0))),
        states(Eigen::VectorXd::Zero(data.steps() + 1)) {
    std::partial_sum(data.increments.begin(), data.increments.end(), states.begin() + 1);
    states *= increment_scale;
  }
};

Mlp make_paper_network(std::uint64_t seed, memsde::Activation output = memsde::Activation::identity) {
  return Mlp({1, 20, 20, 1}, {.output = output, .seed = seed});
}

/// Returns an SDE whose increments have the data's mean and variance, if the noise's increments scale as
/// step^`hurst`.
template <class Noise>
Sde<Mlp, Mlp, Noise> make_initial_sde(const UnitPath& path, Noise noise, double hurst,
                                      const RunOptions& run) {
  const double log_diffusion = (0.5 - hurst) * std::log(path.grid.step(0));
  return {make_paper_network(run.get_network_seed(0)).start_at(0),
          make_paper_network(run.get_network_seed(1), memsde::Activation::exp).start_at(log_diffusion),
          std::move(noise)};
}

template <class Model>
memsde::TrainSummary train_on_marginals(Model& model, const UnitPath& path, const RunOptions& run) {
  const Eigen::VectorXd states = path.states.head(path.training_grid.steps() + 1);
  const memsde::MarginalOptions batch{.paths = batch_paths, .seed = run.get_training_seed()};
  return train(model, memsde::marginal<float>(path.training_grid, states, batch), run.training);
}

/// Generates the scored paths from `model`, and computes its one-step forecasts.
template <class Model>
TrainedModelResult evaluate_sde(const Model& model, const SplitSeries& data, const UnitPath& path,
                                const memsde::TrainSummary& summary, const RunOptions& run) {
  const Sde planned{model.drift, model.diffusion, memsde::prepare<float>(model.noise, path.grid)};
  const memsde::RowMatrix<double> states =
      simulate(planned, 0.0F, path.grid, {.paths = scored_paths, .seed = run.get_scoring_seed()},
               memsde::KeepPaths{}, memsde::Euler{})
          .values.template cast<double>();
  const memsde::Residuals residuals = memsde::likelihood<float>(path.grid, path.states).residuals(model);
  const Forecasts forecasts{data.increments - residuals.errors.row(0).transpose() / path.increment_scale,
                            residuals.log_densities + std::log(path.increment_scale)};
  return make_result(data,
                     (states.rightCols(data.steps()) - states.leftCols(data.steps())) / path.increment_scale,
                     forecasts, summary);
}

/// Trains the drift and diffusion only: the model holds a plan of `noise`, which has no parameters.
template <class Noise>
TrainedModelResult run_with_fixed_noise(const Noise& noise, double hurst, const SplitSeries& data,
                                        const RunOptions& run) {
  const UnitPath path(data);
  auto model = make_initial_sde(path, memsde::prepare<float>(noise, path.training_grid), hurst, run);
  const memsde::TrainSummary summary = train_on_marginals(model, path, run);
  return evaluate_sde(Sde{model.drift, model.diffusion, noise}, data, path, summary, run);
}

}  // namespace

TrainedModelResult run_sde_net(const SplitSeries& data, const RunOptions& run) {
  return run_with_fixed_noise(memsde::BrownianNoise{}, 0.5, data, run);
}

TrainedModelResult run_fsde_net(const SplitSeries& data, const RunOptions& run) {
  constexpr double hurst = 0.7;
  return run_with_fixed_noise(memsde::FractionalNoise(hurst), hurst, data, run);
}

TrainedModelResult run_nansde_net(const SplitSeries& data, const RunOptions& run) {
  const UnitPath path(data);
  auto model = make_initial_sde(path,
                                memsde::NaNoise(make_paper_network(run.get_network_seed(2)),
                                                make_paper_network(run.get_network_seed(3))),
                                0.5, run);
  const memsde::TrainSummary summary = train_on_marginals(model, path, run);
  return evaluate_sde(model, data, path, summary, run);
}

}  // namespace table1
