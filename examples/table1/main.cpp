// Prints Table 1 as Markdown, a row at a time, and draws Figures 1 and 2. docs/results.md has the method and
// the results.
#include <array>
#include <charconv>
#include <filesystem>
#include <iostream>
#include <memsde/objective/marginal_loss.hpp>
#include <optional>
#include <print>
#include <set>

#include "figures.hpp"
#include "models.hpp"
#include "reader/read_column.hpp"

namespace table1 {
namespace {

using memsde::Kind;

struct Source {
  std::string_view name;
  std::string_view file;
  std::string_view column;
  Kind kind;
  bool is_default = true;
};

constexpr std::array sources{Source{"h02", "fbm_paths.csv", "h02", Kind::path},
                             Source{"h03", "fbm_paths.csv", "h03", Kind::path},
                             Source{"SPX", "equity_indices.csv", "SPX", Kind::log_path},
                             Source{"TPX", "equity_indices.csv", "TPX", Kind::log_path},
                             Source{"SX5E", "equity_indices.csv", "SX5E", Kind::log_path},
                             Source{"NileMin", "NileMin.csv", "level", Kind::noise},
                             Source{"ethernetTraffic", "ethernetTraffic.csv", "traffic", Kind::noise},
                             Source{"NhemiTemp", "NhemiTemp.csv", "anomaly_c", Kind::noise},
                             Source{"nile", "nile.csv", "volume", Kind::noise, false}};

struct BaselineModel {
  std::string_view name;
  TrainedModelResult (*run)(const SplitSeries&, const RunOptions&);
  bool is_default = true;
};

constexpr std::array baseline_models{BaselineModel{"RNN", run_rnn},
                                     BaselineModel{"SDE-Net", run_sde_net},
                                     BaselineModel{"fSDE-Net", run_fsde_net},
                                     BaselineModel{"NANSDE-Net", run_nansde_net},
                                     BaselineModel{"default", run_default_fit},
                                     BaselineModel{"default-whole", run_whole_series_fit}};

void print_table_usage() {
  std::cerr << "Usage: memsde_table1 DATA_DIRECTORY [SERIES...] [MODEL...] [--iterations N] [--seeds N]\n"
               "                     [--figures OUTPUT_DIRECTORY]\n"
               "       memsde_table1 --check-rnn\nSeries:";
  for (const Source& source : sources) std::cerr << ' ' << source.name;
  std::cerr << "\nModels:";
  for (const BaselineModel& baseline : baseline_models) std::cerr << ' ' << baseline.name;
  std::cerr << "\nBy default all are run except nile, which is in examples/data and not in the paper.\n";
}

/// Returns the entries of `all` that `names` selects, or the default ones, and removes their names from
/// `names`.
template <class Entry, std::size_t Size>
std::vector<Entry> extract_selected(const std::array<Entry, Size>& all, std::set<std::string_view>& names) {
  std::vector<Entry> named;
  std::vector<Entry> defaults;
  for (const Entry& entry : all) {
    if (names.erase(entry.name) > 0) named.push_back(entry);
    if (entry.is_default) defaults.push_back(entry);
  }
  return named.empty() ? defaults : named;
}

Index parse_count(const char* option, std::string_view text, Index minimum) {
  Index count = -1;
  const bool is_integer =
      std::from_chars(text.data(), text.data() + text.size(), count).ptr == text.data() + text.size();
  memsde::detail::require(is_integer && count >= minimum, option, text, "an integer of at least ", minimum);
  return count;
}

SplitSeries read_source(const std::filesystem::path& directory, const Source& source) {
  memsde::cli::ColumnRequest request;
  request.file = directory / source.file;
  request.column = source.column;
  return SplitSeries({memsde::cli::read_column(request).values, source.kind});
}

/// The options that apply to every row.
struct TableOptions {
  memsde::TrainOptions training{.max_iterations = 1000, .learning_rate = 0.004, .patience = 200};
  Index seed_count = 1;
  std::optional<PaperFigures> figures;
};

/// The columns from "H, data" to "Iterations".
using RowScores = Eigen::Array<double, 1, 10>;

RowScores compute_row_scores(const SplitSeries& data, const TrainedModelResult& result) {
  const memsde::Scores scores = memsde::score_scenarios(data.increments, result.generated);
  const double loss = memsde::marginal_loss<double>(
      data.increments.head(data.training_count).transpose(), scored_paths,
      [&](Index path) { return result.generated.row(path).head(data.training_count).array(); },
      [](Index, const auto&) {});
  return RowScores{scores.hurst_data,
                   scores.hurst_generated,
                   scores.hurst_error,
                   scores.total_variation,
                   scores.acf,
                   scores.weighted_acf,
                   result.holdout_r2,
                   loss,
                   result.negative_log_likelihood,
                   result.iteration_count};
}

/// Formats the mean of `values`, and their sample standard deviation if there are several.
std::string format_mean_and_deviation(const Eigen::ArrayXd& values, int precision) {
  if (values.isNaN().all()) return "";
  const auto format_value = [precision](double value) {
    return std::abs(value) >= 1e4 ? std::format("{:.1e}", value) : std::format("{:.{}f}", value, precision);
  };
  if (values.size() == 1) return format_value(values[0]);
  const double variance = (values - values.mean()).square().sum() / static_cast<double>(values.size() - 1);
  return format_value(values.mean()) + " ± " + format_value(std::sqrt(variance));
}

/// Runs `baseline` with each seed, and prints its row. The figures show the first seed.
void print_table_row(const Source& source, const SplitSeries& data, const BaselineModel& baseline,
                     TableOptions& options) {
  Eigen::ArrayXXd scores(options.seed_count, RowScores::SizeAtCompileTime);
  for (Index seed_index = 0; seed_index < options.seed_count; ++seed_index) {
    const TrainedModelResult result =
        baseline.run(data, {options.training, static_cast<std::uint64_t>(seed_index)});
    scores.row(seed_index) = compute_row_scores(data, result);
    if (options.figures && seed_index == 0 && baseline.run != run_whole_series_fit)
      options.figures->add_model(source.name, std::string(baseline.name), data, result.generated);
  }
  std::print("| {} | {} | {} | {:.3f}", source.name, baseline.name, options.seed_count, scores(0, 0));
  for (Index column = 1; column < scores.cols(); ++column)
    std::print(" | {}", format_mean_and_deviation(scores.col(column), column + 1 < scores.cols() ? 3 : 0));
  std::println(" |");
  std::fflush(stdout);
}

int print_table(const std::vector<std::string_view>& arguments) {
  if (arguments.size() == 1 && arguments[0] == "--check-rnn") return check_rnn() ? 0 : 1;
  TableOptions options;
  std::set<std::string_view> names;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const bool has_value = i + 1 < arguments.size();
    if (arguments[i] == "--iterations" && has_value) {
      options.training.max_iterations = parse_count("--iterations", arguments[++i], 0);
    } else if (arguments[i] == "--seeds" && has_value) {
      options.seed_count = parse_count("--seeds", arguments[++i], 1);
    } else if (arguments[i] == "--figures" && has_value) {
      options.figures.emplace(arguments[++i]);
    } else {
      names.insert(arguments[i]);
    }
  }
  const std::vector<Source> selected_sources = extract_selected(sources, names);
  const std::vector<BaselineModel> selected_baselines = extract_selected(baseline_models, names);
  if (arguments.empty() || arguments[0].starts_with("-") || !names.empty()) {
    for (const std::string_view name : names)
      std::cerr << "Unknown series, model or option: " << name << '\n';
    print_table_usage();
    return 2;
  }

  // All are read first, so that a missing file is found before any training.
  std::vector<std::pair<Source, SplitSeries>> all_data;
  all_data.reserve(selected_sources.size());
  for (const Source& source : selected_sources)
    all_data.emplace_back(source, read_source(arguments[0], source));
  std::cout
      << "| Series | Model | Seeds | H, data | H, generated | Hurst error | TV | ACF | Weighted ACF | R² | "
         "Loss | NLL | Iterations |\n"
         "| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |\n";
  int status = 0;
  for (const auto& [source, data] : all_data) {
    for (const BaselineModel& baseline : selected_baselines) {
      try {
        print_table_row(source, data, baseline, options);
      } catch (const memsde::Diverged& error) {
        std::cerr << baseline.name << " on " << source.name << ": " << error.what() << '\n';
        status = 1;
      }
    }
  }
  return status;
}

}  // namespace
}  // namespace table1

int main(int argc, char** argv) try {
  return table1::print_table({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
