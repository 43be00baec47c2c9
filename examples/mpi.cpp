// Simulates and differentiates a neural SDE on MPI ranks: mpirun -n 2 memsde_example_mpi [PATHS]
#include <iomanip>
#include <iostream>
#include <memsde/exec/mpi.hpp>
#include <memsde/simulation.hpp>
#include <stdexcept>
#include <string>

int main(int argc, char** argv) {
  using namespace memsde;
  return run_mpi(argc, argv, [&](const Mpi& mpi) {
    const Sde model{Mlp({1, 20, 20, 1}, {.seed = 1}), Mlp({1, 20, 20, 1}, {.seed = 2}), FractionalNoise(0.7)};
    const Grid grid = Grid::uniform(0, 1, 1000);
    const SimulateOptions options{.paths = argc > 1 ? std::stol(argv[1]) : 32'768, .seed = 1, .times = {1.0}};
    const auto compute_mean_square = [](const Paths<float>& paths, Paths<float>& paths_bar) {
      const auto count = static_cast<float>(paths.count());
      paths_bar.values = paths.values * (2 / count);
      return paths.values.squaredNorm() / count;
    };

    const double start_time = MPI_Wtime();
    const Moments moments = simulate(model, 1.0F, grid, options, KeepMoments{}, Euler{}, mpi);
    const double moments_end_time = MPI_Wtime();
    const Gradient loss_gradient = gradient(model, 1.0F, grid, compute_mean_square, options, Euler{}, mpi);
    if (mpi.rank() > 0) return;
    std::cout << "Seconds: " << moments_end_time - start_time << " for the moments, "
              << MPI_Wtime() - moments_end_time << " for the gradient\n"
              << std::setprecision(17) << "Mean " << moments.mean(0) << ", gradient's norm "
              << loss_gradient.parameters.norm() << '\n';

    // Both calls simulate the same paths, so the loss must equal the second moment. `run_mpi` prints an
    // exception, and ends all ranks with a non-zero status.
    const auto path_count = static_cast<double>(moments.paths);
    const double second_moment = std::pow(moments.mean(0), 2) + moments.variance(0) * (1 - 1 / path_count);
    if (std::abs(loss_gradient.value / second_moment - 1) > 1e-4) {
      throw std::runtime_error("the loss is " + std::to_string(loss_gradient.value) +
                               ", but must equal the second moment, " + std::to_string(second_moment));
    }
  });
}
