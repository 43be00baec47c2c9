// Runs one experiment of Tong et al. by name.
#include <iostream>
#include <map>

#include "experiments.hpp"

int main(int argc, char** argv) try {
  using namespace experiments;
  const std::map<std::string, decltype(&run_samples)> experiments_by_name{{"latent", run_latent_fit},
                                                                          {"samples", run_samples},
                                                                          {"recovery", run_recovery},
                                                                          {"stocks", run_stocks}};
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  Settings settings;
  std::filesystem::path png;
  bool is_valid_usage = !arguments.empty() && experiments_by_name.contains(arguments[0]);
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i] == "--quick") {
      settings.quick = true;
    } else {
      std::filesystem::path& path = arguments[i].ends_with(".png") ? png : settings.data;
      is_valid_usage = is_valid_usage && path.empty();
      path = arguments[i];
    }
  }
  if (!is_valid_usage || settings.data.empty() == (arguments[0] == "stocks")) {
    std::cerr << "Usage: memsde_fractional_noise latent|samples|recovery|stocks [PRICES.csv] [FIGURE.png] "
                 "[--quick]\n"
                 "Only stocks takes a file, with the columns AMZN, AAPL, GOOGL and MSFT.\n";
    return 2;
  }
  if (!png.empty()) Figure::validate_output_path(png);
  Figure figure;  // NOLINT(misc-const-correctness): the experiment modifies it through a function pointer
  const bool passed = experiments_by_name.at(arguments[0])(settings, figure);
  if (!png.empty()) figure.save(png);
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
