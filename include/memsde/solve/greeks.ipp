// Combines the batches of `greeks` into means and standard errors.
#pragma once

#include <cmath>
#include <vector>

#include "memsde/solve/greeks.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION Greeks combine_batches(const std::vector<Gradient>& batches,
                                         const std::vector<double>& weights) {
  Greeks result{batches.front(), batches.front(), std::ssize(batches)};
  const auto combine_entry = [&](auto get_entry) {
    double mean = 0;
    double variance = 0;
    for (Index b = 0; b < result.samples; ++b) mean += weights[b] * get_entry(batches[b]);
    for (Index b = 0; b < result.samples; ++b)
      variance += weights[b] * std::pow(get_entry(batches[b]) - mean, 2);
    get_entry(result.mean) = mean;
    get_entry(result.error) = std::sqrt(variance / static_cast<double>(result.samples - 1));
  };
  combine_entry([](auto& batch) -> auto& { return batch.value; });
  for (const auto member : {&Gradient::parameters, &Gradient::initial_state}) {
    for (Index i = 0; i < (result.mean.*member).size(); ++i) {
      combine_entry([&](auto& batch) -> auto& { return (batch.*member)[i]; });
    }
  }
  return result;
}

}  // namespace memsde::detail
