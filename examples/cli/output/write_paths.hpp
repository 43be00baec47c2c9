// Writes sample paths to the output file in batches.
#pragma once

#include <algorithm>
#include <functional>
#include <print>

#include "commands/commands.hpp"
#include "memsde/io/array_file.hpp"
#include "memsde/solve/options.hpp"
#include "output/print_json.hpp"
#include "output/progress_bar.hpp"

namespace memsde::cli {

/// Returns the paths that its argument selects, one per row. Erasing the sampler's type lets all commands and
/// noises share one instantiation of `write_paths` for each precision.
template <class T>
using BatchSampler = std::function<RowMatrix<T>(const SimulateOptions&)>;

/// Returns the options that select `path_count` paths from index `first_path`, with --seed and --threads.
inline SimulateOptions make_simulate_options(const GlobalOptions& global_options, Index path_count,
                                             Index first_path = 0) {
  return {.paths = path_count,
          .seed = static_cast<std::uint64_t>(global_options.seed),
          .first_path = first_path,
          .threads = global_options.threads};
}

/// Returns the number of paths per batch, for paths of `column_count` values. A batch of a few megabytes is
/// still in cache when it is written, but long paths need a larger batch to fill the SIMD lanes.
inline Index get_batch_size(Index column_count) {
  constexpr Index preferred_value_count = Index{1} << 21;
  constexpr Index max_value_count = Index{1} << 26;
  constexpr Index lane_multiple = 64;
  return std::max({preferred_value_count / column_count / lane_multiple * lane_multiple,
                   std::min(lane_multiple, max_value_count / column_count), Index{1}});
}

/// Calls `function` with a float or a double, as --precision selects. Only the argument's type matters.
template <class Function>
void dispatch_precision(const SamplingArguments& sampling, const Function& function) {
  sampling.precision == "float" ? function(0.0F) : function(0.0);
}

/// Writes `path_count` paths of `column_count` values to -o, with permissions no wider than those of
/// `sources`, and prints a report. `make_sampler` may be slow, so it is called only after the file has been
/// created. `report` holds any additional keys for --json.
template <class T>
void write_paths(Index path_count, Index column_count, const GlobalOptions& global_options,
                 const SourceFiles& sources, const std::function<BatchSampler<T>()>& make_sampler,
                 Json report = Json::object()) {
  detail::require_between("--paths", path_count, 1, limits::paths);
  {
    ArrayFile<T> file(global_options.output, path_count, column_count, global_options.threads, sources);
    ProgressBar progress_bar;
    const BatchSampler<T> sampler = make_sampler();
    const Index batch_size = get_batch_size(column_count);
    for (Index first_path = 0; first_path < path_count; first_path += batch_size) {
      progress_bar.show_progress("Writing",
                                 static_cast<double>(first_path) / static_cast<double>(path_count));
      file.append(sampler(
          make_simulate_options(global_options, std::min(batch_size, path_count - first_path), first_path)));
    }
    file.commit();
  }  // erases the progress bar before the report
  if (global_options.json) {
    report["output"] = global_options.output.string();
    report["paths"] = path_count;
    report["length"] = column_count;
    print_json(report);
  } else {
    std::println("Wrote {} by {} values to {}", path_count, column_count, global_options.output.string());
  }
}

}  // namespace memsde::cli
