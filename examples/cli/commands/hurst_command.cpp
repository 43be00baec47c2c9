// The hurst command.
#include <algorithm>
#include <format>
#include <print>

#include "commands/commands.hpp"
#include "commands/read_series.hpp"
#include "memsde/stats/hurst.hpp"
#include "memsde/stats/local_hurst.hpp"
#include "output/plots.hpp"
#include "output/print_json.hpp"
#include "output/standard_streams.hpp"
#include "output/validate_outputs.hpp"

namespace memsde::cli {
namespace {

/// Everything that the command reports.
struct HurstReport {
  HurstMethod method;
  Index value_count;
  std::optional<LocalHurst> local;  ///< Only with --window.
  HurstEstimate estimate;
};

/// Returns the estimator's warning, if any, and one about local estimates that are at a bound.
std::vector<std::string> collect_warnings(const HurstReport& report) {
  std::vector<std::string> warnings;
  if (report.estimate.warning) warnings.push_back(*report.estimate.warning);
  if (!report.local) return warnings;
  const std::vector<bool>& at_bound = report.local->at_bound;
  if (const auto count = std::count(at_bound.begin(), at_bound.end(), true); count > 0)
    warnings.push_back(std::format("hurst is at a bound in {} of {} windows", count, at_bound.size()));
  return warnings;
}

/// Returns the object that `hurst --json` prints.
[[gnu::cold]] Json make_hurst_json(const HurstReport& report) {
  Json json{{"hurst", report.estimate.hurst},
            {"standard_error", make_nullable(report.estimate.standard_error)},
            {"n", report.value_count},
            {"method", get_enum_name(report.method)},
            {"at_bound", report.estimate.at_bound},
            {"warnings", collect_warnings(report)}};
  if (report.local) {
    json["local"] = {{"times", report.local->times},
                     {"hurst", report.local->hurst},
                     {"standard_error", report.local->standard_error},
                     {"at_bound", report.local->at_bound}};
  }
  return json;
}

/// Prints the estimate on one line, followed by any local estimates as CSV.
[[gnu::cold]] void print_hurst_report(const HurstReport& report) {
  std::print("hurst {:.4f}", report.estimate.hurst);
  if (report.estimate.standard_error) std::print(" +/- {:.4f}", *report.estimate.standard_error);
  std::println(" ({}, {} values)", get_enum_name(report.method), report.value_count);
  if (!report.local) return;
  const LocalHurst& local = *report.local;
  std::println("time,hurst,standard_error,at_bound");
  for (std::size_t i = 0; i < local.times.size(); ++i) {
    std::println("{},{:.4f},{:.4f},{:d}", local.times[i], local.hurst[i], local.standard_error[i],
                 local.at_bound[i]);
  }
}

}  // namespace

void run_hurst(const HurstArguments& arguments, const GlobalOptions& global_options) {
  const auto method = parse_enum_name<HurstMethod>("--method", arguments.method);
  const InputFiles inputs{.data = arguments.data.file};
  validate_outputs(global_options, inputs);
  const Series series = read_series(arguments.data);
  std::optional<LocalHurst> local;
  if (arguments.window)
    local = local_hurst(series, {.window = *arguments.window, .smoothing = arguments.smoothing});
  const HurstReport report{method, series.size(), std::move(local),
                           estimate_hurst(series, {.method = method, .threads = global_options.threads})};
  if (!global_options.plot.empty())
    plot_hurst(series, report.estimate.hurst, report.local).save(global_options.plot, inputs.get_paths());
  for (const std::string& warning : collect_warnings(report)) print_warning(warning);
  global_options.json ? print_json(make_hurst_json(report)) : print_hurst_report(report);
}

}  // namespace memsde::cli
