// The options and the result of the estimators of a constant Hurst exponent.
#pragma once

#include <optional>
#include <string>

#include "memsde/core/enum_names.hpp"

namespace memsde {

/// The estimator that `estimate_hurst` uses.
enum class HurstMethod {
  whittle,     ///< Whittle's likelihood of the periodogram.
  likelihood,  ///< The exact likelihood. The only method that accepts unevenly spaced times.
  rs,          ///< The rescaled range, with Anis and Lloyd's correction.
  dfa,         ///< Detrended fluctuation analysis.
  variogram,   ///< The scaling of second differences with their lag.
};

/// Options of `estimate_hurst`.
struct HurstOptions {
  HurstMethod method = HurstMethod::whittle;
  /// Threads for the simulations of rs, dfa and variogram, or 0 for all cores. The results do not depend on
  /// it.
  Index threads = 0;
};

/// The result of `estimate_hurst`.
struct HurstEstimate {
  double hurst;
  /// Absent at a bound, or if the likelihood is flat. For rs, dfa and variogram, it includes the bias.
  std::optional<double> standard_error = std::nullopt;
  /// Whether `hurst` is within 0.005 of 0 or 1, which suggests that the series has the wrong `Kind`.
  bool at_bound = false;
  /// Present if `at_bound`: says which bound, and the likely cause.
  std::optional<std::string> warning = std::nullopt;
};

namespace detail {

constexpr auto get_enum_names(HurstMethod) {
  return std::array{"whittle"sv, "likelihood"sv, "rs"sv, "dfa"sv, "variogram"sv};
}

}  // namespace detail
}  // namespace memsde
