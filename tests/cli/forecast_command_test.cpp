// The commands that use a fitted model: forecast, evaluate, update and fill.
#include <cmath>
#include <random>

#include "cli/command_checks.hpp"

namespace {

/// Returns a CSV file for the months from `first_month` up to `end_month`, where 0 is January 1950. The
/// values have a yearly cycle, and are missing in every July.
std::string make_monthly_csv(int first_month, int end_month) {
  std::string text = "month,flow\n";
  for (int k = first_month; k < end_month; ++k) {
    std::mt19937 engine(k);
    const double value =
        20 + 5 * std::cos(k * 0.5235987756) + std::normal_distribution<double>(0, 0.5)(engine);
    text += std::to_string(1950 + k / 12) + (k % 12 < 9 ? "-0" : "-") + std::to_string(k % 12 + 1) + "-15," +
            (k % 12 == 6 ? "NA" : std::to_string(value)) + '\n';
  }
  return text;
}

}  // namespace

TEST_CASE("forecast and evaluate use the model of a default fit") {
  const Shell shell;
  const auto fitted = run_with_json(shell, "fit nile.csv --column volume --kind noise -o m.json");
  const auto prediction =
      run_with_json(shell, "forecast m.json --horizon 4 --quantiles 0.1,0.9 --paths 30 -o s.csv");
  REQUIRE(prediction["mean"].size() == 4);
  CHECK(prediction["mean"][0].get<double>() == within_abs(820, 40));
  CHECK(prediction["sd"][0].get<double>() == within_abs(145, 20));
  CHECK(prediction["quantiles"][3]["0.1"] < prediction["mean"][3]);
  CHECK(shell.read_csv_rows("s.csv").size() == 30);
  const auto evaluation = run_with_json(shell, "evaluate m.json nile.csv --column volume");
  CHECK(evaluation["log_likelihood"].get<double>() == within_abs(fitted["log_likelihood"], 1e-6));
  CHECK(evaluation["tv"].get<double>() == within_abs(0.09, 0.02));
  CHECK(evaluation["residuals"]["coverage"].get<double>() == within_abs(0.95, 0.04));
  CHECK_THAT(shell.run("forecast m.json --horizon 2").standard_output, contains_substring("97.5%"));
  CHECK_THAT(shell.run("evaluate m.json nile.csv --column volume --kind path").standard_error,
             contains_substring("the model's, noise"));
  CHECK_THAT(shell.run("fill m.json -o f.csv").standard_error, contains_substring("--time"));
}

TEST_CASE("dates keep the seasonal phase across gaps, updates and forecasts") {
  const Shell shell;
  shell.write("old.csv", make_monthly_csv(3, 240));
  shell.write("new.csv", make_monthly_csv(245, 246));
  run_with_json(shell, "fit old.csv --kind noise --time month --period 12 -o m.json");
  CHECK(run_with_json(shell, "forecast m.json --horizon 1")["mean"][0].get<double>() == within_abs(25, 0.4));
  const auto filled = run_with_json(shell, "fill m.json --paths 2 -o f.csv");
  CHECK(filled["length"] == 237);
  CHECK(shell.read_csv_rows("f.csv")[1][3] == within_abs(15, 2));
  CHECK_THAT(shell.run("forecast m.json --horizon 2").standard_output, contains_substring("1970-02"));
  CHECK_THAT(shell.run("fit old.csv --kind noise --period 12 -o n.json").standard_error,
             contains_substring("shift the season"));
  CHECK_THAT(shell.run("evaluate m.json old.csv").standard_error, contains_substring("--time is missing"));
  CHECK(shell.run("update m.json new.csv --column flow -o m.json").exit_status == 2);
  CHECK(run_with_json(shell, "update m.json new.csv --time month --column flow -o m.json")["added"] == 1);
  CHECK(run_with_json(shell, "forecast m.json --horizon 1")["mean"][0].get<double>() == within_abs(15, 0.4));
  CHECK_THAT(shell.run("update m.json new.csv --time month --column flow -o m.json").standard_error,
             contains_substring("after the model's last"));
}

TEST_CASE("fit, generate and forecast accept a vector series in several tracks") {
  const Shell shell;
  std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed): the test must be repeatable
  std::normal_distribution<double> normal;
  std::string text = "particle,frame,x,y\n";
  for (int particle = 0; particle < 60; ++particle) {
    double x = 100 * particle;
    double y = 0;
    for (int frame = 0; frame < 10 + particle % 3; ++frame, x += normal(engine), y += 3 * normal(engine)) {
      text += "p" + std::to_string(particle) + ',' + std::to_string(frame) + ',' + std::to_string(x) + ',' +
              std::to_string(y) + '\n';
    }
  }
  shell.write("tracks.csv", text);
  const auto fitted = run_with_json(shell,
                                    "fit tracks.csv --kind path --column x,y --group particle --time frame "
                                    "--without measurement-error -o m.json");
  CHECK(fitted["tracks"] == 60);
  CHECK(fitted["parameters"]["hurst"]["value"].get<double>() == within_abs(0.5, 0.06));
  CHECK(fitted["parameters"]["scale_y"]["value"].get<double>() == within_abs(3, 0.3));
  CHECK_THAT(
      shell.run("evaluate m.json tracks.csv --column y,x --group particle --time frame").standard_error,
      contains_substring("the model's order"));
  CHECK(run_with_json(shell, "evaluate m.json tracks.csv --group particle --time frame")["log_likelihood"]
            .get<double>() == within_abs(fitted["log_likelihood"], 1e-6));
  CHECK(run_with_json(shell, "generate m.json -o g.csv")["length"] == 24);
  CHECK(run_with_json(shell, "forecast m.json --horizon 1 --track p7")["mean"][0][0].get<double>() ==
        within_abs(700, 12));
}

TEST_CASE("forecast labels its steps with dates and times in ISO 8601") {
  const Shell shell;
  std::string text = "time,x\n";
  for (int hour = 0; hour < 23; ++hour)
    text += (hour < 10 ? "1969-12-30T0" : "1969-12-30T") + std::to_string(hour) + ":00:00," +
            std::to_string(hour * hour % 7) + '\n';
  shell.write("hours.csv", text);
  run_with_json(shell,
                "fit hours.csv --kind noise --time time --noise brownian --dynamics constant -o m.json");
  CHECK_THAT(shell.run("forecast m.json --horizon 3").standard_output,
             contains_substring("1 1969-12-30T23:00:00 ") && contains_substring("2  1969-12-31 ") &&
                 contains_substring("3 1969-12-31T01:00:00 "));
}

TEST_CASE("forecast reports the expected shortfall of each tail") {
  const Shell shell;
  run_with_json(shell, "fit nile.csv --kind noise --noise brownian --dynamics constant -o m.json");
  const std::string forecast = "forecast m.json --horizon 2 --quantiles 0.05,0.95 --known-parameters";
  const auto prediction = run_with_json(shell, forecast);
  const double mean = prediction["mean"][1];
  const double sd = prediction["sd"][1];
  // For a normal distribution, the mean of a 5% tail is φ(1.645)/0.05 standard deviations from the mean.
  CHECK(prediction["expected_shortfall"][1]["0.05"].get<double>() ==
        within_abs(mean - 2.0627 * sd, 0.05 * sd));
  CHECK(prediction["expected_shortfall"][1]["0.95"].get<double>() ==
        within_abs(mean + 2.0627 * sd, 0.05 * sd));
  CHECK_THAT(shell.run(forecast).standard_output, !contains_substring("Expected shortfall"));
  CHECK_THAT(shell.run(forecast + " --shortfall").standard_output, contains_substring("Expected shortfall"));
}
