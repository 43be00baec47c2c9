#include <memsde/memsde.hpp>

double compute_scenario_deviation(const memsde::FittedModel& model) {
  const Eigen::ArrayXXd values = memsde::generate(model, {.paths = 100});
  return std::sqrt((values - values.mean()).square().mean());
}
