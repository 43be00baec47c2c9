// Section 5.1: does the local Hurst estimate of sampled paths follow h(t) = 0.35 + 0.5t?
#include <iostream>

#include "experiments.hpp"

namespace experiments {

bool run_samples(const Settings& settings, Figure& figure) {
  using namespace memsde;
  const auto truth = [](double t) { return 0.35 + 0.5 * t; };
  const Grid grid = Grid::uniform(0, 1, 500);
  figure.add_panel("Local estimates, averaged over paths", "t", "h(t)");
  figure.add_line(get_grid_times(grid), get_grid_times(grid).unaryExpr(truth), "true");

  const auto measure_rmse = [&](const auto& noise, const std::string& name) {
    const Paths<double> paths = sample_levels(prepare(noise, grid), {.paths = settings.quick ? 200 : 1000});
    Eigen::ArrayXd times;
    Eigen::ArrayXd mean;
    for (Index path = 0; path < paths.count(); ++path) {
      const auto local = local_hurst(
          {to_vector(paths.path(path)), Kind::path, to_vector(get_grid_times(grid))}, {.window = 100});
      times = Eigen::Map<const Eigen::ArrayXd>(local.times.data(), std::ssize(local.times));
      if (path == 0) mean.setZero(times.size());
      mean += Eigen::Map<const Eigen::ArrayXd>(local.hurst.data(), times.size()) / paths.count();
    }
    const double rmse = std::sqrt((mean - times.unaryExpr(truth)).square().mean());
    std::cout << name << ": RMSE " << rmse << '\n';
    figure.add_line(times, mean, name);
    return rmse;
  };
  const double exact = measure_rmse(ExactMultifractionalNoise(truth), "mbm-exact");
  const double improved = measure_rmse(SparseGpNoise(truth), "sparse-gp");
  const double printed = measure_rmse(SparseGpNoise(truth, {.form = SparseForm::paper}), "sparse-gp-paper");
  return improved < exact + 0.01 && printed > 2 * improved;
}

}  // namespace experiments
