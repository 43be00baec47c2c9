// The entry point of the memsde command: parses the options, runs a command and sets the exit status.
#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <new>
#include <sstream>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "commands/commands.hpp"
#include "commands/interrupts.hpp"
#include "output/standard_streams.hpp"

namespace memsde::cli {
namespace {

constexpr int exit_failure = 1;        ///< A fit, a simulation or a write failed.
constexpr int exit_invalid_input = 2;  ///< The usage or the input was invalid.

/// A CLI11 validator: rewrites `text` as a non-negative decimal integer without leading zeros, and returns an
/// error message, or "" on success. CLI11 by itself would read 010 as octal, and clamp a value that
/// overflows.
std::string normalise_integer(std::string& text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < 0) {
    return "the value is " + text + ", but must be a whole number from 0 to 2^63 - 1";
  }
  text = std::to_string(value);
  return "";
}

/// Adds an option whose value is a non-negative decimal integer.
template <class Value>
CLI::Option* add_integer_option(CLI::App& command, const std::string& name, Value& value,
                                const std::string& help) {
  return command.add_option(name, value, help)->transform(CLI::Validator(normalise_integer, ""));
}

void add_thread_and_json_options(CLI::App& command, GlobalOptions& global_options) {
  add_integer_option(command, "--threads", global_options.threads,
                     "The number of threads (default: all cores). It does not affect the results");
  command.add_flag("--json", global_options.json, "Print one JSON object instead of a summary");
}

void add_plot_option(CLI::App& command, GlobalOptions& global_options) {
  command.add_option("--plot", global_options.plot,
                     "Also draw a figure in this .png or .svg file. Requires gnuplot");
}

/// Adds --plot, --seed, --threads and --json.
void add_simulation_options(CLI::App& command, GlobalOptions& global_options) {
  add_plot_option(command, global_options);
  add_integer_option(command, "--seed", global_options.seed,
                     "The random seed (default 0). The same seed gives the same result");
  add_thread_and_json_options(command, global_options);
}

CLI::Option* add_output_option(CLI::App& command, GlobalOptions& global_options, const std::string& help) {
  return command.add_option("-o,--output", global_options.output, help);
}

/// Adds an option whose value is one comma-separated list.
template <class Value>
CLI::Option* add_list_option(CLI::App& command, const std::string& name, Value& values,
                             const std::string& help) {
  return command.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
}

void add_model_argument(CLI::App& command, std::filesystem::path& model) {
  command.add_option("model", model, "A model file that fit or update wrote")->required();
}

void add_track_option(CLI::App& command, std::string& track) {
  command.add_option("--track", track, "The name of a series fitted with --group (default: the longest)");
}

/// Adds the options of a command that writes sample paths.
void add_sampling_options(CLI::App& command, SamplingArguments& sampling, GlobalOptions& global_options) {
  add_integer_option(command, "--paths", sampling.paths, "The number of paths (default 1)");
  command.add_option("--precision", sampling.precision, "The floating-point type (default double)")
      ->check(CLI::IsMember({"float", "double"}));
  add_output_option(command, global_options, "The .npy or .csv file to write, with one row for each path")
      ->required();
  add_simulation_options(command, global_options);
}

void add_noise_command(CLI::App& app, NoiseArguments& arguments, SamplingArguments& sampling,
                       GlobalOptions& global_options) {
  CLI::App& command = *app.add_subcommand("noise", "Sample paths of a noise, as levels that start at zero");
  command
      .add_option(
          "name", arguments.name,
          "brownian, fbm, fbm-exact, mbm, mbm-exact, sparse-gp, sparse-gp-paper, arma, na or stationary")
      ->required();
  add_list_option(command, "--hurst", arguments.hurst,
                  "The Hurst exponent, between 0 and 1. For mbm and sparse-gp, A,B is linear from A to B");
  add_integer_option(command, "--inducing", arguments.inducing,
                     "The number of inducing points of sparse-gp (default 50)");
  command.add_option("--p", arguments.p, "For arma and na: the decay rate of the kernel q exp(-p t)");
  command.add_option("--q", arguments.q,
                     "For arma and na: the amplitude of the kernel. A positive value gives anti-persistence");
  add_integer_option(command, "--steps", arguments.steps, "The number of equal time steps")->required();
  command.add_option("--t1", arguments.t1, "The end time (default 1)");
  add_sampling_options(command, sampling, global_options);
  command.footer("Example: memsde noise fbm --hurst 0.3 --steps 1000 --paths 100 --seed 1 -o fbm.npy");
  command.callback([&] { run_noise(arguments, sampling, global_options); });
}

/// Adds the options that say how to parse the cells of a file.
void add_format_options(CLI::App& command, ColumnRequest& data) {
  command
      .add_option_function<std::string>(
          "--date-order",
          [&data](const std::string& order) {
            data.date_order = order == "dmy" ? DateOrder::day_first : DateOrder::month_first;
          },
          "Whether dates have the day (dmy) or the month (mdy) first")
      ->check(CLI::IsMember({"dmy", "mdy"}));
  command
      .add_option_function<std::string>(
          "--decimal", [&data](const std::string& mark) { data.decimal = mark.front(); },
          "The decimal separator")
      ->check(CLI::IsMember({".", ","}));
  command.add_option("--missing", data.missing, "Text that marks a missing value. May be repeated")
      ->allow_extra_args(false);
  command.add_flag("--keep-order", data.keep_order,
                   "Keep the rows in the file's order, even if a date column is in another order");
}

/// Adds the data file and the options that say how to read it.
void add_data_options(CLI::App& command, DataArguments& data) {
  command.add_option("file", data.file, "A table of delimited text, or a .npy array")->required();
  command.add_option(
      "--kind", data.kind,
      "noise (stationary values), path (levels) or log-path (positive levels, such as prices). "
      "Required without a model");
  command.add_option("--column", data.column, "The name or number of the column to read; x,y for a vector");
  command.add_option("--group", data.group,
                     "A column that identifies the series of each row. All series share one model");
  command.add_option("--time", data.time,
                     "A column of times or dates. Without it, the rows are equally spaced");
  add_format_options(command, data);
}

void add_hurst_command(CLI::App& app, HurstArguments& arguments, GlobalOptions& global_options) {
  CLI::App& command = *app.add_subcommand("hurst", "Estimate the Hurst exponent of a series");
  add_data_options(command, arguments.data);
  command.add_option("--method", arguments.method, "whittle (default), likelihood, rs, dfa or variogram");
  CLI::Option* const window =
      add_integer_option(command, "--window", arguments.window,
                         "Also estimate the exponent over time, in sliding windows of this many steps");
  add_integer_option(command, "--smoothing", arguments.smoothing,
                     "Average each window's estimate with this many neighbours on each side (default 0)")
      ->needs(window);
  add_plot_option(command, global_options);
  add_thread_and_json_options(command, global_options);
  command.footer("Example: memsde hurst nile.csv --column volume --kind noise");
  command.callback([&] { run_hurst(arguments, global_options); });
}

/// Adds the data file, its covariates and the options that specify the model to fit.
void add_model_options(CLI::App& command, DataArguments& data, ModelArguments& model) {
  add_data_options(command, data);
  add_list_option(command, "--covariates", data.covariates,
                  "Further columns of the file, on which the series is regressed");
  command.add_flag("--trend", model.trend, "Give every member a linear trend");
  command.add_option("--noise", model.noise,
                     "brownian, fbm, mbm, sparse-gp, arma, na or stationary. With this or --dynamics, the "
                     "result is one model instead of an ensemble");
  command.add_option("--dynamics", model.dynamics,
                     "constant, linear (mean-reverting) or neural (default: selected automatically)");
  add_integer_option(command, "--ar-order", model.ar_order,
                     "The autoregressive order of every member (default: several, or 0 in one model)");
  add_integer_option(command, "--ma-order", model.ma_order,
                     "The moving-average order of every member (default: several, or 0 in one model)");
  const CLI::IsMember is_part_name({"student", "skew", "volatility", "transform", "box-cox", "differencing",
                                    "measurement-error", "period-detection", "stochastic-season", "outliers",
                                    "level-shifts"});
  add_list_option(command, "--with", model.with, "Components that the model must have")->check(is_part_name);
  add_list_option(command, "--without", model.without,
                  "Components that the model must not have. The others are selected automatically, unless "
                  "--noise or --dynamics is given")
      ->check(is_part_name);
  command.add_option("--period", model.period,
                     "The period of a season, in rows or in the unit of --time (default: detected)");
  add_integer_option(command, "--rank", model.rank, "The number of memory factors of na (default 1)");
  add_integer_option(command, "--hidden", model.hidden,
                     "The hidden layer widths of neural dynamics (default 20,20)")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--objective", model.objective,
                     "likelihood (default), marginal, or in fit elbo for observations with error");
  add_integer_option(command, "--iterations", model.iterations,
                     "The maximum number of Adam iterations (default 1000; 4000 for elbo)");
}

void add_fit_command(CLI::App& app, FitArguments& arguments, GlobalOptions& global_options) {
  CLI::App& command = *app.add_subcommand("fit", "Fit a model to a series and save it");
  add_model_options(command, arguments.data, arguments.model);
  command.add_option(
      "--holdout", arguments.holdout,
      "The fraction at the end of the data that is not fitted, and on which forecasts are scored");
  add_integer_option(command, "--inducing", arguments.inducing,
                     "The number of inducing points of sparse-gp (default 10)");
  command.add_option("--resume", arguments.resume,
                     "A model file from which to continue, such as one saved after Ctrl-C");
  add_output_option(command, global_options, "The model file to write. It may replace only another model")
      ->required();
  add_simulation_options(command, global_options);
  command.footer("Example: memsde fit nile.csv --column volume --kind noise -o nile.json");
  command.callback([&] { run_fit(arguments, global_options); });
}

void add_backtest_command(CLI::App& app, BacktestArguments& arguments, GlobalOptions& global_options) {
  CLI::App& command =
      *app.add_subcommand("backtest", "Fit the start of a series, and score forecasts of the rest");
  add_model_options(command, arguments.data, arguments.model);
  command.add_option("--start", arguments.start,
                     "The fraction of the series to which the model is first fitted (default 0.7)");
  add_integer_option(command, "--horizon", arguments.horizon,
                     "The number of steps from each origin to the value that is scored (default 1)");
  add_integer_option(command, "--refit-every", arguments.refit_every,
                     "Fit the model again after this many origins (default: fit it once)");
  add_list_option(command, "--quantiles", arguments.quantiles,
                  "The probabilities of the quantiles (default 0.01,0.05,0.25,0.5,0.75,0.95,0.99)");
  add_integer_option(command, "--paths", arguments.paths,
                     "The number of paths in each forecast (default 4000)");
  add_output_option(command, global_options,
                    "A .csv file for the time, the observed value and the quantiles of each forecast");
  add_simulation_options(command, global_options);
  command.footer("Example: memsde backtest prices.csv --column Close --kind log-path --quantiles 0.01,0.05");
  command.callback([&] { run_backtest(arguments, global_options); });
}

void add_generate_command(CLI::App& app, GenerateArguments& arguments, SamplingArguments& sampling,
                          GlobalOptions& global_options) {
  CLI::App& command = *app.add_subcommand("generate", "Sample new series from a fitted model");
  add_model_argument(command, arguments.model);
  add_track_option(command, arguments.track);
  add_integer_option(command, "--length", arguments.length,
                     "The number of times in each path (default: that of the fitted series)");
  add_sampling_options(command, sampling, global_options);
  command.footer("Example: memsde generate nile.json --paths 1000 --seed 1 -o scenarios.csv");
  command.callback([&] { run_generate(arguments, sampling, global_options); });
}

void add_fill_command(CLI::App& app, GenerateArguments& arguments, SamplingArguments& sampling,
                      GlobalOptions& global_options) {
  CLI::App& command =
      *app.add_subcommand("fill", "Fill the gaps in the fitted series with conditional samples");
  add_model_argument(command, arguments.model);
  add_track_option(command, arguments.track);
  add_sampling_options(command, sampling, global_options);
  command.footer("Example: memsde fill flow.json --paths 100 -o filled.csv");
  command.callback([&] { run_fill(arguments, sampling, global_options); });
}

void add_forecast_command(CLI::App& app, ForecastArguments& arguments, GlobalOptions& global_options) {
  CLI::App& command = *app.add_subcommand("forecast", "Forecast from the end of a model's data");
  add_model_argument(command, arguments.model);
  add_integer_option(command, "--horizon", arguments.horizon, "The number of steps to forecast")->required();
  add_list_option(command, "--quantiles", arguments.quantiles,
                  "The probabilities of the quantiles (default 0.025,0.05,0.25,0.5,0.75,0.95,0.975)");
  command.add_flag("--shortfall", arguments.shortfall, "Also print the expected shortfall of each quantile");
  CLI::Option* const covariates_file = command.add_option(
      "--covariates-file", arguments.covariates_file.file,
      "A file with a row of the model's covariates for each step. Required if the model has covariates");
  command
      .add_option("--group", arguments.covariates_file.group,
                  "The column of --covariates-file that identifies the series of each row")
      ->needs(covariates_file);
  add_format_options(command, arguments.covariates_file);
  add_track_option(command, arguments.track);
  command.add_flag("--known-parameters", arguments.known_parameters,
                   "Ignore the uncertainty of the fitted parameters");
  add_output_option(command, global_options,
                    "A .npy or .csv file for scenarios, with one row for each scenario");
  add_integer_option(command, "--paths", arguments.paths,
                     "The number of scenarios to write to -o (default 1000)");
  add_simulation_options(command, global_options);
  command.footer("Example: memsde forecast nile.json --horizon 10");
  command.callback([&] { run_forecast(arguments, global_options); });
}

void add_update_command(CLI::App& app, UpdateArguments& arguments, GlobalOptions& global_options) {
  CLI::App& command = *app.add_subcommand("update", "Append new rows to a model's data, without refitting");
  add_model_argument(command, arguments.model);
  add_data_options(command, arguments.data);
  add_output_option(command, global_options, "The model file to write, which may be the input model")
      ->required();
  add_thread_and_json_options(command, global_options);
  command.footer("Example: memsde update nile.json new_years.csv --column volume -o nile.json");
  command.callback([&] { run_update(arguments, global_options); });
}

void add_evaluate_command(CLI::App& app, EvaluateArguments& arguments, GlobalOptions& global_options) {
  CLI::App& command =
      *app.add_subcommand("evaluate", "Score a model's scenarios, forecasts and residuals on a series");
  add_model_argument(command, arguments.model);
  add_data_options(command, arguments.data);
  add_integer_option(command, "--paths", arguments.paths,
                     "The number of scenarios (default 1000, or fewer if they are long)");
  command.add_option("--holdout", arguments.holdout,
                     "Score one-step forecasts only on this fraction at the end of the data");
  add_simulation_options(command, global_options);
  command.footer("Example: memsde evaluate nile.json nile.csv --column volume");
  command.callback([&] { run_evaluate(arguments, global_options); });
}

/// Parses the command line, runs the command and returns the exit status.
int parse_and_run(int argc, char** argv) {
  CLI::App app("Stochastic differential equations whose noise has memory", "memsde");
  app.set_version_flag("--version", MEMSDE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Example:\n  memsde fit prices.csv --column Close --kind log-path -o model.json\n"
      "  memsde forecast model.json --horizon 20 --plot forecast.png\n"
      "  memsde generate model.json --paths 1000 -o scenarios.npy\nEach command has its own --help.");
  GlobalOptions global_options;
  SamplingArguments sampling;
  NoiseArguments noise;
  FitArguments fit;
  GenerateArguments generate;
  HurstArguments hurst;
  ForecastArguments forecast;
  UpdateArguments update;
  EvaluateArguments evaluate;
  BacktestArguments backtest;
  add_noise_command(app, noise, sampling, global_options);
  add_hurst_command(app, hurst, global_options);
  add_fit_command(app, fit, global_options);
  add_generate_command(app, generate, sampling, global_options);
  add_forecast_command(app, forecast, global_options);
  add_update_command(app, update, global_options);
  add_fill_command(app, generate, sampling, global_options);
  add_evaluate_command(app, evaluate, global_options);
  add_backtest_command(app, backtest, global_options);
  try {
    app.parse(argc, argv);  // runs the command's callback
  } catch (const CLI::ParseError& error) {
    // CLI11 also reports --help and --version as a ParseError, with the status 0.
    std::ostringstream output_text;
    std::ostringstream error_text;
    const int status = app.exit(error, output_text, error_text);
    write_standard_output(output_text.str());
    write_standard_error(error_text.str());
    return status == 0 ? 0 : exit_invalid_input;
  }
  if (!app.get_subcommands().empty()) return 0;
  write_standard_error(app.help());
  return exit_invalid_input;
}

}  // namespace
}  // namespace memsde::cli

int main(int argc, char** argv) {
  using namespace memsde::cli;
#ifdef __GLIBC__
  // Each evaluation of a long series' likelihood frees its arrays. By default glibc would return them to the
  // kernel, and a third of a fit would go into page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);   // NOLINT(concurrency-mt-unsafe): no thread has started
  mallopt(M_TRIM_THRESHOLD, 256 << 20);  // NOLINT(concurrency-mt-unsafe)
#endif
  install_signal_handlers();
  try {
    const int exit_status = parse_and_run(argc, argv);
    flush_standard_output();
    return exit_status;
  } catch (const std::invalid_argument& error) {
    print_diagnostic(error.what());
    return exit_invalid_input;
  } catch (const std::bad_alloc&) {
    print_diagnostic("out of memory: request fewer steps, or use --precision float");
  } catch (const std::exception& error) {
    const std::string context = std::ferror(stdout) != 0 ? "cannot write to standard output: " : "";
    print_diagnostic(context + error.what());
  }
  raise_deferred_interrupt();  // a fit throws if it is interrupted before it has a model
  return exit_failure;
}
