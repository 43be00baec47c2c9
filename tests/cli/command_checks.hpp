// Helpers that the tests of the commands share.
#pragma once

#include <chrono>
#include <format>
#include <random>

#include "support/shell.hpp"

/// Runs the command with --json, requires that it succeeds, and returns the printed object.
inline nlohmann::json run_with_json(const Shell& shell, const std::string& arguments) {
  const ProcessResult result = shell.run(arguments + " --json");
  INFO(arguments << ": " << result.standard_error);
  REQUIRE(result.exit_status == 0);
  return nlohmann::json::parse(result.standard_output);
}

/// Checks that the command exits with 2, prints no result, and has `message` in its error.
inline void check_command_error(const Shell& shell, const std::string& arguments,
                                const std::string& message) {
  CAPTURE(arguments);
  const ProcessResult result = shell.run(arguments);
  CHECK(result.exit_status == 2);
  CHECK(result.standard_output.empty());
  CHECK_THAT(result.standard_error, contains_substring(message));
}

/// Returns the ISO 8601 date `day_count` days after Monday, 3 January 2022.
inline std::string format_test_date(int day_count) {
  const std::chrono::year_month_day date =
      std::chrono::sys_days(std::chrono::year(2022) / 1 / 3) + std::chrono::days(day_count);
  return std::format("{}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
}

/// Returns `header` and the lines `make_row(index, normal)` for each index from `first_index` up to
/// `end_index`, where each `normal` is an independent standard normal number.
template <class MakeRow>
std::string make_random_csv(const std::string& header, int first_index, int end_index, MakeRow make_row) {
  std::mt19937 engine(first_index + 1);
  std::normal_distribution<double> normal;
  std::string text = header + '\n';
  for (int index = first_index; index < end_index; ++index) text += make_row(index, normal(engine)) + '\n';
  return text;
}
