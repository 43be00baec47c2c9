// A tape for reverse-mode differentiation: one backward pass gives the derivatives in all inputs.
#pragma once

#include <array>
#include <list>

#include "memsde/autodiff/dual.hpp"

namespace memsde::detail {

/// Records the additions of tangents during one evaluation of a function. Every other operation only scales a
/// tangent's weight, and needs no node.
///
/// Call `start`, give each input its tangent from `input`, evaluate the function, call `accumulate_cotangent`
/// on each output's tangent, and then call `backpropagate`.
template <class V>
class Tape {
 public:
  /// `weight` times the differential of an input or of a sum node, whose cotangent accumulates in `*bar`. For
  /// a constant, `bar` is null.
  struct Tangent {
    V weight = 0;
    V* bar = nullptr;
    Tape* tape = nullptr;
    bool is_sum = false;

    /// Adds `weight` · `cotangent` to `*bar`.
    MEMSDE_INLINE void accumulate_cotangent(const V& cotangent) const {
      if (bar != nullptr) *bar += multiply_weight(cotangent);
    }

    /// Returns the derivative with respect to the input whose cotangent is `input_bar`. Call
    /// `propagate_tangents` for that input first.
    V get_derivative(const V& input_bar) const {
      if (is_sum) return multiply_weight(*bar);
      return bar == &input_bar ? weight : V(0);
    }

    friend MEMSDE_INLINE Tangent operator+(const Tangent& a, const Tangent& b) {
      if (a.bar == nullptr) return b;
      if (b.bar == nullptr) return a;
      return a.bar == b.bar ? a.with_weight(a.weight + b.weight) : a.record_sum(b);
    }
    friend MEMSDE_INLINE Tangent operator-(const Tangent& a) { return a.with_weight(-a.weight); }
    friend MEMSDE_INLINE Tangent operator*(const Tangent& a, const V& factor) {
      return a.with_weight(a.weight * factor);
    }
    friend MEMSDE_INLINE Tangent operator/(const Tangent& a, const V& divisor) {
      return a.with_weight(a.weight / divisor);
    }
    friend MEMSDE_INLINE Tangent scale_tangent(const Tangent& a, const V& derivative) {
      return a.with_weight(scale_tangent(a.weight, derivative)).flag_ill_conditioning();
    }
    friend MEMSDE_INLINE Tangent select_tangent(const V::Mask& mask, const Tangent& if_true,
                                                const Tangent& if_false) {
      return if_true.with_weight(mask.choose(if_true.weight, 0)) +
             if_false.with_weight(mask.choose(0, if_false.weight));
    }

    /// Returns `weight` · `factor`. It is zero if either is zero, even if the other is an infinity or a NaN
    /// from a branch that was not selected.
    MEMSDE_INLINE V multiply_weight(const V& factor) const {
      return where(abs(factor) <= 0, 0, scale_tangent(weight, factor));
    }

    /// Marks the tape as ill-conditioned if this is a sum with a very large weight in any lane. Returns
    /// `*this`.
    MEMSDE_INLINE Tangent flag_ill_conditioning() const {
      constexpr double max_weight = sizeof(typename V::Scalar) == sizeof(float) ? 1e3 : 1e7;
      if (is_sum && sum_lanes(where(abs(weight) > max_weight, 1, 0)) > 0) tape->is_ill_conditioned_ = true;
      return *this;
    }

    /// Records the sum of this tangent and `other` as a new node.
    MEMSDE_INLINE Tangent record_sum(const Tangent& other) const { return tape->record_node(*this, other); }
    /// Returns a reference to the same node with the weight `other_weight`.
    MEMSDE_INLINE Tangent with_weight(const V& other_weight) const {
      return {other_weight, bar, tape, is_sum};
    }
  };

  /// Begins a new evaluation, reusing the allocated nodes.
  void start() {
    next_node_ = nodes_.begin();
    is_ill_conditioned_ = false;
  }

  /// Whether a sum was scaled by a very large derivative, such as that of a root near zero. The sum's terms
  /// may cancel, as in max(x, k) − k, but in reverse mode they do so only after that factor has absorbed all
  /// other contributions in rounding. Use `propagate_tangents` instead of `backpropagate` in that case.
  bool is_ill_conditioned() const { return is_ill_conditioned_; }

  /// Returns the tangent of an input. `backpropagate` adds the input's cotangent to `bar`.
  MEMSDE_INLINE Tangent input(V& bar) { return {1, &bar, this}; }

  /// Propagates the cotangents of the sum nodes to the inputs. Call `accumulate_cotangent` on each output's
  /// tangent first.
  MEMSDE_INLINE void backpropagate() {
    for (auto node = next_node_; node != nodes_.begin();) {
      --node;
      for (const Tangent& term : node->terms) term.accumulate_cotangent(node->bar);
    }
  }

  /// Forward mode: stores in each node's `bar` its derivative with respect to the input whose cotangent is
  /// `input_bar`.
  [[gnu::noinline]] void propagate_tangents(const V& input_bar) {
    for (auto node = nodes_.begin(); node != next_node_; ++node)
      node->bar = node->terms[0].get_derivative(input_bar) + node->terms[1].get_derivative(input_bar);
  }

 private:
  /// The sum of two tangents, and its cotangent.
  struct SumNode {
    V bar;
    std::array<Tangent, 2> terms;
  };

  /// Stores `a + b` in the next node and returns that node's tangent.
  MEMSDE_INLINE Tangent record_node(const Tangent& a, const Tangent& b) {
    if (next_node_ == nodes_.end()) append_node();
    SumNode& node = *next_node_++;
    node.bar = 0;
    node.terms[0] = a;
    node.terms[1] = b;
    return {1, &node.bar, this, true};
  }

  [[gnu::noinline, gnu::cold]] void append_node() { next_node_ = nodes_.emplace(nodes_.end()); }

  std::list<SumNode> nodes_;  // a list, because tangents point into the nodes
  std::list<SumNode>::iterator next_node_;
  bool is_ill_conditioned_ = false;
};

}  // namespace memsde::detail
