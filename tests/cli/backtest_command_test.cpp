// The backtest command.
#include <algorithm>
#include <csignal>
#include <numbers>

#include "cli/command_checks.hpp"

TEST_CASE("backtest scores the forecasts that it writes") {
  const Shell shell;
  shell.write("x.csv", make_random_csv("y,x", 0, 1000, [](int index, double normal) {
                const int x = index * index % 11;
                return std::format("{},{}", 5 * x + normal, x);
              }));
  const std::string backtest =
      "backtest x.csv --kind noise --covariates x --noise brownian --dynamics constant --start 0.6 "
      "--quantiles 0.05,0.9";
  const auto report = run_with_json(shell, backtest + " -o b.csv");
  CHECK(report["n"] == 400);
  // The mean CRPS of a standard normal forecast of a standard normal value is 1/√π.
  CHECK(report["crps"].get<double>() == within_abs(std::numbers::inv_sqrtpi, 0.06));

  const std::string table = read_file(shell / "b.csv");
  const std::string header = "time,observed,quantile_0.05,quantile_0.9\n";
  REQUIRE(table.starts_with(header));
  shell.write("b.csv", table.substr(header.size()));
  const auto rows = shell.read_csv_rows("b.csv");
  REQUIRE(rows.size() == 400);
  CHECK(rows[0][0] == 600);
  for (const auto& [probability, column] : {std::pair{0.05, 2}, {0.9, 3}}) {
    double loss = 0;
    int exceedance_count = 0;
    for (const auto& row : rows) {
      const double error = row[1] - row[column];
      loss += std::max(probability * error, (probability - 1) * error) / 400;
      exceedance_count += (error < 0) == (probability < 0.5) ? 1 : 0;
    }
    const std::string key = std::format("{}", probability);
    CHECK(report["pinball_loss"][key].get<double>() == within_abs(loss, 1e-9));
    CHECK(report["exceedances"][key] == exceedance_count);
    CHECK(report["expected_exceedances"][key].get<double>() ==
          within_abs(400 * std::min(probability, 1 - probability), 1e-9));
    CHECK(report["coverage_p_value"][key] > 0.001);
    CHECK(report["independence_p_value"][key] > 0.001);
  }
  CHECK(run_with_json(shell, backtest + " --threads 1") == report);
  CHECK_THAT(shell.run(backtest).standard_output,
             contains_substring("400 forecasts, 1 step ahead, from row 601 to row 1000"));
}

TEST_CASE("backtest refits an ensemble, and labels forecasts with their dates") {
  const Shell shell;
  shell.write("x.csv", make_random_csv("date,x", 0, 100, [](int day, double normal) {
                return std::format("{},{}", format_test_date(day), normal);
              }));
  CHECK(run_with_json(shell,
                      "backtest x.csv --kind noise --time date --horizon 3 --refit-every 20 -o b.csv")["n"] ==
        28);
  CHECK_THAT(read_file(shell / "b.csv"), contains_substring("quantile_0.99\n2022-03-16,"));
}

TEST_CASE("backtest refuses invalid options") {
  const Shell shell;
  for (const auto& [options, message] : {std::pair{"--start 1.5", "start is 1.5"},
                                         {"--horizon 0", "horizon is 0"},
                                         {"--quantiles 1", "is 1, but"},
                                         {"--objective elbo", "does not support"},
                                         {"--rank 2", "--noise na"},
                                         {"-o b.npy", "ends in .csv"}})
    check_command_error(shell, std::string("backtest nile.csv --kind noise ") + options, message);
}

TEST_CASE("an interrupted backtest terminates with the signal and writes no file") {
  const Shell shell;
  REQUIRE(shell.run("noise fbm --hurst 0.3 --steps 20000 -o z.npy").exit_status == 0);
  const ProcessResult result = shell.run("backtest z.npy --kind path --refit-every 1 -o b.csv",
                                         "timeout --preserve-status --foreground -k 30 -s INT 0.5");
  CHECK(result.exit_status == 128 + SIGINT);
  CHECK_FALSE(std::filesystem::exists(shell / "b.csv"));
}
