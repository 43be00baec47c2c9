// The hurst command.
#include <algorithm>

#include "support/shell.hpp"

TEST_CASE("hurst prints one JSON object for each method") {
  const Shell shell;
  for (const std::string method : {"whittle", "likelihood", "rs", "dfa", "variogram"}) {
    CAPTURE(method);
    const ProcessResult result =
        shell.run("hurst nile.csv --column volume --kind noise --json --threads 2 --method " + method);
    REQUIRE(result.exit_status == 0);
    const auto report = nlohmann::json::parse(result.standard_output);
    CHECK(report["hurst"].get<double>() == within_abs(0.8, 2 * report["standard_error"].get<double>()));
    CHECK(report["n"] == 100);
    CHECK(report["method"] == method);
    CHECK(report["at_bound"] == false);
    CHECK(report["warnings"] == nlohmann::json::array());
    CHECK_FALSE(report.contains("local"));
  }
  CHECK_THAT(shell.run("hurst nile.csv --kind noise").standard_output,
             contains_substring("+/- 0.07") && contains_substring("(whittle, 100 values)"));
}

TEST_CASE("hurst --window adds an estimate for each window") {
  const Shell shell;
  const std::string arguments = "hurst nile.csv --kind noise --time year --window 50 --smoothing 3";
  const auto local = nlohmann::json::parse(shell.run(arguments + " --json").standard_output)["local"];
  for (const char* key : {"times", "hurst", "standard_error", "at_bound"}) CHECK(local[key].size() == 51);
  CHECK(local["times"][0] == 1895.5);
  const std::string text = shell.run(arguments).standard_output;
  CHECK_THAT(text, contains_substring("time,hurst,standard_error,at_bound\n1895.5,"));
  CHECK(std::count(text.begin(), text.end(), '\n') == 53);
}

TEST_CASE("hurst warns at a bound, and exits with 2 for invalid input") {
  const Shell shell;
  std::ostringstream curve("t,x\n", std::ios::ate);
  for (int t = 1; t <= 40; ++t) curve << (t < 20 ? t : t + 1) << ',' << t * t << '\n';
  shell.write("curve.csv", curve.str());
  const ProcessResult at_bound_result = shell.run("hurst curve.csv --column x --kind noise --json");
  REQUIRE(at_bound_result.exit_status == 0);
  const auto report = nlohmann::json::parse(at_bound_result.standard_output);
  CHECK(report["at_bound"] == true);
  CHECK(report["standard_error"].is_null());
  CHECK_THAT(report["warnings"][0].get<std::string>(), contains_substring("may be a path"));
  CHECK_THAT(at_bound_result.standard_error, contains_substring("may be a path"));
  CHECK(shell.run("hurst curve.csv --column x --time t --kind path --method likelihood").exit_status == 0);

  for (const auto& [arguments, message] :
       {std::pair{"hurst nile.csv", "look like --kind noise"},
        {"hurst nile.csv --kind noise --method wavelet", "one of: whittle, likelihood, rs, dfa, variogram"},
        {"hurst nile.csv --kind noise --window 101", "window is 101"},
        {"hurst nile.csv --kind noise --smoothing 3", "--window"},
        {"hurst curve.csv --column x --time t --kind path", "likelihood accepts uneven times"}}) {
    CAPTURE(arguments);
    const ProcessResult result = shell.run(arguments);
    CHECK(result.exit_status == 2);
    CHECK(result.standard_output.empty());
    CHECK_THAT(result.standard_error, contains_substring(message));
  }
}
