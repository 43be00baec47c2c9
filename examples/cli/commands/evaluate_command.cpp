// The evaluate command.
#include <print>

#include "commands/read_series.hpp"
#include "memsde/fit/evaluate.hpp"
#include "memsde/io/model_file.hpp"
#include "output/plots.hpp"
#include "output/print_summary.hpp"
#include "output/validate_outputs.hpp"
#include "output/write_paths.hpp"

namespace memsde::cli {
namespace {

/// Returns the object that `evaluate --json` prints, for a series of `value_count` values.
[[gnu::cold]] Json make_evaluation_json(const Evaluation& result, Index value_count) {
  Json report{
      {"n", value_count}, {"log_likelihood", result.log_likelihood}, {"r2", make_nullable(result.r2)}};
  report.update(make_scores_json(result.scores));
  report["residuals"] = make_residuals_json(result.residuals);
  return report;
}

/// Prints the text report, for a series of `value_count` values.
[[gnu::cold]] void print_evaluation(const Evaluation& result, Index value_count) {
  std::println("Evaluated on {} values:", value_count);
  print_field("log-likelihood", result.log_likelihood);
  if (result.r2) print_field("one-step R2", *result.r2);
  std::println("Distance between the scenarios and the data (0 is best):");
  print_scores(result.scores);
  print_residuals(result.residuals);
}

}  // namespace

void run_evaluate(const EvaluateArguments& arguments, const GlobalOptions& global_options) {
  const InputFiles inputs{.data = arguments.data.file, .model = arguments.model};
  validate_outputs(global_options, inputs);
  const FittedModel model = load_model(arguments.model);
  const Dataset data = read_dataset(arguments.data, &model);
  const Evaluation result = evaluate(model, data,
                                     {.paths = arguments.paths,
                                      .seed = static_cast<std::uint64_t>(global_options.seed),
                                      .threads = global_options.threads,
                                      .holdout = arguments.holdout});
  if (!global_options.plot.empty())
    plot_scenarios(model, data, "", make_simulate_options(global_options, 1))
        .save(global_options.plot, inputs.get_paths());
  global_options.json ? print_json(make_evaluation_json(result, data.size()))
                      : print_evaluation(result, data.size());
}

}  // namespace memsde::cli
