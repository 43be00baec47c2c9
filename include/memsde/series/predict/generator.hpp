// Draws batches of new series from a series model. Include it through fit/generate.hpp.
#pragma once

#include <algorithm>
#include <concepts>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "memsde/series/model/ensemble.hpp"
#include "memsde/series/predict/path_sampler.hpp"

namespace memsde {

/// Draws new series in `T`. It factorises the noise once, so it is faster than `generate` for many batches.
template <std::floating_point T = double>
class Generator {
 public:
  /// The series have `length` times, or as many as the track if `length` is 0. They take their first value,
  /// their times and their covariates from the model's track named `track`, or from the longest if that is
  /// empty.
  explicit Generator(const FittedModel& model, Index length = 0, const std::string& track = "")
      : Generator(model, model.data, model.data.track(track), length) {}

  /// Takes those from `track`, which has the kind, the components and the covariates of `data`.
  Generator(const FittedModel& model, const Dataset& data, const Trajectory& track, Index length);

  /// Returns `options.paths` series in the data's units, one in each row. The paths must be independent, and
  /// `options.times` must be empty.
  RowMatrix<T> operator()(const SimulateOptions& options) const;

 private:
  /// The members take turns in a cycle of this many paths, so that a path depends only on its index.
  static constexpr Index cycle_length = 256;

  /// Returns the number of paths before `path` that `member` supplies.
  Index count_earlier_paths(Index member, Index path) const {
    return path / cycle_length * std::ranges::count(cycle_, member) +
           std::count(cycle_.begin(), cycle_.begin() + path % cycle_length, member);
  }

  std::vector<Index> cycle_;                                                 // the member of each path
  std::vector<std::shared_ptr<const detail::ConditionalModel<T>>> members_;  // null if it has no path
  Index value_count_;
};

template <std::floating_point T>
Generator<T>::Generator(const FittedModel& model, const Dataset& data, const Trajectory& track,
                        Index length) {
  if (length == 0) length = data.length(track);
  detail::require_between("Generator: length", length, data.kind == Kind::noise ? 1 : 2, limits::steps);
  value_count_ = length * data.dimension();
  const Dataset history = detail::prepare_history(model, detail::select_single_track(data, track));
  const detail::WeightedModels list = detail::list_members(model, &EnsembleMember::scenario_weight, false);
  cycle_ = detail::allocate_paths(list.weights, cycle_length);
  members_.resize(list.models.size());
  for (const Index index : cycle_) {
    if (members_[index]) continue;
    const SeriesModel& member = list.models[index];
    // A path needs at least one step after its first value, which is then dropped.
    members_[index] = std::make_shared<const detail::ConditionalModel<T>>(
        member, detail::make_initial_history(member, history),
        detail::make_time_index(member, track.times, std::max<Index>(length, member.is_path() ? 2 : 1)),
        true);
  }
}

template <std::floating_point T>
RowMatrix<T> Generator<T>::operator()(const SimulateOptions& options) const {
  detail::validate(options);
  detail::require_independent_paths("Generator", options);
  detail::require(options.times.empty(), "Generator: the number of chosen times", options.times.size(), 0);
  const auto sample = [&](Index member, const SimulateOptions& batch) {
    const detail::ConditionalModel<T>& model = *members_[member];
    RowMatrix<T> rows =
        detail::sample_series<T>(model.state, batch, [&] { return model.noise.make_sampler(batch); });
    if (rows.cols() > value_count_) rows = rows.leftCols(value_count_).eval();
    return rows;
  };
  if (std::ranges::count(cycle_, cycle_[0]) == cycle_length) return sample(cycle_[0], options);

  RowMatrix<T> values =
      detail::allocate_rows<T>("the size of the generated values", options.paths, value_count_);
  const Index max_batch_size =
      std::max<Index>(256, (Index{1} << 21) / value_count_);  // bounds the copy's memory
  for (Index member = 0; member < std::ssize(members_); ++member) {
    SimulateOptions batch = options;
    batch.seed += static_cast<std::uint64_t>(member) * 0xd1b5'4a32'd192'ed03U;
    batch.first_path = count_earlier_paths(member, options.first_path);
    const Index end = count_earlier_paths(member, options.first_path + options.paths);
    for (Index row = 0; batch.first_path < end; batch.first_path += batch.paths) {
      batch.paths = std::min(max_batch_size, end - batch.first_path);
      const RowMatrix<T> rows = sample(member, batch);
      for (Index i = 0; i < rows.rows(); ++row) {
        if (cycle_[(options.first_path + row) % cycle_length] == member) values.row(row) = rows.row(i++);
      }
    }
  }
  return values;
}

#ifdef MEMSDE_SEPARATE_COMPILATION
extern template class Generator<float>;
extern template class Generator<double>;
#endif

}  // namespace memsde
