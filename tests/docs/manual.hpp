// The fixture of the manual's tests: the inputs that its code blocks take as given, as docs/api.md lists
// them.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "memsde/memsde.hpp"
#include "support/files.hpp"

/// Runs each test in a temporary working directory, because some code blocks write files.
struct ManualFixture {
  static constexpr memsde::Index steps = 400;
  static constexpr memsde::Index iterations = 20;
  static constexpr double true_hurst = 0.3;
  memsde::Grid grid = memsde::Grid::uniform(0, 1, steps);
  std::vector<double> times;
  /// exp(B(t)) at `times`, where B is fBm with `true_hurst`.
  std::vector<double> values;
  /// fGn with `true_hurst` and unit variance.
  std::vector<double> returns;

  ManualFixture() {
    std::filesystem::current_path(directory_ / "");
    std::filesystem::create_directory_symlink(MEMSDE_SOURCE_DIR "/examples", "examples");
    const memsde::FractionalNoise noise(true_hurst);
    const auto levels = sample_levels(prepare(noise, grid));
    const auto unit_levels = sample_levels(prepare(noise, memsde::Grid::uniform(0, steps + 1, steps + 1)));
    for (memsde::Index k = 0; k <= steps; ++k) {
      times.push_back(grid.time(k));
      values.push_back(std::exp(levels(0, k)));
      returns.push_back(unit_levels(0, k + 1) - unit_levels(0, k));
    }
  }

  ~ManualFixture() { std::filesystem::current_path(original_directory_); }

  /// Runs the complete program `name`, checks that it prints what its page shows, and returns that output.
  static std::string check_program(const std::string& name, int (*run_program)()) {
    const std::string output = capture_output(run_program);
    CHECK(output == read_file(MEMSDE_SNIPPET_DIR "/" + name + ".txt"));
    return output;
  }

 private:
  /// Sends the standard output to a file during its lifetime.
  class OutputRedirection {
   public:
    explicit OutputRedirection(const char* path) : file_(std::fopen(path, "w")) {
      REQUIRE(file_ != nullptr);
      std::fflush(stdout);
      dup2(fileno(file_), STDOUT_FILENO);
    }
    OutputRedirection(const OutputRedirection&) = delete;
    OutputRedirection& operator=(const OutputRedirection&) = delete;
    ~OutputRedirection() {
      std::fflush(stdout);
      dup2(original_descriptor_, STDOUT_FILENO);
      close(original_descriptor_);
      std::fclose(file_);
    }

   private:
    std::FILE* file_;
    int original_descriptor_ = dup(STDOUT_FILENO);
  };

  /// Returns what `run_program` prints, and checks that its exit status is 0.
  static std::string capture_output(int (*run_program)()) {
    const int exit_status = [&] {
      const OutputRedirection redirection("output.txt");
      return run_program();
    }();
    CHECK(exit_status == 0);
    return read_file("output.txt");
  }

  TemporaryDirectory directory_;
  std::filesystem::path original_directory_ = std::filesystem::current_path();
};
