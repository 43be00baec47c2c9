// Section 5.3: latent SDEs for hourly stock prices, against a Brownian one and a latent ODE.
#include <numbers>
#include <print>

#include "experiments.hpp"
#include "reader/read_column.hpp"

namespace experiments {
namespace {

/// About two months of trading hours, as in the paper. The first 80% are trained on.
constexpr Index hour_count = 280;
constexpr Index training_hour_count = 224;

/// The last prices of a column, standardised by those that are trained on.
Eigen::ArrayXd read_prices(const std::filesystem::path& file, const std::string& name) {
  memsde::cli::ColumnRequest request;
  request.file = file;
  request.column = name;
  const std::vector<double> all = memsde::cli::read_column(request).values;
  if (std::ssize(all) < hour_count) throw std::invalid_argument(name + " has fewer than 280 prices");
  Eigen::ArrayXd prices = Eigen::Map<const Eigen::ArrayXd>(all.data() + all.size() - hour_count, hour_count);
  prices -= prices.head(training_hour_count).mean();
  return prices / std::sqrt(prices.head(training_hour_count).square().mean());
}

/// Trains the prior, prints its row of the table, and returns it.
template <class Prior>
Prior train_and_score(const Prior& prior, const memsde::Grid& grid, const Eigen::ArrayXd& prices,
                      Index iterations, const std::string& name) {
  using namespace memsde;
  const Eigen::ArrayXd times = get_grid_times(grid);
  auto latent = make_latent(
      prior, {{to_vector(times.head(training_hour_count)), to_vector(prices.head(training_hour_count))}},
      {.times = to_vector(times)});
  TrainOptions training = latent_training(iterations);
  training.weight_penalty = 1.0 / training_hour_count;
  train(latent, Elbo<float>({.paths = 32, .annealing = 50}), training);

  // Each test price is scored by the Gaussian with the mean and variance of its forecasts.
  const Eigen::ArrayXXd forecasts =
      sample_predictive(latent, 0, {.paths = 4000}).values.rightCols(hour_count - training_hour_count);
  const Eigen::ArrayXd mean = forecasts.colwise().mean();
  const Eigen::ArrayXd variance = (forecasts.rowwise() - mean.transpose()).square().colwise().mean();
  const Eigen::ArrayXd squares = (prices.tail(mean.size()) - mean).square();
  std::println(
      "| {} | {:.2f} | {:.2f} | {:.2f} |", name, -estimate_elbo<float>(latent).value / training_hour_count,
      0.5 * ((2 * std::numbers::pi * variance).log() + squares / variance).mean(), std::sqrt(squares.mean()));
  std::fflush(stdout);
  return latent.prior;
}

}  // namespace

bool run_stocks(const Settings& settings, Figure& figure) {
  using namespace memsde;
  const Grid grid = Grid::uniform(0, 2, hour_count - 1);
  const Index iterations = settings.quick ? 300 : 2000;
  const Mlp drift = Mlp({3, 10, 10, 1}, {.time_input = TimeInput::circular}).start_at(0);
  std::println("| Stock | Model | Train NLL | Test NLL | Test RMSE |\n| --- | --- | ---: | ---: | ---: |");
  for (const std::string name : {"AMZN", "AAPL", "GOOGL", "MSFT"}) {
    const Eigen::ArrayXd prices = read_prices(settings.data, name);
    const Sde fractional = train_and_score(
        Sde{drift, make_positive_constant(1), SparseGpNoise(make_hurst_network(), {.inducing = 10})}, grid,
        prices, iterations, name + " | Learned h(t)");
    train_and_score(Sde{drift, make_positive_constant(1), BrownianNoise{}}, grid, prices, iterations,
                    " | Brownian");
    train_and_score(Sde{drift, Mlp({0, 1}, {.output = Activation::relu}).start_at(-1), BrownianNoise{}}, grid,
                    prices, iterations, " | Latent ODE");

    const Eigen::ArrayXd training_hours =
        Eigen::ArrayXd::LinSpaced(training_hour_count, 0, training_hour_count - 1);
    const auto local = local_hurst({to_vector(prices.head(training_hour_count)), Kind::path}, {.window = 80});
    figure.add_panel(name, "trading hour", "h(t)");
    figure.add_line(training_hours, fractional.noise.shape().values(grid).head(training_hour_count),
                    "learned");
    figure.add_line(Eigen::Map<const Eigen::ArrayXd>(local.times.data(), std::ssize(local.times)),
                    Eigen::Map<const Eigen::ArrayXd>(local.hurst.data(), std::ssize(local.hurst)),
                    "sliding window");
  }
  return true;
}

}  // namespace experiments
