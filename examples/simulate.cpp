// Simulates a fractional Ornstein-Uhlenbeck process: first a few whole paths, then the moments of many.
#include <iostream>
#include <memsde/simulation.hpp>

int main() try {
  const auto drift = [](auto, auto x) { return -0.5 * x; };
  const auto diffusion = [](auto, auto) { return 0.2; };
  const memsde::Sde model{drift, diffusion, memsde::FractionalNoise(0.3)};
  const auto grid = memsde::Grid::uniform(0.0, 1.0, 1000);

  const auto paths = memsde::simulate(model, 1.0, grid, {.paths = 10, .seed = 1});
  std::cout << "path 3 ends at " << paths(3, 1000) << '\n';

  const auto moments =
      memsde::simulate(model, 1.0, grid, {.paths = 100'000, .times = {1.0}}, memsde::KeepMoments{});
  std::cout << "the mean at t = 1 is " << moments.mean(0) << " +/- " << moments.mean_error(0) << '\n';
  // The noise has mean zero and the drift is linear, so the exact mean is exp(−0.5 t).
  return std::abs(moments.mean(0) - std::exp(-0.5)) < 4 * moments.mean_error(0) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
