// Formats the reader's notes and throws its errors.
#pragma once

#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "reader/read_column.hpp"

namespace memsde::cli::reader {

inline constexpr std::string_view group_advice =
    "if the file holds several series, give --group the column that names them";
inline constexpr std::string_view missing_covariate_advice =
    "a covariate must have a number in every row that is used";

/// Returns the suffix for an error in a time column that the reader chose itself, and "" with --time.
inline std::string_view get_keep_order_advice(const ColumnRequest& request) {
  return request.time.empty() ? "; --keep-order keeps the file's row order" : "";
}

/// Throws std::invalid_argument with a formatted message. `read_columns` prefixes the file's name.
template <class... Arguments>
[[noreturn]] void throw_error(std::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::invalid_argument(std::format(format, std::forward<Arguments>(arguments)...));
}

/// Like `throw_error`, with the 1-based `line` before the message.
template <class... Arguments>
[[noreturn]] void throw_line_error(std::size_t line, std::format_string<Arguments...> format,
                                   Arguments&&... arguments) {
  throw_error("line {}: {}", line, std::format(format, std::forward<Arguments>(arguments)...));
}

/// Returns up to 60 characters of `text` in quotes. Control characters become spaces, and bytes that are not
/// UTF-8 become escape sequences.
std::string quote_text(std::string_view text);
/// Quotes each of `names` and joins them with commas.
std::string quote_list(const std::vector<std::string>& names);
/// Returns "1 row" or "2 rows" for the `noun` "row".
std::string format_count(std::size_t count, std::string_view noun);
/// Returns the shortest fixed-point representation that parses back to `value`.
std::string format_number(double value);

}  // namespace memsde::cli::reader
