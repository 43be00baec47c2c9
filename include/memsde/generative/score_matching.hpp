// The denoising score-matching loss of a batch, and its gradient.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "memsde/exec/blocks.hpp"
#include "memsde/exec/threads.hpp"
#include "memsde/generative/velocity.hpp"

namespace memsde {

/// Options of `score_matching`.
struct ScoreMatchingOptions {
  /// The number of samples in each iteration. Threads divide it in blocks of two vector registers.
  Index batch = 128;
  std::uint64_t seed = 0;
  /// 0 for all cores. The results do not depend on it.
  Index threads = 0;
};

/// An objective for `train` and `check_gradient`: the mean squared error of the velocity, which is score
/// matching with the weight (noise / signal)². Rows are drawn with replacement, and times uniformly from the
/// process's `first_time()` to 1.
///
/// It refers to the data, which must outlive it. It accepts only models of one shape, and is not thread-safe.
template <std::floating_point T, ScoreNetwork Network, SampleRows Data>
class ScoreMatching {
  using V = Lanes<T>;
  using Model = ScoreModel<Network>;

 public:
  ScoreMatching(const Model& model, const Data& data, const ScoreMatchingOptions& options)
      : data_(data), options_(options), parameter_count_(parameter_count(model)) {
    detail::require_between("batch", options.batch, 1, limits::batch);
    model.validate();
    model.coding.validate_data(data);
  }

  /// Returns the loss of one batch and its gradient. The batch depends only on the seed and `iteration`.
  Gradient operator()(const Model& model, Index iteration = 0) {
    detail::require(parameter_count(model) == parameter_count_ && model.dimension() == data_.cols(),
                    "score matching: the model's number of parameters", parameter_count(model),
                    "that of the model passed to score_matching, ", parameter_count_);
    detail::require_between("score matching: iteration", iteration, 0, limits::steps);
    // For an MLP, merging a task's gradient costs more than one block, so a task has several blocks.
    const Index min_blocks_per_task =
        std::same_as<Network, Mlp> ? std::clamp<Index>(options_.batch / (4 * V::size), 2, 16) : 1;
    const detail::BlockPartition blocks(options_.batch, V::size, min_blocks_per_task);
    Gradient total{.parameters = Eigen::VectorXd::Zero(parameter_count_)};
    std::mutex mutex;
    std::size_t active_worker_count = 0;
    const auto acquire_worker = [&] {
      std::unique_lock lock(mutex);
      const bool is_new = active_worker_count == workers_.size();
      if (is_new) workers_.emplace_back(model);
      Worker& worker = workers_[active_worker_count++];
      lock.unlock();
      if (!is_new) worker.velocity.evaluator().load(model.score);
      return Task{*this, model, blocks, iteration, worker};
    };
    Threads{}.run({blocks.tasks(), options_.threads}, acquire_worker, [&total](Task& task) {
      total.value += std::exchange(task.loss, 0.0);
      task.worker.velocity.evaluator().collect_gradient(total.parameters.data());
    });
    return total;
  }

 private:
  /// One thread's workspace. It is reused between calls, because that of a convolutional network is slow to
  /// allocate.
  struct Worker {
    detail::NetworkVelocity<Network, V> velocity;
    std::vector<V> states;
    std::vector<V> targets;

    explicit Worker(const Model& model)
        : velocity(model.score, true),
          states(detail::round_up(model.dimension(), detail::steps_per_counter)),
          targets(states.size()) {}
  };

  /// The callable that the executor runs on one thread. It accumulates `loss` until that is merged.
  struct Task {
    const ScoreMatching& objective;
    const Model& model;
    const detail::BlockPartition& blocks;
    Index iteration;
    Worker& worker;
    double loss = 0;

    void operator()(Index task) {
      blocks.for_each_block(task, [this](const Block& block) {
        loss += objective.process_block(model, iteration, block, worker);
      });
    }
  };

  /// Draws a data row for each lane of `block` into `rows`, and returns a noise level for each lane. Times
  /// are stratified over the batch, which reduces the variance of the gradient.
  detail::NoiseLevel<V> draw_rows_and_levels(const ForwardProcess& process, Index iteration,
                                             const Block& block, std::array<Index, V::size>& rows) const {
    std::array<Lanes<double, 2 * V::size / Lanes<double>::size>, detail::steps_per_counter> uniforms;
    Normals(options_.seed, 0, StreamPurpose::batch)
        .draw_uniforms_across_paths(iteration * options_.batch + block.first, block.live, 2, uniforms.data());
    const double first_time = process.first_time();
    V decay;
    for (Index lane = 0; lane < V::size; ++lane) {
      rows[lane] = static_cast<Index>(uniforms[0].data()[lane] * static_cast<double>(data_.rows()));
      const double batch_position =
          static_cast<double>(block.first + std::min(lane, block.live - 1)) + uniforms[1].data()[lane];
      decay.data()[lane] = static_cast<T>(
          process.decay(std::lerp(first_time, 1.0, batch_position / static_cast<double>(options_.batch))));
    }
    const V signal = exp(-0.5 * decay);
    // This form of the noise avoids the cancellation in 1 − signal².
    return {signal, sqrt(tanh(0.5 * decay) * (1 + signal * signal))};
  }

  /// Returns the contribution of `block` to the loss, and accumulates its gradient in the network evaluator
  /// of `worker`.
  double process_block(const Model& model, Index iteration, const Block& block, Worker& worker) const {
    const Index dimension = model.dimension();
    const Index first_sample = iteration * options_.batch + block.first;
    V* const states = worker.states.data();
    V* const targets = worker.targets.data();
    std::array<Index, V::size> rows;
    const detail::NoiseLevel<V> level = draw_rows_and_levels(model.process, iteration, block, rows);
    if (model.coding.levels > 0)
      Normals(options_.seed, 1, StreamPurpose::batch)
          .draw_uniforms_across_paths(first_sample, block.live, dimension, states);
    model.coding.template encode<V>(data_, rows, states);
    Normals(options_.seed, 2, StreamPurpose::batch)
        .draw_across_paths(first_sample, block.live, 0, dimension, targets);
    for (Index j = 0; j < dimension; ++j) {
      const V clean = states[j];
      states[j] = level.signal * clean + level.noise * targets[j];
      targets[j] = level.signal * targets[j] - level.noise * clean;
    }

    const V* const velocity = worker.velocity(level, states);
    const double element_weight = 1 / static_cast<double>(options_.batch * dimension);
    const V weight = detail::gather_cotangents<V>(&element_weight, 0, block.live);
    V squared_error = 0;
    for (Index j = 0; j < dimension; ++j) {
      const V error = velocity[j] - targets[j];
      squared_error += error * error;
      targets[j] = 2 * weight * error;  // reused for the cotangent of the velocity
    }
    worker.velocity.evaluator().backward(targets);
    return detail::sum_lanes(weight * squared_error);
  }

  const Data& data_;
  ScoreMatchingOptions options_;
  Index parameter_count_;
  std::deque<Worker> workers_;  ///< A deque, so that adding a worker does not move the others.
};

/// Returns the score-matching objective for `model` and `data`. The network runs in the precision `T`.
template <std::floating_point T = float, ScoreNetwork Network, SampleRows Data>
ScoreMatching<T, Network, Data> score_matching(const ScoreModel<Network>& model, const Data& data,
                                               const ScoreMatchingOptions& options = {}) {
  return {model, data, options};
}

/// Deleted, because the objective would refer to a destroyed temporary.
template <std::floating_point T = float, ScoreNetwork Network, SampleRows Data>
void score_matching(const ScoreModel<Network>&, const Data&&, const ScoreMatchingOptions& = {}) = delete;

}  // namespace memsde
