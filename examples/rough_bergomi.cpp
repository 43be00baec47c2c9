// Prices calls in the rough Bergomi model under each sampling method, and prints the volatility smile and the
// Greeks, including the derivative with respect to H.
#include "rough_bergomi.hpp"

#include <iostream>
#include <memsde/random/sobol.hpp>
#include <memsde/solve/control_variates.hpp>
#include <memsde/solve/greeks.hpp>
#include <numbers>
#include <print>

namespace {

constexpr std::array smile_strikes{0.7, 0.8, 0.9, 1.0, 1.1, 1.2};
constexpr int at_the_money_index = 3;

/// Returns the Black-Scholes volatility of a call with a spot of 1 and a maturity of 1, by bisection on (0,
/// 2).
double find_implied_volatility(double price, double strike) {
  const auto normal_cdf = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  double volatility = 1;
  for (int iteration = 1; iteration < 40; ++iteration) {
    const double d = volatility / 2 - std::log(strike) / volatility;
    volatility +=
        std::ldexp(normal_cdf(d) - strike * normal_cdf(d - volatility) < price ? 1 : -1, -iteration);
  }
  return volatility;
}

}  // namespace

int main() try {
  const RoughBergomi model;
  const auto grid = memsde::Grid::uniform(0, 1, 500);
  const auto calls = [](auto, auto x) {
    std::array<decltype(exp(x[1])), smile_strikes.size()> payoffs;
    for (std::size_t i = 0; i < payoffs.size(); ++i)
      payoffs[i] = RoughBergomi::call(smile_strikes[i])(1.0, x);
    return payoffs;
  };
  const auto forward = [](auto, auto x) { return exp(x[1]) - 1; };  // S is a martingale, so its mean is zero

  memsde::SimulateOptions options{.paths = 65'536, .seed = 1, .times = {1}};
  const auto price_calls = [&](const char* name, const memsde::PathSampling& sampling) {
    options.sampling = sampling;
    auto means = memsde::simulate(model.sde(), model.start<float>(), grid, options,
                                  memsde::ControlVariates{calls, forward});
    std::println("{:12} {:.5f} +/- {:.5f}   {:.5f} +/- {:.5f}", name, means.plain_mean(at_the_money_index),
                 means.plain_error(at_the_money_index), means.mean(at_the_money_index),
                 means.mean_error(at_the_money_index));
    return means;
  };
  std::println("{:12} {:21} {}", "sampling", "call at the money", "with S as a control");
  price_calls("independent", {});
  price_calls("antithetic", memsde::Antithetic{});
  const memsde::ControlledMeans smile = price_calls("Sobol", memsde::Sobol(2048));

  std::println("\n{:12} {:21} {}", "strike", "call", "implied volatility");
  for (int i = 0; i < std::ssize(smile_strikes); ++i) {
    const double volatility = find_implied_volatility(smile.mean(i), smile_strikes[i]);
    std::println("{:<12.1f} {:.5f} +/- {:.5f}   {:.4f} +/- {:.4f}", smile_strikes[i], smile.mean(i),
                 smile.mean_error(i), volatility,
                 find_implied_volatility(smile.mean(i) + smile.mean_error(i), smile_strikes[i]) - volatility);
  }

  const auto [mean, error, batch_count] =
      memsde::greeks(model.sde(), model.start<float>(), grid, RoughBergomi::call(1), options);
  const auto print_greek = [](const char* name, double derivative, double standard_error,
                              double divisor = 1) {
    std::println("{:12} {:7.4f} +/- {:.4f}", name, derivative / divisor, standard_error / divisor);
  };
  std::println("\nderivatives of the call at the money, from {} batches", batch_count);
  // The state holds logarithms, and d/dx = (1/x) d/d(log x).
  print_greek("spot", mean.initial_state[1], error.initial_state[1], model.spot);
  print_greek("sqrt(xi)", mean.initial_state[0], error.initial_state[0], std::sqrt(model.xi));
  for (int i = 0; i < 3; ++i)
    print_greek(std::array{"eta", "H", "rho"}[i], mean.parameters[i], error.parameters[i]);
  // The reference price has an uncertainty of its own, 2e-4.
  return std::abs(mean.value - 0.0789) < 4 * std::hypot(error.value, 2e-4) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
