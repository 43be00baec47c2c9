// The distribution of a series model's noise after an origin, conditional on the history before it.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "memsde/objective/innovation_density.hpp"
#include "memsde/series/likelihood/series_whitening.hpp"
#include "memsde/series/predict/filter_state.hpp"
#include "memsde/solve/detail/noise_source.hpp"

namespace memsde::detail {

/// Writes the noise increments of `component` for `count` steps from `first` to `out`, with one path of
/// `block` in each lane. Each `PathSampler` has its own instance, and requests the steps of a block in
/// increasing order.
template <class T>
using NoiseSampler =
    std::function<void(const Block& block, Index component, Index first, Index count, Lanes<T>* out)>;

/// Returns `options` with a seed that gives `component` an independent random stream.
inline SimulateOptions make_component_options(SimulateOptions options, Index component) {
  options.seed += static_cast<std::uint64_t>(component) * 0x9e37'79b9'7f4a'7c15U;
  return options;
}

/// The noise is a `DrivenPlan` followed by a `StateSpace`, if the model has ARMA filters. Where the history
/// needed a Kalman filter, the plan supplies only the innovations, and the state space has the noise's
/// memory.
template <std::floating_point T>
class FutureNoise {
  using V = Lanes<T>;

 public:
  /// Conditions on the history of `state` before row `origin`. The plan covers the rest of its time index.
  FutureNoise(const FilterState<T>& state, Index origin)
      : steps_(make_observed_steps(state.time_index().gaps(0), get_max_noise_step(state.model()))),
        first_(origin),
        origin_(first_) {
    const SeriesModel& model = state.model();
    const Eigen::ArrayXXd increments = state.past_increments().transpose();
    Table<T> table;
    const SeriesWhitening past(model, steps_, increments.leftCols(first_), &table, &gains_);
    innovations_ = past.innovations();
    if (first_ < increments.cols()) {
      Table<T> unused_table;
      FutureGains unused_gains;
      innovations_ = SeriesWhitening(model, steps_, increments, &unused_table, &unused_gains).innovations();
    }
    density_.emplace(model.innovations, innovations_);
    plan_states_.resize(model.dimension(), std::vector<double>(DrivenPlan<T>::moving_average_count));
    if (const std::optional<KalmanFilter>& kalman = past.kalman_filter()) {
      space_ = kalman->space();
      filter_states_ = kalman->final_means().transpose();
      table = Table<T>(0, steps_.count() - first_, true);
      for (Index k = 0; k < table.steps(); ++k) *table.row(k).scale = 1;
    } else {
      restore_direct_state(model, past);
    }
    const Grid grid = Grid::uniform(0, 1, table.steps());
    plan_.emplace(RecursionPlan<T>(std::move(table), grid), model.innovations);
    update_moving_averages();
  }

  // `density_` refers to `innovations_`.
  FutureNoise(const FutureNoise&) = delete;

  /// Returns the plan of `component`. Its step 0 follows the first origin, and its state is that at the
  /// current one.
  DrivenPlan<T> get_plan(Index component) const {
    return plan_.value().with_initial_state(plan_states_[component]);
  }

  /// Moves the origin forward by one step of the history, in a time that does not depend on the history's
  /// length.
  void advance() {
    for (Index i = 0; i < innovations_.rows(); ++i) {
      double* const memory = plan_states_[i].data() + DrivenPlan<T>::moving_average_count;
      const double input = plan_.value().recursion().step(origin_ - first_, memory, innovations_(i, origin_));
      if (space_) apply_filters(origin_, &filter_states_(0, i), input, list_);
    }
    ++origin_;
    update_moving_averages();
  }

  /// Returns a sampler of random noise. If `first_normals` is not empty, it has the normal of the first step
  /// of the first component for each path, and stratifies that step. It is required after `advance`.
  NoiseSampler<T> make_sampler(const SimulateOptions& options,
                               std::span<const double> first_normals = {}) const {
    std::vector<std::shared_ptr<ComponentSource>> sources;
    sources.reserve(innovations_.rows());
    for (Index i = 0; i < innovations_.rows(); ++i)
      sources.push_back(std::make_shared<ComponentSource>(get_plan(i), make_component_options(options, i)));
    return [this, sources, first_normals](const Block& block, Index component, Index first, Index count,
                                          V* out) {
      ComponentSource& source = *sources[component];
      if (first_normals.empty()) {
        source.draw(block, first, count, out);
      } else {
        source.draw_stratified(block, first, count, origin_ - first_,
                               component == 0 ? first_normals.data() : nullptr, out);
      }
      if (!space_) return;
      if (first == 0)
        source.filter_state.assign(&filter_states_(0, component),
                                   &filter_states_(0, component) + space_->size());
      for (Index k = 0; k < count; ++k)
        out[k] = apply_filters(origin_ + first + k, source.filter_state.data(), out[k], source.list);
    };
  }

  /// The size of the state of `apply_filters`, which is 0 without filters.
  Index filter_state_size() const { return space_ ? space_->size() : 0; }

  /// Returns the increment of observation `k`, given the plan's output `input`, and updates `state`. `list`
  /// is scratch space.
  template <class Value>
  Value apply_filters(Index k, Value* state, const Value& input, AssignmentList& list) const {
    const StateSpace& space = space_.value();
    if (gains_.gains.size() == 0) {
      state[space.get_input_entry(k)] = input;
      space.list_filter_assignments(k, list);
      list.apply(state);
      return state[space.get_output_entry(k)];
    }
    for (Index step = steps_.start(k); step < steps_.start(k + 1); ++step) {
      list_assignments(k, step, list);
      list.apply(state);
    }
    for (Index j = 0; j < space.size(); ++j) state[j] += Value(gains_.gains(j, k - first_)) * input;
    return state[StateSpace::observed_entry];
  }

  /// The transpose of `apply_filters`, to be called for decreasing `k`. Returns the cotangent of the input.
  V apply_filters_transposed(Index k, V* state_bar, const V& output_bar, AssignmentList& list) const {
    const StateSpace& space = space_.value();
    if (gains_.gains.size() == 0) {
      state_bar[space.get_output_entry(k)] += output_bar;
      space.list_filter_assignments(k, list);
      list.apply_transposed(state_bar);
      return std::exchange(state_bar[space.get_input_entry(k)], V(0));
    }
    state_bar[StateSpace::observed_entry] += output_bar;
    V input_bar = 0;
    for (Index j = 0; j < space.size(); ++j) input_bar += V(gains_.gains(j, k - first_)) * state_bar[j];
    for (Index step = steps_.start(k + 1) - 1; step >= steps_.start(k); --step) {
      list_assignments(k, step, list);
      list.apply_transposed(state_bar);
    }
    return input_bar;
  }

 private:
  /// The state of one component's paths in one sampler.
  struct ComponentSource {
    DrivenPlan<T> plan;
    SimulateOptions options;
    std::optional<AdaptiveNoiseSource<DrivenPlan<T>>> noise = std::nullopt;
    std::vector<V> plan_state = {};
    std::vector<V> normals = {};
    std::vector<V> filter_state = {};
    AssignmentList list = {};

    void draw(const Block& block, Index first, Index count, V* out) {
      if (!noise) noise.emplace(plan, 1, options);
      if (first == 0) noise->start(block);
      noise->draw(first, count, out);
    }

    /// `offset` is the plan's step at the origin, and `first_normals` may be null.
    void draw_stratified(const Block& block, Index first, Index count, Index offset,
                         const double* first_normals, V* out) {
      normals.resize(round_up(count, 4));
      if (first + count > 1 || first_normals == nullptr)
        Normals(options.seed, 0)
            .draw_across_paths(options.first_path + block.first, block.live, first, count, normals.data());
      if (first == 0) {
        plan_state.resize(plan.state_size());
        plan.start(plan_state.data(), 1);
        if (first_normals != nullptr)
          normals[0] = gather_lanes<V>(first_normals + block.first, 1, block.live);
      }
      plan.advance(offset + first, count, plan_state.data(), normals.data(), out);
    }
  };

  /// Sets the states at the first origin from a `past` that needed no Kalman filter.
  void restore_direct_state(const SeriesModel& model, const SeriesWhitening& past) {
    const Eigen::ArrayXXd& memory = past.whitening().value().memory();
    for (Index i = 0; i < model.dimension(); ++i)
      plan_states_[i].insert(plan_states_[i].end(), memory.col(i).begin(), memory.col(i).end());
    if (model.filters.empty()) return;
    space_.emplace(model.filters, 0, LinearObservation{});
    filter_states_.setZero(space_->size(), model.dimension());
    for (Index k = 0; k < first_; ++k) {
      for (Index i = 0; i < model.dimension(); ++i)
        apply_filters(k, &filter_states_(0, i), past.unfiltered_increments()(i, k), list_);
    }
  }

  void update_moving_averages() {
    for (Index i = 0; i < innovations_.rows(); ++i)
      std::ranges::copy(density_.value().get_averages(i, origin_), plan_states_[i].begin());
  }

  void list_assignments(Index k, Index step, AssignmentList& list) const {
    space_.value().list_assignments(steps_, k, step, gains_.table.row(step - steps_.start(first_)), list);
  }

  ObservedSteps steps_;
  Index first_;  // the first origin
  Index origin_;
  FutureGains gains_;  // empty unless the history needed a Kalman filter
  Eigen::ArrayXXd innovations_;
  std::optional<InnovationDensity> density_;
  std::optional<DrivenPlan<T>> plan_;
  std::vector<std::vector<double>> plan_states_;
  std::optional<StateSpace> space_;
  Eigen::ArrayXXd filter_states_;  // a column for each component
  AssignmentList list_;
};

}  // namespace memsde::detail
