// Reads the real series of the data tests.
#pragma once

#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "memsde/stats/series.hpp"
#include "support/files.hpp"

/// Returns column `index`, from 0, of a CSV `file` with one header row.
inline std::vector<double> read_csv_column(const std::filesystem::path& file, int index) {
  std::istringstream lines(read_file(file));
  std::vector<double> values;
  std::string line;
  for (std::getline(lines, line); std::getline(lines, line);) {
    for (int i = 0; i < index; ++i) line.erase(0, line.find(',') + 1);
    values.push_back(std::stod(line));
  }
  return values;
}

/// Returns the second column of a CSV `file` with one header row, as a series of kind noise.
inline memsde::Series read_second_column(const std::filesystem::path& file) {
  return {read_csv_column(file, 1), memsde::Kind::noise};
}
