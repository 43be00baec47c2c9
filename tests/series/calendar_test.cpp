// Tests `Calendar` against std::chrono, and fits to data that skip weekends.
#include "memsde/series/model/calendar.hpp"

#include <chrono>

#include "memsde/memsde.hpp"
#include "support/catch.hpp"
#include "support/series_models.hpp"

using namespace memsde;

namespace {

constexpr unsigned weekend_mask = 0b110'0000;

/// Returns whether `day`, since 1970-01-01, is not one of `closed_weekdays`.
bool is_open_day(int day, unsigned closed_weekdays) {
  const std::chrono::weekday weekday{std::chrono::sys_days(std::chrono::days(day))};
  return (closed_weekdays >> (weekday.iso_encoding() - 1) & 1U) == 0;
}

/// Returns the first `count` open days from `first_day` on.
std::vector<double> list_open_days(int first_day, Index count, unsigned closed_weekdays) {
  std::vector<double> days;
  for (int day = first_day; std::ssize(days) < count; ++day) {
    if (is_open_day(day, closed_weekdays)) days.push_back(day);
  }
  return days;
}

Dataset make_daily_walk(const std::vector<double>& days) {
  Dataset data(Series(dense::draw_random_walk(std::ssize(days)).values, Kind::path, days));
  data.time_unit = "days";
  return data;
}

}  // namespace

TEST_CASE("every calendar counts and adds the open days of std::chrono, before and after 1970") {
  for (unsigned closed_weekdays = 0; closed_weekdays < 0x7f; ++closed_weekdays) {
    const detail::Calendar calendar(closed_weekdays);
    Index mismatch_count = 0;
    for (const int first_day : {-20'000, -10, 19'000}) {
      for (int day = first_day; day < first_day + 7; ++day) {
        const std::vector<double> later_days = list_open_days(day + 1, 16, closed_weekdays);
        for (double count = 1; const double later_day : later_days) {
          mismatch_count += calendar.add_steps(day, count, 1) == later_day ? 0 : 1;
          if (is_open_day(day, closed_weekdays)) {
            mismatch_count += calendar.compute_duration(day, later_day, 1) == count ? 0 : 1;
            mismatch_count += calendar.add_steps(day + 0.25, count, 1) == later_day + 0.25 ? 0 : 1;
          }
          ++count;
        }
      }
    }
    CAPTURE(closed_weekdays);
    CHECK(mismatch_count == 0);
  }
}

TEST_CASE("hourly steps pass from Friday to Monday, and a value on a closed day is one step away") {
  const detail::Calendar calendar(weekend_mask);
  constexpr double friday = 19'006;  // 2022-01-14
  constexpr double hour = 1.0 / 24;
  CHECK(calendar.add_steps(friday + 23 * hour, 1, hour) == within_abs(friday + 3, 1e-9));
  CHECK(calendar.add_steps(friday, 26, hour) == within_abs(friday + 3 + 2 * hour, 1e-9));
  CHECK(calendar.compute_duration(friday + 23 * hour, friday + 3, hour) == within_abs(hour, 1e-9));
  for (const double day : {friday, friday + 1, friday + 2})
    CHECK(calendar.compute_duration(day, day + 1, 1) == 1);
}

TEST_CASE("closed weekdays are detected only in dated daily data") {
  for (const unsigned closed_weekdays : {0U, weekend_mask, 0b011'0000U, 0b100'0000U}) {
    const Dataset data = make_daily_walk(list_open_days(-30, 60, closed_weekdays));
    CHECK(detail::Calendar::detect_closed_weekdays(data) == closed_weekdays);
  }
  CHECK(detail::Calendar::detect_closed_weekdays(make_daily_walk(list_open_days(0, 60, 0b111'1110))) == 0);
  CHECK(detail::Calendar::detect_closed_weekdays(make_daily_walk(list_open_days(0, 6, weekend_mask))) == 0);
  Dataset undated = make_daily_walk(list_open_days(0, 60, weekend_mask));
  undated.time_unit.clear();
  CHECK(detail::Calendar::detect_closed_weekdays(undated) == 0);
}

TEST_CASE("a walk on weekdays continues on Monday with one day's variance, and fills only weekdays") {
  constexpr int monday = 18'995;  // 2022-01-03
  const std::vector<double> days = list_open_days(monday, 506, weekend_mask);
  std::vector observed_days(days.begin(), days.begin() + 500);
  observed_days.erase(observed_days.begin() + 5);  // a holiday on a Monday
  const FitResult result = fit(make_daily_walk(observed_days));
  const Forecast prediction = forecast(result, {.horizon = 6});
  CHECK(prediction.times == std::vector(days.begin() + 500, days.end()));
  CHECK(prediction.sd[0] == within_abs(1, 0.1));
  CHECK(prediction.sd[5] == within_abs(std::sqrt(6), 0.35));
  CHECK(fill_gaps(result).times == std::vector(days.begin(), days.begin() + 500));
}
