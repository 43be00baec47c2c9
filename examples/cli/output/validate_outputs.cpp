// The definitions for validate_outputs.hpp.
#include "output/validate_outputs.hpp"

#include <format>
#include <string_view>

#include "memsde/io/array_file.hpp"
#include "memsde/io/file_formats.hpp"
#include "output/figure.hpp"

namespace memsde::cli {
namespace {

namespace fs = std::filesystem;

/// Throws if `output`, the value of `option`, is the file `input`, also through a symbolic or hard link.
void require_not_input(std::string_view option, const fs::path& output, const fs::path& input) {
  std::error_code ignored;
  if (!fs::equivalent(input, output, ignored)) return;
  throw InvalidArgument(std::format("{} is {}, but must not be the input, which would be overwritten", option,
                                    output.string()));
}

/// Throws unless a file of `output_type` can be written to `output`, the value of `option`, without loss.
void require_replaceable(std::string_view option, const fs::path& output, OutputType output_type,
                         const InputFiles& inputs) {
  require_not_input(option, output, inputs.data);
  if (output_type != OutputType::model) require_not_input(option, output, inputs.model);
  const AtomicFile write_test(output);
  // An empty file has nothing to lose, and mktemp creates one.
  if (!fs::exists(output) || fs::is_empty(output)) return;
  const std::string format = detail::read_format_name(output);
  const bool is_series_model = format == detail::model_format_name;
  const bool is_any_model = is_series_model || format == detail::score_format_name;
  if (output_type == OutputType::model ? is_series_model : !is_any_model) return;
  throw InvalidArgument(std::format(
      "{} is {}, which {}. Choose another name, or remove that file first", option, output.string(),
      output_type == OutputType::model ? "exists and is not a model file of fit" : "is a model file"));
}

}  // namespace

SourceFiles InputFiles::get_paths() const {
  SourceFiles paths{data, model};
  std::erase(paths, fs::path());
  return paths;
}

void validate_outputs(const GlobalOptions& global_options, const InputFiles& inputs, OutputType output_type) {
  if (!global_options.output.empty()) {
    require_replaceable("-o", global_options.output, output_type, inputs);
    if (output_type == OutputType::array) detail::get_array_format(global_options.output);
    detail::require(
        output_type != OutputType::table || detail::get_lowercase_extension(global_options.output) == ".csv",
        "-o", global_options.output.string(), "a name that ends in .csv");
  }
  if (global_options.plot.empty()) return;
  require_replaceable("--plot", global_options.plot, OutputType::plot, inputs);
  const auto resolve_path = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); };
  detail::require(global_options.output.empty() ||
                      resolve_path(global_options.plot) != resolve_path(global_options.output),
                  "--plot", global_options.plot.string(), "a different file from -o");
  Figure::validate_output_path(global_options.plot);
}

}  // namespace memsde::cli
