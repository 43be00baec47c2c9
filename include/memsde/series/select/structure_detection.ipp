// The definitions for structure_detection.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <tuple>
#include <utility>

#include "memsde/math/brent.hpp"
#include "memsde/math/periodogram.hpp"
#include "memsde/series/select/structure_detection.hpp"
#include "memsde/series/stages/regression.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION double count_period_steps(const SeriesModel& model) {
  return model.season.period * Calendar(model.closed_weekdays).get_open_fraction() / model.step;
}

MEMSDE_DEFINITION void use_all_harmonics(SeriesModel& model, const Dataset& data) {
  // A short period can have any pattern, such as a peak in one week of the year. A long one is taken to be
  // smooth.
  constexpr Index smooth_count = 12;
  const double half_period = count_period_steps(model) / 2 + 1e-3;
  const Index resolved_count =
      half_period < limits::harmonics + 1 ? static_cast<Index>(half_period) : smooth_count;
  const Index count =
      model.season.period > 0 ? std::max<Index>(std::min(resolved_count, data.steps() / 4), 1) : 0;
  model.season.means.setZero(2 * count, model.dimension());
  model.season.log_scales.resize(0, model.dimension());
}

/// Returns the number of leading columns, at least `min_count` and even, whose `gains` exceed `penalty` for
/// each column by the most.
inline Index select_column_count(const Eigen::VectorXd& gains, double penalty, Index min_count) {
  Index best_count = min_count;
  for (Index count = min_count + 2; count <= gains.size(); count += 2) {
    if (gains.segment(best_count, count - best_count).mean() > penalty) best_count = count;
  }
  return best_count;
}

MEMSDE_DEFINITION void select_harmonics(SeriesModel& model, const Dataset& data, std::uint64_t seed) {
  use_all_harmonics(model, data);
  const Index max_count = model.season.means.rows();
  if (max_count == 0) return;
  const Pilots pilots(model, data, seed);
  const Eigen::ArrayXXd basis = compute_fourier_terms(TimeIndex(data, model), model.season.period, max_count);
  Eigen::VectorXd mean_gains = Eigen::VectorXd::Zero(max_count);
  Eigen::VectorXd scale_gains = mean_gains;
  for (const Pilot& pilot : pilots.components) {
    mean_gains += pilot.gains.tail(max_count);
    // A score test on the absolute innovations, which heavy tails disturb less than their squares.
    const Eigen::ArrayXd sizes = standardise(pilot.innovations.abs());
    for (Index j = 0; j < max_count; ++j) {
      double sum = 0;
      for (Index i = 0; i < sizes.size(); ++i) sum += sizes[i] * basis(pilot.rows[i], j);
      if (std::isfinite(sum)) scale_gains[j] += sum * sum / static_cast<double>(sizes.size());
    }
  }
  const double penalty = pilots.get_parameter_penalty() * static_cast<double>(model.dimension());
  model.season.means.setZero(select_column_count(mean_gains, penalty, 2), model.dimension());
  model.season.log_scales.setZero(select_column_count(scale_gains, penalty, 0), model.dimension());
}

/// Returns the frequency, in cycles per step, of the periodogram's highest peak relative to its
/// neighbourhood. `values` are one step apart. Returns nothing if no peak stands out.
inline std::optional<double> find_spectral_line(Eigen::ArrayXd values) {
  constexpr Index min_cycle_count = 4;
  constexpr Index half_width = 12;
  constexpr double min_ratio = 12;  // to the neighbours' geometric mean; the pilots make the real test
  const Index length = values.size();
  // Padding to a length with small factors keeps the transform fast.
  Index padded_length = length;
  while (remove_small_factors(padded_length, 5) > 1) ++padded_length;
  values.conservativeResizeLike(Eigen::ArrayXd::Zero(padded_length));
  const Eigen::ArrayXd log_power = (periodogram<double>(values) + 1e-300).log();
  Index best = -1;
  double best_log_ratio = std::log(min_ratio);
  for (Index j = min_cycle_count - 1; j < log_power.size(); ++j) {
    const Index first = std::max<Index>(j - half_width, 0);
    const double log_ratio =
        log_power[j] -
        log_power.segment(first, std::min(j + half_width + 1, log_power.size()) - first).mean();
    if (log_ratio > best_log_ratio) std::tie(best, best_log_ratio) = std::pair{j, log_ratio};
  }
  if (best < 0) return std::nullopt;
  const auto compute_negative_power = [&](double cycle_count) {
    const std::complex<double> rotation =
        std::polar(1.0, 2 * std::numbers::pi * cycle_count / static_cast<double>(padded_length));
    std::complex<double> sum = 0;
    for (Index i = 0; i < length; ++i) sum = sum * rotation + values[i];
    return -std::norm(sum);
  };
  const auto peak = static_cast<double>(best + 1);
  return minimise_brent(compute_negative_power, peak - 0.6, peak + 0.6, 1e-3).argument /
         static_cast<double>(padded_length);
}

MEMSDE_DEFINITION std::optional<double> detect_period(const SeriesModel& model, const Dataset& data,
                                                      std::uint64_t seed) {
  const TimeIndex time_index(data, model);
  const Pilots aperiodic(model, data, seed);
  const Pilot& pilot = aperiodic.components[0];
  // Differencing flattens the spectrum of a persistent series, whose slope would leak into every frequency.
  const bool is_persistent = pilot.autoregression.get_partials(1)[0] > 0.5;
  std::vector<double> values{0};
  double position = 0;
  for (Index i = 1; i < pilot.residuals.size(); ++i) {
    position += time_index.gap(pilot.rows[i] - 1);
    if (position > 10 * static_cast<double>(data.size())) return std::nullopt;
    values.resize(std::llround(position) + 1);
    values.back() = pilot.residuals[i] - (is_persistent ? pilot.residuals[i - 1] : 0);
  }
  const std::optional<double> frequency = find_spectral_line(view_as_array(values));
  if (!frequency) return std::nullopt;

  const double step = model.step / Calendar(model.closed_weekdays).get_open_fraction();
  const double penalty = aperiodic.get_parameter_penalty();
  // The search over frequencies costs about two parameters, and the margin of two more rejects sharp cycles.
  // A clear period also explains 4% of the innovations' variance, however long the series is.
  double best_score = aperiodic.score + std::max(4 * penalty, 0.02 * static_cast<double>(data.size()));
  std::optional<double> best_period;
  const auto try_period = [&](double period, double extra_penalty) {
    if (period < 2 * step || 3 * period > position * step) return;
    SeriesModel seasonal = model;
    seasonal.season.period = period;
    use_all_harmonics(seasonal, data);
    const Pilots pilots(seasonal, data, seed);
    const Eigen::VectorXd gains = pilots.components[0].gains.tail(seasonal.season.means.rows());
    seasonal.season.means.setZero(select_column_count(gains, penalty, 2), 1);
    const double score = Pilots(seasonal, data, seed).score - extra_penalty;
    if (score > best_score) std::tie(best_score, best_period) = std::pair{score, period};
  };
  // The line may be a harmonic. A calendar period that is within the resolution is preferred.
  for (int harmonic = 1; harmonic <= 6; ++harmonic) {
    const double period = harmonic * step / *frequency;
    const double tolerance = 0.5 * period / (position * *frequency);
    for (const double round_period :
         {step * std::round(period / step), data.time_unit == "days" ? 365.25 : 365.25 * step}) {
      if (std::abs(round_period - period) < tolerance) try_period(round_period, 0);
    }
    if (harmonic == 1) try_period(period, 2 * penalty);
  }
  return best_period;
}

/// Returns two candidates for the index of the first value after a shift: where the means of the residuals
/// before and after differ the most, and where the innovation is largest. Each side has at least `min_length`
/// values.
inline std::array<Index, 2> propose_shifts(const Pilot& pilot, Index min_length) {
  const Index length = pilot.residuals.size();
  const double mean = pilot.residuals.mean();
  std::array<Index, 2> indices{min_length, min_length};
  double sum = 0;
  double best_statistic = 0;
  for (Index i = 1; i <= length - min_length; ++i) {
    sum += pilot.residuals[i - 1] - mean;
    if (i < min_length) continue;
    const double statistic = sum * sum / (static_cast<double>(i) * static_cast<double>(length - i));
    if (statistic > best_statistic) std::tie(indices[0], best_statistic) = std::pair{i, statistic};
    if (std::abs(pilot.innovations[i]) > std::abs(pilot.innovations[indices[1]])) indices[1] = i;
  }
  return indices;
}

MEMSDE_DEFINITION std::vector<double> detect_level_shifts(SeriesModel model, const Dataset& data,
                                                          std::uint64_t seed) {
  constexpr Index min_length = 5;
  const TimeIndex time_index(data, model);
  std::vector<double>& times = model.regression.shift_times;
  std::vector<double> accepted_times;
  Pilots current(model, data, seed);
  double accepted_score = current.score;
  // One shift may show its gain only once the next is in the model, so the search looks one shift ahead.
  while (data.size() >= 4 * min_length && times.size() < accepted_times.size() + 2 &&
         std::ssize(times) < limits::level_shifts) {
    std::optional<Pilots> best;
    Index best_index = 0;
    for (const Index index : propose_shifts(current.components[0], min_length)) {
      times.push_back(time_index.get_time(current.components[0].rows[index]));
      if (Pilots trial(model, data, seed); !best || trial.score > best->score)
        std::tie(best, best_index) = std::pair{std::move(trial), index};
      times.pop_back();
    }
    times.push_back(time_index.get_time(current.components[0].rows[best_index]));
    current = best.value();
    // A large innovation of a persistent series also has a large gain, but is small beside the series' own
    // spread.
    const Pilot& pilot = current.components[0];
    const auto new_count = std::ssize(times) - std::ssize(accepted_times);
    const double min_size =
        pilot.coefficients.segment(1 + model.regression.regressor_count() - new_count, new_count)
            .cwiseAbs()
            .minCoeff();
    // In a volatile period, large changes of the level are to be expected.
    const Index first = std::max<Index>(best_index - 2 * min_length, 0);
    const double local_variance =
        pilot.innovations.segment(first, std::min(4 * min_length, pilot.innovations.size() - first))
            .square()
            .mean();
    const double margin = 3 * current.get_parameter_penalty() * static_cast<double>(new_count) *
                          std::max(local_variance / pilot.innovations.square().mean(), 1.0);
    if (current.score > accepted_score + margin &&
        min_size > 1.5 * std::sqrt(pilot.residuals.square().mean()) &&
        pilot.autoregression.compute_persistence() < 0.95)
      std::tie(accepted_times, accepted_score) = std::pair{times, current.score};
  }
  std::ranges::sort(accepted_times);
  return accepted_times;
}

}  // namespace memsde::detail
