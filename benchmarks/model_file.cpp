// Loading a model of many short tracks. The time must be linear in their number.
#include "memsde/io/model_file.hpp"

#include <random>

#include "memsde/fit/fit.hpp"
#include "support.hpp"

namespace memsde::benchmarks {
namespace {

/// The arguments are the number of tracks and the length of each.
void load_tracks(benchmark::State& state) {
  const RowMatrix<double> rows =
      sample_increments(prepare(FractionalNoise(0.5), CaseSize(state).grid), {.paths = state.range(0)});
  Dataset data(Kind::noise, {}, {"x"});
  for (const auto& row : rows.rowwise())
    data.tracks.push_back({{row.begin(), row.end()}, {}, std::to_string(data.tracks.size())});
  const auto path =
      std::filesystem::temp_directory_path() / ("memsde-" + std::to_string(std::random_device{}()));
  save_model(path, fit(data, {.noise = NoiseFamily::brownian, .dynamics = Dynamics::constant}).model);
  measure(state, [&](std::uint64_t) { return load_model(path); });
  std::filesystem::remove(path);
}

BENCHMARK(load_tracks)->Args({20'000, 3})->Args({80'000, 3})->Apply(use_real_time);

}  // namespace
}  // namespace memsde::benchmarks
