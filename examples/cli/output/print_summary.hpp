// The parts of the text and JSON reports that several commands share.
#pragma once

#include <cmath>
#include <format>
#include <print>
#include <string_view>

#include "memsde/stats/diagnostics.hpp"
#include "memsde/stats/scenario_scores.hpp"
#include "output/print_json.hpp"

// The functions that build reports and plots are marked `gnu::cold`. They run once, and the compiler would
// otherwise spend much of the build inlining JSON and string code into them.

namespace memsde::cli {

/// Prints one indented line of a two-column table.
inline void print_field(std::string_view name, std::string_view text) {
  std::println("  {:<25} {}", name, text);
}

/// Prints `value` with three decimal places.
inline void print_field(std::string_view name, double value) {
  print_field(name, std::format("{:.3f}", value));
}

[[gnu::cold]] inline Json make_scores_json(const Scores& scores) {
  return {{"hurst_data", scores.hurst_data},
          {"hurst_generated", scores.hurst_generated},
          {"hurst_error", scores.hurst_error},
          {"tv", scores.total_variation},
          {"acf", scores.acf},
          {"weighted_acf", scores.weighted_acf},
          {"memory", scores.memory}};
}

[[gnu::cold]] inline Json make_residuals_json(const Diagnostics& residuals) {
  const auto make_test_json = [](const TestResult& result) {
    return Json{{"statistic", result.statistic}, {"p_value", result.p_value}};
  };
  return {{"mean", residuals.mean},
          {"sd", residuals.deviation},
          {"skewness", residuals.skewness},
          {"excess_kurtosis", residuals.excess_kurtosis},
          {"coverage", residuals.coverage},
          {"memory", make_test_json(residuals.memory)},
          {"volatility", make_test_json(residuals.volatility)},
          {"normality", make_test_json(residuals.normality)}};
}

/// Prints the distances between scenarios and data.
[[gnu::cold]] inline void print_scores(const Scores& scores) {
  print_field("histogram (TV)", scores.total_variation);
  if (!std::isnan(scores.acf)) {  // these scores are NaN if the longest track is too short
    print_field("Hurst exponent", std::format("{:.3f} (scenarios {:.3f}, data {:.3f})", scores.hurst_error,
                                              scores.hurst_generated, scores.hurst_data));
    print_field("ACF of values", scores.memory);
    print_field("ACF of magnitudes", scores.acf);
    print_field("magnitudes, lag-weighted", scores.weighted_acf);
  }
}

/// Prints the coverage of the one-step intervals, and the p-values of the tests on the residuals.
[[gnu::cold]] inline void print_residuals(const Diagnostics& residuals) {
  std::println("Residual tests (a p-value below 0.01 indicates structure that the model does not capture):");
  print_field("95% interval coverage", residuals.coverage);
  print_field("autocorrelation, p", residuals.memory.p_value);
  print_field("volatility clustering, p", residuals.volatility.p_value);
  print_field("normality, p", residuals.normality.p_value);
}

}  // namespace memsde::cli
