// Extends memsde with two noises, a stepper and an observer. docs/extending.md states their contracts.
#include <iostream>
#include <memsde/simulation.hpp>

using memsde::Index;

namespace {

/// A noise that is defined by its covariance: Brownian motion, plus an integrated Ornstein-Uhlenbeck process,
/// plus an independent measurement error in each level.
struct MeasuredNoise {
  static memsde::Mixture mixture(const memsde::Grid&) {
    return {.rates = Eigen::ArrayXd::Constant(1, 2.0),
            .weights = Eigen::ArrayXd::Constant(1, 0.5),
            .white = 1,
            .level_variance = 1e-4};
  }
};

/// A noise with its own plan: each increment is +√Δt or −√Δt, with equal probability.
struct RademacherNoise {
  template <class T>
  struct Plan {
    using Scalar = T;
    memsde::Grid times;

    const memsde::Grid& grid() const { return times; }
    static Index state_size() { return 0; }

    template <class V>
    V step(Index k, V*, const V& normal) const {
      return memsde::where(normal < 0, -1, 1) * std::sqrt(times.step(k));
    }
  };

  template <class T>
  Plan<T> prepare(const memsde::Grid& grid) const {
    return {grid};
  }
};

/// Euler's scheme, reflected at zero.
struct ReflectedEuler {
  static void require_convergence(const memsde::Roughness& roughness) {
    memsde::Euler::require_convergence(roughness);
  }

  template <class System, class V>
  void step(System& system, double t, double dt, const V* x, const V* dz, V* next) const {
    memsde::Euler::step(system, t, dt, x, dz, next);
    for (Index i = 0; i < system.dimension(); ++i) next[i] = abs(next[i]);
  }
};

/// An observer whose result is the maximum over all paths and output times.
struct KeepMaximum {
  struct Recorder {
    double maximum = -std::numeric_limits<double>::infinity();

    static Recorder part() { return {}; }
    void merge(Recorder& part) { maximum = std::max(maximum, part.maximum); }
    double finish() const { return maximum; }

    void operator()(const memsde::Tile<double>& tile) {
      for (Index path = 0; path < tile.paths.live; ++path) {
        for (Index time = 0; time < tile.count; ++time) maximum = std::max(maximum, tile(path, time));
      }
    }
  };

  static Recorder start(const auto&) { return {}; }
};

}  // namespace

int main() try {
  const auto grid = memsde::Grid::uniform(0, 4, 4);
  const memsde::Sde random_walk{0.0, 1.0, RademacherNoise{}};
  const double maximum =
      memsde::simulate(random_walk, 0.0, grid, {.paths = 1000}, KeepMaximum{}, ReflectedEuler{});
  std::cout << "the maximum of a random walk of four steps is " << maximum << '\n';

  const memsde::Sde measured{0.0, 1.0, MeasuredNoise{}};
  const auto moments = memsde::simulate(measured, 0.0, grid, {.paths = 100'000}, memsde::KeepMoments{});
  // The terms are those of the white noise, the two measurement errors and the exponential covariance.
  const double expected = 4 + 2e-4 + 0.25 * (8 + std::expm1(-8.0));
  std::cout << "Var Z(4) is " << moments.variance(4) << ", and its exact value is " << expected << '\n';
  return maximum == 4 && std::abs(moments.variance(4) - expected) < 4 * moments.variance_error(4) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
