// The report of the fit command, and its options for the parts of a model.
#include <cmath>
#include <numbers>

#include "cli/command_checks.hpp"

TEST_CASE("fit reports the members of an ensemble by weight, and a single model as one member") {
  const Shell shell;
  const std::string fit = "fit nile.csv --kind noise -o m.json";
  const auto report = run_with_json(shell, fit);
  REQUIRE(report["members"].size() > 1);
  double previous_weight = 1;
  double weight_sum = 0;
  double scenario_weight_sum = 0;
  for (const auto& member : report["members"]) {
    CHECK(member["weight"] <= std::exchange(previous_weight, member["weight"].get<double>()));
    CHECK(member["bic"] > -2 * member["log_likelihood"].get<double>());
    if (member["chosen"] == true) CHECK(member["parts"] == report["parts"]);
    weight_sum += member["weight"].get<double>();
    scenario_weight_sum += member["scenario_weight"].get<double>();
  }
  CHECK(weight_sum == within_abs(1, 1e-9));
  CHECK(scenario_weight_sum == within_abs(1, 1e-9));
  CHECK(report["period"].is_null());
  CHECK(report["outliers"] == nlohmann::json::array());
  CHECK_THAT(shell.run(fit).standard_output,
             contains_substring(std::format("The ensemble has {} of", report["members"].size())) &&
                 contains_substring("histogram (TV)"));

  const auto single = run_with_json(
      shell, fit + " --noise brownian --dynamics constant --ar-order 2 --ma-order 1 --with skew,box-cox");
  REQUIRE(single["members"].size() == 1);
  CHECK(single["members"][0]["weight"] == 1);
  CHECK_THAT(single["parts"].dump(),
             contains_substring("arma-2-1") && contains_substring("skew") && contains_substring("box-cox"));
  check_command_error(shell, fit + " --with outliers --without outliers", "both name outliers");
}

TEST_CASE("fit names a mistyped value by its row or its date") {
  const Shell shell;
  shell.write("x.csv", make_random_csv("date,x", 0, 120, [](int index, double normal) {
                return std::format("{},{}", format_test_date(index), index == 40 ? 500 : 50 + normal);
              }));
  const std::string fit = "fit x.csv --kind noise -o m.json";
  const auto outliers = run_with_json(shell, fit + " --time date")["outliers"];
  REQUIRE(outliers.size() == 1);
  CHECK(outliers[0]["index"] == 40);
  CHECK(outliers[0]["time"] == 18'995 + 40);
  CHECK(outliers[0]["value"] == 500);
  CHECK(outliers[0]["replacement"].get<double>() == within_abs(50, 3));
  CHECK_THAT(shell.run(fit + " --time date").standard_output, contains_substring("2022-02-12"));
  CHECK_THAT(shell.run(fit).standard_output,
             contains_substring("row 41 ") && contains_substring("500, replaced by"));
  CHECK(run_with_json(shell, fit + " --without outliers")["outliers"].empty());
}

TEST_CASE("fit reports a level shift and a period that it detects") {
  const Shell shell;
  shell.write("x.csv", make_random_csv("shifted,cyclic", 0, 200, [](int index, double normal) {
                return std::format("{},{}", (index < 120 ? 0 : 10) + normal,
                                   4 * std::cos(std::numbers::pi * index / 5) + normal);
              }));
  const std::string shifted = "fit x.csv --kind noise -o m.json --column shifted";
  const auto shifts = run_with_json(shell, shifted)["level_shifts"];
  REQUIRE(shifts.size() == 1);
  CHECK(shifts[0]["index"] == 120);
  CHECK_THAT(shell.run(shifted).standard_output,
             contains_substring("level_shift_1, which starts at row 121"));
  CHECK(run_with_json(shell, shifted + " --without level-shifts")["level_shifts"].empty());

  const std::string cyclic = "fit x.csv --kind noise -o m.json --column cyclic";
  const auto detected = run_with_json(shell, cyclic);
  REQUIRE(detected["period_detected"] == true);
  CHECK(detected["period"].get<double>() == within_abs(10, 0.05));
  CHECK_THAT(shell.run(cyclic).standard_output, contains_substring("Detected a period of "));
  CHECK(run_with_json(shell, cyclic + " --without period-detection")["period"].is_null());
  const auto given = run_with_json(shell, cyclic + " --period 10 --noise brownian");
  CHECK(given["period"] == 10);
  CHECK(given["period_detected"] == false);

  // The file of a fit can be evaluated even if a row was skipped before the period was detected.
  shell.write("x.csv", read_file(shell / "x.csv") + "10,NA\n10,3\n");
  REQUIRE(run_with_json(shell, cyclic)["period_detected"] == true);
  CHECK(run_with_json(shell, "evaluate m.json x.csv --column cyclic")["n"] == 201);
  shell.write("new.csv", "shifted,cyclic\n10,1\n10,NA\n10,-3\n");
  check_command_error(shell, "update m.json new.csv --column cyclic -o m.json", "shift the season");
}
