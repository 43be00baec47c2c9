// Fuzzes load_model: any input must give InvalidArgument, or a model that can be saved again and simulated.
#include "input_file.hpp"
#include "memsde/fit/forecast.hpp"
#include "memsde/fit/generate.hpp"
#include "memsde/io/model_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer requires this name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace memsde;
  try {
    const FittedModel model = load_model(write_input_file(bytes, size));
    to_json(model);
    // A long gap is valid but takes many steps, which the fuzzer would report as a timeout.
    const std::vector<double>& times = model.data.track().times;
    if (!times.empty() && times.back() - times.front() > 1000 * model.step) return 0;
    if (!generate(model, {.length = 5, .threads = 1}).allFinite()) std::abort();
    const std::vector<double> covariates(2 * model.data.covariate_names.size());
    forecast(model, {.horizon = 2, .paths = 100, .threads = 1, .covariates = covariates});
  } catch (const InvalidArgument&) {
    return 0;
  } catch (const Diverged&) {
    return 0;
  }
  return 0;
}
