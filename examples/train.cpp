// Calibrates a volatility and a Hurst exponent to two option prices, by the gradient of a loss on the paths.
#include <iostream>
#include <memsde/simulation.hpp>

namespace {

/// Returns the sum of the squared relative price errors of at-the-money calls that expire at the two output
/// times, and writes its derivative with respect to each value of `paths` to `paths_bar`.
double compute_pricing_loss(const memsde::Paths<double>& paths, memsde::Paths<double>& paths_bar) {
  constexpr std::array quotes{0.0302, 0.0798};  // 0.2·t^0.7 / √(2π) at t = 0.25 and 1
  double loss = 0;
  for (memsde::Index i = 0; i < 2; ++i) {
    const auto levels = paths.values.col(i).array();
    const double error = levels.max(0).mean() / quotes.at(i) - 1;
    loss += error * error;
    paths_bar.values.col(i) = (levels > 0).cast<double>() * 2 * error / quotes.at(i) / paths.count();
  }
  return loss;
}

}  // namespace

int main() try {
  // The prices do not depend on the sign of the volatility, so a bound selects the positive solution.
  const memsde::Parametric volatility{std::array{0.3}, [](auto, auto, auto theta) { return theta[0]; },
                                      std::array{memsde::Range{.lower = 0}}};
  memsde::Sde model{0.0, volatility, memsde::FractionalNoise(0.5)};
  const auto objective = [grid = memsde::Grid::uniform(0, 1, 20)](const auto& candidate, memsde::Index) {
    return memsde::gradient(candidate, 0.0, grid, compute_pricing_loss,
                            {.paths = 50'000, .times = {0.25, 1.0}});
  };
  const auto summary = memsde::train(model, objective, {.optimiser = memsde::Optimiser::bfgs});
  std::cout << memsde::describe(summary.reason) << ": volatility " << model.diffusion.theta[0] << ", H "
            << model.noise.hurst() << '\n';
  // The quotes were computed with a volatility of 0.2 and H = 0.7.
  const bool is_correct =
      std::abs(model.diffusion.theta[0] - 0.2) < 0.005 && std::abs(model.noise.hurst() - 0.7) < 0.02;
  return is_correct ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
