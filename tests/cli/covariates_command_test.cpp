// Covariates and trends in each command that uses a model.
#include "cli/command_checks.hpp"

namespace {

/// Returns the rows from `first_day` up to `end_day` of sales = 10 + 0.05·day + 3·price − 2·promotion +
/// 0.1·ε.
std::string make_sales_csv(int first_day, int end_day) {
  return make_random_csv("date,price,sales,promotion", first_day, end_day, [](int day, double normal) {
    const int price = day * day % 11;
    const int promotion = day * day % 13 < 4 ? 1 : 0;
    return std::format("{},{},{},{}", format_test_date(day), price,
                       10 + 0.05 * day + 3 * price - 2 * promotion + 0.1 * normal, promotion);
  });
}

}  // namespace

TEST_CASE("a model keeps its trend and covariates through forecast, evaluate and update") {
  const Shell shell;
  shell.write("old.csv", make_sales_csv(0, 200));
  const auto fitted = run_with_json(
      shell,
      "fit old.csv --kind noise --time date --trend --covariates price,promotion --plot p.svg -o m.json");
  CHECK(fitted["parameters"]["trend"]["value"].get<double>() == within_abs(0.05, 0.001));
  CHECK(fitted["parameters"]["coefficient_price"]["value"].get<double>() == within_abs(3, 0.01));
  CHECK(fitted["parameters"]["coefficient_promotion"]["value"].get<double>() == within_abs(-2, 0.06));
  CHECK(run_with_json(shell, "evaluate m.json old.csv --time date --plot p.svg")["log_likelihood"]
            .get<double>() == within_abs(fitted["log_likelihood"], 1e-6));

  // The columns are in another order, and the series' column is empty.
  shell.write("future.csv",
              "date,sales,Promotion,price\n2022-07-22,,0,5\n2022-07-23,,1,20\n2022-07-24,,0,0\n");
  const std::string forecast = "forecast m.json --covariates-file future.csv --horizon ";
  const auto prediction = run_with_json(shell, forecast + "2 --plot p.svg");
  CHECK(prediction["mean"][0].get<double>() == within_abs(35, 0.15));
  CHECK(prediction["mean"][1].get<double>() == within_abs(78.05, 0.2));
  check_command_error(shell, forecast + "4",
                      "rows in --covariates-file is 3, but must be at least --horizon, 4");
  check_command_error(shell, "forecast m.json --horizon 1", "--covariates-file is missing");
  check_command_error(shell, "forecast m.json --horizon 1 --covariates-file nile.csv",
                      "one column \"price\"");
  check_command_error(shell, "forecast m.json --horizon 1 --covariates-file old.csv",
                      "after the model's last, 2022-07-21");
  shell.write("late.csv", "date,price,promotion\n2022-07-24,1,0\n");
  check_command_error(shell, "forecast m.json --horizon 1 --covariates-file late.csv",
                      "is 2022-07-24, but must be that of step 1 of the forecast, 2022-07-22");

  shell.write("new.csv", make_sales_csv(200, 202));
  CHECK(run_with_json(shell, "update m.json new.csv --time date -o m.json")["n"] == 202);
  CHECK(run_with_json(shell, "forecast m.json --horizon 1 --covariates-file late.csv")["mean"][0]
            .get<double>() == within_abs(23.1, 0.15));
}

TEST_CASE("forecast selects the covariates of its track, and refuses them for a model without any") {
  const Shell shell;
  shell.write("sites.csv", make_random_csv("site,y,x", 0, 80, [](int index, double normal) {
                const int x = index * index % 11;
                return std::format("{},{},{}", index % 2 == 0 ? 'a' : 'b', 2 * x + 0.1 * normal, x);
              }));
  shell.write("future.csv", "site,x\na,1\nb,7\n");
  const std::string fit =
      "fit sites.csv --kind noise --group site --noise brownian --dynamics constant -o m.json";
  const std::string forecast =
      "forecast m.json --horizon 1 --track b --covariates-file future.csv --group site";
  run_with_json(shell, fit + " --covariates x");
  CHECK(run_with_json(shell, forecast)["mean"][0].get<double>() == within_abs(14, 0.1));
  run_with_json(shell, fit + " --column y");
  check_command_error(shell, forecast, "the model has no covariates");
}
