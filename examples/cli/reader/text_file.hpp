// Splits a delimited text file into rows of fields.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

namespace memsde::cli::reader {

inline constexpr std::size_t max_row_bytes = std::size_t{1} << 20;
/// The separator of a file with one column. The separator ' ' stands for any run of spaces.
inline constexpr char no_separator = '\0';

/// One row of a text file. It spans several lines if a quoted field contains line breaks.
struct Row {
  std::size_t line = 0;       ///< The row's first line, from 1.
  std::size_t last_line = 0;  ///< The row's last line.
  bool is_comment = false;    ///< Whether the row starts with '#', which `fields` omits.
  /// Whether a quoted field never closes, or has text after its closing quote. If so, `fields` holds only
  /// a quote, so that the row cannot be mistaken for data.
  bool has_invalid_quotes = false;
  std::vector<std::string> fields;  ///< Unquoted and trimmed.

  /// Returns the field at `index`, or "" beyond the last field.
  std::string_view operator[](std::size_t index) const {
    return index < fields.size() ? fields[index] : std::string_view();
  }
  /// Returns the number of fields without the trailing empty ones.
  std::size_t get_filled_width() const;
  bool is_blank() const { return get_filled_width() == 0; }
  /// Joins the fields, except the trailing empty ones, with `separator`.
  std::string join_fields(char separator) const;
};

/// Throws if `row` has invalid quotes, unless it is a comment or a title above `header_line`.
void require_valid_quotes(const Row& row, std::size_t header_line);

/// Reads a text file in blocks of `max_row_bytes`. It never seeks, so the file may be a pipe.
class TextFile {
 public:
  /// Opens the file and reads its first block.
  explicit TextFile(const std::filesystem::path& path);

  /// Returns up to 500 rows of the first block, for detecting the layout. Consumes nothing.
  std::vector<Row> sample_rows(char separator) const;
  /// Calls `visit` for every row. This consumes the file, so it can be called only once.
  void for_each_row(char separator, const std::function<void(const Row&)>& visit);

 private:
  /// Appends the next block to `buffer_`.
  void read_block();
  /// Returns the part of `buffer_` that holds complete lines.
  std::string_view get_complete_lines() const;

  std::ifstream stream_;
  std::string buffer_;
};

}  // namespace memsde::cli::reader
