// The training objective that `marginal` (fit/marginal.hpp) returns.
#pragma once

#include <cstdint>
#include <utility>

#include "memsde/objective/marginal_loss.hpp"
#include "memsde/objective/observed_path.hpp"
#include "memsde/solve/gradient.hpp"

namespace memsde {

/// The options of `marginal`.
struct MarginalOptions {
  /// The number of paths that each iteration simulates.
  Index paths = 100;
  std::uint64_t seed = 0;
  /// 0 uses all cores.
  Index threads = 0;
};

/// An objective for `train`: the mean negative log-density of each observed increment, under a Gaussian with
/// the mean and variance of a simulated batch. Create it with `marginal`.
template <class T, int Size, Stepper Scheme, Executor Runner = Threads>
class Marginal {
 public:
  Marginal(detail::ObservedPath path, const MarginalOptions& options, const Runner& executor)
      : path_(std::move(path)), options_(options), executor_(executor) {
    detail::require_between("marginal: paths", options.paths, 2, limits::paths);
  }

  const Grid& grid() const { return path_.grid; }

  /// Returns the loss of `model` and its gradient. Each `iteration` simulates different paths.
  template <class Model>
  Gradient operator()(const Model& model, Index iteration = 0) const {
    const Eigen::Matrix<T, Size, 1> initial = path_.states.col(0).template cast<T>();
    const SimulateOptions simulation{.paths = options_.paths,
                                     .seed = options_.seed,
                                     .first_path = iteration * options_.paths,
                                     .threads = options_.threads};
    const auto loss = [this](const Paths<T>& paths, Paths<T>& paths_bar) {
      return compute_loss(paths, paths_bar);
    };
    return gradient(model, initial, grid(), loss, simulation, Scheme{}, executor_);
  }

 private:
  /// Returns the loss of the simulated `paths`, and writes its derivatives to `paths_bar`.
  double compute_loss(const Paths<T>& paths, Paths<T>& paths_bar) const {
    const Index size = path_.increments.size();
    const auto get_increments = [&](Index path) {
      const auto row = paths.values.row(path).array();
      return row.tail(size) - T{Scheme::keeps_state} * row.head(size);
    };
    const auto store_bar = [&](Index path, const auto& increment_bar) {
      auto row = paths_bar.values.row(path).array();
      row.tail(size) = increment_bar;
      if (Scheme::keeps_state) row.head(size) -= increment_bar;
    };
    return marginal_loss<T>(path_.increments, paths.count(), get_increments, store_bar);
  }

  detail::ObservedPath path_;
  MarginalOptions options_;
  Runner executor_;
};

}  // namespace memsde
