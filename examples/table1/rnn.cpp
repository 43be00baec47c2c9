// The RNN, trained by Algorithm 1.
#include <iostream>
#include <memsde/fit/train.hpp>
#include <memsde/objective/marginal_loss.hpp>
#include <memsde/random/normals.hpp>
#include <memsde/solve/gradient_check.hpp>
#include <numbers>

#include "models.hpp"
#include "recurrent_network.hpp"

namespace table1 {
namespace {

template <class T>
Eigen::ArrayXX<T> draw_rnn_normals(std::uint64_t seed, Index first_path, Index paths, Index steps) {
  memsde::RowMatrix<T> rows(paths, steps);
  const memsde::Normals normals(seed);
  for (Index path = 0; path < paths; ++path)
    normals.draw_along_path(first_path + path, 0, steps, &rows(path, 0));
  return rows;
}

/// The marginal objective of Algorithm 1 for the RNN.
template <class T>
struct RnnObjective {
  Eigen::ArrayXXd observed;  // one row
  std::uint64_t seed = 1;
  Eigen::MatrixX<T> tape = {};  // large, so it is kept between iterations

  memsde::Gradient operator()(const RecurrentNetwork& network, Index iteration = 0) {
    const auto normals = draw_rnn_normals<T>(seed, iteration * batch_paths, batch_paths, observed.cols());
    RecurrentPass<T> pass(network);
    const memsde::RowMatrix<T> values = pass.generate(normals, &tape);
    memsde::RowMatrix<T> values_bar(values.rows(), values.cols());
    const double loss = memsde::marginal_loss<T>(
        observed, batch_paths, [&](Index path) { return values.row(path).array(); },
        [&](Index path, const auto& bar) { values_bar.row(path) = bar; });
    return {loss, pass.backward(normals, tape, values_bar)};
  }
};

Forecasts compute_rnn_forecasts(const RecurrentNetwork& network, const Eigen::ArrayXd& observed) {
  RecurrentPass<float> pass(network);
  pass.run_teacher_forced(observed.transpose().cast<float>());
  const Eigen::ArrayXd means = pass.means().row(0).cast<double>();
  const Eigen::ArrayXd variances = pass.scales().row(0).cast<double>().square();
  return {means, -0.5 * ((2 * std::numbers::pi * variances).log() + (observed - means).square() / variances)};
}

}  // namespace

TrainedModelResult run_rnn(const SplitSeries& data, const RunOptions& run) {
  RecurrentNetwork network(40, run.get_network_seed(0));
  const memsde::TrainSummary summary = train(
      network,
      RnnObjective<float>{data.increments.head(data.training_count).transpose(), run.get_training_seed()},
      run.training);
  const Eigen::ArrayXXf generated = RecurrentPass<float>(network).generate(
      draw_rnn_normals<float>(run.get_scoring_seed(), 0, scored_paths, data.steps()));
  return make_result(data, generated.cast<double>(), compute_rnn_forecasts(network, data.increments),
                     summary);
}

bool check_rnn() {
  constexpr Index steps = 12;
  RecurrentNetwork network(5, 1);
  // A zero readout would hide the recurrence.
  memsde::set_parameters(network,
                         0.4 * draw_rnn_normals<double>(3, 0, 1, memsde::parameter_count(network)).row(0));
  const memsde::GradientCheck check =
      memsde::check_gradient(network, RnnObjective<double>{draw_rnn_normals<double>(4, 0, 1, steps)});
  std::cout << "Worst gradient: " << check.message << '\n';

  const Eigen::ArrayXXf normals = draw_rnn_normals<float>(5, 0, 1, steps);
  RecurrentPass<float> pass(network);
  const Eigen::ArrayXd drawn = pass.generate(normals).row(0).cast<double>();
  const Eigen::ArrayXd shocks = (pass.scales() * normals).row(0).cast<double>();
  const double max_difference =
      (drawn - compute_rnn_forecasts(network, drawn).means - shocks).abs().maxCoeff();
  std::cout << "Largest difference between a forecast's error and the shock that was drawn: "
            << max_difference << '\n';
  return check.passed && max_difference < 1e-5;
}

}  // namespace table1
