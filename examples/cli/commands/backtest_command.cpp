// The backtest command.
#include <format>
#include <print>

#include "commands/interrupts.hpp"
#include "commands/model_options.hpp"
#include "commands/read_series.hpp"
#include "memsde/fit/backtest.hpp"
#include "output/format_values.hpp"
#include "output/plots.hpp"
#include "output/print_summary.hpp"
#include "output/progress_bar.hpp"
#include "output/standard_streams.hpp"
#include "output/validate_outputs.hpp"
#include "reader/messages.hpp"

namespace memsde::cli {
namespace {

/// Converts the command line to the library's options.
BacktestOptions make_backtest_options(const BacktestArguments& arguments,
                                      const GlobalOptions& global_options) {
  if (get_objective_name(arguments.model) == "elbo")
    throw InvalidArgument(
        "backtest does not support --objective elbo or --noise sparse-gp, which requires it");
  BacktestOptions options{.horizon = arguments.horizon,
                          .refit_every = arguments.refit_every,
                          .fit = make_fit_options(arguments.model, global_options)};
  options.start = arguments.start.value_or(options.start);
  options.paths = arguments.paths.value_or(options.paths);
  if (!arguments.quantiles.empty()) options.probabilities = arguments.quantiles;
  return options;
}

/// Runs the backtest while showing a progress bar. After an interrupt, returns the forecasts so far.
Backtest backtest_with_progress(const Dataset& data, BacktestOptions options) {
  ProgressBar progress_bar;
  defer_interrupts();
  options.fit.training.progress = [&](const Progress& progress) {
    progress_bar.show_progress("Backtesting", progress.done);
    return !is_stop_requested();
  };
  return backtest(data, options);
}

/// Returns the object that `backtest --json` prints.
[[gnu::cold]] Json make_backtest_json(const Backtest& result) {
  Json report{{"n", result.observed.size()}, {"crps", result.crps}};
  for (const QuantileScore& score : result.scores) {
    const std::string key = format_probability_key(score.probability);
    report["pinball_loss"][key] = score.pinball_loss;
    report["exceedances"][key] = score.exceedances;
    report["expected_exceedances"][key] = score.expected_exceedances;
    report["coverage_p_value"][key] = score.coverage_p_value;
    report["independence_p_value"][key] = score.independence_p_value;
  }
  return report;
}

/// Prints the text report of a backtest of `data`, whose forecasts were `horizon` steps ahead.
[[gnu::cold]] void print_backtest(const Backtest& result, const Dataset& data, Index horizon) {
  std::println(
      "Scored {}, {} ahead, from {} to {}:", reader::format_count(result.observed.size(), "forecast"),
      reader::format_count(horizon, "step"), format_time_or_row(result.times.front(), data),
      format_time_or_row(result.times.back(), data));
  print_field("CRPS", std::format("{:.6g}", result.crps));
  std::println("Exceedances are the values below a quantile up to 50%, and above each of the others:");
  std::println("  quantile  pinball loss  exceedances  expected  coverage, p  independence, p");
  for (const QuantileScore& score : result.scores) {
    std::println("{:>10}{:14.6g}{:13}{:10.1f}{:13.3f}{:17.3f}", format_percentage(score.probability),
                 score.pinball_loss, score.exceedances, score.expected_exceedances, score.coverage_p_value,
                 score.independence_p_value);
  }
  std::println(
      "A p-value below 0.01 indicates exceedances that are too frequent or too rare, or that cluster.");
}

/// Writes a table with a header and a row for each forecast of `result`. Dates are in ISO 8601.
[[gnu::cold]] void save_backtest_table(const std::filesystem::path& path, const Backtest& result,
                                       const std::string& time_unit, const SourceFiles& sources) {
  std::string text = "time,observed";
  for (const QuantileScore& score : result.scores)
    text += ",quantile_" + format_probability_key(score.probability);
  for (Index row = 0; row < result.quantiles.rows(); ++row) {
    const double time = result.times[row];
    text +=
        std::format("\n{},{}", time_unit.empty() ? reader::format_number(time) : format_time(time, time_unit),
                    result.observed[row]);
    for (Index j = 0; j < result.quantiles.cols(); ++j) text += std::format(",{}", result.quantiles(row, j));
  }
  AtomicFile file(path, sources);
  file.write(text + '\n');
  file.commit();
}

}  // namespace

void run_backtest(const BacktestArguments& arguments, const GlobalOptions& global_options) {
  const BacktestOptions options = make_backtest_options(arguments, global_options);
  const InputFiles inputs{.data = arguments.data.file};
  validate_outputs(global_options, inputs, OutputType::table);
  DataArguments data_arguments = arguments.data;
  data_arguments.has_season = options.fit.period != 0;
  const Dataset data = read_dataset(data_arguments);
  const Backtest result = backtest_with_progress(data, options);
  if (is_stop_requested()) {
    print_diagnostic(std::format("interrupted after {}; no file was written",
                                 reader::format_count(result.observed.size(), "forecast")));
  } else {
    if (!global_options.output.empty())
      save_backtest_table(global_options.output, result, data.time_unit, inputs.get_paths());
    if (!global_options.plot.empty())
      plot_backtest(result, data).save(global_options.plot, inputs.get_paths());
  }
  if (!result.observed.empty())
    global_options.json ? print_json(make_backtest_json(result))
                        : print_backtest(result, data, options.horizon);
  flush_standard_output();  // termination by a signal would discard the buffer
  raise_deferred_interrupt();
}

}  // namespace memsde::cli
