// The rough Bergomi model of Bayer, Friz and Gatheral, with a flat forward variance ξ:
//
//   dS = S σ dB        σ² = ξ exp(η Y − η² Var Y / 2)
//
// Y is a Riemann-Liouville process, and B has the correlation ρ with the Brownian motion that drives Y. The
// state is (log σ, log S), because Euler's scheme is then exact for σ and keeps S a positive martingale.
#pragma once

#include <array>
#include <cmath>
#include <memsde/noise/riemann_liouville.hpp>
#include <memsde/solve/simulate.hpp>
#include <tuple>

/// The parameters of the model, from which it builds the SDE, the initial state and payoffs.
struct RoughBergomi {
  double hurst = 0.07;
  double eta = 1.9;
  double rho = -0.9;
  double xi = 0.235 * 0.235;
  double spot = 1;

  /// Returns the SDE. Its trainable parameters are η, H and ρ, in that order.
  auto sde() const {
    const auto drift = [](auto, auto x) {
      const auto volatility = exp(x[0]);
      return std::tuple{0.0, -0.5 * volatility * volatility};
    };
    // The columns are for Y, B and Var Y.
    const auto diffusion = [](auto, auto x, auto theta) {
      return std::tuple{std::tuple{theta[0] / 2, 0.0, -theta[0] * theta[0] / 4},
                        std::tuple{0.0, exp(x[0]), 0.0}};
    };
    return memsde::Sde{drift, memsde::Parametric{std::array{eta}, diffusion},
                       memsde::RiemannLiouvilleNoise(hurst, {.correlation = rho, .with_variance = true})};
  }

  /// Returns the initial state. `T` sets the precision of the simulation.
  template <class T = double>
  std::array<T, 2> start() const {
    return {static_cast<T>(std::log(xi) / 2), static_cast<T>(std::log(spot))};
  }

  /// Returns the payoff of a European call, as a function of (t, state).
  static auto call(double strike) {
    return [strike](auto, auto x) { return max(exp(x[1]) - strike, 0); };
  }
};
