// Names the two formats of model files, and identifies the format of an existing file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "memsde/core/config.hpp"

namespace memsde::detail {

/// The values of the key "format".
inline constexpr std::string_view model_format_name = "memsde-model";
inline constexpr std::string_view score_format_name = "memsde-score-model";

/// Returns the top-level string "format" of the JSON file `path`, or "" if the file is unreadable, is not
/// JSON or has no such key. Parsing stops at that key, so the rest of the file may be damaged.
std::string read_format_name(const std::filesystem::path& path);

}  // namespace memsde::detail

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/io/file_formats.ipp"
#endif
