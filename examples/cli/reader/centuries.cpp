// Chooses the centuries of dates with two-digit years.
#include "reader/centuries.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "reader/dates.hpp"

namespace memsde::cli::reader {
namespace {

constexpr int last_default_year = 2068;  // The last year that %y gives.

int get_year(double seconds) { return static_cast<int>(to_calendar_date(seconds).year()); }

/// Returns the instant with the same month, day and time of day, `century_count` centuries later.
double add_centuries(double seconds, int century_count) {
  const auto date = to_calendar_date(seconds);
  return seconds + (to_seconds(date + std::chrono::years(100 * century_count)) - to_seconds(date));
}

/// Returns whether `years` are plausible for one series. Otherwise a long step is more likely the start of a
/// second series. Over a century or more the two-digit years repeat, so there only regular steps are
/// accepted.
bool has_plausible_steps(const std::vector<int>& years) {
  constexpr int max_step = 35;
  std::set<int> steps;
  for (std::size_t i = 1; i < years.size(); ++i) steps.insert(std::abs(years[i] - years[i - 1]));
  steps.erase(0);
  const auto [first_year, last_year] = std::ranges::minmax(years);
  if (last_year - first_year >= 100 && steps.size() > 1) return false;
  return steps.empty() || *steps.rbegin() <= max_step;
}

/// Moves each date to within 50 years of the previous one, unless the dates already increase or the resulting
/// steps are implausible.
void unwrap_ordered_years(std::span<double> times) {
  if (std::ranges::is_sorted(times)) return;
  // Each date is moved only once, since 29 February may not exist in an intermediate century.
  std::vector<int> years(times.size());
  std::ranges::transform(times, years.begin(), get_year);
  for (std::size_t i = 1; i < years.size(); ++i)
    years[i] += 100 * static_cast<int>(std::lround((years[i - 1] - years[i]) / 100.0));
  if (!has_plausible_steps(years)) return;
  const auto excess_centuries =
      static_cast<int>(std::ceil((std::ranges::max(years) - last_default_year) / 100.0));
  for (std::size_t i = 0; i < times.size(); ++i)
    times[i] = add_centuries(times[i], (years[i] - get_year(times[i])) / 100 - excess_centuries);
}

/// Treats the years as a cycle of 100, and starts the data after the longest run of years that do not occur.
void unwrap_unordered_years(std::span<double> times) {
  std::set<int> years;
  for (const double time : times) years.insert(get_year(time));
  int final_year = *years.rbegin();
  int longest_gap = *years.begin() + 100 - final_year;
  int previous_year = *years.begin();
  for (const int year : years) {
    if (year - previous_year > longest_gap) {
      longest_gap = year - previous_year;
      final_year = previous_year;
    }
    previous_year = year;
  }
  for (double& time : times)
    if (get_year(time) > final_year) time = add_centuries(time, -1);
}

}  // namespace

void assign_centuries(std::span<double> times, bool is_grouped) {
  if (times.empty()) return;
  is_grouped ? unwrap_unordered_years(times) : unwrap_ordered_years(times);
}

}  // namespace memsde::cli::reader
