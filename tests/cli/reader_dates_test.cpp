// Tests the reading of ISO 8601 dates, UTC offsets and two-digit years.
#include <algorithm>
#include <chrono>
#include <format>

#include "cli/reader_checks.hpp"

namespace {

/// Reads a table with one row for each of `dates`, with --time.
memsde::cli::Columns read_dates(const std::vector<std::string>& dates,
                                const ColumnRequest& request = make_request("x", "date")) {
  std::string text = "date;x\n";
  for (const auto& date : dates) text += date + ";5\n";
  return read_groups(text, request);
}

/// Returns 0, `step`, 2 * `step` and so on, `count` times in all.
Numbers make_even_times(int count, double step = 1) {
  Numbers times;
  for (int i = 0; i < count; ++i) times.push_back(i * step);
  return times;
}

/// Returns the number of days from the start of 1970 to a date.
double count_days(int year, int month, int day) {
  const std::chrono::sys_days date = std::chrono::year(year) / month / day;
  return static_cast<double>(date.time_since_epoch().count());
}

}  // namespace

TEST_CASE("The reader reads ISO 8601's basic, week, ordinal and reduced-precision forms") {
  auto request = make_request("x", "date");
  request.time_unit = "days";
  request.model_times = {0.1};  // Selects UTC, as a model of intraday data does.
  for (const auto& [text, expected_days] : std::vector<std::pair<std::string, double>>{
           {"20230102T000000Z", 0},
           {"20230102T0600", 0.25},
           {"20230102T06", 0.25},
           {"20230102T133000+0130", 0.5},
           {"20230102T060000.000Z", 0.25},
           {"2023-01-02T00", 0},
           {"2023-01-02T18Z", 0.75},
           {"2023-01-02T01.5", 0.0625},
           {"2023-01-02T00:22,5", 0.015625},
           {"2023-01-02T00:05:37,5", 0.00390625},
           {"2023-01-01T24:00", 0},
           {"2023-01-02t06:00:00z", 0.25},
           {"2023-W01", 0},
           {"2023W02", 7},
           {"2023-W01-3", 2},
           {"2023W013", 2},
           {"2023-W01-3T12:00", 2.5},
           {"2022-W52-7", -1},
           {"2020-W53", -735},
           {"2023-002", 0},
           {"2023002", 0},
           {"2023-365T12", 363.5},
           {"02OCT2023", 273},
       }) {
    INFO(text);
    CHECK(read_dates({text}, request).time_origin == count_days(2023, 1, 2) + expected_days);
  }
  CHECK(read_dates({"2022-W51", "2022-W52", "2023-W01"}).groups[0].times == Numbers{0, 7, 14});
  CHECK(read_dates({"2022364", "2022365", "2023001"}).groups[0].times == Numbers{0, 1, 2});
  for (const std::string text : {"2023-W53", "2023-W00", "2023-W01-8", "2023-366", "2023-000", "2023-13",
                                 "2023-01-02T25", "20230102T0061", "2023-01-02T00+"})
    check_read_error("date,x\n2022-01-01,5\n2022-01-02,3\n" + text + ",4\n", {"line 4", "not a date"});
  // Seven digits are a date only under a name such as "date".
  CHECK(read_scalar_series("count\n2023002\n2023001\n").values == Numbers{2023002, 2023001});
}

TEST_CASE("The reader assigns a timestamp to its local month") {
  std::vector<std::string> dates(60);
  for (int month = 0; month < 60; ++month)
    dates[month] = std::format("{}-{:02}-01 00:00:00+09:00", 2010 + month / 12, month % 12 + 1);
  const auto tokyo = read_dates(dates);
  CHECK(tokyo.time_unit == "months");
  CHECK(tokyo.time_origin == 12 * (2010 - 1970));
  CHECK(tokyo.groups[0].times == make_even_times(60));

  // In UTC, the London dates straddle the end of a month and the New York ones fall in the next month.
  const auto london = read_dates({"2023-03-01T00:00Z", "2023-04-01T00:00+01:00", "2023-05-01T00:00+01:00"});
  CHECK(london.groups[0].times == Numbers{0, 1, 2});
  CHECK(read_dates({"1970-01-31T23:00-05:00", "1970-02-28T23:00-05:00"}).time_origin == 0);
}

TEST_CASE("The reader keeps daily data evenly spaced across a change to daylight saving time") {
  for (const int hour : {0, 18}) {
    std::vector<std::string> dates;
    for (int day = 0; day < 60; ++day) {
      const std::chrono::year_month_day date =
          std::chrono::sys_days(std::chrono::year(2023) / 2 / 20) + std::chrono::days(day);
      dates.push_back(std::format("2023-{:02}-{:02} {:02}:00:00-0{}:00", static_cast<unsigned>(date.month()),
                                  static_cast<unsigned>(date.day()), hour, day <= 20 ? 5 : 4));
    }
    const auto new_york = read_dates(dates);
    CHECK(new_york.time_unit == "days");
    CHECK(new_york.time_origin == count_days(2023, 2, 20) + hour / 24.0);
    CHECK(new_york.groups[0].times == make_even_times(60));
  }
  // A dropped missing-value code takes its offset with it.
  auto request = make_request("x", "date");
  request.missing = {"-1"};
  const std::string text = "date,x\n2023-03-25T00+01,5\n2023-03-26T00+01,-1.0\n2023-03-27T00+02,3\n";
  CHECK(read_scalar_series(text, request).times == Numbers{0, 2});
}

TEST_CASE("The reader measures elapsed time between other timestamps with UTC offsets") {
  const auto repeated_hour = read_dates({"2023-11-05T00:00-04:00", "2023-11-05T01:00-04:00",
                                         "2023-11-05T01:00-05:00", "2023-11-05T02:00-05:00"});
  CHECK(repeated_hour.groups[0].times == Numbers{0, 1 / 24.0, 2 / 24.0, 3 / 24.0});
  CHECK(read_dates({"2023-03-12T01:00-05:00", "2023-03-12T03:00-04:00"}).groups[0].times ==
        Numbers{0, 1 / 24.0});
  // These are both midnight in UTC.
  CHECK(read_dates({"2023-03-11T19:00-05:00", "2023-03-12T20:00-04:00"}).groups[0].times == Numbers{0, 1});
}

TEST_CASE("The reader continues a model's times on the model's clock") {
  auto request = make_request("x", "date");
  request.time_unit = "days";
  request.model_times = {7, 8};
  CHECK(read_dates({"1970-01-10T00:00-06:00"}, request).time_origin == 9);
  request.model_times = {8.75, 9};
  CHECK(read_dates({"1970-01-10T00:00-06:00"}, request).time_origin == 9.25);
}

TEST_CASE("The reader rejects a month and a number that may be a day or a year") {
  std::string text = "date,x\n";
  for (int day = 1; day <= 28; ++day) text += std::format("Jan-{:02},{}\n", day, day % 5);
  const auto request = make_request("x", "date");
  check_read_error(text, {"line 2", "Jan-01", "ambiguous", "a month and a day", "two-digit year"}, request);
  check_read_error(text + "Feb-01,5\n", {"ambiguous"}, request);
  check_read_error(text + "Feb-01,5\n", {"ambiguous", "--keep-order"});
  check_read_error("date,x\nJan 5,1\nFeb 9,4\nMar 16,2\n", {"ambiguous"}, request);
  CHECK(read_scalar_series(text).values.size() == 28);

  CHECK(read_dates({"Nov-23", "Dec-23", "Jan-24"}).groups[0].times == Numbers{0, 1, 2});
  CHECK(read_dates({"Jan-99", "Jan-00", "Jan-01"}).groups[0].times == Numbers{0, 12, 24});
  CHECK(read_dates({"Jan-24"}).time_origin == 12 * (2024 - 1970));
}

TEST_CASE("The reader keeps two-digit years contiguous across centuries") {
  for (const int first_year : {1950, 1880}) {
    std::vector<std::string> dates;
    for (int year = first_year; year < 2010; ++year) dates.push_back(std::format("15-Jan-{:02}", year % 100));
    for (const bool is_newest_first : {false, true}) {
      if (is_newest_first) std::ranges::reverse(dates);
      const auto series = read_dates(dates);
      CHECK(series.time_origin == 12 * (first_year - 1970));
      CHECK(series.groups[0].times == make_even_times(2010 - first_year, 12));
      check_notes(series, {std::format("{} to 2009", first_year)});
    }
  }
  const auto days = read_dates({"12/30/68", "12/31/68", "1/1/69"});
  CHECK(days.time_origin == count_days(1968, 12, 30));
  CHECK(days.groups[0].times == Numbers{0, 1, 2});
  const double leap_day = count_days(2000, 2, 29) - count_days(1968, 12, 31);
  CHECK(read_dates({"12/31/68", "1/1/69", "2/28/00", "2/29/00", "3/1/00"}).groups[0].times ==
        Numbers{0, 1, leap_day - 1, leap_day, leap_day + 1});
  CHECK(read_dates({"15-Jan-70", "15-Jan-25"}).groups[0].times == Numbers{0, 12 * 55});
  CHECK(read_scalar_series("date,x\n1/2/67,5\n1/2/68,3\n1/2/69,4\n").values == Numbers{5, 3, 4});

  const auto shuffled = read_groups("id,date,x\na,15-Jan-09,4\nb,15-Jan-60,7\na,15-Jan-50,5\na,15-Jan-80,3\n",
                                    make_request("x", "date", "id"));
  CHECK(shuffled.time_origin == 12 * (1950 - 1970));
  CHECK(shuffled.groups[0].times == Numbers{0, 12 * 30, 12 * 59});
  CHECK(shuffled.groups[1].times == Numbers{12 * 10});
}

TEST_CASE("The reader does not join two series by moving one to another century") {
  for (const int first_year : {1970, 1930}) {
    std::string rows;
    for (int year = first_year; year <= 2021; ++year)
      rows += std::format("15-Jan-{:02},{}.5\n", year % 100, year * year % 17);
    check_read_error(std::format("date,x\n{0}{0}", rows), {"--group"});
  }
}

TEST_CASE("Week and ordinal dates order the rows only in a column that is named as a time") {
  CHECK(
      read_scalar_series("lot,date,x\n2023-060,2023-02-20,5\n2023-059,2023-02-21,3\n2023-058,2023-02-22,4\n")
          .values == Numbers{5, 3, 4});
  CHECK(read_scalar_series("sample,x\n2023-001,5\n2023-038,3\n2023-002,4\n").values == Numbers{5, 3, 4});
  CHECK(read_scalar_series("week,date,x\n2023-W08,2023-02-20,5\n2023-W08,2023-02-21,3\n").values ==
        Numbers{5, 3});
  CHECK(read_scalar_series("week,x\n2023-W03,5\n2023-W02,3\n2023-W01,4\n").values == Numbers{4, 3, 5});
}
