// The definitions for file_formats.hpp.
#pragma once

#include <fstream>

#include "memsde/io/file_formats.hpp"
#include "memsde/io/json_parser.hpp"

namespace memsde::detail {

MEMSDE_DEFINITION std::string read_format_name(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Json document;
  JsonBuilder builder(document, "format");
  try {
    Json::sax_parse(file, &builder);
  } catch (const InvalidArgument&) {
    return "";  // nested too deeply
  }
  const auto format = document.find("format");
  return format != document.end() && format->is_string() ? format->get<std::string>() : "";
}

}  // namespace memsde::detail
