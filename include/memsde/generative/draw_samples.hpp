// Draws new samples from a score model.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "memsde/exec/blocks.hpp"
#include "memsde/exec/threads.hpp"
#include "memsde/generative/flow.hpp"
#include "memsde/solve/steppers/runge_kutta.hpp"

namespace memsde {

/// The equation that takes a draw from the prior back to the data: stochastic or deterministic.
enum class Sampler { reverse_sde, probability_flow };

/// Options of `draw_samples`.
struct DrawOptions {
  /// The number of samples.
  Index count = 1;
  /// A sample depends only on the seed and on its row index.
  std::uint64_t seed = 0;
  /// The default is the reverse SDE. Its result is almost independent of the end state, so with `inducing` or
  /// `ends` the default is the probability flow.
  std::optional<Sampler> sampler = std::nullopt;
  /// The number of solver steps.
  Index steps = 64;
  /// Conditions the samples: the reverse equation uses these inducing values, but starts from end states that
  /// were drawn, or given, without them. It is equivalent to moving each end state by −`process.shift(1,
  /// inducing)`.
  Eigen::MatrixXd inducing = {};
  /// The end states X(1), with `count` rows. If empty, they are drawn from the prior.
  RowMatrix<double> ends = {};
  /// 0 for all cores. The results do not depend on it.
  Index threads = 0;
};

namespace detail {

/// One thread's workspace for integrating blocks of samples from the prior to the data.
///
/// The reverse SDE is the flow at twice its speed plus an Ornstein-Uhlenbeck process. That process is solved
/// exactly between the midpoints of consecutive steps of the flow (Strang splitting), which preserves
/// second-order accuracy.
template <Score Source, class V, class Scheme>
class SampleWorker {
 public:
  SampleWorker(const ScoreModel<Source>& model, const DrawOptions& options, const Scheme& stepper)
      : options_(options),
        stepper_(stepper),
        is_stochastic_(options.sampler ? *options.sampler == Sampler::reverse_sde
                                       : options.inducing.size() + options.ends.size() == 0),
        reparameterisation_(model.process.options(), options.steps),
        system_(model, is_stochastic_ ? 2 : 1, 0),
        states_(round_up(model.dimension(), steps_per_counter)),
        normals_(states_.size()) {}

  /// Returns the standardised samples of `block`, one in each lane, valid until the next call. `shift` is
  /// subtracted from the end states.
  const V* run(const Block& block, const Eigen::VectorXd& shift) {
    const Index dimension = shift.size();
    Normals(options_.seed).draw_across_paths(block.first, block.live, 0, dimension, states_.data());
    for (Index j = 0; j < dimension; ++j) {
      if (options_.ends.size() > 0)
        states_[j] = gather_lanes<V>(&options_.ends(block.first, j), dimension, block.live);
      states_[j] -= shift[j];
    }
    for (Index k = options_.steps; k >= 0; --k) {
      const auto step = static_cast<double>(k);
      if (is_stochastic_)
        apply_ornstein_uhlenbeck_step(block, k, reparameterisation_.get_time(step + 0.5),
                                      reparameterisation_.get_time(step - 0.5));
      if (k > 0)
        system_.advance(stepper_, reparameterisation_.get_time(step), reparameterisation_.get_time(step - 1),
                        states_.data());
    }
    return states_.data();
  }

 private:
  /// Applies the exact Ornstein-Uhlenbeck transition from `start_time` to `end_time`, with the normals of
  /// step `k`.
  void apply_ornstein_uhlenbeck_step(const Block& block, Index k, double start_time, double end_time) {
    const double retention_factor = TimeReparameterisation::get_noise_level(start_time).signal /
                                    TimeReparameterisation::get_noise_level(end_time).signal;
    const double noise_scale = std::sqrt(1 - retention_factor * retention_factor);
    const Index dimension = system_.dimension();
    Normals(options_.seed, k + 1).draw_across_paths(block.first, block.live, 0, dimension, normals_.data());
    for (Index j = 0; j < dimension; ++j)
      states_[j] = retention_factor * states_[j] + noise_scale * normals_[j];
  }

  const DrawOptions& options_;
  const Scheme& stepper_;
  bool is_stochastic_;
  TimeReparameterisation reparameterisation_;
  FlowSystem<Source, V> system_;
  std::vector<V> states_;
  std::vector<V> normals_;
};

}  // namespace detail

/// Draws `options.count` samples from `model`, one in each row, in the units of the data. `stepper`
/// integrates the flow.
template <std::floating_point T = float, Score Source, Stepper Scheme = Heun>
RowMatrix<double> draw_samples(const ScoreModel<Source>& model, const DrawOptions& options = {},
                               const Scheme& stepper = {}) {
  using V = detail::ScoreLanes<Source, T>;
  const Index dimension = model.dimension();
  model.validate();
  detail::require_between("count", options.count, 1, limits::paths);
  Eigen::VectorXd shift = Eigen::VectorXd::Zero(dimension);
  if (options.inducing.size() > 0) {
    detail::require(options.inducing.cols() == dimension, "the number of columns of inducing values",
                    options.inducing.cols(), "the model's dimension, ", dimension);
    shift = model.process.shift(1, options.inducing);
  }
  const RowMatrix<double>& ends = options.ends;
  detail::require(ends.size() == 0 || (ends.rows() == options.count && ends.cols() == dimension),
                  "the size of ends", detail::concat(ends.rows(), " by ", ends.cols()),
                  "count by the model's dimension, ", options.count, " by ", dimension);
  detail::require_all_finite("ends", detail::as_span(ends));

  RowMatrix<double> samples =
      detail::allocate_rows<double>("the size of the samples", options.count, dimension);
  const detail::BlockPartition blocks(options.count, V::size);
  Threads{}.run({blocks.tasks(), options.threads}, [&] {
    return
        [&, worker = detail::SampleWorker<Source, V, Scheme>(model, options, stepper)](Index task) mutable {
          blocks.for_each_block(task, [&](const Block& block) {
            const V* const states = worker.run(block, shift);
            for (Index lane = 0; lane < block.live; ++lane) {
              for (Index j = 0; j < dimension; ++j) {
                detail::require_finite_flow(states[j].data()[lane], block.first + lane);
                samples(block.first + lane, j) = model.coding.decode(states[j].data()[lane], j);
              }
            }
          });
        };
  });
  return samples;
}

}  // namespace memsde
