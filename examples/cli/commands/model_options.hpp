// Converts the options that specify a model, which fit and backtest share, to those of the library.
#pragma once

#include "commands/commands.hpp"
#include "memsde/series/estimate/fit_options.hpp"

namespace memsde::cli {

/// Returns --objective, or its default for --noise.
std::string get_objective_name(const ModelArguments& arguments);

/// Converts the command line to the library's options. Throws for an option that would have no effect.
FitOptions make_fit_options(const ModelArguments& arguments, const GlobalOptions& global_options);

}  // namespace memsde::cli
