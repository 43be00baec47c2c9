// Tests of the MPI executor. CTest runs this program on one, two and three ranks.
#include "memsde/exec/mpi.hpp"

#include "memsde/fit/likelihood.hpp"
#include "memsde/fit/pooled.hpp"
#include "memsde/noise/fractional.hpp"
#include "memsde/solve/control_variates.hpp"
#include "memsde/solve/moments.hpp"
#include "memsde/solve/sample.hpp"
#include "support/catch.hpp"

using namespace memsde;

namespace {

/// Initialises MPI with the thread level `required_level`, and finalises it on destruction.
struct MpiSession {
  explicit MpiSession(int required_level) {
    int provided_level = 0;
    MPI_Init_thread(nullptr, nullptr, required_level, &provided_level);
  }
  ~MpiSession() { MPI_Finalize(); }
};

/// Returns the executor for `MPI_COMM_WORLD`. The first call initialises MPI.
Mpi get_world_executor() {
  static const MpiSession session(MPI_THREAD_FUNNELED);
  return Mpi();
}

auto make_test_model() {
  return Sde{Mlp({1, 4, 1}, {.seed = 1}), Mlp({0, 1}).start_at(0.5), FractionalNoise(0.7)};
}

/// The loss Σ x², for `gradient`.
double compute_squared_norm_loss(const Paths<double>& paths, Paths<double>& bar) {
  bar.values = 2 * paths.values;
  return paths.values.squaredNorm();
}

/// A worker without results that throws in task 5.
struct FailingWorker {
  void operator()(Index task) const {
    if (task == 5) throw Diverged("task 5 failed");
  }
  void share(Index, const std::function<void(std::span<char>)>&) const {}
};

}  // namespace

TEST_CASE("Ranks give the same paths and moments as threads") {
  const auto model = make_test_model();
  // The long run needs several batches, and the short one leaves some ranks without a task.
  const auto [paths, steps] = GENERATE(std::pair{4, 10}, std::pair{1002, 70}, std::pair{400, 30'000});
  const Grid grid = Grid::uniform(0, 1, steps);
  const SimulateOptions options{
      .paths = paths, .seed = 3, .threads = 1 + get_world_executor().rank() % 2, .sampling = Antithetic{}};
  CHECK((simulate(model, 1.0, grid, options, KeepPaths{}, Euler{}, get_world_executor()).values ==
         simulate(model, 1.0, grid, options, KeepPaths{}, Euler{}).values));
  const Moments distributed =
      simulate(model, 1.0, grid, options, KeepMoments{}, Euler{}, get_world_executor());
  const Moments local = simulate(model, 1.0, grid, options, KeepMoments{}, Euler{});
  CHECK(distributed.paths == paths);
  CHECK((distributed.mean == local.mean && distributed.variance_error == local.variance_error));
}

TEST_CASE("Ranks give the same controlled means and increments as threads") {
  const Sde model{0.0, 0.5, FractionalNoise(0.7)};
  const Grid grid = Grid::uniform(0, 1, 20);
  const ControlVariates observer{[](auto, const auto& x) { return x * x; },
                                 [](auto, const auto& x) { return x - 1; }};
  const SimulateOptions options{.paths = 500, .times = {1.0}};
  CHECK(simulate(model, 1.0, grid, options, observer, Euler{}, get_world_executor()).mean_error ==
        simulate(model, 1.0, grid, options, observer, Euler{}).mean_error);
  const auto plan = prepare(model.noise, grid);
  CHECK(sample_increments(plan, {.paths = 99}, get_world_executor()) ==
        sample_increments(plan, {.paths = 99}));
}

TEST_CASE("Ranks give the same gradients as threads, over paths and over series") {
  const auto model = make_test_model();
  const Grid grid = Grid::uniform(0, 1, 50);
  const Gradient distributed =
      gradient(model, 1.0, grid, compute_squared_norm_loss, {.paths = 333}, Euler{}, get_world_executor());
  const Gradient local = gradient(model, 1.0, grid, compute_squared_norm_loss, {.paths = 333}, Euler{});
  CHECK(distributed.parameters == local.parameters);
  CHECK(distributed.initial_state == local.initial_state);

  const Paths<double> series = simulate(model, 1.0, grid, {.paths = 7}, KeepPaths{}, Euler{});
  std::vector<Likelihood<double, 1>> objectives;
  for (const auto& row : series.values.rowwise())
    objectives.push_back(likelihood(grid, std::vector(row.begin(), row.end())));
  CHECK(Pooled(objectives, get_world_executor())(model).parameters == Pooled(objectives)(model).parameters);
  if (get_world_executor().ranks() > 1)
    CHECK_THROWS_WITH(
        Pooled(std::vector{objectives[get_world_executor().rank()]}, get_world_executor())(model),
        contains_substring("the same series"));
}

TEST_CASE("An exception on one rank is thrown on all ranks with its type and message") {
  const Mpi mpi = get_world_executor();
  CHECK_THROWS_WITH(mpi.run(Tasks{6}, [] { return FailingWorker{}; }), "task 5 failed");
  CHECK_THROWS_AS(mpi.run(Tasks{6}, [] { return FailingWorker{}; }), Diverged);
  const auto plan = prepare(FractionalNoise(0.7), Grid::uniform(0, 1, 5));
  if (mpi.ranks() > 1) {
    CHECK_THROWS_WITH(sample_increments(plan, {.seed = static_cast<std::uint64_t>(mpi.rank())}, mpi),
                      contains_substring("one seed"));
  }
}

TEST_CASE("An exception from make_worker on one rank is thrown on all ranks") {
  const Mpi mpi = get_world_executor();
  const auto make_worker = [&] {
    if (mpi.rank() == mpi.ranks() - 1) throw InvalidArgument("no worker on the last rank");
    return FailingWorker{};
  };
  CHECK_THROWS_WITH(mpi.run(Tasks{3}, make_worker), "no worker on the last rank");
}

TEST_CASE("Arguments that differ between ranks are an error on every rank") {
  const Mpi mpi = get_world_executor();
  if (mpi.ranks() == 1) return;
  const std::string argument = GENERATE("parameters", "initial state", "grid", "interior grid time", "times");
  CAPTURE(argument);
  // Only the last rank differs, and no size does, so only `Tasks::identity` can reveal it.
  const auto differs = [&](const char* name) { return argument == name && mpi.rank() == mpi.ranks() - 1; };
  auto model = make_test_model();
  if (differs("parameters")) set_parameters(model, 0.99 * get_parameters(model));
  const double initial_state = differs("initial state") ? 1.25 : 1.0;
  const Grid grid =
      Grid::at({0, differs("interior grid time") ? 0.35 : 0.3, 0.5, 0.9, differs("grid") ? 1.1 : 1});
  const SimulateOptions options{.paths = 100, .times = {differs("times") ? 0.9 : 0.5}};
  const auto is_mismatch = contains_substring("differ between ranks");
  CHECK_THROWS_WITH(simulate(model, initial_state, grid, options, KeepPaths{}, Euler{}, mpi), is_mismatch);
  CHECK_THROWS_WITH(gradient(model, initial_state, grid, compute_squared_norm_loss, options, Euler{}, mpi),
                    is_mismatch);
  if (argument == "times") return;  // a likelihood has no output times
  const std::vector objectives{likelihood(grid, std::vector{initial_state, 0.8, 1.3, 0.9, 1.1})};
  CHECK_THROWS_WITH(Pooled(objectives, mpi)(model), is_mismatch);
}

TEST_CASE("An error code from MPI becomes an exception") {
  get_world_executor();
  // An error without a valid communicator goes to MPI_COMM_WORLD in MPI 3, and to MPI_COMM_SELF in MPI 4.
  const auto set_error_handler = [](MPI_Errhandler handler) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  };
  set_error_handler(MPI_ERRORS_RETURN);
  CHECK_THROWS_WITH(Mpi(MPI_COMM_NULL), contains_substring("MPI_Comm_rank failed with error code"));
  set_error_handler(MPI_ERRORS_ARE_FATAL);
}

// CTest runs this case in its own process, because MPI can be initialised only once.
TEST_CASE("Under MPI_THREAD_SINGLE each rank uses one thread", "[.thread_single]") {
  const MpiSession session(MPI_THREAD_SINGLE);
  const Mpi mpi;
  const auto plan = prepare(FractionalNoise(0.7), Grid::uniform(0, 1, 5));
  CHECK(sample_increments(plan, {.paths = 99}, mpi) == sample_increments(plan, {.paths = 99, .threads = 1}));
  CHECK_THROWS_WITH(sample_increments(plan, {.paths = 99, .threads = mpi.rank() == 0 ? 2 : 1}, mpi),
                    contains_substring("threads is 2, but must be 0 or 1 under MPI_THREAD_SINGLE"));
}

// CTest runs this case in its own process, and checks the printed message.
TEST_CASE("An exception outside a task aborts all ranks", "[.abort]") {
  int argument_count = 0;
  char** arguments = nullptr;
  run_mpi(argument_count, arguments, [](const Mpi& mpi) {
    if (mpi.rank() == 1) throw std::runtime_error("only this rank failed");
    sample_increments(prepare(FractionalNoise(0.7), Grid::uniform(0, 1, 5)), {}, mpi);
  });
  FAIL("the other ranks were not aborted");
}
