// Tests the commands on files whose timestamps have UTC offsets.
#include <chrono>
#include <format>

#include "support/shell.hpp"

namespace {

/// Returns a table with the header "date,value" and 60 rows of a random walk, dated `get_date(index)`.
template <class GetDate>
std::string make_dated_walk(GetDate get_date) {
  std::mt19937 generator(3);  // NOLINT(bugprone-random-generator-seed): the test must be repeatable.
  std::normal_distribution<double> normal;
  std::string text = "date,value\n";
  double value = 50;
  for (int index = 0; index < 60; ++index)
    text += std::format("{},{:.4f}\n", get_date(index), value += normal(generator));
  return text;
}

}  // namespace

TEST_CASE("forecast continues from the local month of the last timestamp") {
  const Shell shell;
  shell.write("tokyo.csv", make_dated_walk([](int index) {
                return std::format("{}-{:02}-01 00:00:00+09:00", 2010 + index / 12, index % 12 + 1);
              }));
  REQUIRE(shell.run("fit tokyo.csv --time date --kind path -o m.json").exit_status == 0);
  CHECK_THAT(shell.run("forecast m.json --horizon 1").standard_output,
             contains_substring("2015-01") && !contains_substring("2014-12"));
}

TEST_CASE("hurst treats daily data as evenly spaced across a change to daylight saving time") {
  const Shell shell;
  shell.write("new_york.csv", make_dated_walk([](int index) {
                const std::chrono::year_month_day date =
                    std::chrono::sys_days(std::chrono::year(2023) / 2 / 20) + std::chrono::days(index);
                return std::format("2023-{:02}-{:02} 00:00:00-0{}:00", static_cast<unsigned>(date.month()),
                                   static_cast<unsigned>(date.day()), index <= 20 ? 5 : 4);
              }));
  const auto timed = shell.run("hurst new_york.csv --time date --kind path");
  REQUIRE(timed.exit_status == 0);
  CHECK(timed.standard_output == shell.run("hurst new_york.csv --kind path").standard_output);
}

TEST_CASE("update appends one timestamp to an hourly model in elapsed time") {
  const Shell shell;
  const auto get_date = [](int index) {
    return std::format("2023-01-{:02}T{:02}:00-05:00", 1 + index / 24, index % 24);
  };
  shell.write("old.csv", make_dated_walk(get_date));
  shell.write("new.csv", std::format("date,value\n{},50\n", get_date(60)));
  REQUIRE(shell.run("fit old.csv --time date --kind path -o m.json").exit_status == 0);
  REQUIRE(shell.run("update m.json new.csv --time date -o m.json").exit_status == 0);
  // The new row is at 12:00 local time, which is 17:00 in UTC.
  CHECK_THAT(shell.run("forecast m.json --horizon 1").standard_output,
             contains_substring("2023-01-03T18:00"));
}
