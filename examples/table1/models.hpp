// The generators that Table 1 of Ozai and Nakagawa's "NANSDE-Net" compares, and the library's default fit.
#pragma once

#include <cmath>
#include <cstdint>
#include <memsde/optimise/options.hpp>
#include <memsde/stats/scenario_scores.hpp>

#include "split_series.hpp"

namespace table1 {

inline constexpr Index batch_paths = 100;
inline constexpr Index scored_paths = 1000;

/// The settings of one run of a model. Runs with different values of `seed_index` share no seed.
struct RunOptions {
  memsde::TrainOptions training = {};
  std::uint64_t seed_index = 0;

  /// `network_index` is from 0 to 3.
  std::uint64_t get_network_seed(std::uint64_t network_index) const {
    return 4 * seed_index + network_index + 1;
  }
  std::uint64_t get_training_seed() const { return 2 * seed_index + 1; }
  /// Scored paths have a separate seed, so that none of them was trained on.
  std::uint64_t get_scoring_seed() const { return 2 * seed_index + 2; }
};

/// The output of a trained model, in the units of `SplitSeries::increments`. A number that does not apply is
/// NaN.
struct TrainedModelResult {
  /// A row for each path, as long as the whole series.
  memsde::RowMatrix<double> generated;
  double holdout_r2 = NAN;
  /// The exact negative log-likelihood per training step.
  double negative_log_likelihood = NAN;
  double iteration_count = NAN;
};

/// The one-step forecast mean and the log-density of each observed increment.
struct Forecasts {
  Eigen::ArrayXd means;
  Eigen::ArrayXd log_densities;
};

/// Scores `forecasts` on the training and holdout parts of `data`.
inline TrainedModelResult make_result(const SplitSeries& data, memsde::RowMatrix<double> generated,
                                      const Forecasts& forecasts, const memsde::TrainSummary& summary) {
  const auto get_holdout = [&](const Eigen::ArrayXd& all) {
    return std::span(all.data() + data.training_count, all.data() + all.size());
  };
  return {std::move(generated), memsde::r_squared(get_holdout(data.increments), get_holdout(forecasts.means)),
          -forecasts.log_densities.head(data.training_count).mean(), static_cast<double>(summary.iterations)};
}

TrainedModelResult run_rnn(const SplitSeries& data, const RunOptions& run);
TrainedModelResult run_sde_net(const SplitSeries& data, const RunOptions& run);
TrainedModelResult run_fsde_net(const SplitSeries& data, const RunOptions& run);
TrainedModelResult run_nansde_net(const SplitSeries& data, const RunOptions& run);
TrainedModelResult run_default_fit(const SplitSeries& data, const RunOptions& run);
TrainedModelResult run_whole_series_fit(const SplitSeries& data, const RunOptions& run);

/// Returns whether the RNN's gradient matches finite differences and its forecast errors match its draws.
bool check_rnn();

}  // namespace table1
