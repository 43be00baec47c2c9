// The fit command.
#include <format>

#include "commands/commands.hpp"
#include "commands/interrupts.hpp"
#include "commands/model_options.hpp"
#include "commands/read_series.hpp"
#include "memsde/fit/fit_latent.hpp"
#include "memsde/io/model_file.hpp"
#include "output/fit_summary.hpp"
#include "output/plots.hpp"
#include "output/progress_bar.hpp"
#include "output/standard_streams.hpp"
#include "output/validate_outputs.hpp"

namespace memsde::cli {
namespace {

/// Fits `data` while showing a progress bar, and appends each of Adam's iterations to `history`. After an
/// interrupt, returns the best model so far.
FitResult fit_with_progress(const Dataset& data, FitOptions options, const FitArguments& arguments,
                            std::vector<Progress>& history) {
  ProgressBar progress_bar;
  defer_interrupts();
  options.training.progress = [&](const Progress& progress) {
    const bool is_adam = progress.optimiser == Optimiser::adam;
    if (is_adam) history.push_back(progress);
    progress_bar.show_progress(is_adam ? "Training" : "Comparing models", progress.done);
    return !is_stop_requested();
  };
  if (get_objective_name(arguments.model) != "elbo") return fit(data, options);
  const SparseGpOptions sparse_options{.inducing = arguments.inducing.value_or(10),
                                       .threads = options.threads};
  return fit_latent(data, options,
                    arguments.model.noise == "sparse-gp" ? std::optional(sparse_options) : std::nullopt);
}

}  // namespace

void run_fit(const FitArguments& arguments, const GlobalOptions& global_options) {
  FitOptions options = make_fit_options(arguments.model, global_options);
  options.holdout = arguments.holdout;
  if (arguments.inducing && arguments.model.noise != "sparse-gp")
    throw InvalidArgument("--inducing requires --noise sparse-gp");
  const InputFiles inputs{.data = arguments.data.file, .model = arguments.resume};
  validate_outputs(global_options, inputs, OutputType::model);
  DataArguments data_arguments = arguments.data;
  data_arguments.has_season = options.period != 0;
  const Dataset data = read_dataset(data_arguments);
  if (!arguments.resume.empty()) options.start = load_model(arguments.resume);
  std::vector<Progress> history;
  const FitResult result = fit_with_progress(data, options, arguments, history);
  save_model(global_options.output, result.model, inputs.get_paths());
  for (const std::string& warning : result.warnings) print_warning(warning);
  global_options.json ? print_json(make_fit_json(result, options.period))
                      : print_fit_summary(result, global_options.output);
  if (result.summary.reason == StopReason::cancelled) {
    print_diagnostic(std::format(
        "interrupted; the best model so far was saved. To continue, run the same command with --resume {}",
        global_options.output.string()));
  } else if (!global_options.plot.empty()) {
    Figure figure =
        plot_scenarios(result.model, data, "", {.seed = options.seed, .threads = global_options.threads});
    history.empty() ? add_member_panel(figure, get_members(result)) : add_loss_panel(figure, history);
    figure.save(global_options.plot, inputs.get_paths());
  }
  flush_standard_output();  // termination by a signal would discard the buffer
  raise_deferred_interrupt();
}

}  // namespace memsde::cli
