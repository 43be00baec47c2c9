// The cells of sweep_cells.txt. Preparing a plan is timed only in the task "plan".
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "memsde/io/array_file.hpp"
#include "memsde/memsde.hpp"
#include "support.hpp"

namespace memsde::sweep {
namespace {

struct Cell {
  std::string task;
  std::string noise;
  std::string field;
  std::string precision;
  Index dimension = 0;
  Index paths = 0;
  Index steps = 0;

  explicit Cell(std::string name) {
    std::ranges::replace(name, '/', ' ');
    std::istringstream(name) >> task >> noise >> field >> precision >> dimension >> paths >> steps;
  }

  Grid grid() const { return Grid::uniform(0, 1, steps); }
};

void repeat_with_seeds(benchmark::State& state, auto work) {
  for (std::uint64_t seed = 1; state.KeepRunning(); ++seed) {
    auto result = work(seed);
    benchmark::DoNotOptimize(result);
  }
}

double parse_numeric_suffix(const std::string& name) { return std::stod(name.substr(name.find('-') + 1)); }

void visit_noise(const std::string& name, auto visitor) {
  const auto rising_hurst = [](double t) { return 0.35 + 0.5 * t; };
  if (name == "fbm-exact") return visitor(ExactFractionalNoise(0.2));
  if (name == "arma") return visitor(ArmaNoise(3, 2));
  if (name == "na") return visitor(NaNoise([](double t) { return 1 + t; }, 0.5));
  if (name == "stationary") return visitor(StationaryNoise(1e-3, 1, 0.2));
  if (name == "mbm") return visitor(MultifractionalNoise(rising_hurst));
  if (name == "sparse-gp") return visitor(SparseGpNoise(rising_hurst));
  visitor(FractionalNoise(parse_numeric_suffix(name)));
}

/// Only the last state is kept. The loss is its mean square, and the gradient is in the fields' parameters.
template <class T>
void measure_equation(benchmark::State& state, const Cell& cell, const auto& drift, const auto& diffusion,
                      const auto& initial) {
  const Grid grid = cell.grid();
  const auto plan = cell.noise == "brownian"
                        ? prepare<T>(BrownianNoise{}, grid)
                        : prepare<T>(FractionalNoise(parse_numeric_suffix(cell.noise)), grid);
  const Sde model{drift, diffusion, plan};
  const auto loss = [](const Paths<T>& paths, Paths<T>& bar) {
    bar.values = paths.values * (2 / static_cast<T>(paths.count()));
    return paths.values.squaredNorm() / static_cast<T>(paths.count());
  };
  repeat_with_seeds(state, [&](std::uint64_t seed) -> double {
    const SimulateOptions options{.paths = cell.paths, .seed = seed, .times = {1.0}};
    return cell.task == "simulate" ? simulate(model, initial, grid, options)(0, 0)
                                   : gradient(model, initial, grid, loss, options).value;
  });
}

template <class T>
void measure_equation(benchmark::State& state, const Cell& cell) {
  if (cell.field != "lambda") {
    const auto width = static_cast<Index>(parse_numeric_suffix(cell.field));
    const auto make_network = [&](std::uint64_t seed) {
      return Mlp({cell.dimension, width, width, cell.dimension}, {.seed = seed});
    };
    return measure_equation<T>(state, cell, make_network(1), make_network(2), std::vector<T>(cell.dimension));
  }
  const Parametric drift{std::array{0.5, 1.0},
                         [](auto, auto x, auto theta) { return theta[0] * (theta[1] - x); }};
  const Parametric diffusion{std::array{0.2},
                             [](auto, auto x, auto theta) { return theta[0] * sqrt(1 + x * x); }};
  if constexpr (std::is_same_v<T, float>) {
    if (cell.dimension == 4) return measure_equation<T>(state, cell, drift, diffusion, std::array<T, 4>{});
    if (cell.dimension == 32) return measure_equation<T>(state, cell, drift, diffusion, std::array<T, 32>{});
  }
  measure_equation<T>(state, cell, drift, diffusion, T{0});
}

std::filesystem::path make_temporary_path(const std::string& extension) {
  return std::filesystem::temp_directory_path() /
         detail::concat("memsde-sweep-", std::random_device{}(), ".", extension);
}

/// `memsde noise`, from the start of its process to the file. The cell's field is the file's format.
void run_command(benchmark::State& state, const Cell& cell) {
  const auto path = make_temporary_path(cell.field);
  const std::string command = detail::concat(
      "'" MEMSDE_COMMAND "' noise fbm --hurst ", parse_numeric_suffix(cell.noise), " --paths ", cell.paths,
      " --steps ", cell.steps, " --precision ", cell.precision == "float32" ? "float" : "double", " -o '",
      path.string(), "' >/dev/null");
  repeat_with_seeds(state, [&](std::uint64_t) {
    // NOLINTNEXTLINE(bugprone-command-processor): the time must include starting the command
    if (std::system(command.c_str()) != 0) throw std::runtime_error("the command failed: " + command);
    return std::filesystem::remove(path);
  });
}

template <class T>
void measure_noise(benchmark::State& state, const Cell& cell) {
  const Grid grid = cell.grid();
  visit_noise(cell.noise, [&](const auto& noise) {
    if (cell.task == "plan")
      return repeat_with_seeds(state, [&](std::uint64_t) { return prepare<T>(noise, grid); });
    const auto plan = prepare<T>(noise, grid);
    repeat_with_seeds(state, [&](std::uint64_t seed) {
      return sample_increments(plan, {.paths = cell.paths, .seed = seed});
    });
  });
}

void run_cell(benchmark::State& state, const Cell& cell) {
  const Grid grid = cell.grid();
  const bool is_float = cell.precision == "float32";
  if (cell.task == "command") return run_command(state, cell);
  if (cell.field != "none")
    return is_float ? measure_equation<float>(state, cell) : measure_equation<double>(state, cell);
  if (cell.task == "likelihood") {
    const Eigen::VectorXd levels = sample_levels(prepare(BrownianNoise{}, grid)).path(0);
    const Sde model{0.0, 1.0, FractionalNoise(parse_numeric_suffix(cell.noise))};
    return repeat_with_seeds(state, [&](std::uint64_t) { return log_likelihood(model, grid, levels); });
  }
  if (cell.task == "npy" || cell.task == "csv") {
    const RowMatrix<float> rows =
        sample_increments(prepare<float>(BrownianNoise{}, grid), {.paths = cell.paths});
    const auto path = make_temporary_path(cell.task);
    return repeat_with_seeds(state, [&](std::uint64_t) {
      save_array(path, rows);
      return std::filesystem::remove(path);
    });
  }
  is_float ? measure_noise<float>(state, cell) : measure_noise<double>(state, cell);
}

}  // namespace
}  // namespace memsde::sweep

int main(int argc, char** argv) {
  std::ifstream cells(MEMSDE_SOURCE_DIR "/benchmarks/sweep_cells.txt");
  for (std::string line; std::getline(cells, line);) {
    if (line.starts_with('#')) continue;
    benchmark::RegisterBenchmark(line.c_str(), memsde::sweep::run_cell, memsde::sweep::Cell(line))
        ->Apply(memsde::benchmarks::use_real_time);
  }
  benchmark::Initialize(&argc, argv);
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
}
