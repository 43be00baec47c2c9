// The update command.
#include <algorithm>
#include <format>
#include <print>

#include "commands/read_series.hpp"
#include "memsde/fit/forecast.hpp"
#include "memsde/io/model_file.hpp"
#include "output/print_json.hpp"
#include "output/validate_outputs.hpp"
#include "reader/messages.hpp"

namespace memsde::cli {

void run_update(const UpdateArguments& arguments, const GlobalOptions& global_options) {
  const InputFiles inputs{.data = arguments.data.file, .model = arguments.model};
  validate_outputs(global_options, inputs, OutputType::model);
  FittedModel model = load_model(arguments.model);
  DataArguments data_arguments = arguments.data;
  data_arguments.compares_dates = true;
  const Dataset new_data = read_dataset(data_arguments, &model);
  for (const Trajectory& new_rows : new_data.tracks)
    require_later_dates(new_rows, model.data, new_rows.name, arguments.data.file);
  observe(model, new_data);
  save_model(global_options.output, model, inputs.get_paths());
  if (global_options.json) {
    print_json(
        {{"output", global_options.output.string()}, {"added", new_data.size()}, {"n", model.data.size()}});
    return;
  }
  std::println("Added {} without refitting; the model now has {}.",
               reader::format_count(new_data.size(), "value"), model.data.size());
  std::println("Saved {}", global_options.output.string());
}

}  // namespace memsde::cli
