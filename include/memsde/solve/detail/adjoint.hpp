// The backward pass: backpropagates a loss through the steps and the noise of each block of paths.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <type_traits>
#include <vector>

#include "memsde/solve/detail/noise_adjoint.hpp"
#include "memsde/solve/fields/system.hpp"
#include "memsde/solve/observers/paths.hpp"

namespace memsde::detail {

/// Returns a zero cotangent of the noise's plan, or an empty table if the noise has no parameters.
template <class Problem>
auto make_zero_noise_cotangent(const Problem& problem) {
  if constexpr (Learnable<decltype(problem.model.noise)>) {
    return problem.plan.zero_cotangent();
  } else {
    return Table<double>::zeros(0, 0, true);
  }
}

/// The cotangents summed over the paths of one task, or of the whole run.
template <class Problem>
struct Adjoints {
  Eigen::VectorXd fields;   ///< The parameters of the drift, then those of the diffusion.
  Eigen::VectorXd initial;  ///< The initial state.
  decltype(make_zero_noise_cotangent(std::declval<const Problem&>())) noise;  ///< The plan.

  explicit Adjoints(const Problem& problem)
      : fields(Eigen::VectorXd::Zero(field_parameter_count(problem.model))),
        initial(Eigen::VectorXd::Zero(problem.run.dimension)),
        noise(make_zero_noise_cotangent(problem)) {}

  /// Adds the sums of `other` to these, and sets those of `other` to zero.
  void merge_and_clear(Adjoints& other) {
    add_and_clear_sums(fields, other.fields);
    add_and_clear_sums(initial, other.initial);
    add_and_clear_sums(noise, other.noise);
  }
};

/// An executor's worker that accumulates the `Adjoints` of a task's paths, with checkpointing.
///
/// A forward sweep saves a checkpoint at the start of each segment of about √steps steps. Then each segment,
/// from last to first, is replayed and backpropagated. The states are read from `paths` if it has every grid
/// time, and are recomputed otherwise.
template <class Problem>
class BackwardWorker {
  using T = Problem::T;
  using V = Problem::V;
  static constexpr bool learns_noise = Learnable<decltype(std::declval<Problem>().model.noise)>;

 public:
  /// `paths_bar` is the loss's derivative at the output times. All arguments must outlive the worker.
  BackwardWorker(const Problem& problem, const Paths<T>& paths, const Paths<T>& paths_bar)
      : problem_(problem),
        paths_(paths),
        paths_bar_(paths_bar),
        system_(problem.model, problem.run.dimension, true),
        dimension_(problem.run.dimension),
        noise_dimension_(system_.noise_dimension()),
        segment_steps_(round_up(static_cast<Index>(std::sqrt(problem.steps())) + 1, tile_steps)),
        noise_(problem.plan, noise_dimension_, problem.options, segment_steps_),
        adjoints_(problem),
        checkpoint_size_(dimension_ + count_mutable_noise_state()),
        checkpoints_(divide_ceil(problem.steps(), segment_steps_) * checkpoint_size_),
        increments_(segment_steps_ * noise_dimension_),
        increments_bar_(segment_steps_ * noise_dimension_),
        states_((segment_steps_ + 1) * dimension_),
        states_bar_((segment_steps_ + 1) * dimension_),
        boundary_state_bar_(dimension_) {}

  Adjoints<Problem>& adjoints() { return adjoints_; }

  /// Calls `visit` with a span of each array of `adjoints()`, for serialisation.
  void share(Index, auto&& visit) {
    visit_result_arrays(visit, adjoints_.fields, adjoints_.initial, adjoints_.noise);
  }

  /// Adds the cotangents of the paths of `task` to `adjoints()`.
  void operator()(Index task) {
    problem_.blocks().for_each_block(task, [this](const Block& block) {
      block_ = block;
      noise_.start(block);
      system_.set_active_lanes(block.live);
      save_checkpoints();
      load_cotangents(problem_.steps(), 1, boundary_state_bar_.data());
      for (Index segment = divide_ceil(problem_.steps(), segment_steps_) - 1; segment >= 0; --segment)
        backpropagate_segment(segment);
      for (Index i = 0; i < dimension_; ++i) adjoints_.initial[i] += sum_lanes(boundary_state_bar_[i]);
    });
    system_.collect_gradient(adjoints_.fields.data());
  }

 private:
  bool has_stored_states() const { return paths_.times.is_all(); }

  /// Returns the number of noise state entries that a checkpoint must hold.
  Index count_mutable_noise_state() {
    Index size = 0;
    noise_.source().for_each_mutable_state([&size](std::span<V> part) { size += std::ssize(part); });
    return size;
  }

  /// Runs the current block forwards up to the last segment, and fills `checkpoints_`.
  void save_checkpoints() {
    std::copy(problem_.initial.begin(), problem_.initial.end(), states_.begin());
    for (Index first = 0; first < problem_.steps(); first += tile_steps) {
      if (first % segment_steps_ == 0) {
        V* next =
            std::copy_n(states_.data(), dimension_, &checkpoints_[first / segment_steps_ * checkpoint_size_]);
        noise_.source().for_each_mutable_state(
            [&next](std::span<V> part) { next = std::copy(part.begin(), part.end(), next); });
        if (first + segment_steps_ >= problem_.steps()) return;
      }
      if (has_stored_states() && checkpoint_size_ == dimension_) continue;  // the noise has no state
      noise_.source().draw(first, tile_steps, increments_.data());
      if (has_stored_states()) continue;
      problem_.advance(system_, block_, first, tile_steps, increments_.data(), states_.data());
      std::copy_n(states_.data() + tile_steps * dimension_, dimension_, states_.data());
    }
  }

  /// Restores the checkpoint of `segment`, and fills `increments_` and `states_` for its `count` steps, which
  /// start at step `first`.
  void replay_segment(Index segment, Index first, Index count) {
    const V* const checkpoint = checkpoints_.data() + segment * checkpoint_size_;
    noise_.source().for_each_mutable_state([next = checkpoint + dimension_](std::span<V> part) mutable {
      std::copy_n(next, part.size(), part.begin());
      next += part.size();
    });
    noise_.draw_and_record(first, count, increments_.data());
    if (has_stored_states()) {
      transpose_rows_to_lanes(&paths_.values(block_.first, first * dimension_), paths_.values.cols(),
                              block_.live, count * dimension_, states_.data());
    } else {
      std::copy_n(checkpoint, dimension_, states_.data());
      problem_.advance(system_, block_, first, count, increments_.data(), states_.data());
    }
  }

  /// Takes `boundary_state_bar_` from the end of `segment` to its start, and accumulates parameter gradients.
  void backpropagate_segment(Index segment) {
    const Index first = segment * segment_steps_;
    const Index count = std::min(segment_steps_, problem_.steps() - first);
    replay_segment(segment, first, count);
    load_cotangents(first, count, states_bar_.data());
    std::copy(boundary_state_bar_.begin(), boundary_state_bar_.end(),
              states_bar_.data() + count * dimension_);
    std::fill(increments_bar_.begin(), increments_bar_.end(), V(0));
    problem_.advance_vjp(system_, first, count, increments_.data(), states_.data(), increments_bar_.data(),
                         states_bar_.data());
    std::copy_n(states_bar_.data(), dimension_, boundary_state_bar_.data());
    if constexpr (learns_noise) noise_.backpropagate(first, count, increments_bar_.data(), adjoints_.noise);
  }

  /// Copies the cotangents of `count` output times from `paths_bar_` to the active lanes of `lanes`.
  void copy_cotangents(Index first_output, Index count, V* lanes) const {
    transpose(&paths_bar_.values(block_.first, first_output * dimension_), paths_bar_.values.cols(),
              block_.live, count * dimension_, lanes->data(), V::size);
  }

  /// Writes the loss's derivatives at the `count` grid times from index `first` on to `lanes`. They are zero
  /// in inactive lanes and at times that are not output times.
  void load_cotangents(Index first, Index count, V* lanes) const {
    const OutputTimes& times = problem_.run.times;
    std::fill_n(lanes, count * dimension_, V(0));
    if (times.is_all()) return copy_cotangents(first, count, lanes);
    for (Index i = times.count_before(first); i < times.count_before(first + count); ++i) {
      copy_cotangents(i, 1, lanes + (times.grid_index(i) - first) * dimension_);
    }
  }

  const Problem& problem_;
  const Paths<T>& paths_;
  const Paths<T>& paths_bar_;
  Problem::Fields system_;
  Index dimension_;
  Index noise_dimension_;
  Index segment_steps_;
  std::conditional_t<learns_noise, NoiseAdjoint<typename Problem::Plan>, NoiseReplay<typename Problem::Plan>>
      noise_;
  Adjoints<Problem> adjoints_;
  Index checkpoint_size_;
  std::vector<V> checkpoints_;  // for each segment: the state, then the noise's mutable state
  std::vector<V> increments_;
  std::vector<V> increments_bar_;
  std::vector<V> states_;
  std::vector<V> states_bar_;
  std::vector<V> boundary_state_bar_;  // the state's cotangent between two segments
  Block block_{};
};

}  // namespace memsde::detail
