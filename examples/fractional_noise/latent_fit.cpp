// Figure 2: a latent SDE through the same few observations, with rough and with smooth noise.
#include <iostream>

#include "experiments.hpp"

namespace experiments {

bool run_latent_fit(const Settings& settings, Figure& figure) {
  using namespace memsde;
  const Eigen::ArrayXd times =
      (Eigen::ArrayXd(12) << 0.4, 0.46, 0.56, 0.6, 0.72, 0.8, 1.1, 1.16, 1.3, 1.42, 1.5, 1.6).finished();
  const Eigen::ArrayXd values = 0.8 * (5 * times).sin();
  bool passed = true;
  for (const double hurst : {0.3, 0.8}) {
    // The prior's H is fixed by giving it as a function.
    const Sde prior{Mlp({1, 1}).start_at(0), make_positive_constant(1),
                    SparseGpNoise([hurst](double) { return hurst; }, {.inducing = 10})};
    const Mlp control = Mlp({3, 10, 10, 1}, {.time_input = TimeInput::circular}).start_at(0);
    auto latent = make_latent(prior, {{to_vector(times), to_vector(values)}},
                              {.longest_step = 0.02,
                               .times = {0, 2},
                               .law = ObservationLaw::laplace,
                               .observation_scale = 0.05,
                               .learn_observation_scale = false},
                              control);
    train(latent, Elbo<float>({.paths = 64, .annealing = 100}), latent_training(settings.quick ? 500 : 3000));

    const Eigen::ArrayXXd fitted =
        sample_posterior(latent, 0, {.paths = 2000, .times = to_vector(times)}).values;
    const double max_residual = (fitted.colwise().mean().transpose() - values).abs().maxCoeff();
    std::cout << "H = " << hurst << ": ELBO " << estimate_elbo<float>(latent).value << ", largest residual "
              << max_residual << '\n';
    passed = passed && max_residual < 0.15;

    const Eigen::ArrayXXd paths = sample_posterior(latent, 0, {.paths = 2000}).values;
    figure.add_panel(hurst < 0.5 ? "H = 0.3" : "H = 0.8", "t", "X");
    plot_mean_and_band(figure, get_grid_times(latent.grid()), paths, "posterior");
    for (Index path = 0; path < 3; ++path)
      figure.add_line(get_grid_times(latent.grid()), paths.row(path), path == 0 ? "samples" : "", 1);
    figure.add_points(times, values, "data");
  }
  return passed;
}

}  // namespace experiments
