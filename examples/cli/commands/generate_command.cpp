// The generate and fill commands.
#include "commands/read_series.hpp"
#include "memsde/fit/fill_gaps.hpp"
#include "memsde/fit/generate.hpp"
#include "memsde/io/model_file.hpp"
#include "output/plots.hpp"
#include "output/validate_outputs.hpp"
#include "output/write_paths.hpp"

namespace memsde::cli {

void run_generate(const GenerateArguments& arguments, const SamplingArguments& sampling,
                  const GlobalOptions& global_options) {
  const InputFiles inputs{.model = arguments.model};
  validate_outputs(global_options, inputs);
  const FittedModel model = load_model(arguments.model);
  const std::string track = select_track(model.data, arguments.track);
  const Index length = arguments.length.value_or(model.data.length(model.data.track(track)));
  detail::require_between("--length", length, 1, limits::steps);
  dispatch_precision(sampling, [&]<class T>(T) {
    write_paths<T>(sampling.paths, length * model.dimension(), global_options, inputs.get_paths(),
                   [&] { return BatchSampler<T>(Generator<T>(model, length, track)); });
  });
  if (global_options.plot.empty()) return;
  plot_scenarios(model, model.data, track, make_simulate_options(global_options, 1))
      .save(global_options.plot, inputs.get_paths());
}

void run_fill(const GenerateArguments& arguments, const SamplingArguments& sampling,
              const GlobalOptions& global_options) {
  const InputFiles inputs{.model = arguments.model};
  validate_outputs(global_options, inputs);
  const FittedModel model = load_model(arguments.model);
  const std::string track = select_track(model.data, arguments.track);
  // One sample gives the times and the number of columns.
  const FilledSeries layout = fill_gaps(model, {.track = track});
  if (layout.times.size() <= layout.observed.size()) {
    throw InvalidArgument(
        "the model's data have no gaps to fill. A gap is a missing row in a series fitted with --time");
  }
  dispatch_precision(sampling, [&]<class T>(T) {
    const auto sample_batch = [&](const SimulateOptions& batch) -> RowMatrix<T> {
      return fill_gaps(model, {batch.paths, batch.seed, batch.first_path, batch.threads, track})
          .values.template cast<T>();
    };
    write_paths<T>(sampling.paths, layout.values.cols(), global_options, inputs.get_paths(),
                   [&] { return BatchSampler<T>(sample_batch); },
                   {{"times", layout.times}, {"observed", layout.observed}});
  });
  if (global_options.plot.empty()) return;
  const FillOptions plot_options{.paths = std::min<Index>(sampling.paths, 3),
                                 .seed = static_cast<std::uint64_t>(global_options.seed),
                                 .track = track};
  plot_filled_gaps(model, plot_options).save(global_options.plot, inputs.get_paths());
}

}  // namespace memsde::cli
