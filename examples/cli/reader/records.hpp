// The format-independent result of parsing a file: the selected cells of each row, in the file's order.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "reader/read_column.hpp"

namespace memsde::cli::reader {

/// The most lines in a text file, and the most time steps in an array.
inline constexpr std::size_t max_lines = 100'000'000;

/// The position of a record in its file, and its series. Bit-fields keep it at 8 bytes for each record.
struct RecordSource {
  std::uint32_t line : 28 = 0;          ///< 1-based, and at most `max_lines`.
  std::uint32_t index_in_line : 4 = 0;  ///< Zero, except in a year-by-month table, with 12 records a line.
  std::uint32_t group = 0;              ///< An index into `Records::group_names`.

  /// Returns whether this record comes before `other` in the file.
  bool precedes(const RecordSource& other) const {
    return line != other.line ? line < other.line : index_in_line < other.index_in_line;
  }
};

/// The observations of all series, one record for each row that has all its values.
struct Records {
  std::vector<std::string> names;  ///< The names of the value columns, and then those of the covariates.
  std::vector<double> values;      ///< Row-major, with `names.size()` values for each record.
  /// One for each record, or empty if no column orders the rows. Dates are seconds since 1970 in UTC.
  std::vector<double> times;
  /// Local time minus UTC in seconds, for each record. Empty if all offsets are zero.
  std::vector<std::int32_t> utc_offsets;
  std::vector<RecordSource> sources;     ///< One for each record.
  std::vector<RecordSource> skipped;     ///< The rows that were skipped for a missing value.
  std::vector<std::string> group_names;  ///< One empty name without --group.
  std::string time_name;
  bool time_is_date = false;
  bool has_ambiguous_dates = false;  ///< As in `Columns`.
  bool is_single_precision = false;  ///< Whether the file stores the values as float32.
  std::string line_noun = "line";    ///< The word for `RecordSource::line` in messages.
  std::vector<std::string> notes;
};

/// Assigns indices to group names in order of first appearance.
class GroupIndexMap {
 public:
  /// Returns the index of `name` in `names`, after appending it if it is new.
  std::uint32_t find_or_add(const std::string& name, std::vector<std::string>& names) {
    const auto [entry, is_new] = indices_.try_emplace(name, static_cast<std::uint32_t>(names.size()));
    if (is_new) names.push_back(name);
    return entry->second;
  }

 private:
  std::unordered_map<std::string, std::uint32_t> indices_;
};

/// Reads the requested columns of the .npy array `request.file`.
Records read_npy_records(const ColumnRequest& request);
/// Reads the requested columns of the delimited text file `request.file`.
Records read_text_records(const ColumnRequest& request);

}  // namespace memsde::cli::reader
