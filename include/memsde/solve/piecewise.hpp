// A field that approximates a network of one variable by a piecewise cubic, which is much faster to evaluate.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "memsde/nn/mlp_batch.hpp"
#include "memsde/simd/rounding.hpp"
#include "memsde/solve/detail/cubic_pieces.hpp"

namespace memsde {

/// A field that approximates a trained network with one input and one output by cubic pieces. Outside the
/// pieces' range it evaluates the network. `Count` networks can share one partition, and one lookup.
template <std::size_t Count = 1>
class Piecewise {
 public:
  static constexpr Index max_piece_count = 65'536;

  /// Covers the inputs from `lower` to `upper`. The pieces are narrowed until the error at the extrema of the
  /// Chebyshev error polynomial is at most `tolerance` / 2, which leaves a margin for the points between
  /// them. The error is relative where the network's magnitude exceeds 1, and absolute elsewhere.
  Piecewise(std::array<Mlp, Count> networks, double lower, double upper, double tolerance = 1e-7)
      : networks_(std::move(networks)) {
    detail::require_finite("Piecewise: lower", lower);
    detail::require(upper - lower >= 1e-30 && upper - lower <= 1e30, "Piecewise: upper", upper,
                    "above lower, ", lower, ", by 1e-30 to 1e30");
    detail::require_positive("Piecewise: tolerance", tolerance);
    double max_frequency = 32 / (upper - lower);  // a wider piece could miss a first-layer unit's transition
    for (const Mlp& network : networks_) {
      detail::require(
          detail::is_smooth_scalar_function(network), "Piecewise: the network",
          detail::concat("a function from ", network.inputs(), " inputs to ", network.outputs(), " outputs",
                         network.inputs() == 1 && network.outputs() == 1 ? " with relu or a time_input" : ""),
          "a smooth function from 1 input to 1 output, without time_input or relu");
      detail::require_finite_parameters("Piecewise: the network's ", network);
      for (const double weight : network.weights(0))
        max_frequency = std::max(max_frequency, std::abs(weight) * network.options().input_scale);
    }
    for (double width = std::exp2(std::floor(-std::log2(max_frequency)));;) {
      detail::require((upper - lower) / width < max_piece_count && std::abs(lower) / width < 0x1p20,
                      "Piecewise: the range", detail::concat(lower, " to ", upper),
                      "short enough, and near enough to zero, for ", max_piece_count,
                      " pieces at the tolerance ", tolerance);
      pieces_ =
          std::make_shared<const detail::CubicPieces>(detail::fit_cubics(networks_, lower, upper, width));
      if (pieces_->error <= tolerance / 2) return;
      // The error falls with the fourth power of the width.
      width /= std::exp2(std::clamp(std::round(std::log2(2 * pieces_->error / tolerance) / 4), 1.0, 3.0));
    }
  }

  Piecewise(Mlp network, double lower, double upper, double tolerance = 1e-7)
      : Piecewise(std::array<Mlp, Count>{std::move(network)}, lower, upper, tolerance) {}

  /// The number of pieces.
  Index pieces() const { return pieces_->count; }
  /// The largest measured error, before the coefficients are rounded to float.
  double error() const { return pieces_->error; }

  /// Evaluates the pieces for one thread, with the interface of a `Field`.
  template <class V>
  class Evaluator {
    using T = V::Scalar;
    using Values = std::array<V, Count>;
    using TableOffsets = std::array<std::int32_t, V::size>;

   public:
    Evaluator(const Piecewise& field, bool with_gradient)
        : pieces_(field.pieces_),
          table_(std::get<std::vector<T>>(pieces_->coefficients).data()),
          pieces_per_unit_(1 / pieces_->width),
          first_(pieces_->first),
          end_(pieces_->first + static_cast<double>(pieces_->count)) {
      for (const Mlp& network : field.networks_) networks_.emplace_back(network, with_gradient);
    }

    /// Returns the value of each network at `x`.
    Values operator()(const V& x) {
      using detail::multiply_add;
      TableOffsets offsets;
      const Location location = locate(x, offsets);
      Values values;
      MEMSDE_UNROLL
      for (std::size_t n = 0; n < Count; ++n) {
        const std::array<V, 4> c = detail::gather_quads<V>(table_ + 4 * n, offsets);
        values[n] =
            multiply_add(multiply_add(c[3], location.fraction, c[2]), location.fraction * location.fraction,
                         multiply_add(c[1], location.fraction, c[0]));
      }
      if (detail::sum_lanes(where(location.is_inside, 0, 1)) == 0) return values;
      MEMSDE_UNROLL
      for (std::size_t n = 0; n < Count; ++n)
        values[n] = where(location.is_inside, values[n], evaluate_network(n, x));
      return values;
    }

    void evaluate(double, std::span<const V> x, std::span<V> out) {
      static_assert(Count == 1, "a Piecewise that is a drift or a diffusion must have exactly one network");
      out[0] = (*this)(x[0])[0];
    }

    /// Adds to `x_bar`. The networks' weights are not parameters of this field.
    void vjp(double, std::span<const V> x, std::span<const V> out_bar, std::span<V> x_bar, std::span<V>) {
      TableOffsets offsets;
      const Location location = locate(x[0], offsets);
      const std::array<V, 4> c = detail::gather_quads<V>(table_, offsets);
      V input_bar = out_bar[0] * pieces_per_unit_ *
                    (c[1] + location.fraction * (2 * c[2] + 3 * location.fraction * c[3]));
      if (detail::sum_lanes(where(location.is_inside, 0, 1)) != 0) {
        evaluate_network(0, x[0]);
        input_bar = where(location.is_inside, input_bar, *networks_[0].backpropagate(out_bar.data()));
      }
      x_bar[0] += input_bar;
    }

   private:
    struct Location {
      V::Mask is_inside;
      V fraction;  // the position within the piece, in [0, 1)
    };

    /// Locates each lane of `x`, and writes the table index of its coefficients to `offsets`.
    Location locate(const V& x, TableOffsets& offsets) const {
      const V position = x * pieces_per_unit_;
      const V piece_index = detail::floor_lanes(position);
      Location location{first_ <= position && position < end_, position - piece_index};
      std::array<T, V::size> piece_indices;
      where(location.is_inside, piece_index - first_, 0).store(piece_indices.data());
      MEMSDE_VECTORISE
      for (Index lane = 0; lane < V::size; ++lane)
        offsets[lane] = static_cast<std::int32_t>(piece_indices[lane]) * int{4 * Count};
      __asm__("" : "+m"(offsets));  // forces a spill: loads are cheaper than lane extractions
      return location;
    }

    // NOLINTNEXTLINE(performance-unnecessary-value-param): a reference would force the caller's x into memory
    [[gnu::noinline]] V evaluate_network(std::size_t index, V x) {
      *networks_[index].inputs() = x;
      return *networks_[index].forward();
    }

    std::shared_ptr<const detail::CubicPieces> pieces_;
    const T* table_;
    V pieces_per_unit_;
    V first_;
    V end_;
    std::vector<detail::MlpEvaluator<V>> networks_;
  };

 private:
  std::array<Mlp, Count> networks_;
  std::shared_ptr<const detail::CubicPieces> pieces_;
};

}  // namespace memsde
