// Helpers that the reader's tests share.
#pragma once

#include <stdexcept>

#include "reader/read_column.hpp"
#include "support/files.hpp"

using memsde::cli::ColumnRequest;
using Numbers = std::vector<double>;

/// Returns the request for the options --column, --time and --group.
inline ColumnRequest make_request(const std::string& column, const std::string& time = "",
                                  const std::string& group = "") {
  ColumnRequest request;
  request.column = column;
  request.time = time;
  request.group = group;
  return request;
}

/// Writes `content` to a temporary file and calls `read_columns` on it.
inline memsde::cli::Columns read_groups(const std::string& content, ColumnRequest request = {},
                                        const std::string& file_name = "table.csv") {
  const TemporaryDirectory directory;
  request.file = directory.write(file_name, content);
  return read_columns(request);
}

/// Writes `content` to a temporary file and calls `read_column` on it.
inline memsde::cli::Column read_scalar_series(const std::string& content, ColumnRequest request = {}) {
  const TemporaryDirectory directory;
  request.file = directory.write("table.csv", content);
  return read_column(request);
}

inline void check_contains_all(const std::string& message, std::initializer_list<std::string> substrings) {
  for (const auto& substring : substrings) CHECK_THAT(message, contains_substring(substring));
}

/// Returns the notes of a `Column` or of `Columns`, one on each line.
template <class Result>
std::string join_notes(const Result& result) {
  std::string notes;
  for (const auto& note : result.notes) notes += note + '\n';
  return notes;
}

template <class Result>
void check_notes(const Result& result, std::initializer_list<std::string> substrings) {
  check_contains_all(join_notes(result), substrings);
}

/// Checks that reading `content` throws an error that contains the file's name and all `substrings`.
inline void check_read_error(const std::string& content, std::initializer_list<std::string> substrings,
                             const ColumnRequest& request = {}, const std::string& file_name = "table.csv") {
  INFO(content.substr(0, 200));
  std::string message = "no exception";
  try {
    read_groups(content, request, file_name);
  } catch (const std::invalid_argument& error) {
    message = error.what();
  }
  check_contains_all(message, {file_name});
  check_contains_all(message, substrings);
}
