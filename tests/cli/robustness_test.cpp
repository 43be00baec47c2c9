// Plots, interrupted fits and memory limits.
#include <csignal>

#include "support/shell.hpp"

TEST_CASE("each command draws its plot, and gnuplot treats a column's name as literal text") {
  const Shell shell;
  std::string text = read_file(shell / "nile.csv");
  shell.write("special.csv", text.replace(0, text.find('\n'), "year,a'`touch b`<&>@c_d\\"));
  for (const auto& [arguments, title] :
       {std::pair{"fit special.csv --kind noise --time year -o m.json", ">Members<"},
        {"fit special.csv --kind noise --noise mbm --iterations 5 -o n.json", ">Hurst function<"},
        {"forecast m.json --horizon 5", "a'`touch b`&lt;&amp;>@c_d\\"},
        {"generate m.json -o g.npy", ">Histogram<"},
        {"evaluate m.json special.csv --time year", ">Autocorrelation<"},
        {"backtest special.csv --kind noise --noise brownian --quantiles 0.1,0.25,0.75", ">exceedances of"},
        {"hurst special.csv --kind noise --window 30", ">Local estimate<"},
        {"noise fbm --hurst 0.3 --steps 9000 -o z.npy", ">path 1<"}}) {
    const ProcessResult result = shell.run(std::string(arguments) + " --plot p.svg");
    INFO(arguments << result.standard_error);
    REQUIRE(result.exit_status == 0);
    CHECK(read_file(shell / "p.svg").contains(title));
    if (std::string(arguments).contains("--iterations")) CHECK(read_file(shell / "p.svg").contains(">Loss<"));
  }
  CHECK_FALSE(std::filesystem::exists(shell / "b"));
  REQUIRE(shell.run("forecast m.json --horizon 1 --plot p.PNG").exit_status == 0);
  CHECK(read_file(shell / "p.PNG").starts_with("\x89PNG"));
  CHECK_THAT(shell.run("fit nile.csv --kind noise --plot p.jpg -o o.json").standard_error,
             contains_substring(".png or .svg"));
  CHECK_THAT(shell.run("fit nile.csv --kind noise --plot p.png -o o.json", "PATH=/absent").standard_error,
             contains_substring("apt install gnuplot"));
  CHECK_FALSE(std::filesystem::exists(shell / "o.json"));
}

TEST_CASE("an interrupt saves the best model so far, and --resume continues from it") {
  const Shell shell;
  REQUIRE(shell.run("noise fbm --hurst 0.3 --steps 20000 -o z.npy").exit_status == 0);
  const std::string fit =
      "fit z.npy --kind path --noise na --dynamics neural --objective marginal --json -o m.json";
  const ProcessResult interrupted =
      shell.run(fit + " --iterations 1000000", "timeout --preserve-status --foreground -s INT 2");
  CHECK(interrupted.exit_status == 128 + SIGINT);
  CHECK_THAT(interrupted.standard_error, contains_substring("--resume m.json"));
  const auto saved = nlohmann::json::parse(read_file(shell / "m.json"));
  REQUIRE(shell.run(fit + " --iterations 0 --resume m.json").exit_status == 0);
  CHECK(nlohmann::json::parse(read_file(shell / "m.json"))["drift"] == saved["drift"]);
  CHECK_THAT(shell.run("fit z.npy --kind path --noise fbm --resume m.json -o m.json").standard_error,
             contains_substring("the starting model, na"));
}

TEST_CASE("sizes beyond the limits are refused before memory is allocated for them") {
  const Shell shell;
  const std::string memory_limit = "ulimit -v 500000 &&";
  if (shell.run("--version", memory_limit).exit_status != 0)
    return;  // a sanitizer reserves more address space than that
  REQUIRE(shell.run("fit nile.csv --kind noise -o m.json").exit_status == 0);
  for (const auto& [arguments, message] :
       {std::pair{"noise fbm --hurst 0.3 --steps 100000001", "--steps is"},
        {"noise mbm-exact --hurst 0.3 --steps 20000", "16384"},
        {"generate m.json --paths 999999999999", "free space"},
        {"generate m.json --length 999999999999", "length is"},
        {"forecast m.json --horizon 999999999", "horizon is"},
        {"fit nile.csv --kind noise --dynamics neural --hidden 60000,60000", "parameters is"}}) {
    const ProcessResult result = shell.run(std::string(arguments) + " --threads 2 -o out.npy", memory_limit);
    CHECK(result.exit_status == 2);
    CHECK_THAT(result.standard_error, contains_substring(message));
  }
}
