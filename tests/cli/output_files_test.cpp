// What the command does to the file system: failed writes, permissions, overwriting and signals.
#include <csignal>

#include "support/shell.hpp"

namespace {

/// A fit of nile.csv without model selection, which lacks only -o.
const char* const nile_fit_arguments =
    "fit nile.csv --kind noise --time year --noise brownian --dynamics constant ";

/// Fits m.json to the Nile series with a gap, and writes new.csv with one later row.
void prepare_model_with_gap(const Shell& shell) {
  std::string text = read_file(shell / "nile.csv");
  const std::size_t row_start = text.find("\n1900,");
  shell.write("nile.csv", text.erase(row_start, text.find('\n', row_start + 1) - row_start));
  shell.write("new.csv", "year,volume\n1971,800\n");
  REQUIRE(shell.run(std::string(nile_fit_arguments) + "-o m.json").exit_status == 0);
}

}  // namespace

TEST_CASE("a failed write to standard output exits with 1 and a message") {
  const Shell shell;
  prepare_model_with_gap(shell);
  for (const std::string arguments :
       {"--help", "--version", "fit --help", "hurst nile.csv --kind noise",
        "hurst nile.csv --kind noise --json", "fit nile.csv --kind noise --noise brownian -o n.json",
        "noise brownian --steps 5 -o z.csv", "generate m.json -o g.csv", "fill m.json -o f.csv --json",
        "evaluate m.json nile.csv --time year", "update m.json new.csv --time year --column volume -o u.json",
        "forecast m.json --horizon 1", "backtest nile.csv --kind noise --noise brownian",
        // These two exceed the stream's buffer, so they fail before the final flush.
        "forecast m.json --horizon 100", "forecast m.json --horizon 100 --json"}) {
    CAPTURE(arguments);
    const ProcessResult result = shell.run(arguments + " >/dev/full");
    CHECK(result.exit_status == 1);
    CHECK_THAT(result.standard_error, contains_substring("memsde: cannot write to standard output"));
  }
  CHECK(shell.run("--version >&-").exit_status == 1);
  CHECK(shell.run("hurst nile.csv --kind noise 2>/dev/full").exit_status == 0);
  CHECK(shell.run("hurst nile.csv 2>/dev/full").exit_status == 2);
}

TEST_CASE("a write beyond the file size limit exits with 1, and leaves only the old file") {
  const Shell shell;
  prepare_model_with_gap(shell);
  shell.write("out.csv", "old");
  shell.write("out.svg", "old");
  const auto file_count = shell.count_files();
  for (const auto& [arguments, output] : {std::pair{"noise brownian --steps 9999 -o ", "out.csv"},
                                          {"forecast m.json --horizon 5 -o ", "out.csv"},
                                          {"fit nile.csv --kind noise -o ", "m.json"},
                                          {"forecast m.json --horizon 5 --plot ", "out.svg"}}) {
    CAPTURE(arguments);
    const std::string old_contents = read_file(shell / output);
    const ProcessResult result = shell.run(std::string(arguments) + output, "ulimit -f 1 &&");
    CHECK(result.exit_status == 1);
    CHECK_THAT(result.standard_error, contains_substring("cannot write"));
    CHECK(read_file(shell / output) == old_contents);
    CHECK(shell.count_files() == file_count);
  }
}

TEST_CASE("an output is as private as each of the command's inputs") {
  const Shell shell;
  prepare_model_with_gap(shell);
  const std::string fit = nile_fit_arguments;
  const std::string update = "update m.json new.csv --time year --column volume -o out.json";
  const std::string evaluate = "evaluate m.json nile.csv --time year --plot out.svg";
  struct PermissionCase {
    std::string private_input;
    std::string arguments;
  };
  for (const auto& [private_input, arguments] :
       {PermissionCase{"nile.csv", fit + "-o out.json --plot out.svg"},
        {"m.json", fit + "--resume m.json -o out.json"},
        {"m.json", update},
        {"new.csv", update},
        {"m.json", "generate m.json -o out.csv --plot out.svg"},
        {"m.json", "fill m.json -o out.csv --plot out.svg"},
        {"m.json", "forecast m.json --horizon 2 -o out.csv --plot out.svg"},
        {"m.json", evaluate},
        {"nile.csv", evaluate},
        {"nile.csv", "backtest nile.csv --kind noise --noise brownian -o out.csv --plot out.svg"},
        {"nile.csv", "hurst nile.csv --kind noise --plot out.svg"}}) {
    CAPTURE(private_input, arguments);
    for (const std::string input : {"nile.csv", "new.csv", "m.json"})
      set_permission_bits(shell / input, input == private_input ? 0600 : 0644);
    REQUIRE(shell.run(arguments, "umask 022 &&").exit_status == 0);
    for (const char* output : {"out.json", "out.csv", "out.svg"}) {
      if (!arguments.contains(output)) continue;
      CHECK(get_permission_bits(shell / output) == 0600);
      std::filesystem::remove(shell / output);
    }
  }
  REQUIRE(shell.run("generate m.json -o out.csv", "umask 022 &&").exit_status == 0);
  CHECK(get_permission_bits(shell / "out.csv") == 0644);
}

TEST_CASE("a model replaces only a model, and nothing else replaces a model or an input") {
  const Shell shell;
  prepare_model_with_gap(shell);
  const std::string model_text = read_file(shell / "m.json");
  shell.write("b.csv", "x\n1\n2\n");
  shell.write("settings.json", R"({"nested": {"format": "memsde-model"}})");
  shell.write("model.csv", model_text);
  shell.write("model.svg", model_text);
  shell.write("score.npy", read_file(MEMSDE_SOURCE_DIR "/tests/io/score_format1/mlp.json"));
  std::filesystem::create_symlink("m.json", shell / "link.csv");
  std::filesystem::create_hard_link(shell / "nile.csv", shell / "nile.svg");
  struct OverwriteCase {
    const char* arguments;
    const char* output;
    const char* message;
  };
  // Where absent.csv is the input, the message shows that the output is checked before any input is read.
  for (const auto& [arguments, output, message] :
       {OverwriteCase{"fit absent.csv --kind noise -o ", "b.csv", "is not a model file"},
        {"fit nile.csv --kind noise -o ", "settings.json", "is not a model file"},
        {"fit nile.csv --kind noise -o ", "score.npy", "is not a model file"},
        {"update m.json absent.csv -o ", "b.csv", "is not a model file"},
        {"update m.json new.csv -o ", "new.csv", "must not be the input"},
        {"noise brownian --steps 5 -o ", "model.csv", "is a model file"},
        {"generate m.json -o ", "score.npy", "is a model file"},
        {"backtest nile.csv --kind noise -o ", "nile.csv", "must not be the input"},
        {"backtest absent.csv --kind noise -o ", "model.csv", "is a model file"},
        {"forecast m.json --horizon 1 --covariates-file b.csv -o ", "b.csv", "must not be the input"},
        {"fill m.json -o ", "model.csv", "is a model file"},
        {"forecast m.json --horizon 1 -o ", "link.csv", "must not be the input"},
        {"hurst absent.csv --kind noise --plot ", "model.svg", "is a model file"},
        {"evaluate m.json nile.csv --plot ", "nile.svg", "must not be the input"}}) {
    CAPTURE(arguments, output);
    const std::string old_contents = read_file(shell / output);
    const ProcessResult result = shell.run(std::string(arguments) + output);
    CHECK(result.exit_status == 2);
    CHECK_THAT(result.standard_error, contains_substring(message));
    CHECK(read_file(shell / output) == old_contents);
  }

  // A model is recognised in any version and key order, and when truncated. An empty file has nothing to
  // lose.
  for (const std::string& old_contents :
       {model_text, model_text.substr(0, 100), nlohmann::json::parse(model_text).dump(),
        read_file(MEMSDE_SOURCE_DIR "/tests/io/format1/fbm_times.json"), std::string()}) {
    shell.write("old.json", old_contents);
    CHECK(shell.run(std::string(nile_fit_arguments) + "-o old.json").exit_status == 0);
    CHECK(read_file(shell / "old.json") == model_text);
  }
}

TEST_CASE("a signal while an output is open leaves only the old file") {
  const Shell shell;
  shell.write("out.csv", "old");
  for (const int signal_number : {SIGINT, SIGTERM, SIGUSR1}) {
    CAPTURE(signal_number);
    // The file is created before the factorisation, and the whole command would take many seconds.
    const ProcessResult result =
        shell.run("noise mbm-exact --hurst 0.3 --steps 5000 --paths 50000 --threads 1 -o out.csv",
                  "timeout --preserve-status --foreground -s " + std::to_string(signal_number) + " 0.3");
    CHECK(result.exit_status == 128 + signal_number);
    CHECK(read_file(shell / "out.csv") == "old");
    CHECK(shell.count_files() == 4);  // with nile.csv, stdout and stderr
  }
}
