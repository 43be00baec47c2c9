// The figure that --plot draws for each command. For a vector series, it shows the first component.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "memsde/fit/fill_gaps.hpp"
#include "memsde/fit/forecast.hpp"
#include "memsde/series/estimate/fit_options.hpp"
#include "memsde/series/predict/backtest_options.hpp"
#include "memsde/stats/local_hurst.hpp"
#include "output/figure.hpp"

// print_summary.hpp explains `gnu::cold`.

namespace memsde::cli {

/// Compares the track `track_name` of `data` with scenarios of `model`: the paths, histograms and
/// autocorrelations, and the Hurst function if the noise has one. Uses the seed and threads of `options`.
[[gnu::cold]] Figure plot_scenarios(const FittedModel& model, const Dataset& data,
                                    const std::string& track_name, const SimulateOptions& options);

/// Adds a panel with the loss at each of Adam's iterations in `history`, which must not be empty.
[[gnu::cold]] void add_loss_panel(Figure& figure, const std::vector<Progress>& history);

/// Adds a panel with both weights of each of `members`, provided that there are several.
[[gnu::cold]] void add_member_panel(Figure& figure, const std::vector<Candidate>& members);

/// Plots the values that a backtest of `data` forecast, their quantiles, and the exceedances of the outermost
/// quantiles.
[[gnu::cold]] Figure plot_backtest(const Backtest& result, const Dataset& data);

/// Plots the end of the data, the forecast's mean with 50% and 95% intervals, and one scenario.
[[gnu::cold]] Figure plot_forecast(const FittedModel& model, ForecastOptions options);

/// Plots the observations, and `options.paths` samples in which the gaps are filled.
[[gnu::cold]] Figure plot_filled_gaps(const FittedModel& model, const FillOptions& options);

/// Plots `series`, its scaling beside the slope `hurst`, and the `local` estimates if there are any.
[[gnu::cold]] Figure plot_hurst(const Series& series, double hurst, const std::optional<LocalHurst>& local);

/// Plots each row of `levels` against the times of the uniform `grid`.
[[gnu::cold]] Figure plot_levels(const Grid& grid, const RowMatrix<double>& levels, const std::string& title);

}  // namespace memsde::cli
