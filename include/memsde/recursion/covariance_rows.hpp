// A noise's covariance as one `CovarianceRow` for each step, which is the input of the factorisations.
#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/core/errors.hpp"
#include "memsde/core/grid.hpp"
#include "memsde/recursion/mixture.hpp"

namespace memsde::detail {

/// The interface of a semiseparable covariance and its adjoint.
class CovarianceRows {
 public:
  virtual ~CovarianceRows() = default;
  virtual Index rank() const = 0;
  /// Whether every step has the same row.
  virtual bool is_time_invariant() const = 0;
  /// Returns the row of step `k`. The reference is valid until the next call of `row` or `row_vjp`.
  virtual const CovarianceRow& row(Index k) = 0;
  /// Backpropagates `bar`, the cotangent of the row of step `k`.
  virtual void row_vjp(Index k, const CovarianceRow& bar) = 0;
  /// Adds the gradient in the noise's parameters to `gradient`. Call it after the last `row_vjp`.
  virtual void collect_gradient(std::span<double> gradient) = 0;
};

/// Takes the cotangent of a noise's mixture, and adds to the gradient in the noise's parameters.
using MixtureVjp = std::function<void(const Mixture&, std::span<double>)>;

/// The covariance of a `Mixture` on a grid. Calendar data has few distinct step lengths, so the row of each
/// length is integrated once and cached.
class MixtureRows final : public CovarianceRows {
 public:
  MixtureRows(Mixture mixture, MixtureVjp vjp, Grid grid)
      : mixture_(std::move(mixture)), vjp_(std::move(vjp)), grid_(std::move(grid)) {
    require(mixture_.weights.size() == mixture_.rates.size(), "Mixture: the number of weights",
            mixture_.weights.size(), "the number of rates, ", mixture_.rates.size());
    require_between("Mixture: the rank", mixture_.rank(), 1, limits::rank);
    for (const double rate : mixture_.rates) require(rate >= 0, "Mixture: a rate", rate, "at least 0");
  }

  Index rank() const override { return mixture_.rank(); }
  bool is_time_invariant() const override { return grid_.is_uniform(); }

  const CovarianceRow& row(Index k) override {
    if (const CachedRow* const cached = find_or_cache_row(grid_.step(k))) return cached->row;
    integrate_mixture(mixture_, grid_.step(k), scratch_);
    return scratch_;
  }

  void row_vjp(Index k, const CovarianceRow& bar) override {
    CachedRow* const cached = find_or_cache_row(grid_.step(k));
    if (cached == nullptr) {
      integrate_mixture_vjp(mixture_, grid_.step(k), bar, mixture_bar_);
      return;
    }
    cached->bar.readout += bar.readout;
    cached->bar.decay += bar.decay;
    cached->bar.source += bar.source;
    cached->bar.variance += bar.variance;
  }

  void collect_gradient(std::span<double> gradient) override {
    for (const CachedRow& cached : cache_)
      integrate_mixture_vjp(mixture_, cached.step, cached.bar, mixture_bar_);
    vjp_(mixture_bar_, gradient);
  }

 private:
  /// The row for one step length, and the sum of its cotangents.
  struct CachedRow {
    double step;
    CovarianceRow row;
    CovarianceRow bar;
  };

  /// Returns the cache entry for the length `step`, which it adds if necessary, or null if the cache is full.
  CachedRow* find_or_cache_row(double step) {
    constexpr std::size_t max_cache_size = 8;
    for (CachedRow& cached : cache_) {
      if (cached.step == step) return &cached;
    }
    if (cache_.size() == max_cache_size) return nullptr;
    cache_.push_back({step, CovarianceRow(rank()), CovarianceRow(rank())});
    integrate_mixture(mixture_, step, cache_.back().row);
    return &cache_.back();
  }

  Mixture mixture_;
  MixtureVjp vjp_;
  Grid grid_;
  std::vector<CachedRow> cache_;
  CovarianceRow scratch_{mixture_.rank()};
  Mixture mixture_bar_ = zeros_like(mixture_);
};

}  // namespace memsde::detail
