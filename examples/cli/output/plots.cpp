// The definitions for plots.hpp.
#include "output/plots.hpp"

#include <format>
#include <numeric>
#include <utility>

#include "memsde/series/predict/assessment.hpp"
#include "memsde/stats/hurst/increments.hpp"

namespace memsde::cli {
namespace {

using Eigen::ArrayXd;

/// Returns `count` of the `values`, `stride` apart.
ArrayXd copy_strided(const double* values, Index count, Index stride = 1) {
  ArrayXd result(count);
  for (Index i = 0; i < count; ++i) result[i] = values[i * stride];
  return result;
}

ArrayXd to_array(const std::vector<double>& values) {
  return copy_strided(values.data(), std::ssize(values));
}

/// Returns `field` of each of `records`.
template <class Record>
ArrayXd extract_field(const std::vector<Record>& records, double Record::* field) {
  ArrayXd values(std::ssize(records));
  for (Index i = 0; i < values.size(); ++i) values[i] = records[i].*field;
  return values;
}

/// Returns 1, 2, ..., `count`.
ArrayXd make_ordinals(Index count) { return ArrayXd::LinSpaced(count, 1, static_cast<double>(count)); }

/// Maps one track of a dataset to the coordinates of a panel.
struct TrackAxes {
  const Dataset& data;
  const Trajectory& track;
  double step;  ///< The usual interval between times.

  /// Returns the x coordinates of `times`: years for dates, and row numbers from 1 for a track without times.
  ArrayXd to_coordinates(const std::vector<double>& times) const {
    if (data.time_unit.empty()) return to_array(times) + (track.times.empty() ? 1 : 0);
    return 1970 + to_array(times) / (data.time_unit == "days" ? 365.2425 : 12);
  }

  ArrayXd get_x() const { return to_coordinates(detail::get_observation_times(data, track, step)); }

  /// Returns the first component of `size` values in which the components are interleaved.
  ArrayXd extract_first_component(const double* values, Index size) const {
    return copy_strided(values, size / data.dimension(), data.dimension());
  }

  ArrayXd get_y() const { return extract_first_component(track.values.data(), std::ssize(track.values)); }

  std::string get_time_label() const {
    if (!data.time_unit.empty()) return "year";
    return track.times.empty() ? "row" : "time";
  }

  /// Starts a panel whose axes are labelled with the track's time and first component.
  void start_panel(Figure& figure, const std::string& title) const {
    figure.add_panel(track.name.empty() ? title : title + ", track " + track.name, get_time_label(),
                     data.components[0]);
  }
};

/// Adds a panel with histograms of `observed` and of all of `generated`, whose x axis is labelled `x_label`.
/// The bin width follows Scott's rule, and the range is limited to about six standard deviations from the
/// mean.
void add_histogram_panel(Figure& figure, const ArrayXd& observed, const RowMatrix<double>& generated,
                         const std::string& x_label) {
  const detail::MeanAndDeviation moments = detail::compute_moments(observed);
  const double width = 3.5 * moments.deviation / std::cbrt(observed.size());
  const double low = std::max(observed.minCoeff(), moments.mean - 6 * moments.deviation) - 1.5 * width;
  const double high = std::min(observed.maxCoeff(), moments.mean + 6 * moments.deviation) + 1.5 * width;
  const auto bin_count = static_cast<Index>((high - low) / width) + 1;
  const auto add_histogram = [&](const double* values, Index count, const std::string& label) {
    // Two points for each bin draw the histogram as a step function.
    ArrayXd edges(2 * bin_count);
    ArrayXd fractions = ArrayXd::Zero(2 * bin_count);
    for (Index i = 0; i < 2 * bin_count; ++i) edges[i] = low + width * std::ceil(static_cast<double>(i) / 2);
    for (Index i = 0; i < count; ++i) {
      const double bin = (values[i] - low) / width;
      if (bin >= 0 && bin < static_cast<double>(bin_count))
        fractions.segment(2 * static_cast<Index>(bin), 2) += 1.0 / static_cast<double>(count);
    }
    figure.add_line(edges, fractions, label);
  };
  figure.add_panel("Histogram", x_label, "fraction");
  add_histogram(generated.data(), generated.size(), "scenarios");
  add_histogram(observed.data(), observed.size(), "data");
}

/// Adds a panel with the autocorrelations of `observed`, and their mean and spread over the rows of
/// `generated`. With `use_magnitudes`, they are those of the absolute deviations from the observed mean.
void add_autocorrelation_panel(Figure& figure, const ArrayXd& observed, const RowMatrix<double>& generated,
                               bool use_magnitudes) {
  const Index lag_count = std::clamp<Index>(observed.size() / 4, 2, 100);
  const double centre = detail::compute_moments(observed).mean;
  const auto compute_autocorrelations = [&](ArrayXd values) {
    if (use_magnitudes) values = (values - centre).abs();
    return detail::compute_autocorrelations(detail::standardise(values), lag_count);
  };
  ArrayXd mean = ArrayXd::Zero(lag_count);
  ArrayXd mean_square = mean;
  for (Index path = 0; path < generated.rows(); ++path) {
    const ArrayXd path_acf = compute_autocorrelations(copy_strided(&generated(path, 0), generated.cols()));
    mean += path_acf / static_cast<double>(generated.rows());
    mean_square += path_acf.square() / static_cast<double>(generated.rows());
  }
  const ArrayXd deviation = (mean_square - mean.square()).abs().sqrt();
  figure.add_panel(use_magnitudes ? "Autocorrelation of distances from the mean" : "Autocorrelation", "lag",
                   "");
  figure.add_band(make_ordinals(lag_count), mean - 2 * deviation, mean + 2 * deviation,
                  "scenarios, within 2 sd");
  figure.add_line(make_ordinals(lag_count), mean, "");
  figure.add_line(make_ordinals(lag_count), compute_autocorrelations(observed), "data");
}

}  // namespace

Figure plot_scenarios(const FittedModel& model, const Dataset& data, const std::string& track_name,
                      const SimulateOptions& options) {
  Dataset single_track(data.kind, {data.track(track_name)}, data.components);
  single_track.time_unit = data.time_unit;
  single_track.covariate_names = data.covariate_names;
  const TrackAxes axes{single_track, single_track.tracks[0], model.step};
  const Index path_count = std::clamp<Index>(2'000'000 / single_track.size(), 3, 200);
  const RowMatrix<double> scenarios = Generator<>(model, single_track, axes.track, 0)(
      {.paths = path_count, .seed = options.seed, .threads = options.threads});
  Figure figure;
  axes.start_panel(figure, "Data beside scenarios");
  for (Index path = 0; path < (model.is_path() ? 3 : 1); ++path) {
    figure.add_line(axes.get_x(), axes.extract_first_component(&scenarios(path, 0), scenarios.cols()),
                    path == 0 ? "scenarios" : "", 1);
  }
  figure.add_line(axes.get_x(), axes.get_y(), "data", 1);

  // The other panels show stationary values. The histogram pools all tracks of the data.
  const bool use_increments = model.is_path();
  const ArrayXd pooled_values =
      to_array(detail::extract_stationary_values(data, {data, model}, 0, use_increments));
  const RowMatrix<double> rows =
      detail::extract_stationary_rows(scenarios, single_track, model, 0, use_increments);
  if (pooled_values.maxCoeff() > pooled_values.minCoeff()) {
    const std::string increment_label = data.kind == Kind::log_path ? "log return" : "increment";
    add_histogram_panel(figure, pooled_values, rows, use_increments ? increment_label : data.components[0]);
  }
  const ArrayXd observed =
      to_array(detail::extract_stationary_values(single_track, {single_track, model}, 0, use_increments));
  if (observed.size() >= detail::min_increment_count) {
    for (const bool use_magnitudes : {false, true})
      add_autocorrelation_panel(figure, observed, rows, use_magnitudes);
  }
  if (const auto* mbm = std::get_if<MultifractionalNoise<Mlp>>(&model.sde.noise.choice)) {
    const ArrayXd hurst = mbm->hurst_function().values(
        detail::make_observed_steps(detail::TimeIndex(single_track, model).gaps(0), HUGE_VAL).grid);
    figure.add_panel("Hurst function", axes.get_time_label(), "h(t)");
    figure.set_y_range(0, 1);
    figure.add_line(axes.get_x(), hurst.tail(single_track.size()), "learned");
  }
  return figure;
}

void add_loss_panel(Figure& figure, const std::vector<Progress>& history) {
  const ArrayXd iterations = make_ordinals(std::ssize(history));
  figure.add_panel("Loss", "iteration", "nats per value");
  figure.add_line(iterations, extract_field(history, &Progress::loss), "training");
  if (history[0].score != history[0].loss)
    figure.add_line(iterations, extract_field(history, &Progress::score), "validation");
}

void add_member_panel(Figure& figure, const std::vector<Candidate>& members) {
  if (members.size() < 2) return;
  const ArrayXd ranks = make_ordinals(std::ssize(members));
  const ArrayXd weights = extract_field(members, &Candidate::weight);
  const ArrayXd scenario_weights = extract_field(members, &Candidate::scenario_weight);
  figure.add_panel("Members", "member, by weight", "weight");
  figure.set_axis_ranges(0.5, ranks.maxCoeff() + 0.5, 0, 1.05 * weights.max(scenario_weights).maxCoeff());
  figure.add_points(ranks, weights, "in forecasts");
  figure.add_points(ranks, scenario_weights, "in scenarios");
}

Figure plot_backtest(const Backtest& result, const Dataset& data) {
  const TrackAxes axes{data, data.tracks[0], 1};
  const ArrayXd times = axes.to_coordinates(result.times);
  const ArrayXd observed = to_array(result.observed);
  const ArrayXd probabilities = extract_field(result.scores, &QuantileScore::probability);
  const auto get_quantiles = [&](Index column) {
    return copy_strided(&result.quantiles(0, column), times.size());
  };
  Figure figure;
  axes.start_panel(figure, "Backtest");
  // The quantiles of p and 1 − p bound a band. A quantile without such a complement is a line.
  std::string legend = "forecast quantiles";
  for (Index j = 0; j < probabilities.size(); ++j) {
    Index complement = 0;
    const double mismatch = (probabilities + probabilities[j] - 1).abs().minCoeff(&complement);
    if (mismatch > 1e-12 || complement == j) {
      figure.add_line(times, get_quantiles(j), std::exchange(legend, ""), 1);
    } else if (probabilities[j] <= 0.5) {
      figure.add_band(times, get_quantiles(j), get_quantiles(complement), std::exchange(legend, ""));
    }
  }
  figure.add_line(times, observed, "data", 1);

  Index lowest = 0;
  Index highest = 0;
  const bool has_lower_tail = probabilities.minCoeff(&lowest) <= 0.5;
  const bool has_upper_tail = probabilities.maxCoeff(&highest) > 0.5;
  std::vector<double> exceedance_times;
  std::vector<double> exceedances;
  for (Index i = 0; i < times.size(); ++i) {
    if ((has_lower_tail && observed[i] < result.quantiles(i, lowest)) ||
        (has_upper_tail && observed[i] > result.quantiles(i, highest))) {
      exceedance_times.push_back(times[i]);
      exceedances.push_back(observed[i]);
    }
  }
  if (!exceedances.empty())
    figure.add_points(to_array(exceedance_times), to_array(exceedances),
                      "exceedances of the outermost quantiles");
  return figure;
}

Figure plot_forecast(const FittedModel& model, ForecastOptions options) {
  options.probabilities = {0.025, 0.25, 0.75, 0.975};
  options.scenarios = 1;
  const Forecast result = forecast(model, options);
  const TrackAxes axes{model.data, model.data.track(options.track), model.step};
  const Index shown_count = std::min(model.data.length(axes.track), std::max<Index>(4 * options.horizon, 50));
  // Each curve starts at the last observation, so that a forecast of one step is visible too.
  const auto prepend_last = [](const ArrayXd& past, const ArrayXd& future) {
    ArrayXd joined(future.size() + 1);
    joined << past[past.size() - 1], future;
    return joined;
  };
  const ArrayXd past = axes.get_y();
  const ArrayXd times = prepend_last(axes.get_x(), axes.to_coordinates(result.times));
  const auto make_curve = [&](const double* values) {
    return prepend_last(past, axes.extract_first_component(values, result.mean.size()));
  };
  Figure figure;
  axes.start_panel(figure, "Forecast");
  figure.add_band(times, make_curve(&result.quantiles(0, 0)), make_curve(&result.quantiles(0, 3)),
                  "mean, with 50% and 95% bands");
  figure.add_band(times, make_curve(&result.quantiles(0, 1)), make_curve(&result.quantiles(0, 2)), "");
  figure.add_line(times, make_curve(result.mean.data()), "");
  figure.add_line(times, make_curve(result.scenarios.data()), "one scenario", 1);
  figure.add_line(axes.get_x().tail(shown_count), past.tail(shown_count), "data", 1);
  return figure;
}

Figure plot_filled_gaps(const FittedModel& model, const FillOptions& options) {
  const FilledSeries filled = fill_gaps(model, options);
  const TrackAxes axes{model.data, model.data.track(options.track), model.step};
  Figure figure;
  axes.start_panel(figure, "Filled gaps");
  for (Index path = 0; path < filled.values.rows(); ++path) {
    figure.add_line(axes.to_coordinates(filled.times),
                    axes.extract_first_component(&filled.values(path, 0), filled.values.cols()),
                    path == 0 ? "draws" : "", 1);
  }
  figure.add_points(axes.get_x(), axes.get_y(), "data");
  return figure;
}

Figure plot_hurst(const Series& series, double hurst, const std::optional<LocalHurst>& local) {
  const Dataset data = series;
  const TrackAxes axes{data, data.tracks[0], 1};
  Figure figure;
  axes.start_panel(figure, "Data");
  figure.add_line(axes.get_x(), axes.get_y(), "data", 1);

  // The standard deviation of the second differences grows as lag^H, as in the method "variogram".
  ArrayXd levels = detail::compute_standardised_increments(series).values;
  std::partial_sum(levels.begin(), levels.end(), levels.begin());
  ArrayXd lags(std::max(static_cast<Index>(std::log2(levels.size())) - 2, Index{2}));
  ArrayXd deviations(lags.size());
  for (Index i = 0, lag = 1; i < lags.size(); ++i, lag *= 2) {
    const Index count = levels.size() - 2 * lag;
    lags[i] = static_cast<double>(lag);
    deviations[i] = detail::compute_moments(
                        ArrayXd(levels.head(count) - 2 * levels.segment(lag, count) + levels.tail(count)))
                        .deviation;
  }
  figure.add_panel("Scaling", "lag, in rows", "sd of second differences", true);
  figure.add_points(lags, deviations, "data");
  figure.add_line(lags, deviations[0] * lags.pow(hurst),
                  std::format("slope {}", std::round(hurst * 1000) / 1000));
  if (!local) return figure;
  const ArrayXd margin = 2 * to_array(local->standard_error);
  figure.add_panel("Local estimate", axes.get_time_label(), "h(t)");
  figure.add_band(axes.to_coordinates(local->times), to_array(local->hurst) - margin,
                  to_array(local->hurst) + margin, "within 2 standard errors");
  figure.add_line(axes.to_coordinates(local->times), to_array(local->hurst), "");
  return figure;
}

Figure plot_levels(const Grid& grid, const RowMatrix<double>& levels, const std::string& title) {
  Figure figure;
  figure.add_panel(title, "t", "Z(t)");
  for (Index path = 0; path < levels.rows(); ++path) {
    figure.add_line(ArrayXd::LinSpaced(levels.cols(), grid.start(), grid.end()),
                    copy_strided(&levels(path, 0), levels.cols()), std::format("path {}", path + 1), 1);
  }
  return figure;
}

}  // namespace memsde::cli
