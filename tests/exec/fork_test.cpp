// Tests that a child process can use threads after its parent has.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>

#include "memsde/noise/brownian.hpp"
#include "memsde/solve/simulate.hpp"
#include "support/catch.hpp"

using namespace memsde;

namespace {

/// Returns whether `predicate` is true in a forked child. A deadlocked child is ended by a timeout.
bool evaluate_in_child_process(const std::function<bool()>& predicate) {
  constexpr unsigned timeout_seconds = 60;
  const pid_t child = fork();
  if (child == 0) {
    alarm(timeout_seconds);
    std::_Exit(predicate() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/// Checks that `compute` gives the same bits in a child, in a grandchild, and in the parent after the forks.
void check_same_result_after_fork(const std::function<RowMatrix<double>()>& compute) {
  const RowMatrix<double> expected = compute();
  const auto is_same_result = [&] { return compute() == expected; };
  CHECK(evaluate_in_child_process(
      [&] { return is_same_result() && evaluate_in_child_process(is_same_result); }));
  CHECK(is_same_result());
}

}  // namespace

TEST_CASE("simulate runs on threads after fork") {
  const Sde model{0.1, 1.0, BrownianNoise{}};
  const Grid grid = Grid::uniform(0, 1, 20);
  check_same_result_after_fork(
      [&] { return simulate(model, 0.0, grid, {.paths = 256, .threads = 2}, KeepPaths{}, Euler{}).values; });
}

TEST_CASE("a parallel Eigen product runs after fork") {
  const Eigen::MatrixXd matrix = Eigen::MatrixXd::Random(128, 128);
  Eigen::setNbThreads(2);
  check_same_result_after_fork([&] { return Eigen::MatrixXd(matrix * matrix); });
  Eigen::setNbThreads(0);  // restores the default
}
