// A series, its 80/20 split, and the units that all models are scored in.
#pragma once

#include <cmath>
#include <memsde/stats/series.hpp>
#include <utility>

namespace table1 {

using memsde::Index;

struct SplitSeries {
  static constexpr double holdout = 0.2;

  memsde::Series series;
  /// The number of increments that are trained on.
  Index training_count = 0;
  double mean = 0;
  double deviation = 1;
  /// All the increments, standardised by those that are trained on.
  Eigen::ArrayXd increments;

  explicit SplitSeries(memsde::Series observed) : series(std::move(observed)) {
    memsde::detail::validate(series);
    const Eigen::ArrayXd raw = compute_increments(Eigen::ArrayXd::Map(series.values.data(), series.size()));
    training_count = raw.size() * 4 / 5;
    const memsde::detail::MeanAndDeviation moments =
        memsde::detail::compute_moments(raw.head(training_count));
    memsde::detail::require_positive("the deviation of the first 80% of the increments", moments.deviation);
    mean = moments.mean;
    deviation = moments.deviation;
    increments = (raw - mean) / deviation;
  }

  Index steps() const { return increments.size(); }

  /// The standardised increments of `values`, which are in the units of the series.
  Eigen::ArrayXd compute_increments(Eigen::ArrayXd values) const {
    if (series.kind == memsde::Kind::log_path) values = values.log();
    if (series.kind != memsde::Kind::noise) {
      values = (values.tail(values.size() - 1) - values.head(values.size() - 1)).eval();
    }
    return (values - mean) / deviation;
  }
};

}  // namespace table1
