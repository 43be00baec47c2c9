// The noise command.
#include <cmath>
#include <utility>

#include "memsde/noise/arma.hpp"
#include "memsde/noise/brownian.hpp"
#include "memsde/noise/exact_fractional.hpp"
#include "memsde/noise/exact_multifractional.hpp"
#include "memsde/noise/na.hpp"
#include "memsde/noise/sparse_gp.hpp"
#include "memsde/noise/stationary.hpp"
#include "memsde/solve/sample.hpp"
#include "output/plots.hpp"
#include "output/validate_outputs.hpp"
#include "output/write_paths.hpp"

namespace memsde::cli {
namespace {

/// Throws unless `option` is given exactly if the noise `noise_name` takes it.
void require_option_presence(const std::string& noise_name, const char* option, bool is_given,
                             bool is_expected) {
  detail::require(is_given == is_expected, option, is_given ? "given" : "missing",
                  is_expected ? "given" : "omitted", " for ", noise_name);
}

/// Checks the noise's name, and that it has the options that it takes and no others.
void validate_noise_arguments(const NoiseArguments& arguments) {
  const std::string& name = arguments.name;
  const bool has_kernel = name == "arma" || name == "na";
  const bool is_sparse = name == "sparse-gp" || name == "sparse-gp-paper";
  const bool has_hurst_function = is_sparse || name == "mbm" || name == "mbm-exact";
  const bool has_hurst = has_hurst_function || name == "fbm" || name == "fbm-exact" || name == "stationary";
  detail::require(
      has_kernel || has_hurst || name == "brownian", "the noise", name,
      "one of: brownian, fbm, fbm-exact, mbm, mbm-exact, sparse-gp, sparse-gp-paper, arma, na, stationary");
  require_option_presence(name, "--p", arguments.p.has_value(), has_kernel);
  require_option_presence(name, "--q", arguments.q.has_value(), has_kernel);
  if (!is_sparse) require_option_presence(name, "--inducing", arguments.inducing.has_value(), false);
  // Brownian motion accepts its own exponent, --hurst 0.5.
  if (name != "brownian" || arguments.hurst != std::vector{0.5})
    require_option_presence(name, "--hurst", !arguments.hurst.empty(), has_hurst);
  detail::require(arguments.hurst.size() <= (has_hurst_function ? 2U : 1U), "the number of values of --hurst",
                  arguments.hurst.size(), "1, or 2 for mbm and sparse-gp");
  for (const double hurst : arguments.hurst) detail::require_hurst("--hurst", hurst);
  detail::require_between("--steps", arguments.steps, 1, limits::steps);
  detail::require_positive("--t1", arguments.t1);
}

/// Returns h(t), which is linear from the first value of --hurst at time 0 to its last value at --t1.
auto make_linear_hurst(const NoiseArguments& arguments) {
  return [&values = arguments.hurst, end_time = arguments.t1](double t) {
    return std::lerp(values.front(), values.back(), t / end_time);
  };
}

/// Returns the NA noise with the kernel q exp(-p t). It is accurate only if `step` is at most 0.2 / p.
auto make_na_noise(double p, double q, double step) {
  detail::require_finite("--q", q);
  detail::require(p >= 0 && p * step <= 0.2, "--p", p, "from 0 to 0.2 / step = ", 0.2 / step,
                  ". Use more steps, or arma, which is exact for any step");
  return NaNoise(1.0, q, p);
}

/// Returns a sampler of the levels of `plan`. Most noises have the same type of plan, and share this code.
template <class Plan>
BatchSampler<typename Plan::Scalar> make_plan_sampler(Plan plan) {
  return [plan = std::move(plan)](const SimulateOptions& options) {
    return sample_levels(plan, options).values;
  };
}

/// Prepares the noise that `arguments` describe on `grid`, and returns a sampler of its levels.
template <class T>
BatchSampler<T> make_noise_sampler(const NoiseArguments& arguments, const Grid& grid, Index thread_count) {
  const auto make_sampler = [&grid](const auto& noise) { return make_plan_sampler(prepare<T>(noise, grid)); };
  const auto hurst = make_linear_hurst(arguments);
  const std::string& name = arguments.name;
  if (name == "brownian") return make_sampler(BrownianNoise{});
  if (name == "fbm") return make_sampler(FractionalNoise(hurst(0)));
  if (name == "fbm-exact") return make_sampler(ExactFractionalNoise(hurst(0)));
  if (name == "mbm") return make_sampler(MultifractionalNoise(hurst));
  if (name == "mbm-exact") return make_sampler(ExactMultifractionalNoise(hurst));
  if (name == "stationary") return make_sampler(StationaryNoise(grid.step(0), arguments.t1, hurst(0)));
  if (arguments.p && arguments.q) {
    if (name == "arma") return make_sampler(ArmaNoise(*arguments.p, *arguments.q));
    return make_sampler(make_na_noise(*arguments.p, *arguments.q, grid.step(0)));
  }
  SparseGpOptions options{.form = name == "sparse-gp" ? SparseForm::improved : SparseForm::paper,
                          .threads = thread_count};
  options.inducing = arguments.inducing.value_or(options.inducing);
  return make_sampler(SparseGpNoise(hurst, options));
}

}  // namespace

void run_noise(const NoiseArguments& arguments, const SamplingArguments& sampling,
               const GlobalOptions& global_options) {
  validate_noise_arguments(arguments);
  validate_outputs(global_options, {});
  const Grid grid = Grid::uniform(0, arguments.t1, arguments.steps);
  // Up to this many values, starting threads takes longer than sampling.
  constexpr Index max_serial_value_count = Index{1} << 18;
  GlobalOptions write_options = global_options;
  if (global_options.threads == 0 && sampling.paths <= max_serial_value_count / grid.steps())
    write_options.threads = 1;
  dispatch_precision(sampling, [&]<class T>(T) {
    write_paths<T>(sampling.paths, grid.steps() + 1, write_options, {},
                   [&] { return make_noise_sampler<T>(arguments, grid, global_options.threads); });
  });
  if (global_options.plot.empty()) return;
  const RowMatrix<double> plotted_levels =
      make_noise_sampler<double>(arguments, grid, global_options.threads)(
          make_simulate_options(global_options, std::min<Index>(sampling.paths, 3)));
  plot_levels(grid, plotted_levels, arguments.name).save(global_options.plot);
}

}  // namespace memsde::cli
