// The definitions for standard_streams.hpp.
#include "output/standard_streams.hpp"

#include <cerrno>
#include <cstdio>
#include <print>
#include <string>
#include <system_error>

namespace memsde::cli {

void write_standard_output(std::string_view text) { std::print("{}", text); }

void flush_standard_output() {
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category());
  if (std::ferror(stdout) != 0) throw std::system_error(EIO, std::generic_category());
}

void write_standard_error(std::string_view text) noexcept {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void print_diagnostic(std::string_view message) noexcept {
  // Three writes need no allocation, so this can also report that memory has run out.
  write_standard_error("memsde: ");
  write_standard_error(message);
  write_standard_error("\n");
}

void print_warning(std::string_view message) { print_diagnostic("warning: " + std::string(message)); }

}  // namespace memsde::cli
