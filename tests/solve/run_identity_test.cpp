// Tests that `Tasks::identity` distinguishes runs whose results MPI ranks must not mix.
#include <array>
#include <cstdint>
#include <vector>

#include "memsde/noise/fractional.hpp"
#include "memsde/random/sobol.hpp"
#include "memsde/solve/greeks.hpp"
#include "memsde/solve/sample.hpp"
#include "support/catch.hpp"

using namespace memsde;

namespace {

using RunIdentities = std::vector<std::uint64_t>;

/// Runs tasks on threads, and appends the identity of each call to `identities`.
struct IdentityRecordingExecutor {
  RunIdentities* identities;

  template <class MakeWorker, class Merge>
  void run(const Tasks& tasks, MakeWorker make_worker, Merge merge) const {
    identities->push_back(tasks.identity);
    Threads{}.run(tasks, make_worker, merge);
  }
};

/// Returns the identities that `run(executor)` passes to its executor.
RunIdentities record_identities(const auto& run) {
  RunIdentities identities;
  run(IdentityRecordingExecutor{&identities});
  return identities;
}

/// The drift −rate·x. Like a lambda's capture, `rate` is not a parameter of the model.
struct OpaqueRateDrift {
  double rate;

  auto operator()(double, const auto& x) const { return -rate * x; }
};

/// The arguments of one rank.
struct RankInputs {
  Sde<OpaqueRateDrift, double, FractionalNoise> model{{1.0}, 0.5, FractionalNoise(0.7)};
  std::array<double, 2> initial{1, -1};
  Grid grid = Grid::at({0, 0.25, 0.5, 0.8, 1});
  SimulateOptions options{.paths = 4, .seed = 1, .times = {0.5}};
  RungeKutta4 stepper;
  double strike = 0;

  RunIdentities record_simulate() const {
    return record_identities([&](const auto& executor) {
      simulate(model, initial, grid, options, KeepPaths{}, stepper, executor);
    });
  }

  /// `greeks` calls `gradient` for each batch, so even entries are forward passes and odd ones backward
  /// passes.
  RunIdentities record_greeks() const {
    const auto payoff = [this](auto, const auto& x) { return max(x[0] - strike, 0); };
    return record_identities(
        [&](const auto& executor) { greeks(model, initial, grid, payoff, options, stepper, executor); });
  }
};

}  // namespace

TEST_CASE("the identity of simulate, gradient and greeks depends on every input") {
  using Modify = void (*)(RankInputs&);
  const auto [name, modify] = GENERATE(table<const char*, Modify>({
      {"opaque drift", [](RankInputs& inputs) { inputs.model.drift.rate = 1.001; }},
      {"constant field", [](RankInputs& inputs) { inputs.model.diffusion += 1e-15; }},
      {"noise parameter", [](RankInputs& inputs) { inputs.model.noise = FractionalNoise(0.7 + 1e-15); }},
      {"commuting", [](RankInputs& inputs) { inputs.model.commuting = true; }},
      {"fitted steps", [](RankInputs& inputs) { inputs.model.fitted_steps = {0.1, 1}; }},
      {"initial state", [](RankInputs& inputs) { inputs.initial[1] += 1e-15; }},
      {"two signs of the initial state", [](RankInputs& inputs) { inputs.initial = {-1, 1}; }},
      {"interior grid time", [](RankInputs& inputs) { inputs.grid = Grid::at({0, 0.25, 0.5, 0.9, 1}); }},
      {"output time", [](RankInputs& inputs) { inputs.options.times = {0.25}; }},
      {"seed", [](RankInputs& inputs) { inputs.options.seed = 2; }},
      {"first path", [](RankInputs& inputs) { inputs.options.first_path = 8; }},
      {"sampling", [](RankInputs& inputs) { inputs.options.sampling = Antithetic{}; }},
      {"substeps", [](RankInputs& inputs) { inputs.stepper = RungeKutta4(2); }},
  }));
  CAPTURE(name);
  const RankInputs reference;
  RankInputs modified;
  modify(modified);
  CHECK(modified.record_simulate() != reference.record_simulate());
  CHECK(modified.record_greeks().at(0) != reference.record_greeks().at(0));
  CHECK(modified.record_greeks().at(1) != reference.record_greeks().at(1));
}

TEST_CASE("the identity depends on the path count, the kind of sampling and the payoff, but not on threads") {
  RankInputs first;
  RankInputs second;
  second.options.threads = 3;
  CHECK(second.record_simulate() == first.record_simulate());
  CHECK(second.record_greeks() == first.record_greeks());

  second.strike = 100;
  CHECK(second.record_greeks().at(1) != first.record_greeks().at(1));
  second.options.paths = 6;
  CHECK(second.record_simulate() != first.record_simulate());

  second = first;
  first.options.sampling = Antithetic{};
  second.options.sampling = Sobol(2);
  CHECK(second.record_simulate() != first.record_simulate());
}

TEST_CASE("the identity depends on each network weight and on the activation") {
  const auto record = [](const Mlp& drift) {
    return record_identities([&](const auto& executor) {
      simulate(Sde{drift, Mlp({0, 1}), FractionalNoise(0.3)}, 1.0, Grid::uniform(0, 1, 4), {}, KeepPaths{},
               DefaultStepper{}, executor);
    });
  };
  Mlp drift({1, 3, 1});
  const RunIdentities reference = record(drift);
  CHECK(record(Mlp({1, 3, 1})) == reference);
  CHECK(record(Mlp({1, 3, 1}, {.activation = Activation::softplus})) != reference);
  drift.weights(1)[2] += 1e-15;
  CHECK(record(drift) != reference);
}

TEST_CASE("the identity of the noise samplers depends on the plan and its grid") {
  const auto record = [](double hurst, const Grid& grid) {
    const auto plan = prepare(FractionalNoise(hurst), grid);
    return record_identities([&](const auto& executor) {
      sample_increments(plan, {}, executor);
      sample_levels(plan, {}, executor);
    });
  };
  const Grid grid = Grid::uniform(0, 70, 70);
  const RunIdentities reference = record(0.7, grid);
  CHECK(record(0.7, grid) == reference);
  for (const RunIdentities& modified : {record(0.7001, grid), record(0.7, Grid::uniform(1, 71, 70))}) {
    CHECK(modified.at(0) != reference.at(0));
    CHECK(modified.at(1) != reference.at(1));
  }
}

TEST_CASE("a divergent first path is reported by the executor, not while the identity is computed") {
  RankInputs inputs;
  inputs.model.drift.rate = 1e300;
  RunIdentities identities;
  CHECK_THROWS_AS(simulate(inputs.model, inputs.initial, inputs.grid, inputs.options, KeepPaths{},
                           inputs.stepper, IdentityRecordingExecutor{&identities}),
                  Diverged);
  CHECK(identities.size() == 1);
}
