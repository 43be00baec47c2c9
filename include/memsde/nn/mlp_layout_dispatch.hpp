// Runs a network on a block of paths, with either a path or a unit in each lane, whichever is faster.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "memsde/nn/mlp_evaluator.hpp"
#include "memsde/nn/single_sample_layers.hpp"

namespace memsde::detail {

/// Has the interface of `MlpEvaluator`, and gives the same bits in its outputs. With few active paths it
/// evaluates each separately with `SingleSampleLayers`. The network must outlive it.
template <class V>
class BlockMlp {
 public:
  BlockMlp(const Mlp& network, bool with_gradient)
      : network_(network),
        with_gradient_(with_gradient),
        max_single_sample_count_(estimate_max_single_sample_count(network)) {}

  /// Chooses the layout for a block of `active_count` paths. The inactive lanes must repeat the last active
  /// one and have zero cotangents.
  void set_active_lanes(Index active_count) {
    single_sample_count_ = active_count <= max_single_sample_count_ ? active_count : 0;
    if (single_sample_count_ == 0 && batch_evaluator_) batch_evaluator_->finish_samples();
    if (single_sample_count_ == 0 || layers_) return;
    const Index buffer_size =
        max_single_sample_count_ * layers_.emplace(network_, with_gradient_).sample_size();
    samples_.assign(buffer_size, V(0));
    bars_.assign(buffer_size, V(0));
    inputs_.resize(network_.inputs());
    results_.resize(std::max(network_.inputs(), network_.outputs()));
  }

  V* inputs() { return single_sample_count_ == 0 ? get_batch_evaluator().inputs() : inputs_.data(); }
  const V* forward() {
    return single_sample_count_ == 0 ? get_batch_evaluator().forward() : run_forward_per_sample();
  }
  const V* backward(const V* output_bar) {
    return single_sample_count_ == 0 ? get_batch_evaluator().backward(output_bar)
                                     : run_backward_per_sample(output_bar);
  }
  void collect_gradient(double* gradient) {
    if (batch_evaluator_) batch_evaluator_->collect_gradient(gradient);
  }

 private:
  /// Estimates from rough cycle counts the largest number of paths for which separate evaluation is faster. A
  /// single sample incurs the latency of each layer, and loads a weight for each multiplication.
  static Index estimate_max_single_sample_count(const Mlp& network) {
    const Index weight_count = parameter_count(network);
    const Index unit_count = std::accumulate(network.sizes().begin() + 1, network.sizes().end(), Index{0});
    return std::min(max_single_path_count<V>,
                    (weight_count + 10 * unit_count) / (50 * network.layers() + 3 * weight_count / V::size));
  }

  /// Creates the evaluator on first use, because packing the weights is a large part of a short run.
  MlpEvaluator<V>& get_batch_evaluator() {
    return batch_evaluator_ ? *batch_evaluator_ : create_batch_evaluator();
  }
  [[gnu::noinline]] MlpEvaluator<V>& create_batch_evaluator() {
    return batch_evaluator_.emplace(network_, with_gradient_);
  }

  /// `forward` in the single-sample layout.
  MEMSDE_KERNEL const V* run_forward_per_sample() {
    scatter_to_samples(inputs_.data(), network_.inputs(), samples_, 0);
    layers_->forward(samples_.data(), single_sample_count_);
    transpose_rows_to_lanes(layers_->get_units(samples_.data(), network_.layers()), get_sample_stride(),
                            single_sample_count_, network_.outputs(), results_.data());
    return results_.data();
  }

  /// `backward` in the single-sample layout. The weight gradient accumulates in `batch_evaluator_`.
  MEMSDE_KERNEL const V* run_backward_per_sample(const V* output_bar) {
    scatter_to_samples(output_bar, network_.outputs(), bars_, network_.layers());
    layers_->backpropagate(samples_.data(), bars_.data(), single_sample_count_);
    std::fill_n(results_.data(), network_.inputs(), V(0));
    for (Index lane = 0; lane < single_sample_count_; ++lane) {
      V* const sample = samples_.data() + lane * layers_->sample_size();
      V* const bar = bars_.data() + lane * layers_->sample_size();
      get_batch_evaluator().add_sample([&](std::size_t layer) { return layers_->get_units(sample, layer); },
                                       [&](std::size_t layer) { return layers_->get_units(bar, layer + 1); });
      for (Index i = 0; i < network_.inputs(); ++i) results_[i].data()[lane] = bar->data()[i];
    }
    return results_.data();
  }

  /// Copies each active lane of `lanes[0..count)` to the inputs of `layer` in that lane's sample.
  void scatter_to_samples(const V* lanes, Index count, std::vector<V>& samples, Index layer) const {
    auto* const units = layers_->get_units(samples.data(), layer);
    for (Index i = 0; i < count; ++i)
      scatter_lanes(lanes[i], single_sample_count_, units + i, get_sample_stride());
  }

  /// Returns the distance between consecutive samples, in scalars.
  Index get_sample_stride() const { return layers_->sample_size() * V::size; }

  const Mlp& network_;
  bool with_gradient_;
  std::optional<MlpEvaluator<V>> batch_evaluator_;
  Index max_single_sample_count_;  // the largest block that uses the single-sample layout
  Index single_sample_count_ = 0;  // 0 while `batch_evaluator_` is in use
  std::optional<SingleSampleLayers<V>> layers_;
  std::vector<V> samples_;
  std::vector<V> bars_;
  std::vector<V> inputs_;
  std::vector<V> results_;
};

}  // namespace memsde::detail
