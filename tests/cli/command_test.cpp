// The noise, fit and generate commands and the exit statuses, run as a script would run them.
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/shell.hpp"

TEST_CASE("noise writes levels that start at zero and end with the variance of the named noise") {
  const Shell shell;
  for (const auto& [noise, variance] : {std::pair{"fbm --hurst 0.3 --t1 10", 3.98107},
                                        {"brownian --t1 2 --precision float", 2.0},
                                        {"fbm-exact --hurst 0.3 --t1 10", 3.98107},
                                        {"mbm --hurst 0.35,0.85", 0.74071},
                                        {"mbm-exact --hurst 0.1", 2.25459},
                                        {"sparse-gp --hurst 0.35,0.85 --inducing 3", 0.74071},
                                        {"sparse-gp-paper --hurst 0.7 --precision float", 0.84728},
                                        {"arma --p 3 --q 2", 0.39266},
                                        {"na --p 0.3 --q 0", 1.0}}) {
    REQUIRE(
        shell.run(std::string("noise ").append(noise).append(" --steps 8 --paths 20000 --seed 1 -o z.csv"))
            .exit_status == 0);
    const auto rows = shell.read_csv_rows("z.csv");
    REQUIRE(rows.size() == 20'000);
    REQUIRE(rows[0].size() == 9);
    CHECK(rows[19'999][0] == 0);
    double mean_square = 0;
    for (const auto& row : rows) mean_square += row[8] * row[8] / 20'000;
    CHECK(mean_square == within_abs(variance, 0.04 * variance));
  }
}

TEST_CASE("a path does not depend on --threads or --paths") {
  const Shell shell;
  const std::string noise = "noise fbm --hurst 0.7 --steps 40000 --seed 010 ";
  REQUIRE(shell.run(noise + "--paths 70 --threads 1 -o a.npy").exit_status == 0);
  REQUIRE(shell.run(noise + "--paths 65 --threads 7 -o b.npy").exit_status == 0);
  const std::string shorter_data = read_file(shell / "b.npy").substr(128);
  CHECK((read_file(shell / "a.npy").substr(128, shorter_data.size()) == shorter_data));
  CHECK((shorter_data.substr(0, 800) != shorter_data.substr(std::size_t{64} * 40'001 * 8, 800)));
}

TEST_CASE("fit prints one JSON object, and generate samples in the column's units") {
  const Shell shell;
  const ProcessResult fitted = shell.run(
      "fit nile.csv --column volume --kind noise --noise fbm --dynamics constant --holdout 0.2 --json -o "
      "m.json");
  REQUIRE(fitted.exit_status == 0);
  const auto report = nlohmann::json::parse(fitted.standard_output);
  CHECK(report["parameters"]["hurst"]["value"].get<double>() == within_abs(0.8, 0.06));
  CHECK(report["parameters"]["hurst"]["standard_error"].get<double>() == within_abs(0.07, 0.02));
  CHECK(report["log_likelihood"].get<double>() == within_abs(-512, 5));
  CHECK(report["holdout_r2"].is_number());

  REQUIRE(shell.run("generate m.json --paths 500 --seed 1 -o g.csv").exit_status == 0);
  const auto rows = shell.read_csv_rows("g.csv");
  REQUIRE(rows[0].size() == 100);
  double mean = 0;
  for (const auto& row : rows) mean += row[50] / 500;
  CHECK(mean == within_abs(930, 30));
  REQUIRE(shell.run("generate m.json --length 7 -o g.csv").exit_status == 0);
  CHECK(shell.read_csv_rows("g.csv")[0].size() == 7);
}

TEST_CASE("invalid usage and invalid input exit with 2, name the cause and write nothing") {
  const Shell shell;
  shell.write("flat.csv", "x\n1\n1\n1\n");
  const std::string original_text = read_file(shell / "nile.csv");
  for (const auto& [arguments, message] :
       {std::pair{"fit nile.csv -o out.csv", "look like --kind noise"},
        {"fit nile.csv --kind levels -o out.csv", "one of: noise, path, log-path"},
        {"fit nile.csv --kind noise --column flow -o out.csv", "flow"},
        {"fit nile.csv --kind noise -o ./nile.csv", "must not be the input"},
        {"fit nile.csv --kind noise --rank 2 -o out.csv", "--noise na"},
        {"fit flat.csv --column x --kind noise -o out.csv", "constant"},
        {"noise fbm --hurst 1.2 --steps 5 -o out.csv", "hurst is 1.2"},
        {"noise fbm --hurst 0.3,0.7 --steps 5 -o out.csv", "mbm"},
        {"noise mbm --hurst 0.3,1.7 --steps 5 -o out.csv", "--hurst is 1.7"},
        {"noise na --p 1000 --q 900 --steps 10 -o out.csv", "arma"},
        {"fit nile.csv --kind noise --objective elbo -o out.csv", "path or log-path"},
        {"noise fbm --steps 5 -o out.csv", "--hurst is missing"},
        {"noise brownian --steps 5 --seed -1 -o out.csv", "whole number"},
        {"noise brownian --steps 999999999999 -o out.csv", "--steps is"},
        {"forecast absent.json --horizon 1 -o out.txt", ".npy or .csv"},
        {"generate nile.csv -o out.csv", "not a whole JSON document"},
        {"", "Usage"}}) {
    CAPTURE(arguments);
    const ProcessResult result = shell.run(arguments);
    CHECK(result.exit_status == 2);
    CHECK(result.standard_output.empty());
    CHECK_THAT(result.standard_error, contains_substring(message));
    CHECK_FALSE(std::filesystem::exists(shell / "out.csv"));
  }
  CHECK(read_file(shell / "nile.csv") == original_text);
}

TEST_CASE("a simulation that diverges exits with 1 and keeps the old output") {
  const Shell shell;
  REQUIRE(shell.run("fit nile.csv --kind noise --noise brownian --dynamics linear -o m.json").exit_status ==
          0);
  auto model = nlohmann::json::parse(read_file(shell / "m.json"));
  model["drift"]["parameters"][0] = 1e9;
  shell.write("m.json", model.dump());
  shell.write("g.npy", "old");
  const ProcessResult result = shell.run("generate m.json -o g.npy");
  CHECK(result.exit_status == 1);
  CHECK_THAT(result.standard_error, contains_substring("not finite"));
  CHECK(read_file(shell / "g.npy") == "old");
}
