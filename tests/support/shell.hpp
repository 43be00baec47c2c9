// Runs the memsde command in a temporary directory.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "support/files.hpp"

struct ProcessResult {
  int exit_status;  ///< As the shell reports it: 128 plus the signal's number after a signal.
  std::string standard_output;
  std::string standard_error;
};

/// A working directory for the command, which initially contains nile.csv.
struct Shell : TemporaryDirectory {
  Shell() { std::filesystem::copy(MEMSDE_SOURCE_DIR "/examples/data/nile.csv", *this / "nile.csv"); }

  /// Runs the shell command "`prefix` memsde `arguments`". Its output is captured in the files "stdout" and
  /// "stderr" of this directory, unless `arguments` contains a redirection.
  ProcessResult run(const std::string& arguments, const std::string& prefix = "") const {
    std::ostringstream command;
    command << "cd " << *this / "" << " && " << prefix << " '" MEMSDE_COMMAND "' >stdout 2>stderr "
            << arguments;
    // NOLINTNEXTLINE(bugprone-command-processor): the tests need the shell's redirections and limits
    const int wait_status = std::system(command.str().c_str());
    return {WEXITSTATUS(wait_status), read_file(*this / "stdout"), read_file(*this / "stderr")};
  }

  /// Returns the rows of the numeric CSV file `name`, which has no header.
  std::vector<std::vector<double>> read_csv_rows(const std::string& name) const {
    std::vector<std::vector<double>> rows;
    std::istringstream lines(read_file(*this / name));
    for (std::string line; std::getline(lines, line);)
      rows.push_back(nlohmann::json::parse('[' + line.append("]")));
    return rows;
  }
};
