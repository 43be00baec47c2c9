// Generates the noise increments of a block of paths, one tile of steps at a time.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "memsde/exec/blocks.hpp"
#include "memsde/noise/plan.hpp"
#include "memsde/random/sampling.hpp"
#include "memsde/solve/options.hpp"

namespace memsde::detail {

/// The number of steps that pass through each stage (normals, noise, stepper, observer) together. Their data
/// fit in the L1 cache.
inline constexpr Index tile_steps = 64;

/// Generates one thread's increments, with one path in each lane. After `start`, the calls of `draw` must
/// cover consecutive steps, and each must begin at a multiple of 4.
template <class Plan>
class NoiseSource {
  using T = Plan::Scalar;
  using V = Lanes<T>;

 public:
  NoiseSource(const Plan& plan, Index component_count, const SimulateOptions& options)
      : plan_(plan),
        component_count_(component_count),
        state_size_(plan.state_size()),
        first_path_(options.first_path),
        normal_source_(options.sampling, plan.grid(), component_count, options.seed),
        state_(component_count * state_size_),
        normals_(tile_steps),
        increments_(tile_steps) {
    require_component_count(plan, component_count);
  }

  /// Initialises the state of each component for the paths of `block`.
  void start(const Block& block) {
    normal_source_.start(first_path_ + block.first, block.live);
    std::fill(state_.begin(), state_.end(), V(0));
    for (Index component = 0; component < component_count_; ++component) {
      const auto& plan = get_component_plan(plan_, component);
      V* const state = state_.data() + component * state_size_;
      for (Index first = 0; first < drawn_size(plan); first += tile_steps) {
        const Index count = std::min(tile_steps, drawn_size(plan) - first);
        normal_source_.draw(component, first, count, normals_.data(), StreamPurpose::noise_start);
        std::copy_n(normals_.data(), count, state + first);
      }
      initialise_plan_state(plan, state, block.live);
    }
  }

  std::vector<V>& state() { return state_; }

  /// Calls `visit` with a span of each part of the state that steps modify. Checkpoints store these.
  void for_each_mutable_state(auto visit) {
    for (Index component = 0; component < component_count_; ++component) {
      const auto& plan = get_component_plan(plan_, component);
      visit(std::span(state_).subspan(component * state_size_ + get_constant_state_size(plan),
                                      plan.state_size() - get_constant_state_size(plan)));
    }
  }

  /// Writes `increments[step][component]` for `count` ≤ `tile_steps` steps from step `first` on.
  void draw(Index first, Index count, V* increments) {
    for (Index component = 0; component < component_count_; ++component) {
      const auto& plan = get_component_plan(plan_, component);
      V* const out = component_count_ == 1 ? increments : increments_.data();
      V* const state = state_.data() + component * state_size_;
      normal_source_.draw(component, first, count, normals_.data());
      if constexpr (requires { plan.advance(first, count, state, normals_.data(), out); }) {
        plan.advance(first, count, state, normals_.data(), out);
      } else {
        for (Index k = 0; k < count; ++k) out[k] = plan.step(first + k, state, normals_[k]);
      }
      for (Index k = 0; component_count_ > 1 && k < count; ++k)
        increments[k * component_count_ + component] = out[k];
    }
  }

  const BlockNormals<T>& normals() const { return normal_source_; }

 private:
  const Plan& plan_;
  Index component_count_;
  Index state_size_;
  Index first_path_;
  BlockNormals<T> normal_source_;
  std::vector<V> state_;
  std::vector<V> normals_;
  std::vector<V> increments_;
};

/// The specialisation for a plan that generates all components together.
template <JointPlan Plan>
class NoiseSource<Plan> {
  using T = Plan::Scalar;
  using V = Lanes<T>;

 public:
  NoiseSource(const Plan& plan, Index component_count, const SimulateOptions& options)
      : plan_(plan),
        first_path_(options.first_path),
        normal_source_(options.sampling, plan.grid(), plan.streams(), options.seed),
        state_(plan.state_size()),
        normals_(plan.streams() * tile_steps) {
    require_component_count(plan, component_count);
  }

  void start(const Block& block) {
    normal_source_.start(first_path_ + block.first, block.live);
    std::fill(state_.begin(), state_.end(), V(0));
  }

  std::vector<V>& state() { return state_; }
  void for_each_mutable_state(auto visit) { visit(std::span(state_)); }

  void draw(Index first, Index count, V* increments) {
    draw_normals(first, count, normals_.data(), tile_steps);
    plan_.advance(first, count, state_.data(), normals_.data(), tile_steps, increments);
  }

  /// Writes `normals[stream · stride + step]` for `count` steps from step `first` on.
  void draw_normals(Index first, Index count, V* normals, Index stride) const {
    for (Index i = 0; i < plan_.streams(); ++i) normal_source_.draw(i, first, count, normals + i * stride);
  }

 private:
  const Plan& plan_;
  Index first_path_;
  BlockNormals<T> normal_source_;
  std::vector<V> state_;
  std::vector<V> normals_;
};

/// A plan that can generate one path with the SIMD lanes running along that path.
template <class Plan, class T = Plan::Scalar>
concept SinglePathPlan =
    requires(const Plan& plan, Index k, T* values) { plan.advance_path(k, k, values, values, values); };

/// Returns whether `block` has so few paths that generating them one by one is faster. This is possible only
/// for independent sampling.
template <class Plan>
bool prefers_single_paths(const Block& block, const SimulateOptions& options) {
  return SinglePathPlan<Plan> && options.sampling.group() == 1 &&
         block.live <= max_single_path_count<Lanes<typename Plan::Scalar>>;
}

/// Generates the same increments as `NoiseSource` for one component of one path, vectorised along the path.
template <class Plan>
class SinglePathNoiseSource {
  using T = Plan::Scalar;

 public:
  /// The number of steps that are generated at once.
  static constexpr Index chunk_steps = 2048;

  SinglePathNoiseSource(const Plan& plan, const SimulateOptions& options, Index path, Index component)
      : plan_(plan),
        normal_source_(options.seed, component),
        path_(options.first_path + path),
        state_(plan.state_size() + Lanes<T>::size),
        normals_(std::min(chunk_steps, round_up(plan.grid().steps(), tile_steps))),
        increments_(normals_.size()) {
    if constexpr (SinglePathPlan<Plan>) {
      Normals(options.seed, component, StreamPurpose::noise_start)
          .draw_along_path(path_, 0, drawn_size(plan), state_.data());
      initialise_plan_state(plan, state_.data(), 1);
    }
  }

  /// Returns the increments from step `first` to the end of its chunk. The calls must cover consecutive
  /// steps.
  const T* get_increments(Index first) {
    if constexpr (SinglePathPlan<Plan>) {
      if (first % chunk_steps == 0) {
        const Index count = std::min(chunk_steps, plan_.grid().steps() - first);
        normal_source_.draw_along_path(path_, first, count, normals_.data());
        plan_.advance_path(first, count, state_.data(), normals_.data(), increments_.data());
      }
    }
    return increments_.data() + first % chunk_steps;
  }

 private:
  const Plan& plan_;
  Normals normal_source_;
  Index path_;
  std::vector<T> state_;
  std::vector<T> normals_;
  std::vector<T> increments_;
};

/// Has the `start` and `draw` of `NoiseSource`, but selects the faster of `NoiseSource` and
/// `SinglePathNoiseSource` for each block. It supports no checkpoints, so it serves forward passes only.
template <class Plan>
class AdaptiveNoiseSource {
  using V = Lanes<typename Plan::Scalar>;

 public:
  AdaptiveNoiseSource(const Plan& plan, Index component_count, const SimulateOptions& options)
      : plan_(plan), options_(options), component_count_(component_count) {
    require_component_count(plan, component_count);
  }

  void start(const Block& block) {
    path_sources_.clear();
    if (!prefers_single_paths<Plan>(block, options_)) {
      if (!block_source_) block_source_.emplace(plan_, component_count_, options_);
      return block_source_->start(block);
    }
    for (Index lane = block.live - 1; lane >= 0; --lane) {
      for (Index component = 0; component < component_count_; ++component) {
        path_sources_.emplace_back(plan_, options_, block.first + lane, component);
      }
    }
  }

  void draw(Index first, Index count, V* increments) {
    if (path_sources_.empty()) return block_source_->draw(first, count, increments);
    const Index last_lane = std::ssize(path_sources_) / component_count_ - 1;
    for (Index i = 0; i < std::ssize(path_sources_); ++i) {
      const auto* const values = path_sources_[i].get_increments(first);
      const Index lane = last_lane - i / component_count_;
      V* const out = increments + i % component_count_;
      if (lane == last_lane) {
        for (Index k = 0; k < count; ++k) out[k * component_count_] = values[k];
      } else {
        for (Index k = 0; k < count; ++k) out[k * component_count_].data()[lane] = values[k];
      }
    }
  }

 private:
  const Plan& plan_;
  const SimulateOptions& options_;
  Index component_count_;
  std::optional<NoiseSource<Plan>> block_source_;  // constructed on demand, because its state can be large
  /// `[lane][component]`, with the last active lane first, because it also fills the inactive lanes.
  std::vector<SinglePathNoiseSource<Plan>> path_sources_;
};

}  // namespace memsde::detail
