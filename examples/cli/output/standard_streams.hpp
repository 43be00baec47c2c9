// Writes to standard output, where a failure is an error, and to standard error, where it is not.
#pragma once

#include <string_view>

namespace memsde::cli {

/// Writes `text` to standard output. Throws `std::system_error` on failure, as `std::print` does.
void write_standard_output(std::string_view text);

/// Flushes standard output. Throws `std::system_error` if this or any earlier write to it failed.
void flush_standard_output();

/// Writes `text` to standard error. A failure is ignored, because there is nowhere to report it.
void write_standard_error(std::string_view text) noexcept;

/// Writes the line "memsde: <message>" to standard error.
void print_diagnostic(std::string_view message) noexcept;

/// Writes the line "memsde: warning: <message>" to standard error.
void print_warning(std::string_view message);

}  // namespace memsde::cli
