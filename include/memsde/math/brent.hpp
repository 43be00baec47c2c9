// Brent's method for minimising a function of one variable on an interval.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace memsde::detail {

/// An argument `argument` of the function, and the function's `value` there.
struct EvaluatedPoint {
  double argument;
  double value;
};

/// Minimises `function` on [`low`, `high`]. Each step goes to the vertex of the parabola through the three
/// best points if such steps keep shrinking, and is a golden-section step otherwise. The result is within
/// `tolerance` of a local minimum or of a bound.
template <class Function>
EvaluatedPoint minimise_brent(Function function, double low, double high, double tolerance) {
  const auto evaluate = [&](double argument) { return EvaluatedPoint{argument, function(argument)}; };
  EvaluatedPoint best = evaluate((low + high) / 2);
  EvaluatedPoint second{best.argument, std::numeric_limits<double>::infinity()};
  EvaluatedPoint third = second;
  double last_step = high - low;
  double second_last_step = last_step;
  while (best.argument - low > tolerance || high - best.argument > tolerance) {
    const double slope = (second.value - best.value) / (second.argument - best.argument);
    const double curvature = ((third.value - best.value) / (third.argument - best.argument) - slope) /
                             (third.argument - second.argument);
    const double offset_to_far_bound =
        best.argument - low > high - best.argument ? low - best.argument : high - best.argument;
    double step = (second.argument - best.argument - slope / curvature) / 2;
    const bool use_parabola = curvature > 0 && std::isfinite(curvature) &&
                              std::abs(step) < second_last_step / 2 && best.argument + step > low &&
                              best.argument + step < high;
    if (!use_parabola) step = (2 - std::numbers::phi) * offset_to_far_bound;
    second_last_step = std::exchange(last_step, std::abs(use_parabola ? step : offset_to_far_bound));
    if (std::abs(step) < tolerance / 2) step = std::copysign(tolerance / 2, offset_to_far_bound);

    EvaluatedPoint next = evaluate(best.argument + step);
    if (next.value < best.value) std::swap(next, best);
    (next.argument < best.argument ? low : high) = next.argument;
    if (next.value < second.value) std::swap(next, second);
    if (next.value < third.value) third = next;
  }
  return best;
}

}  // namespace memsde::detail
