// The training objective that `likelihood` (fit/likelihood.hpp) returns.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "memsde/objective/euler_inversion.hpp"
#include "memsde/objective/noise_density.hpp"
#include "memsde/objective/validation_split.hpp"
#include "memsde/solve/detail/identity.hpp"
#include "memsde/solve/gradient.hpp"

namespace memsde {

/// The options of `likelihood`.
struct LikelihoodOptions {
  /// The fraction of the steps, evenly distributed over the path, that is excluded from the loss and
  /// reported as the validation loss.
  double validation = 0;
  /// 0 uses all cores.
  Index threads = 0;
};

/// The fit of a model to each step, conditional on all earlier steps. Arrays have a column for each step.
struct Residuals {
  Eigen::ArrayXd log_densities;
  /// Independent standard normals if the model is correct.
  Eigen::ArrayXXd innovations;
  /// The observation minus its one-step forecast. Empty if the diffusion is a full matrix.
  Eigen::ArrayXXd errors;
};

/// An objective for `train`: the mean negative log-density of a step. Create it with `likelihood`. The fields
/// are evaluated in `T`, and `Size` is the dimension of the state, or `Eigen::Dynamic`.
template <class T, int Size>
class Likelihood {
 public:
  Likelihood(detail::ObservedPath path, const LikelihoodOptions& options)
      : path_(std::move(path)), options_(options) {
    detail::require_fraction("likelihood: validation", options.validation);
    for (Index k = 0; k < grid().steps(); ++k) validation_step_count_ += is_validation_step(k) ? 1 : 0;
    detail::require(validation_step_count_ < grid().steps(), "likelihood: validation", options.validation,
                    "small enough to leave at least one training step");
  }

  const Grid& grid() const { return path_.grid; }
  /// A hash of the observations, with which `Pooled` checks that all MPI ranks hold the same data.
  std::uint64_t identity() const { return detail::hash_array(detail::as_span(path_.states)); }

  /// Returns the log-density, the innovations and the forecast errors of each step under `model`.
  template <class Model>
  Residuals residuals(const Model& model) const {
    const ForwardPass<Model> pass(model, *this);
    Residuals result{pass.log_densities, pass.density.innovation_density().compute_normal_scores(), {}};
    if (pass.fields.system().has_full_diffusion()) return result;
    const Whitening& whitening = pass.density.whitening();
    result.errors = whitening.innovations();
    for (Index k = 0; k < grid().steps(); ++k) {
      for (Index i = 0; i < result.errors.rows(); ++i) {
        result.errors(i, k) *=
            whitening.scales()[k] * pass.field_values.diffusion(pass.fields.system().diagonal_entry(i), k);
      }
    }
    return result;
  }

  /// Returns the loss of `model` and its gradient. The iteration number is ignored.
  template <class Model>
  Gradient operator()(const Model& model, Index = 0) const {
    ForwardPass<Model> pass(model, *this);
    const Index step_count = grid().steps();
    const auto training_step_count = static_cast<double>(step_count - validation_step_count_);
    Gradient result{.parameters = Eigen::VectorXd::Zero(parameter_count(model))};
    Eigen::ArrayXd weights(step_count);
    double validation_loss = 0;
    for (Index k = 0; k < step_count; ++k) {
      weights[k] = is_validation_step(k) ? 0 : 1 / training_step_count;
      (is_validation_step(k) ? validation_loss : result.value) -= pass.log_densities[k];
    }
    result.value /= training_step_count;
    if (validation_step_count_ > 0)
      result.validation = validation_loss / static_cast<double>(validation_step_count_);

    // The gradient holds the parameters of the fields, of the base noise, and of the innovations.
    const auto noise_gradient =
        detail::as_span(result.parameters).subspan(detail::field_parameter_count(model));
    const Index noise_parameter_count = parameter_count(detail::split_noise(model.noise).first);
    Eigen::ArrayXXd increments_bar = pass.density.backward(
        weights.transpose().replicate(path_.states.rows(), 1), noise_gradient.first(noise_parameter_count),
        noise_gradient.subspan(noise_parameter_count));
    pass.fields.evaluate_vjp(
        pass.inversion.solve_vjp(pass.noise, {std::move(increments_bar), std::move(weights)}),
        detail::as_span(result.parameters));
    detail::require_finite_gradient(result);
    return result;
  }

 private:
  /// Computes the log-density of each step, and stores the intermediate values that the adjoint needs.
  template <class Model>
  struct ForwardPass {
    using SplitNoise = decltype(detail::split_noise(std::declval<Model&>().noise));
    static_assert(RecursiveNoise<std::remove_cvref_t<typename SplitNoise::first_type>>,
                  "only noises on the recursion have a likelihood");

    detail::PathFieldEvaluator<Model, T, Size> fields;
    detail::FieldValues field_values;
    detail::EulerInversion<detail::System<Model, Lanes<T>, Size>, Size> inversion;
    detail::NoiseIncrements noise;
    detail::NoiseDensity<Whitening> density;
    Eigen::ArrayXd log_densities;

    ForwardPass(const Model& model, const Likelihood& objective)
        : fields(model, objective.path_, objective.options_.threads),
          field_values(fields.evaluate()),
          inversion(fields.system(), objective.path_, field_values),
          noise(inversion.solve()),
          density(Whitening(detail::split_noise(model.noise).first, objective.grid(), noise.increments),
                  detail::split_noise(model.noise).second),
          log_densities(-noise.log_determinants) {
      const Eigen::ArrayXXd terms = density.compute_log_densities();
      for (Index k = 0; k < terms.cols(); ++k) {
        for (Index i = 0; i < terms.rows(); ++i) log_densities[k] += terms(i, k);
        if (!std::isfinite(log_densities[k])) detail::throw_non_finite_density(objective.grid().time(k));
      }
    }
  };

  bool is_validation_step(Index k) const { return detail::is_validation_step(k, options_.validation); }

  detail::ObservedPath path_;
  LikelihoodOptions options_;
  Index validation_step_count_ = 0;
};

}  // namespace memsde
