// Weekday calendars, and dates that update must not append twice.
#include "cli/command_checks.hpp"

TEST_CASE("a series of weekdays is forecast from Friday to Monday in one step") {
  const Shell shell;
  double level = 0;
  shell.write("weekdays.csv", make_random_csv("date,value", 0, 500, [&](int index, double normal) {
                return std::format("{},{}", format_test_date(index / 5 * 7 + index % 5), level += normal);
              }));
  run_with_json(shell, "fit weekdays.csv --kind path --time date --plot p.svg -o m.json");
  const auto prediction = run_with_json(shell, "forecast m.json --horizon 6");
  const int monday = 18'995 + 700;
  CHECK(prediction["times"] ==
        std::vector<int>{monday, monday + 1, monday + 2, monday + 3, monday + 4, monday + 7});
  CHECK(prediction["sd"][0].get<double>() == within_abs(1, 0.1));
  CHECK_THAT(shell.run("forecast m.json --horizon 6").standard_output,
             contains_substring("1  2023-12-04 ") && contains_substring("6  2023-12-11 "));
}

TEST_CASE("update refuses dates that the model has, with or without --time") {
  const std::string time_option = GENERATE("", " --time date");
  const Shell shell;
  const auto make_row = [](int day, double normal) {
    return std::format("{},{}", format_test_date(day), normal);
  };
  shell.write("old.csv", make_random_csv("date,x", 0, 40, make_row));
  shell.write("new.csv", make_random_csv("date,x", 40, 45, make_row));
  shell.write("next.csv", make_random_csv("date,x", 45, 46, make_row));
  const std::string options = time_option + " --column x -o m.json";
  run_with_json(shell, "fit old.csv --kind noise --noise brownian --dynamics constant" + options);
  check_command_error(shell, "update m.json old.csv" + options,
                      "2022-01-03, but must be after the model's last, 2022-02-11");
  CHECK(run_with_json(shell, "update m.json new.csv" + options)["n"] == 45);
  const std::string model_text = read_file(shell / "m.json");
  check_command_error(shell, "update m.json new.csv" + options,
                      "2022-02-12, but must be after the model's last, 2022-02-16");
  CHECK(read_file(shell / "m.json") == model_text);
  CHECK(run_with_json(shell, "update m.json next.csv" + options)["n"] == 46);
  check_command_error(shell, "update m.json next.csv" + options, "the model's last, 2022-02-17");
}

TEST_CASE("update compares years too, and needs the order of ambiguous dates") {
  const Shell shell;
  run_with_json(shell, "fit nile.csv --kind noise --noise brownian --dynamics constant -o m.json");
  check_command_error(shell, "update m.json nile.csv -o m.json", "the model's last, 1970-01-01");
  shell.write("new.csv", "date,volume\n01/02/1971,800\n");
  check_command_error(shell, "update m.json new.csv -o m.json", "--date-order");
  CHECK(run_with_json(shell, "update m.json new.csv --date-order dmy -o m.json")["n"] == 101);
  CHECK(run_with_json(shell, "update m.json new.csv --keep-order -o m.json")["n"] == 102);
}
