// Regenerates a block's noise one segment at a time, and backpropagates the increments' cotangents to the
// plan.
#pragma once

#include <algorithm>
#include <vector>

#include "memsde/solve/detail/noise_source.hpp"

namespace memsde::detail {

/// Stores the mutable part of each noise component's state before each of `steps` consecutive steps.
template <class Plan>
class StateTape {
  using V = Lanes<typename Plan::Scalar>;

 public:
  StateTape(const Plan& plan, Index component_count, Index steps) : component_count_(component_count) {
    for (Index component = 0; component < component_count; ++component) {
      const auto& component_plan = get_component_plan(plan, component);
      ranges_.push_back({get_constant_state_size(component_plan),
                         component_plan.state_size() - get_constant_state_size(component_plan)});
      max_range_size_ = std::max(max_range_size_, ranges_.back().size);
    }
    values_.resize(steps * component_count * max_range_size_);
  }

  /// Stores `state`, which is the state of `component` before the tape's step `k`.
  void save(Index k, Index component, const V* state) {
    std::copy_n(state + ranges_[component].first, ranges_[component].size, get_entry(k, component));
  }

  /// Copies what `save(k, component, ...)` stored back to `state`.
  void restore(Index k, Index component, V* state) {
    std::copy_n(get_entry(k, component), ranges_[component].size, state + ranges_[component].first);
  }

 private:
  /// The entries of one component's state that steps modify.
  struct StateRange {
    Index first;
    Index size;
  };

  V* get_entry(Index k, Index component) {
    return values_.data() + (k * component_count_ + component) * max_range_size_;
  }

  Index component_count_;
  Index max_range_size_ = 0;
  std::vector<StateRange> ranges_;
  std::vector<V> values_;  // [step][component][entry]
};

/// Draws the increments of a segment and backpropagates through them, for independent components.
template <class Plan>
class NoiseAdjoint {
  using V = Lanes<typename Plan::Scalar>;

 public:
  NoiseAdjoint(const Plan& plan, Index component_count, const SimulateOptions& options, Index segment_steps)
      : plan_(plan),
        source_(plan, component_count, options),
        component_count_(component_count),
        state_size_(plan.state_size()),
        segment_steps_(segment_steps),
        normals_(component_count * segment_steps),
        tape_(plan, component_count, segment_steps),
        state_bar_(component_count * state_size_) {}

  NoiseSource<Plan>& source() { return source_; }

  /// Resets the noise's state and its cotangent for the paths of `block`.
  void start(const Block& block) {
    source_.start(block);
    std::fill(state_bar_.begin(), state_bar_.end(), V(0));
  }

  /// Like `NoiseSource::draw`, but for a whole segment. Also stores the normals and the states that
  /// `backpropagate` needs.
  void draw_and_record(Index first, Index count, V* increments) {
    for (Index component = 0; component < component_count_; ++component) {
      V* const state = source_.state().data() + component * state_size_;
      V* const normals = normals_.data() + component * segment_steps_;
      source_.normals().draw(component, first, count, normals);
      for (Index k = 0; k < count; ++k) {
        tape_.save(k, component, state);
        increments[k * component_count_ + component] =
            get_component_plan(plan_, component).step(first + k, state, normals[k]);
      }
    }
  }

  /// Adds the contribution of `increments_bar[step][component]` to the plan's `cotangent`. Call it after the
  /// segment's `draw_and_record`, and for the segments from last to first.
  template <class Cotangent>
  void backpropagate(Index first, Index count, const V* increments_bar, Cotangent& cotangent) {
    for (Index component = 0; component < component_count_; ++component) {
      V* const state = source_.state().data() + component * state_size_;
      for (Index k = count - 1; k >= 0; --k) {
        tape_.restore(k, component, state);
        get_component_plan(plan_, component)
            .step_vjp(first + k, static_cast<const V*>(state), normals_[component * segment_steps_ + k],
                      increments_bar[k * component_count_ + component],
                      state_bar_.data() + component * state_size_,
                      get_component_cotangent(cotangent, component));
      }
    }
  }

 private:
  const Plan& plan_;
  NoiseSource<Plan> source_;
  Index component_count_;
  Index state_size_;
  Index segment_steps_;
  std::vector<V> normals_;  // [stream][step]
  StateTape<Plan> tape_;
  std::vector<V> state_bar_;
};

/// The specialisation for a plan that generates all components together.
template <JointPlan Plan>
class NoiseAdjoint<Plan> {
  using V = Lanes<typename Plan::Scalar>;

 public:
  NoiseAdjoint(const Plan& plan, Index component_count, const SimulateOptions& options, Index segment_steps)
      : plan_(plan),
        source_(plan, component_count, options),
        stride_(segment_steps),
        normals_(plan.streams() * segment_steps),
        tape_(segment_steps * plan.state_size()),
        state_bar_(plan.state_size()) {}

  NoiseSource<Plan>& source() { return source_; }

  void start(const Block& block) {
    std::fill(state_bar_.begin(), state_bar_.end(), V(0));
    source_.start(block);
  }

  void draw_and_record(Index first, Index count, V* increments) {
    std::vector<V>& state = source_.state();
    source_.draw_normals(first, count, normals_.data(), stride_);
    for (Index k = 0; k < count; ++k) {
      std::copy(state.begin(), state.end(), get_taped_state(k));
      plan_.advance(first + k, 1, state.data(), &normals_[k], stride_, increments + k * plan_.dimension());
    }
  }

  template <class Cotangent>
  void backpropagate(Index first, Index count, const V* increments_bar, Cotangent& cotangent) {
    for (Index k = count - 1; k >= 0; --k) {
      plan_.step_vjp(first + k, get_taped_state(k), &normals_[k], stride_,
                     increments_bar + k * plan_.dimension(), state_bar_.data(), cotangent);
    }
  }

 private:
  V* get_taped_state(Index k) { return tape_.data() + k * plan_.state_size(); }

  const Plan& plan_;
  NoiseSource<Plan> source_;
  Index stride_;
  std::vector<V> normals_;  // [stream][step]
  std::vector<V> tape_;
  std::vector<V> state_bar_;
};

/// Replaces `NoiseAdjoint` if the noise has no parameters, so that its plan needs no adjoint.
template <class Plan>
class NoiseReplay {
 public:
  NoiseReplay(const Plan& plan, Index component_count, const SimulateOptions& options, Index)
      : source_(plan, component_count, options), component_count_(component_count) {}

  NoiseSource<Plan>& source() { return source_; }
  void start(const Block& block) { source_.start(block); }

  /// Like `NoiseSource::draw`, but for a whole segment.
  void draw_and_record(Index first, Index count, Lanes<typename Plan::Scalar>* increments) {
    for (Index offset = 0; offset < count; offset += tile_steps)
      source_.draw(first + offset, std::min(tile_steps, count - offset),
                   increments + offset * component_count_);
  }

 private:
  NoiseSource<Plan> source_;
  Index component_count_;
};

}  // namespace memsde::detail
