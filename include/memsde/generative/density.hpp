// The likelihood of data under a score model's probability flow.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>
#include <vector>

#include "memsde/exec/blocks.hpp"
#include "memsde/exec/threads.hpp"
#include "memsde/generative/flow.hpp"
#include "memsde/solve/steppers/runge_kutta.hpp"

namespace memsde {

/// Options of `density`.
struct DensityOptions {
  /// The number of solver steps. 0 selects 256 if the divergence is exact, because well-separated modes need
  /// many steps, and 32 otherwise.
  Index steps = 0;
  /// Up to this dimension, the divergence of the flow is exact. Above it, Hutchinson's unbiased estimator is
  /// used.
  Index exact_dimension = 8;
  /// The seed for Hutchinson's estimator and for dequantisation.
  std::uint64_t seed = 0;
  /// 0 for all cores. The results do not depend on it.
  Index threads = 0;
};

/// The result of `density`.
struct Density {
  /// The mean of −log₂ density, divided by the dimension. For pixels, it is an upper bound on the code
  /// length.
  double bits_per_dimension;
  /// The standard error of `bits_per_dimension` over the samples, which includes the noise of the probes and
  /// of dequantisation. NaN for one sample.
  double standard_error;
  /// The natural logarithm of the density of each sample.
  Eigen::VectorXd log_densities;
  /// The end state of each sample's flow, without the shift. Passed as `DrawOptions::ends`, they reproduce
  /// the samples up to the solvers' error.
  RowMatrix<double> ends;
};

namespace detail {

/// One thread's workspace for integrating blocks of samples from the data to the prior.
template <Score Source, class V, class Scheme>
class DensityWorker {
 public:
  DensityWorker(const ScoreModel<Source>& model, const DensityOptions& options, const Scheme& stepper)
      : model_(model),
        options_(options),
        stepper_(stepper),
        is_exact_(model.dimension() <= options.exact_dimension),
        step_count_(options.steps != 0 ? options.steps : get_default_steps(is_exact_)),
        reparameterisation_(model.process.options(), step_count_),
        system_(model, 1, is_exact_ ? model.dimension() : 1),
        states_(round_up(model.dimension() + 1, steps_per_counter)) {
    // The quadratic forms of the unit vectors sum to the exact divergence.
    for (Index j = 0; is_exact_ && j < model.dimension(); ++j) system_.probe(j)[j] = 1;
  }

  /// Writes the log-densities and the end states of the rows of `data` in `block` to `result`.
  template <class Data>
  void run(const Data& data, const Block& block, Density& result) {
    const Index dimension = model_.dimension();
    if (!is_exact_) {  // a Rademacher probe for Hutchinson's estimator
      draw_uniforms(0, block);
      for (Index j = 0; j < dimension; ++j) system_.probe(0)[j] = where(states_[j] < 0.5, -1, 1);
    }
    std::array<Index, V::size> rows;
    for (Index lane = 0; lane < V::size; ++lane) rows[lane] = block.first + std::min(lane, block.live - 1);
    draw_uniforms(1, block);  // for dequantisation
    V& log_density = states_[dimension];
    log_density = 0;
    model_.coding.template encode<V>(data, rows, states_.data(), &log_density);
    for (Index k = 0; k < step_count_; ++k) {
      system_.advance(stepper_, reparameterisation_.get_time(static_cast<double>(k)),
                      reparameterisation_.get_time(static_cast<double>(k + 1)), states_.data());
    }
    for (Index j = 0; j < dimension; ++j) {
      log_density -= 0.5 * (states_[j] * states_[j] + std::log(2 * std::numbers::pi));
      scatter_lanes(states_[j], block.live, &result.ends(block.first, j), dimension);
    }
    scatter_lanes(log_density, block.live, &result.log_densities[block.first], 1);
  }

 private:
  static Index get_default_steps(bool is_exact) { return is_exact ? 256 : 32; }

  /// Fills `states_` with uniforms from the random stream `stream`, one for each dimension.
  void draw_uniforms(Index stream, const Block& block) {
    Normals(options_.seed, stream, StreamPurpose::probe)
        .draw_uniforms_across_paths(block.first, block.live, model_.dimension(), states_.data());
  }

  const ScoreModel<Source>& model_;
  const DensityOptions& options_;
  const Scheme& stepper_;
  bool is_exact_;
  Index step_count_;
  TimeReparameterisation reparameterisation_;
  FlowSystem<Source, V> system_;
  std::vector<V> states_;
};

}  // namespace detail

/// Computes the log-density of each row of `data` under the probability flow of `model`, integrated by
/// `stepper`. It does not depend on the inducing values, because they shift the prior and the flow equally.
template <std::floating_point T = float, Score Source, SampleRows Data, Stepper Scheme = RungeKutta4>
Density density(const ScoreModel<Source>& model, const Data& data, const DensityOptions& options = {},
                const Scheme& stepper = Scheme()) {
  using V = detail::ScoreLanes<Source, T>;
  constexpr Index max_exact_dimension = 1024;  // each thread stores dimension² probe entries
  model.validate();
  model.coding.validate_data(data);
  detail::require_between("exact_dimension", options.exact_dimension, 0, max_exact_dimension);
  const Index sample_count = data.rows();
  Density result{0, 0, Eigen::VectorXd(sample_count),
                 detail::allocate_rows<double>("the size of the data", sample_count, data.cols())};
  const detail::BlockPartition blocks(sample_count, V::size);
  Threads{}.run({blocks.tasks(), options.threads}, [&] {
    return
        [&, worker = detail::DensityWorker<Source, V, Scheme>(model, options, stepper)](Index task) mutable {
          blocks.for_each_block(task, [&](const Block& block) { worker.run(data, block, result); });
        };
  });
  for (Index i = 0; i < sample_count; ++i) detail::require_finite_flow(result.log_densities[i], i);
  const Eigen::ArrayXd bits = result.log_densities / (-std::numbers::ln2 * static_cast<double>(data.cols()));
  result.bits_per_dimension = bits.mean();
  result.standard_error =
      sample_count == 1
          ? NAN
          : std::sqrt((bits - bits.mean()).square().mean() / static_cast<double>(sample_count - 1));
  return result;
}

}  // namespace memsde
