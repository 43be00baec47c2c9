// Fits and generates in two translation units, which must link.
#include <iostream>
#include <memsde/memsde.hpp>

double compute_scenario_deviation(const memsde::FittedModel& model);

int main() try {
  const auto plan = memsde::prepare(memsde::FractionalNoise(0.7), memsde::Grid::uniform(0, 1000, 1000));
  const auto values = memsde::sample_increments(plan);
  const auto fitted = memsde::fit({{values.data(), values.data() + values.size()}, memsde::Kind::noise});
  const double hurst = fitted.parameter("hurst").value;
  const double deviation = compute_scenario_deviation(fitted);
  std::cout << "hurst " << hurst << ", standard deviation " << deviation << '\n';
  return std::abs(hurst - 0.7) < 0.06 && std::abs(deviation - 1) < 0.1 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
