// The experiments of Tong et al., "Learning Fractional White Noises in Neural SDEs" (2022).
// Each prints its results, and returns whether they are within the tolerances of docs/results.md.
#pragma once

#include <filesystem>
#include <memsde/memsde.hpp>

#include "output/figure.hpp"

namespace experiments {

using memsde::Index;

struct Settings {
  std::filesystem::path data;
  /// Fewer replicates, for the tests.
  bool quick = false;
};

bool run_latent_fit(const Settings& settings, Figure& figure);
bool run_samples(const Settings& settings, Figure& figure);
bool run_recovery(const Settings& settings, Figure& figure);
bool run_stocks(const Settings& settings, Figure& figure);

inline Eigen::ArrayXd get_grid_times(const memsde::Grid& grid) {
  Eigen::ArrayXd times(grid.steps() + 1);
  for (Index k = 0; k < times.size(); ++k) times[k] = grid.time(k);
  return times;
}

inline std::vector<double> to_vector(const Eigen::ArrayXd& values) { return {values.begin(), values.end()}; }

/// The paper's network for h(t): its inputs are sin t, cos t and t, and its initial output is ½.
inline memsde::Mlp make_hurst_network() {
  return memsde::Mlp({3, 10, 1}, {.output = memsde::Activation::sigmoid}).start_at(0);
}

inline memsde::Mlp make_positive_constant(double value) {
  return memsde::Mlp({0, 1}, {.output = memsde::Activation::exp}).start_at(std::log(value));
}

/// Draws the mean of the rows, and two standard deviations about it.
inline void plot_mean_and_band(Figure& figure, const Eigen::ArrayXd& times, const Eigen::ArrayXXd& rows,
                               const std::string& name) {
  const Eigen::ArrayXd mean = rows.colwise().mean();
  const Eigen::ArrayXd deviation = (rows.rowwise() - mean.transpose()).square().colwise().mean().sqrt();
  figure.add_band(times, mean - 2 * deviation, mean + 2 * deviation, name);
  figure.add_line(times, mean, "");
}

}  // namespace experiments
