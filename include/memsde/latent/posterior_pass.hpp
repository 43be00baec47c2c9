// Integrates a block of posterior paths of a latent SDE, and backpropagates the ELBO's gradient through them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "memsde/latent/initial_posterior.hpp"
#include "memsde/latent/problem.hpp"
#include "memsde/solve/detail/noise_adjoint.hpp"

namespace memsde::detail {

/// The gradients to which a backward pass adds. The fields and the control accumulate their own.
template <class Cotangent>
struct LatentCotangents {
  Cotangent& noise;
  double* observation_scale;
  double* posterior;
};

/// One thread's workspace for the forward and backward passes over a block of posterior paths of one track.
template <class Latent, std::floating_point T>
class PosteriorPass {
  using Problem = LatentProblem<Latent, T>;
  using V = Lanes<T>;

 public:
  /// The two terms of the ELBO, with one path in each lane.
  struct Terms {
    V log_likelihood = 0;
    V divergence = 0;
  };

  PosteriorPass(const Problem& problem, bool with_gradient)
      : problem_(problem),
        latent_(problem.latent),
        dimension_(latent_.layout.dimension),
        noise_count_(latent_.layout.noise_count),
        step_count_(latent_.grid().steps()),
        noise_state_size_(problem.plan.state_size()),
        system_(latent_.prior, dimension_, with_gradient),
        control_(make_evaluator<V, Latent::size>(latent_.control, dimension_, noise_count_, with_gradient)),
        initial_posterior_(latent_),
        noise_tape_(problem.plan, noise_count_, with_gradient ? step_count_ : 0),
        with_gradient_(with_gradient),
        states_((step_count_ + 1) * dimension_),
        normals_(noise_count_ * round_up(step_count_, steps_per_counter)),
        noise_states_(noise_count_ * noise_state_size_),
        noise_states_bar_(noise_states_.size()),
        controls_(step_count_ * noise_count_),
        increments_(controls_.size()),
        guide_tape_(latent_.layout.is_guided() ? step_count_ * guide_row_count * noise_count_ : 0),
        scratch_(scratch_row_count * std::max(dimension_, noise_count_)) {
    const ValueShape& shape = control_.shape();
    require(shape.size == noise_count_ || (shape.size == 1 && !shape.depends_on_state),
            "the number of the control's outputs", shape.size, "the number of noise components, ",
            noise_count_);
    for (Index i = 0; i < dimension_; ++i)
      observation_densities_.push_back({latent_.options.law, latent_.observation_scale[i]});
  }

  /// The states of the last `forward`, indexed by [grid index][component].
  V* states() { return states_.data(); }

  /// Samples the paths of `block` from the posterior of `track`, up to grid index `end`. After the track's
  /// last observation, the paths follow the prior.
  MEMSDE_KERNEL Terms forward(Index track, const Block& block, Index end) {
    track_ = &latent_.data->tracks[track];
    posterior_parameters_ = latent_.posteriors[track].data();
    initialise_paths(track, block, end);
    Terms terms{.divergence = initial_kl_};
    for (Index k = 0; k <= end; ++k) {
      const V* const x = &states_[k * dimension_];
      for (Index i = 0; i < dimension_; ++i) {
        if (track_->next_observed_index(k, i) == k)
          terms.log_likelihood += observation_densities_[i].log_density(x[i] - track_->values(k, i));
      }
      if (k == end) break;
      V* const dz = &increments_[k * noise_count_];
      if (k < track_->last_index) record_step_inputs(k);
      for (Index j = 0; j < noise_count_; ++j) {
        V value = normal(k, j);
        if (k < track_->last_index) {
          const NormalPosterior posterior = compute_normal_posterior(k, j);
          terms.divergence += compute_normal_kl(posterior.mean, posterior.scale, posterior.log_scale);
          value = posterior.mean + posterior.scale * value;
        }
        if (with_gradient_) noise_tape_.save(k, j, noise_state(j));
        dz[j] = get_component_plan(problem_.plan, j).step(k, noise_state(j), value);
      }
      problem_.stepper.step(system_, time(k), step(k), x, static_cast<const V*>(dz),
                            &states_[(k + 1) * dimension_]);
    }
    return terms;
  }

  /// Adds to `bars` the gradient of Σ `weight`·(`kl_weight`·KL divergence − log-likelihood), summed over
  /// lanes. It must follow a `forward` that ended at the track's last observation.
  template <class Cotangent>
  void backward(const V& weight, double kl_weight, const LatentCotangents<Cotangent>& bars) {
    V* x_bar = scratch_row(0);
    V* next_bar = scratch_row(1);
    std::fill_n(x_bar, dimension_, V(0));
    std::fill(noise_states_bar_.begin(), noise_states_bar_.end(), V(0));
    for (Index k = track_->last_index; k >= 0; --k) {
      if (k < track_->last_index) {
        std::swap(x_bar, next_bar);
        std::fill_n(x_bar, dimension_, V(0));
        backpropagate_step(k, weight * kl_weight, next_bar, x_bar, bars);
      }
      for (Index i = 0; i < dimension_; ++i) {
        if (track_->next_observed_index(k, i) != k) continue;
        const V error = states_[k * dimension_ + i] - track_->values(k, i);
        const V error_derivative = observation_densities_[i].compute_error_derivative(error);
        x_bar[i] += weight * error_derivative;
        bars.observation_scale[i] +=
            sum_lanes(weight * (1 - error * error_derivative)) * observation_densities_[i].inverse_scale;
      }
    }
    initial_posterior_.draw_vjp(x_bar, noise_states_bar_.data(), noise_state_size_,
                                kl_weight * sum_lanes(weight), bars.posterior);
  }

  /// Adds the accumulated gradients of the prior's fields and of the control to the arguments, and resets
  /// them.
  void collect_gradient(double* fields_gradient, double* control_gradient) {
    system_.collect_gradient(fields_gradient);
    control_.collect_gradient(control_gradient);
  }

 private:
  /// What `guide_tape_` records for each step: the conditional mean and scale of the noise increment, and the
  /// change of state that each of them causes.
  enum GuideRow : Index { noise_mean, noise_scale, predicted_increment, noise_gain, guide_row_count };
  static constexpr Index scratch_row_count = 9;

  /// The Gaussian posterior of one step's normal.
  struct NormalPosterior {
    V mean;
    V scale;
    V log_scale;
  };

  double time(Index k) const { return latent_.grid().time(k); }
  double step(Index k) const { return latent_.grid().step(k); }
  /// The recursion state of noise component `j`.
  V* noise_state(Index j) { return noise_states_.data() + j * noise_state_size_; }
  V* scratch_row(Index i) { return scratch_.data() + i * std::max(dimension_, noise_count_); }
  V* guide_tape_row(Index k, GuideRow row) {
    return &guide_tape_[(k * guide_row_count + row) * noise_count_];
  }
  /// The standard normal of noise component `j` at step `k`.
  V& normal(Index k, Index j) { return normals_[j * round_up(step_count_, steps_per_counter) + k]; }
  /// Returns the index of the control's output for noise component `j`. A scalar control applies to all.
  Index get_control_index(Index j) const { return std::min(j, control_.shape().size - 1); }

  /// Draws the initial state and the noise's initial state, and the standard normals of the steps before
  /// `end`.
  void initialise_paths(Index track, const Block& block, Index end) {
    std::fill(noise_states_.begin(), noise_states_.end(), V(0));
    initial_kl_ = initial_posterior_.draw(track, problem_.seed, block, states_.data(), noise_states_.data(),
                                          noise_state_size_);
    for (Index j = 0; j < noise_count_; ++j) {
      initialise_plan_state(get_component_plan(problem_.plan, j), noise_state(j), block.live);
      Normals(problem_.seed, j).draw_across_paths(block.first, block.live, 0, end, &normal(0, j));
    }
  }

  /// Evaluates and records what the posterior of step `k` depends on: the control and the guide's inputs.
  void record_step_inputs(Index k) {
    const V* const x = &states_[k * dimension_];
    control_.evaluate(time(k), x, &controls_[k * noise_count_]);
    if (!latent_.layout.is_guided()) return;
    for (Index j = 0; j < noise_count_; ++j) {
      guide_tape_row(k, noise_mean)[j] =
          get_component_plan(problem_.plan, j).predict(k, static_cast<const V*>(noise_state(j)));
      guide_tape_row(k, noise_scale)[j] = get_component_plan(problem_.plan, j).scale(k);
    }
    // The predicted increment uses the drift and the noise's mean. The gain uses only the noise's scale.
    for (const bool is_prediction : {true, false}) {
      system_.increment(time(k), is_prediction ? step(k) : 0, x,
                        guide_tape_row(k, is_prediction ? noise_mean : noise_scale),
                        guide_tape_row(k, is_prediction ? predicted_increment : noise_gain));
    }
  }

  /// Returns the guide of component `j` at step `k`, or nothing if the model is unguided or the component has
  /// no later observation.
  std::optional<Guide<V>> make_guide(Index k, Index j) {
    if (!latent_.layout.is_guided() || track_->next_observed_index(k + 1, j) < 0) return std::nullopt;
    const Index observation_index = track_->next_observed_index(k + 1, j);
    const double* const parameters = posterior_parameters_ + latent_.layout.get_step_offset(k, j);
    const double target = track_->values(observation_index, j) + parameters[1] * latent_.data->rms_change[j];
    return Guide<V>(guide_tape_row(k, noise_gain)[j],
                    target - states_[k * dimension_ + j] - guide_tape_row(k, predicted_increment)[j],
                    (time(observation_index) - time(k + 1)) / step(k), parameters[2],
                    observation_densities_[j].variance());
  }

  /// Returns the posterior of the normal of component `j` at step `k`, which combines the control, the
  /// learned scale and the guide. It must follow `record_step_inputs(k)`.
  NormalPosterior compute_normal_posterior(Index k, Index j) {
    const double log_scale = posterior_parameters_[latent_.layout.get_step_offset(k, j)];
    NormalPosterior posterior{controls_[k * noise_count_ + get_control_index(j)] * std::sqrt(step(k)),
                              std::exp(log_scale), log_scale};
    if (const auto guide = make_guide(k, j)) {
      posterior.mean += guide->mean();
      posterior.log_scale += guide->log_scale();
      posterior.scale = exp(posterior.log_scale);
    }
    return posterior;
  }

  /// The adjoint of step `k`. Given the cotangents of the KL divergence and of the next state, it adds to
  /// `x_bar`, `noise_states_bar_` and `bars`.
  template <class Cotangent>
  MEMSDE_KERNEL void backpropagate_step(Index k, const V& kl_bar, const V* next_bar, V* x_bar,
                                        const LatentCotangents<Cotangent>& bars) {
    const V* const x = &states_[k * dimension_];
    std::fill(scratch_row(2), scratch_.data() + scratch_.size(), V(0));
    V* const dz_bar = scratch_row(2);
    V* const control_bar = scratch_row(3);
    // Entry 0 is for the predicted increment and the noise's mean, and entry 1 for the gain and the noise's
    // scale.
    const std::array increment_bars{scratch_row(4), scratch_row(5)};
    const std::array noise_bars{scratch_row(6), scratch_row(7)};
    problem_.stepper.step_vjp(system_, time(k), step(k), x,
                              static_cast<const V*>(&increments_[k * noise_count_]), next_bar, x_bar, dz_bar);
    for (Index j = 0; j < noise_count_; ++j) {
      const auto& plan = get_component_plan(problem_.plan, j);
      V* const noise_state_bar = noise_states_bar_.data() + j * noise_state_size_;
      const NormalPosterior posterior = compute_normal_posterior(k, j);
      const V value_bar = plan.normal_vjp(k, dz_bar[j], static_cast<const V*>(noise_state_bar));
      noise_tape_.restore(k, j, noise_state(j));
      plan.step_vjp(k, static_cast<const V*>(noise_state(j)), posterior.mean + posterior.scale * normal(k, j),
                    dz_bar[j], noise_state_bar, get_component_cotangent(bars.noise, j));

      const V mean_bar = value_bar + kl_bar * posterior.mean;
      const V log_scale_bar =
          value_bar * posterior.scale * normal(k, j) + kl_bar * (posterior.scale * posterior.scale - 1);
      double* const parameters_bar = bars.posterior + latent_.layout.get_step_offset(k, j);
      parameters_bar[0] += sum_lanes(log_scale_bar);
      control_bar[get_control_index(j)] += mean_bar * std::sqrt(step(k));
      if (const auto guide = make_guide(k, j)) {
        const auto bar = guide->vjp(mean_bar, log_scale_bar);
        x_bar[j] -= bar.residual;
        increment_bars[0][j] = -bar.residual;
        increment_bars[1][j] = bar.noise_gain;
        parameters_bar[1] += sum_lanes(bar.residual) * latent_.data->rms_change[j];
        parameters_bar[2] += sum_lanes(bar.log_precision);
        bars.observation_scale[j] += sum_lanes(bar.observation_variance) * 2 *
                                     observation_densities_[j].variance() *
                                     observation_densities_[j].inverse_scale;
      }
    }
    control_.vjp(time(k), x, control_bar, scratch_row(8), x_bar);  // row 8 is workspace
    if (!latent_.layout.is_guided()) return;
    for (const Index row : {0, 1}) {
      system_.increment_vjp(time(k), row == 0 ? step(k) : 0, x,
                            guide_tape_row(k, row == 0 ? noise_mean : noise_scale), increment_bars[row],
                            x_bar, noise_bars[row]);
    }
    for (Index j = 0; j < noise_count_; ++j) {
      get_component_plan(problem_.plan, j)
          .predict_vjp(k, static_cast<const V*>(noise_state(j)), noise_bars[0][j], noise_bars[1][j],
                       noise_states_bar_.data() + j * noise_state_size_,
                       get_component_cotangent(bars.noise, j));
    }
  }

  const Problem& problem_;
  const Latent& latent_;
  Index dimension_;
  Index noise_count_;
  Index step_count_;
  Index noise_state_size_;
  Problem::Fields system_;
  EvaluatorType<V, Latent::size, decltype(Latent::control)> control_;
  InitialPosterior<Latent, V> initial_posterior_;
  StateTape<typename Problem::Plan> noise_tape_;
  bool with_gradient_;
  std::vector<ObservationDensity<V>> observation_densities_;
  std::vector<V> states_;        ///< [grid index][component]
  std::vector<V> normals_;       ///< [noise component][step]
  std::vector<V> noise_states_;  ///< [noise component][entry of its state]
  std::vector<V> noise_states_bar_;
  std::vector<V> controls_;    ///< [step][noise component]
  std::vector<V> increments_;  ///< [step][noise component]
  std::vector<V> guide_tape_;  ///< [step][GuideRow][noise component]
  std::vector<V> scratch_;     ///< Cotangents of the backward pass.
  const GriddedTrack* track_ = nullptr;
  const double* posterior_parameters_ = nullptr;
  double initial_kl_ = 0;
};

}  // namespace memsde::detail
