// Fits a model to the Nile's yearly flow, and forecasts the next five years.
//
// Usage: memsde_example_forecast [NILE.csv]. The default is examples/data/nile.csv.
#include <fstream>
#include <iostream>
#include <memsde/memsde.hpp>
#include <print>
#include <stdexcept>
#include <string>

namespace {

/// Reads a CSV file that has a header line and then rows of "year,volume".
memsde::Series read_series(const std::string& path) {
  std::ifstream file(path);
  memsde::Series series({}, memsde::Kind::noise);  // the flow keeps returning to its mean
  std::string header;
  std::getline(file, header);
  double year = 0;
  double volume = 0;
  for (char comma = 0; file >> year >> comma >> volume;) {
    series.times.push_back(year);
    series.values.push_back(volume);
  }
  if (!file.eof()) throw std::runtime_error("cannot read " + path + " as rows of year,volume");
  return series;
}

}  // namespace

int main(int argc, char** argv) try {
  const memsde::FitResult result = memsde::fit(read_series(argc > 1 ? argv[1] : "examples/data/nile.csv"));
  for (const memsde::Estimate& estimate : result.parameters)
    std::println("{} = {:.3g} +/- {:.2g}", estimate.name, estimate.value,
                 estimate.standard_error.value_or(NAN));

  const memsde::Forecast prediction =
      memsde::forecast(result, {.horizon = 5, .probabilities = {0.025, 0.975}});
  for (memsde::Index k = 0; k < prediction.mean.size(); ++k) {
    std::println("{}: {:.0f}, with 95% from {:.0f} to {:.0f}", prediction.times[k], prediction.mean[k],
                 prediction.quantiles(k, 0), prediction.quantiles(k, 1));
  }

  // The last flow, 740, is below the mean since the level shift of 1899, so the forecast rises. It stays
  // below the mean of the whole series, 919.
  const bool is_correct =
      740 < prediction.mean[0] && prediction.mean[0] < prediction.mean[4] && prediction.mean[4] < 919;
  return is_correct ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
