// Multifractional noise on the shared recursion.
#pragma once

#include <memory>
#include <utility>

#include "memsde/noise/detail/hurst_function.hpp"
#include "memsde/noise/detail/multifractional_source.hpp"

namespace memsde {

/// B(t) = ∫ (t − s)^(h(t) − ½) dW(s) / Γ(h(t) + ½), from the start of the grid: equation 1 of Tong et al.
///
/// Even with a constant h this is not fBm: its increments are not stationary, and its scale is another.
template <TimeFunction Function>
class MultifractionalNoise {
 public:
  /// The arguments are those of `HurstFunction`.
  explicit MultifractionalNoise(Function exponent, double horizon = 0, double time_unit = 1)
      : hurst_(std::move(exponent), horizon, time_unit) {}

  const HurstFunction<Function>& hurst_function() const { return hurst_; }
  double hurst(const Grid& grid) const { return hurst_.lowest_hurst(grid); }
  ParameterBlocks parameters() { return hurst_.parameters(); }

  std::unique_ptr<detail::TableSource> table_source(const Grid& grid) const {
    return std::make_unique<detail::MultifractionalSource<>>(
        hurst_.clock(grid),
        [this, grid](Index first, Index count) { return hurst_.values(grid, first, count); },
        [this, grid](Index first, const Eigen::ArrayXd& bar, std::span<double> gradient) {
          hurst_.values_vjp(grid, first, bar, gradient);
        });
  }

 private:
  HurstFunction<Function> hurst_;
};

}  // namespace memsde
