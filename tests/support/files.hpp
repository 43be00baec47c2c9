// Temporary directories and file helpers for tests, and the location of the real data.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <sstream>
#include <string>

#include "support/catch.hpp"

/// A new, empty directory, which the destructor removes with its contents.
class TemporaryDirectory {
 public:
  TemporaryDirectory() { std::filesystem::create_directory(path_); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  auto count_files() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

  /// Creates or replaces the file `name` with the contents `text`, and returns its path.
  std::filesystem::path write(const std::string& name, const std::string& text) const {
    std::ofstream(path_ / name, std::ios::binary) << text;
    return path_ / name;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("memsde-test-" + std::to_string(std::random_device{}()));
};

/// Returns the contents of `path`, or "" if it cannot be read.
inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// Returns the mode of `path`, such as 0644.
inline unsigned get_permission_bits(const std::filesystem::path& path) {
  return static_cast<unsigned>(std::filesystem::status(path).permissions());
}

inline void set_permission_bits(const std::filesystem::path& path, unsigned mode) {
  std::filesystem::permissions(path, static_cast<std::filesystem::perms>(mode));
}

/// Returns the directory of real data that MEMSDE_DATA names. If that is not set, prints a warning, which
/// CTest reports as a skipped test.
inline std::optional<std::filesystem::path> get_data_directory() {
  if (const char* directory = std::getenv("MEMSDE_DATA"); directory != nullptr && *directory != '\0')
    return directory;
  WARN("MEMSDE_DATA is not set");
  return std::nullopt;
}
