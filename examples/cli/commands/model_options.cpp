// The definitions for model_options.hpp.
#include "commands/model_options.hpp"

#include <algorithm>
#include <format>

namespace memsde::cli {
namespace {

/// Parses --noise. The name of an alternative sampler selects the family that has the same distribution.
NoiseFamily parse_noise_family(const std::string& name) {
  if (name == "sparse-gp-paper") {
    throw InvalidArgument(
        "--noise sparse-gp-paper cannot be fitted, because the paper's form loses the noise's memory. Use "
        "sparse-gp");
  }
  if (name == "fbm-exact") return NoiseFamily::fbm;
  if (name == "mbm-exact" || name == "sparse-gp") return NoiseFamily::mbm;
  try {
    return parse_enum_name<NoiseFamily>("--noise", name);
  } catch (const InvalidArgument& error) {
    // The message ends with the list of valid names.
    throw InvalidArgument(std::format("{}, fbm-exact, mbm-exact, sparse-gp", error.what()));
  }
}

/// Parses --with and --without. A part that neither names is left unset.
Parts parse_parts(const ModelArguments& arguments) {
  const auto parse_part = [&](const std::string& part) -> std::optional<bool> {
    const bool is_included = std::ranges::contains(arguments.with, part);
    const bool is_excluded = std::ranges::contains(arguments.without, part);
    if (is_included && is_excluded)
      throw InvalidArgument(std::format("--with and --without both name {}", part));
    return is_included || is_excluded ? std::optional(is_included) : std::nullopt;
  };
  return {.student = parse_part("student"),
          .volatility = parse_part("volatility"),
          .transform = parse_part("transform"),
          .measurement_error = parse_part("measurement-error"),
          .skew = parse_part("skew"),
          .box_cox = parse_part("box-cox"),
          .differencing = parse_part("differencing"),
          .period_detection = parse_part("period-detection"),
          .stochastic_season = parse_part("stochastic-season"),
          .outliers = parse_part("outliers"),
          .level_shifts = parse_part("level-shifts")};
}

}  // namespace

std::string get_objective_name(const ModelArguments& arguments) {
  return arguments.objective.value_or(arguments.noise == "sparse-gp" ? "elbo" : "likelihood");
}

FitOptions make_fit_options(const ModelArguments& arguments, const GlobalOptions& global_options) {
  FitOptions options{.seed = static_cast<std::uint64_t>(global_options.seed),
                     .threads = global_options.threads,
                     .parts = parse_parts(arguments),
                     .period = arguments.period,
                     .trend = arguments.trend,
                     .ar_order = arguments.ar_order,
                     .ma_order = arguments.ma_order};
  if (arguments.noise) options.noise = parse_noise_family(*arguments.noise);
  const std::string objective = get_objective_name(arguments);
  detail::require(objective == "elbo" || arguments.noise != "sparse-gp", "--objective", objective,
                  "elbo for sparse-gp; mbm has the same distribution and an exact likelihood");
  detail::require(objective == "likelihood" || objective == "marginal" || objective == "elbo", "--objective",
                  objective, "one of: likelihood, marginal, elbo");
  if (objective == "marginal") options.objective = Objective::marginal;
  if (arguments.dynamics) options.dynamics = parse_enum_name<Dynamics>("--dynamics", *arguments.dynamics);
  if (arguments.rank) {
    if (options.noise != NoiseFamily::na) throw InvalidArgument("--rank requires --noise na");
    options.rank = *arguments.rank;
  }
  if (!arguments.hidden.empty()) {
    if (options.dynamics != Dynamics::neural) throw InvalidArgument("--hidden requires --dynamics neural");
    options.hidden.assign(arguments.hidden.begin(), arguments.hidden.end());
  }
  options.training.max_iterations = arguments.iterations.value_or(options.training.max_iterations);
  options.elbo_iterations = arguments.iterations.value_or(options.elbo_iterations);
  return options;
}

}  // namespace memsde::cli
