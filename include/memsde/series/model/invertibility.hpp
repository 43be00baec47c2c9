// A barrier term that keeps a fitted NA-noise invertible.
//
// The optimiser can tune a kernel with an unstable whitening filter so that the unstable mode cancels on the
// fitted values. That raises the likelihood, but every forecast then diverges. Noises that are defined by a
// covariance are invertible by construction.
#pragma once

#include <cmath>

#include "memsde/series/model/fitted_model.hpp"
#include "memsde/solve/gradient.hpp"

namespace memsde::detail {

/// Returns the barrier of one table row times `weight`, and adds its derivatives to `row_bar`. The filter is
/// stable if its frequency response has a positive real part. Each factor's term in it is smallest at
/// frequency 0 or π, so the barrier acts on the sum of those minima. For one factor, or for gains of one
/// sign, the condition is also necessary.
inline double evaluate_invertibility_barrier(const TableRow<const double>& row, Index rank,
                                             double observation_count, double weight,
                                             const TableRow<double>& row_bar) {
  const auto get_denominator = [&](Index j) {
    return row.decay[j] - (row.readout[j] * row.gain[j] < 0 ? 0 : 2);
  };
  const auto get_gain_weight = [&](Index j) { return row.readout[j] / (*row.scale * get_denominator(j)); };
  double min_response = 1;
  for (Index j = 0; j < rank; ++j) min_response += get_gain_weight(j) * row.gain[j];
  if (min_response >= 1) return 0;
  // Below this threshold a quadratic extends the logarithm, so that an unstable filter has a finite penalty.
  const double clamped_response = std::max(min_response, 0.1 / observation_count);
  const double overshoot = min_response / clamped_response - 1;
  const double response_bar = weight * (1 + (overshoot - 1) / clamped_response);
  for (Index j = 0; j < rank; ++j) {
    row_bar.gain[j] += response_bar * get_gain_weight(j);
    row_bar.decay[j] -= response_bar * get_gain_weight(j) * row.gain[j] / get_denominator(j);
  }
  return weight * (min_response - 1 - std::log(clamped_response) - overshoot + 0.5 * overshoot * overshoot);
}

/// Adds the barrier to the mean `loss` of `observation_count` values if the noise of `sde` is NA-noise. It
/// contributes about one nat to the total loss. The gradient of `loss` must begin with that of `sde`.
template <class Model>
void add_invertibility_barrier(const Model& sde, const Grid& grid, double observation_count, Gradient& loss) {
  if (sde.noise.family() != NoiseFamily::na) return;
  const double weight = 1 / (observation_count * static_cast<double>(grid.steps()));
  const auto add_chunk = [&](Index, const Table<double>& rows, Table<double>& rows_bar) {
    for (Index k = 0; k < rows.steps(); ++k) {
      loss.value += evaluate_invertibility_barrier(rows.row(k), rows.rank(), observation_count, weight,
                                                   rows_bar.row(k));
    }
  };
  open_table(sde.noise, grid)
      .backward(true,
                as_span(loss.parameters).subspan(field_parameter_count(sde), parameter_count(sde.noise)),
                add_chunk);
}

}  // namespace memsde::detail
