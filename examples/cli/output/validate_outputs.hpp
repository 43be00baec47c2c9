// Checks a command's output paths before its work starts.
#pragma once

#include <filesystem>

#include "commands/commands.hpp"
#include "memsde/io/atomic_file.hpp"

namespace memsde::cli {

/// The files that a command reads. A path is empty if the command has no such input.
struct InputFiles {
  std::filesystem::path data = {};
  std::filesystem::path model = {};

  /// Returns the paths that are not empty. They limit the permissions of every output.
  SourceFiles get_paths() const;
};

/// What a command writes to an output path.
enum class OutputType { array, table, model, plot };

/// Throws `InvalidArgument` if -o or --plot could not be written, or if writing it would destroy something:
/// - no output may replace an input, except that a model may replace the model that it was derived from;
/// - a model may replace only another series model or an empty file;
/// - an array, a table or a plot may not replace any model.
void validate_outputs(const GlobalOptions& global_options, const InputFiles& inputs,
                      OutputType output_type = OutputType::array);

}  // namespace memsde::cli
