// A Riemann-Liouville process together with the Brownian motion that drives it.
#pragma once

#include <concepts>

#include "memsde/noise/detail/riemann_liouville_plan.hpp"

namespace memsde {

/// Y(t) = √(2H) ∫ (t − s)^(H − ½) dW(s), integrated from the start of the grid, so that Var Y(t) = t^2H. The
/// components are Y, a Brownian motion B, and any that the options add. By default B is W.
///
/// The integrals are Itô's. For H < ½ no Itô integral with respect to Y exists, so the diffusion's column for
/// Y must not depend on the state. The other columns may depend on Y.
class RiemannLiouvilleNoise {
 public:
  explicit RiemannLiouvilleNoise(double hurst, const RiemannLiouvilleOptions& options = {})
      : hurst_(hurst), options_(options) {
    validate();
  }

  double hurst() const { return hurst_; }
  const RiemannLiouvilleOptions& options() const { return options_; }

  /// H, and then the correlation if the options set it.
  ParameterBlocks parameters() {
    ParameterBlocks blocks{{"hurst", {&hurst_, 1}, {detail::min_hurst, detail::max_hurst}}};
    if (options_.correlation) blocks.push_back({"correlation", {&*options_.correlation, 1}, {-1, 1}});
    return blocks;
  }

  template <std::floating_point T>
  RiemannLiouvillePlan<T> prepare(const Grid& grid) const {
    validate();
    return {hurst_, options_, grid};
  }

 private:
  void validate() const {
    detail::require_hurst("RiemannLiouvilleNoise: hurst", hurst_);
    const double correlation = options_.correlation.value_or(1);
    detail::require(std::abs(correlation) <= 1, "RiemannLiouvilleNoise: correlation", correlation,
                    "from -1 to 1");
    detail::require_between("RiemannLiouvilleNoise: independent", options_.independent, 0,
                            limits::dimension - 3);
  }

  double hurst_;
  RiemannLiouvilleOptions options_;
};

}  // namespace memsde
