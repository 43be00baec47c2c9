// The arguments and the entry point of each command. Invalid input throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "reader/read_column.hpp"

namespace memsde::cli {

// Each field holds the option of the same name; main.cpp has the help texts.

/// The options that several commands share. A path is empty if its option was not given.
struct GlobalOptions {
  std::filesystem::path output;
  std::filesystem::path plot;
  std::int64_t seed = 0;
  std::int64_t threads = 0;  ///< 0 for all cores.
  bool json = false;
};

/// The options of the commands that write sample paths.
struct SamplingArguments {
  std::int64_t paths = 1;
  std::string precision = "double";
};

struct NoiseArguments {
  std::string name;
  std::vector<double> hurst;  ///< One value, or the values at time 0 and at `t1`.
  std::optional<std::int64_t> inducing;
  std::optional<double> p;
  std::optional<double> q;
  std::int64_t steps = 0;
  double t1 = 1;
};

/// The columns to read from a data file, and the kind of series that they contain.
struct DataArguments : ColumnRequest {
  std::string kind;
};

struct HurstArguments {
  DataArguments data;
  std::string method = "whittle";
  std::optional<std::int64_t> window;
  std::int64_t smoothing = 0;
};

/// The options that specify the model to fit.
struct ModelArguments {
  std::optional<std::string> noise;
  std::optional<std::string> dynamics;
  std::optional<std::string> objective;
  std::optional<std::int64_t> rank;
  std::vector<std::int64_t> hidden;
  std::optional<std::int64_t> iterations;
  std::vector<std::string> with;
  std::vector<std::string> without;
  double period = 0;  ///< 0 leaves it to be detected.
  bool trend = false;
  std::optional<std::int64_t> ar_order;
  std::optional<std::int64_t> ma_order;
};

struct FitArguments {
  DataArguments data;
  ModelArguments model;
  double holdout = 0;
  std::optional<std::int64_t> inducing;
  std::filesystem::path resume;
};

/// An absent value selects the library's default.
struct BacktestArguments {
  DataArguments data;
  ModelArguments model;
  std::optional<double> start;
  std::int64_t horizon = 1;
  std::int64_t refit_every = 0;  ///< 0 to fit once.
  std::vector<double> quantiles;
  std::optional<std::int64_t> paths;
};

/// The arguments of `generate`, and of `fill`, which has no `length`.
struct GenerateArguments {
  std::filesystem::path model;
  std::optional<std::int64_t> length;
  std::string track;
};

struct ForecastArguments {
  std::filesystem::path model;
  std::int64_t horizon = 1;
  std::vector<double> quantiles;
  std::optional<std::int64_t> paths;
  std::string track;
  bool known_parameters = false;
  bool shortfall = false;
  ColumnRequest covariates_file;  ///< With the options that say how to read it.
};

struct UpdateArguments {
  std::filesystem::path model;
  DataArguments data;
};

struct EvaluateArguments {
  std::filesystem::path model;
  DataArguments data;
  std::int64_t paths = 0;  ///< 0 for the library's default.
  double holdout = 0;
};

/// Writes sample paths of a noise.
void run_noise(const NoiseArguments& arguments, const SamplingArguments& sampling,
               const GlobalOptions& global_options);
/// Prints an estimate of the Hurst exponent of a series.
void run_hurst(const HurstArguments& arguments, const GlobalOptions& global_options);
/// Fits a model to a series, saves it and prints a summary.
void run_fit(const FitArguments& arguments, const GlobalOptions& global_options);
/// Writes scenarios of a saved model.
void run_generate(const GenerateArguments& arguments, const SamplingArguments& sampling,
                  const GlobalOptions& global_options);
/// Writes copies of a saved model's series in which the gaps are filled with conditional samples.
void run_fill(const GenerateArguments& arguments, const SamplingArguments& sampling,
              const GlobalOptions& global_options);
/// Prints a forecast from the end of a saved model's series, and optionally writes scenarios of it.
void run_forecast(const ForecastArguments& arguments, const GlobalOptions& global_options);
/// Appends observations to a saved model without refitting it.
void run_update(const UpdateArguments& arguments, const GlobalOptions& global_options);
/// Fits a model to the start of a series, and prints the scores of its forecasts of the later values.
void run_backtest(const BacktestArguments& arguments, const GlobalOptions& global_options);
/// Prints the scores of a saved model on a series.
void run_evaluate(const EvaluateArguments& arguments, const GlobalOptions& global_options);

}  // namespace memsde::cli
