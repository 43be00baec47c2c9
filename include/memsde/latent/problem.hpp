// Validates a latent SDE before a run, and prepares its noise plan and its stepper.
#pragma once

#include <cstdint>
#include <utility>

#include "memsde/latent/latent_sde.hpp"
#include "memsde/solve/steppers/default_stepper.hpp"

namespace memsde::detail {

/// The read-only data that the threads of a run share. It refers to `latent`, which must outlive it. The
/// constructor throws if the model is invalid, or if its shape has changed since `make_latent`.
template <class Latent, std::floating_point T>
struct LatentProblem {
  using V = Lanes<T>;
  using Fields = System<decltype(Latent::prior), V, Latent::size>;
  using Plan = decltype(prepare_latent_plan<T>(std::declval<const Latent&>().prior.noise,
                                               std::declval<const Grid&>(), true));

  const Latent& latent;
  std::uint64_t seed;
  Plan plan;
  DefaultStepper stepper;

  LatentProblem(const Latent& model, std::uint64_t run_seed)
      : LatentProblem(model, run_seed, Fields(model.prior, model.layout.dimension, false)) {}

 private:
  LatentProblem(const Latent& model, std::uint64_t run_seed, const Fields& fields)
      : latent(model),
        seed(run_seed),
        plan(prepare_latent_plan<T>(model.prior.noise, model.grid(), model.layout.is_guided())),
        stepper(make_convergent_stepper(DefaultStepper{}, model.prior, fields, plan)) {
    require_finite_parameters("the latent SDE's ", model);
    const Index dimension = model.layout.dimension;
    for (const Eigen::ArrayXd* values :
         {&model.initial_mean, &model.initial_scale, &model.observation_scale}) {
      require(values->size() == dimension, "the size of initial_mean, initial_scale or observation_scale",
              values->size(), dimension);
    }
    require_all_finite("initial_mean", as_span(model.initial_mean));
    for (Index i = 0; i < dimension; ++i) {
      require_positive("initial_scale", model.initial_scale[i]);
      require_positive("observation_scale", model.observation_scale[i]);
    }
    require(fields.noise_dimension() == model.layout.noise_count,
            "the number of the diffusion's noise components", fields.noise_dimension(),
            "the same as in make_latent, ", model.layout.noise_count);
    require_component_count(plan, model.layout.noise_count);
    for (Index j = 0; j < model.layout.noise_count; ++j) {
      require(drawn_size(get_component_plan(plan, j)) == model.layout.inducing_counts[j],
              "the number of inducing points", drawn_size(get_component_plan(plan, j)),
              "the same as in make_latent, ", model.layout.inducing_counts[j]);
    }
  }
};

}  // namespace memsde::detail
