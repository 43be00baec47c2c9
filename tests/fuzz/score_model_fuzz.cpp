// Fuzzes load_score_model: any input must give InvalidArgument, or a model that can be sampled.
#include "input_file.hpp"
#include "memsde/generative.hpp"
#include "memsde/io/score_model_file.hpp"

namespace {

/// Aborts if the model at `path` loads and gives a non-finite sample without reporting divergence.
template <class Network>
void load_and_sample(const std::string& path) {
  try {
    if (!memsde::draw_samples(memsde::load_score_model<Network>(path), {.steps = 1, .threads = 1})
             .allFinite())
      std::abort();
  } catch (const memsde::InvalidArgument&) {
    return;
  } catch (const memsde::Diverged&) {
    return;
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer requires this name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const std::string path = write_input_file(bytes, size);
  load_and_sample<memsde::Mlp>(path);
  load_and_sample<memsde::ConvNet>(path);
  return 0;
}
