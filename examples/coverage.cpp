// Measures how often the default fit's 95% intervals and forecast bands contain the true value, over
// simulated replicates. The exit status is 1 if any result is outside its tolerance.
//
// Usage: memsde_example_coverage [REPLICATE_COUNT [GROUP...]]. The default is 1000 replicates of every group:
// hurst, trend, covariates, models, tracks and learned.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <format>
#include <iostream>
#include <memsde/memsde.hpp>
#include <numeric>
#include <print>
#include <string>
#include <string_view>
#include <vector>

namespace coverage {
namespace {

using namespace memsde;

constexpr std::array<Index, 2> fitted_lengths{300, 1000};
constexpr std::array<Index, 3> horizons{1, 10, 50};
constexpr double nominal_coverage = 0.95;
/// A coverage fails if a count at least as far out, on its side, has less than this binomial probability.
constexpr double min_tail_probability = 1e-4;

/// A model with known parameters, and series that were simulated from it.
struct Experiment {
  std::string name;
  Kind kind;
  std::vector<Estimate> true_parameters;
  /// A row for each replicate.
  RowMatrix<double> values;
  /// Whether the last `horizons.back()` values of each row are forecast rather than fitted.
  bool has_forecasts = false;
  bool has_trend = false;
  /// Empty, or a row of `Trajectory::covariates` for each replicate.
  RowMatrix<double> covariates = {};
  std::vector<std::string> covariate_names = {};

  Index get_fitted_length() const { return values.cols() - (has_forecasts ? horizons.back() : 0); }
};

/// Returns `count` rows of `length` increments of `noise` at unit steps.
template <class Source>
RowMatrix<double> draw_increments(const Source& noise, Index count, Index length, std::uint64_t seed = 1) {
  const Grid grid = Grid::uniform(0, static_cast<double>(length), length);
  return sample_increments(prepare(noise, grid), {.paths = count, .seed = seed});
}

/// Replaces each row e by x, where x[k] = `coefficient`·x[k − 1] + e[k] and x[0] = e[0].
RowMatrix<double> apply_autoregression(RowMatrix<double> rows, double coefficient) {
  for (Index k = 1; k < rows.cols(); ++k) rows.col(k) += coefficient * rows.col(k - 1);
  return rows;
}

/// A stationary Gaussian process: an AR(1) filter of fGn.
struct Process {
  std::string_view name;
  double hurst;
  double autoregression = 0;

  /// Returns `count` rows of `length` values.
  RowMatrix<double> draw_rows(Index count, Index length, std::uint64_t seed) const {
    constexpr Index burn_in_length = 200;
    return apply_autoregression(
               draw_increments(ExactFractionalNoise(hurst), count, burn_in_length + length, seed),
               autoregression)
        .rightCols(length);
  }
};

/// The errors of the regressions.
constexpr std::array error_processes{Process{"white", 0.5}, Process{"AR(1) 0.7", 0.5, 0.7},
                                     Process{"fGn 0.7", 0.7}, Process{"fGn 0.9", 0.9}};

double compute_median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

/// Returns the smaller of P(X ≤ `hit_count`) and P(X ≥ `hit_count`) for X ~ Binomial(`trial_count`,
/// `nominal_coverage`).
double compute_tail_probability(Index hit_count, Index trial_count) {
  const auto log_factorial = [](Index n) { return std::lgamma(static_cast<double>(n + 1)); };
  double lower_tail = 0;
  double upper_tail = 0;
  for (Index k = 0; k <= trial_count; ++k) {
    const double probability =
        std::exp(log_factorial(trial_count) - log_factorial(k) - log_factorial(trial_count - k) +
                 static_cast<double>(k) * std::log(nominal_coverage) +
                 static_cast<double>(trial_count - k) * std::log(1 - nominal_coverage));
    if (k <= hit_count) lower_tail += probability;
    if (k >= hit_count) upper_tail += probability;
  }
  return std::min(lower_tail, upper_tail);
}

/// Fits one replicate. Returns an entry for each true parameter and then for each horizon that is forecast: 1
/// if its interval contains the true value, 0 if not, and NaN if the fit does not report the parameter.
Eigen::ArrayXd find_hits(const Experiment& experiment, Index replicate) {
  const Index fitted_length = experiment.get_fitted_length();
  const double* const values = &experiment.values(replicate, 0);
  Dataset data(experiment.kind, {{{values, values + fitted_length}}});
  data.covariate_names = experiment.covariate_names;
  if (!data.covariate_names.empty()) {
    const auto covariates = experiment.covariates.row(replicate);
    data.tracks[0].covariates.assign(covariates.begin(), covariates.end());
  }
  const FitResult result = fit(data, {.threads = 1, .trend = experiment.has_trend});

  Eigen::ArrayXd hits = Eigen::ArrayXd::Constant(
      std::ssize(experiment.true_parameters) + (experiment.has_forecasts ? std::ssize(horizons) : 0), NAN);
  Index column = 0;
  for (const Estimate& expected : experiment.true_parameters) {
    const auto estimate = std::ranges::find(result.parameters, expected.name, &Estimate::name);
    if (estimate != result.parameters.end()) {
      // A fixed parameter, such as a zero drift, has no standard error, so its interval is a single point.
      hits[column] =
          std::abs(estimate->value - expected.value) <= 1.96 * estimate->standard_error.value_or(0) ? 1 : 0;
    }
    ++column;
  }
  if (!experiment.has_forecasts) return hits;
  const Forecast prediction = forecast(
      result, {.horizon = horizons.back(), .probabilities = {0.025, 0.975}, .paths = 4000, .threads = 1});
  for (const Index horizon : horizons) {
    const Index k = horizon - 1;
    const double value = values[fitted_length + k];
    hits[column++] = value > prediction.quantiles(k, 0) && value < prediction.quantiles(k, 1) ? 1 : 0;
  }
  return hits;
}

/// Prints each coverage of `experiment`, and returns whether all are within the binomial tolerance. A
/// parameter also fails if fewer than half of the fits report it.
bool check_coverage(const Experiment& experiment) {
  std::vector<std::string> labels;
  labels.reserve(experiment.true_parameters.size() + horizons.size());
  for (const Estimate& parameter : experiment.true_parameters) labels.push_back(parameter.name);
  if (experiment.has_forecasts) {
    for (const Index horizon : horizons) labels.push_back(std::to_string(horizon) + "-step");
  }

  Eigen::ArrayXXd hits(experiment.values.rows(), std::ssize(labels));
  Threads{}.run({.count = hits.rows()}, [&] {
    return [&](Index replicate) { hits.row(replicate) = find_hits(experiment, replicate); };
  });

  bool all_passed = true;
  std::print("{}, n = {}:", experiment.name, experiment.get_fitted_length());
  for (Index column = 0; column < hits.cols(); ++column) {
    const Index trial_count = hits.col(column).isFinite().count();
    const Index hit_count = (hits.col(column) == 1).count();
    std::print(" {} {:.1f}%", labels[column],
               100.0 * static_cast<double>(hit_count) / static_cast<double>(trial_count));
    if (column < std::ssize(experiment.true_parameters))
      std::print(" (in {} of {} fits)", trial_count, hits.rows());
    if (2 * trial_count < hits.rows() ||
        compute_tail_probability(hit_count, trial_count) < min_tail_probability) {
      std::print(" FAILED");
      all_passed = false;
    }
  }
  std::println();
  std::fflush(stdout);
  return all_passed;
}

/// Checks `make_experiment(setting, fitted_length, seed)` for each of `settings` and `fitted_lengths`. Their
/// seeds are `first_seed` and the next integers, so that their results are independent.
template <class Settings, class MakeExperiment>
bool check_each_setting(const Settings& settings, std::uint64_t first_seed, MakeExperiment make_experiment) {
  bool passed = true;
  for (std::uint64_t seed = first_seed; const auto& setting : settings) {
    for (const Index length : fitted_lengths)
      passed &= check_coverage(make_experiment(setting, length, seed++));
  }
  return passed;
}

bool check_hurst(Index replicate_count) {
  return check_each_setting(
      std::array{0.3, 0.5, 0.7, 0.9}, 100, [&](double hurst, Index length, std::uint64_t seed) {
        return Experiment{.name = std::format("fGn, H = {}", hurst),
                          .kind = Kind::noise,
                          .true_parameters = {{"hurst", hurst}, {"mean", 0}, {"scale", 1}},
                          .values = draw_increments(ExactFractionalNoise(hurst), replicate_count,
                                                    length + horizons.back(), seed),
                          .has_forecasts = true};
      });
}

bool check_trend(Index replicate_count) {
  constexpr double trend = 0.002;
  return check_each_setting(
      error_processes, 200, [&](const Process& errors, Index length, std::uint64_t seed) {
        const Eigen::RowVectorXd times =
            Eigen::RowVectorXd::LinSpaced(length, 1, static_cast<double>(length));
        return Experiment{.name = std::format("Trend, {} errors", errors.name),
                          .kind = Kind::noise,
                          .true_parameters = {{"trend", trend}},
                          .values = errors.draw_rows(replicate_count, length, seed).rowwise() + trend * times,
                          .has_trend = true};
      });
}

/// Each fit has two covariates, of which one is white noise and the other is persistent.
bool check_covariates(Index replicate_count) {
  constexpr double coefficient = 0.5;
  constexpr std::array covariate_processes{Process{"white", 0.5}, Process{"persistent", 0.5, 0.95}};
  constexpr Index covariate_count = covariate_processes.size();
  return check_each_setting(
      error_processes, 300, [&](const Process& errors, Index length, std::uint64_t seed) {
        Experiment experiment{.name = std::format("Covariates, {} errors", errors.name),
                              .kind = Kind::noise,
                              .true_parameters = {},
                              .values = errors.draw_rows(replicate_count, length, seed),
                              .covariates = RowMatrix<double>(replicate_count, covariate_count * length)};
        for (Index j = 0; j < covariate_count; ++j) {
          const Process& process = covariate_processes[j];
          const RowMatrix<double> rows = process.draw_rows(replicate_count, length, seed + 100 * (j + 1));
          experiment.values += coefficient * rows;
          for (Index k = 0; k < length; ++k) experiment.covariates.col(covariate_count * k + j) = rows.col(k);
          experiment.covariate_names.emplace_back(process.name);
          experiment.true_parameters.push_back({std::format("coefficient_{}", process.name), coefficient});
        }
        return experiment;
      });
}

/// Checks four models other than fGn, at the largest of `fitted_lengths`.
bool check_other_models(Index replicate_count) {
  constexpr Index length = fitted_lengths.back() + horizons.back();
  const auto draw_fgn = [replicate_count](double hurst, std::uint64_t seed) {
    return draw_increments(ExactFractionalNoise(hurst), replicate_count, length, seed);
  };
  const Driven student_noise{FractionalNoise(0.7), {.degrees_of_freedom = 5}};
  std::vector<Experiment> experiments{
      {"fBm, H = 0.3",
       Kind::path,
       {{"hurst", 0.3}, {"drift", 0}, {"scale", 1}},
       apply_autoregression(draw_fgn(0.3, 1), 1)},
      {"Reverting, H = 0.7",
       Kind::path,
       {{"hurst", 0.7}, {"slope", -0.2}, {"long_run_mean", 0}},
       apply_autoregression(draw_fgn(0.7, 2), 0.8)},
      {"Log-normal, H = 0.7", Kind::noise, {{"hurst", 0.7}}, (0.5 * draw_fgn(0.7, 3)).array().exp()},
      {"Student, H = 0.7",
       Kind::noise,
       {{"hurst", 0.7}, {"mean", 0}, {"degrees_of_freedom", 5}},
       draw_increments(student_noise, replicate_count, length, 4)}};
  for (Experiment& experiment : experiments) experiment.has_forecasts = true;
  return std::ranges::count_if(experiments, check_coverage) == std::ssize(experiments);
}

/// Fits datasets of 500 fBm tracks of 12 points, whose measurement error is half the standard deviation of a
/// step. Returns whether the RMSE of H is consistent with its reported standard error.
bool check_short_tracks(double hurst, Index replicate_count) {
  constexpr Index track_count = 500;
  constexpr Index track_length = 12;
  const Index row_count = track_count * replicate_count;
  const Grid grid = Grid::uniform(0, track_length - 1, track_length - 1);
  const RowMatrix<double> levels =
      sample_levels(prepare(ExactFractionalNoise(hurst), grid), {.paths = row_count, .seed = 2}).values +
      0.5 * draw_increments(BrownianNoise{}, row_count, track_length);

  double mean_squared_error = 0;
  std::vector<double> standard_errors;
  for (Index replicate = 0; replicate < replicate_count; ++replicate) {
    Dataset data(Kind::path, {});
    for (Index row = track_count * replicate; row < track_count * (replicate + 1); ++row)
      data.tracks.push_back({{&levels(row, 0), &levels(row, 0) + track_length}});
    const Estimate estimate = fit(data).parameter("hurst");
    mean_squared_error += std::pow(estimate.value - hurst, 2) / static_cast<double>(replicate_count);
    standard_errors.push_back(estimate.standard_error.value_or(0));
  }
  const double rmse = std::sqrt(mean_squared_error);
  const double standard_error = compute_median(standard_errors);
  // An RMSE of n normal errors has the relative standard deviation 1/√(2n). The tolerance is four of those.
  const bool passed = rmse < standard_error * (1 + 4 / std::sqrt(2 * static_cast<double>(replicate_count)));
  std::println("Short tracks, H = {}: RMSE {:.4f}, median standard error {:.4f}{}", hurst, rmse,
               standard_error, passed ? "" : " FAILED");
  return passed;
}

/// Fits `StationaryNoise` to 20,000 values of fGn. Returns whether the median, over the replicates, of the
/// variogram's largest relative error at lags 1 to 100 is below 5%.
bool check_learned_noise(double hurst, Index replicate_count) {
  std::vector<Index> lags(100);
  std::ranges::iota(lags, 1);
  const auto to_variogram = [](const Eigen::ArrayXd& autocorrelation) -> Eigen::ArrayXd {
    return (1 - autocorrelation) / (1 - autocorrelation[0]);
  };
  const RowMatrix<double> rows = draw_increments(ExactFractionalNoise(hurst), replicate_count, 20'000);
  const Eigen::ArrayXd expected = increment_autocorrelation(FractionalNoise(hurst, 2), lags);
  std::vector<double> autocorrelation_errors;
  std::vector<double> variogram_errors;
  for (Index row = 0; row < replicate_count; ++row) {
    const FitResult result = fit({{&rows(row, 0), &rows(row, 0) + rows.cols()}, Kind::noise},
                                 {.noise = NoiseFamily::stationary, .dynamics = Dynamics::constant});
    const Eigen::ArrayXd learned =
        increment_autocorrelation(std::get<StationaryNoise>(result.model.sde.noise.choice), lags);
    autocorrelation_errors.push_back((learned - expected).abs().maxCoeff());
    variogram_errors.push_back((to_variogram(learned) / to_variogram(expected) - 1).abs().maxCoeff());
  }
  const double variogram_error = compute_median(variogram_errors);
  const bool passed = variogram_error < 0.05;
  std::println("Learned noise, H = {}: autocorrelation error {:.3f}, relative variogram error {:.3f}{}",
               hurst, compute_median(autocorrelation_errors), variogram_error, passed ? "" : " FAILED");
  return passed;
}

/// Experiments that the command line selects by `name`.
struct Group {
  std::string_view name;
  bool (*check)(Index replicate_count);
};

// The last two groups have larger datasets, so they use a fifth and a fiftieth of the replicates.
constexpr std::array groups{Group{"hurst", check_hurst},
                            Group{"trend", check_trend},
                            Group{"covariates", check_covariates},
                            Group{"models", check_other_models},
                            Group{"tracks",
                                  [](Index count) {
                                    const bool passed = check_short_tracks(0.3, (count + 4) / 5);
                                    return check_short_tracks(0.7, (count + 4) / 5) && passed;
                                  }},
                            Group{"learned", [](Index count) {
                                    const bool passed = check_learned_noise(0.1, (count + 49) / 50);
                                    return check_learned_noise(0.9, (count + 49) / 50) && passed;
                                  }}};

Index parse_replicate_count(std::string_view text) {
  Index count = 0;
  const bool is_integer =
      std::from_chars(text.data(), text.data() + text.size(), count).ptr == text.data() + text.size();
  detail::require(is_integer && count >= 1, "REPLICATE_COUNT", text, "an integer of at least 1");
  return count;
}

/// Runs the groups in `names`, or all if it is empty. Returns whether they passed.
bool check_groups(Index replicate_count, const std::vector<std::string_view>& names) {
  std::string valid_names;
  for (const Group& group : groups) valid_names += std::format(" {}", group.name);
  for (const std::string_view name : names)
    detail::require(std::ranges::contains(groups, name, &Group::name), "GROUP", name, "one of:", valid_names);
  bool passed = true;
  for (const Group& group : groups) {
    if (names.empty() || std::ranges::contains(names, group.name)) passed &= group.check(replicate_count);
  }
  return passed;
}

}  // namespace
}  // namespace coverage

int main(int argc, char** argv) try {
  const memsde::Index replicate_count = argc > 1 ? coverage::parse_replicate_count(argv[1]) : 1000;
  return coverage::check_groups(replicate_count, {argv + std::min(argc, 2), argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
