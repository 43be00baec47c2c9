// The concepts by which a noise defines its recursion table, and `open_table`, which streams that table.
#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "memsde/core/parameters.hpp"
#include "memsde/recursion/factorisation.hpp"

namespace memsde {

/// A noise that writes its table directly: `fill(grid, first, rows)` writes the steps from `first` on. A
/// learnable one also has `fill_vjp(grid, first, rows_bar, gradient)`, which adds to `gradient`.
template <class Noise>
concept TableNoise = requires(const Noise& noise, const Grid& grid, Index first, Table<double>& rows) {
  { noise.rank() } -> std::convertible_to<Index>;
  noise.fill(grid, first, rows);
};

/// A noise that returns its covariance as a `Mixture`, which the library factorises. A learnable one also has
/// `mixture_vjp(grid, mixture_bar, gradient)`, which adds to `gradient`.
template <class Noise>
concept MixtureNoise = requires(const Noise& noise, const Grid& grid) {
  { noise.mixture(grid) } -> std::same_as<Mixture>;
};

/// A noise whose `table_source(grid)` returns a `detail::TableSource`.
template <class Noise>
concept SourceNoise = requires(const Noise& noise, const Grid& grid) { noise.table_source(grid); };

/// A noise whose member `choice` is a `std::variant` of noises, selected at run time.
template <class Noise>
concept NoiseVariant = requires(const Noise& noise) { noise.choice.index(); };

/// Any noise that the recursion generates. These noises have an exact likelihood.
template <class Noise>
concept RecursiveNoise =
    TableNoise<Noise> || MixtureNoise<Noise> || SourceNoise<Noise> || NoiseVariant<Noise>;

namespace detail {

/// Adapts a `TableNoise` to `TableSource`. The noise must outlive it.
template <TableNoise Noise>
class DirectSource final : public TableSource {
 public:
  DirectSource(const Noise& noise, Grid grid)
      : noise_(noise), grid_(std::move(grid)), gradient_(parameter_count(noise)) {}

  Shape shape() const override { return {noise_.rank(), false, 1024}; }

  void fill(Index first, Table<double>& rows, Eigen::ArrayXd&, bool) override {
    noise_.fill(grid_, first, rows);
  }

  void fill_vjp(Index first, const Table<double>&, const Table<double>& rows_bar) override {
    if constexpr (Learnable<Noise>) noise_.fill_vjp(grid_, first, rows_bar, std::span(gradient_));
  }

  void collect_gradient(std::span<double> gradient) override {
    for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] += gradient_[i];
  }

 private:
  const Noise& noise_;
  Grid grid_;
  std::vector<double> gradient_;
};

/// Returns the covariance rows of `noise` on `grid`. They refer to `noise`, which must outlive them.
template <MixtureNoise Noise>
std::unique_ptr<CovarianceRows> make_mixture_rows(const Noise& noise, const Grid& grid) {
  const auto vjp = [&, grid]([[maybe_unused]] const Mixture& bar,
                             [[maybe_unused]] std::span<double> gradient) {
    if constexpr (Learnable<Noise>) noise.mixture_vjp(grid, bar, gradient);
  };
  return std::make_unique<MixtureRows>(noise.mixture(grid), vjp, grid);
}

/// Returns a stream of the table of `noise` on `grid`. It refers to `noise`, which must outlive it.
template <RecursiveNoise Noise>
TableStream open_table(const Noise& noise, const Grid& grid) {
  if constexpr (NoiseVariant<Noise>) {
    return visit([&grid](const auto& alternative) { return open_table(alternative, grid); }, noise.choice);
  } else if constexpr (SourceNoise<Noise>) {
    return {noise.table_source(grid), grid.steps()};
  } else if constexpr (TableNoise<Noise>) {
    return {std::make_unique<DirectSource<Noise>>(noise, grid), grid.steps()};
  } else {
    return factorise_covariance(make_mixture_rows(noise, grid), grid.steps());
  }
}

}  // namespace detail
}  // namespace memsde
