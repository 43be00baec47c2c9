// Extracts the extension that selects an output file's format.
#pragma once

#include <cctype>
#include <filesystem>
#include <string>

namespace memsde::detail {

/// Returns the extension of `path` in lower case, including its dot.
inline std::string get_lowercase_extension(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

}  // namespace memsde::detail
