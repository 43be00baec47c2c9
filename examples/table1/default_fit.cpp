// `memsde::fit` with its default options, on the same split as the other models or on the whole series.
#include <memsde/fit/fit.hpp>
#include <memsde/fit/generate.hpp>

#include "models.hpp"

namespace table1 {
namespace {

memsde::RowMatrix<double> generate_increments(const memsde::FittedModel& model, const SplitSeries& data,
                                              const RunOptions& run) {
  const auto values = memsde::generate(model, {.paths = scored_paths, .seed = run.get_scoring_seed()});
  memsde::RowMatrix<double> generated(scored_paths, data.steps());
  for (Index path = 0; path < scored_paths; ++path)
    generated.row(path) = data.compute_increments(values.row(path));
  return generated;
}

}  // namespace

TrainedModelResult run_default_fit(const SplitSeries& data, const RunOptions& run) {
  const auto result =
      memsde::fit(data.series, {.holdout = SplitSeries::holdout, .seed = run.get_training_seed()});
  // The fit's density is that of the values. The Jacobian makes it that of the standardised increments.
  double log_jacobian = std::log(data.deviation);
  if (data.series.kind == memsde::Kind::log_path) {
    log_jacobian += Eigen::ArrayXd::Map(data.series.values.data() + 1, data.training_count).log().mean();
  }
  return {generate_increments(result.model, data, run), result.holdout_r2.value(),
          -result.log_likelihood / static_cast<double>(data.training_count) - log_jacobian};
}

TrainedModelResult run_whole_series_fit(const SplitSeries& data, const RunOptions& run) {
  return {generate_increments(memsde::fit(data.series, {.seed = run.get_training_seed()}).model, data, run)};
}

}  // namespace table1
