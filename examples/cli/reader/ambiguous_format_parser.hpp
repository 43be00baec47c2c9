// Parses a column whose format is one of two, without knowing in advance which.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reader/messages.hpp"

namespace memsde::cli::reader {

/// Parses cells in a default format (decimal point, or month first) and an alternative one (decimal comma,
/// or day first), until a cell is valid in only one of them. That cell selects the format for all cells,
/// including the earlier ones, so the file is read only once.
class AmbiguousFormatParser {
 public:
  std::vector<double> values;  ///< In the default format, unless the alternative has been selected.
  /// The quoted cell that selected the format or, until there is one, the first whose value depends on it.
  std::string deciding_cell;
  std::size_t deciding_line = 0;  ///< The line of `deciding_cell`, or zero if there is no such cell.

  /// Appends the value of the cell `text`, and returns false if no remaining format accepts it.
  /// `parse(is_alternative)` returns the cell's value in one format, as an std::optional<double>.
  template <class Parse>
  bool add_cell(std::string_view text, std::size_t line, Parse parse) {
    if (is_alternative_) return append_value(parse(*is_alternative_));
    const auto default_value = parse(false);
    const auto alternative_value = parse(true);
    if (default_value == alternative_value) return append_value(default_value);
    const bool is_valid_in_both = default_value && alternative_value;
    if (!is_valid_in_both || alternative_values_.empty()) {
      deciding_line = line;
      deciding_cell = quote_text(text);
    }
    if (is_valid_in_both) {
      alternative_values_.emplace_back(values.size(), *alternative_value);
    } else {
      select_format(alternative_value.has_value());
    }
    return append_value(default_value ? default_value : alternative_value);
  }

  /// Fixes the format, and updates `values` to match it.
  void select_format(bool is_alternative) {
    if (is_alternative)
      for (const auto& [index, value] : alternative_values_) values[index] = value;
    alternative_values_.clear();
    is_alternative_ = is_alternative;
  }

  /// Returns whether no format is selected although some value depends on it.
  bool is_ambiguous() const { return !alternative_values_.empty(); }
  bool is_alternative_selected() const { return is_alternative_.value_or(false); }

  /// Describes what selected the format, for an error message: a cell, or else the command-line `option`.
  std::string describe_selection(std::string_view option) const {
    return deciding_line == 0 ? std::format("{} gives", option)
                              : std::format("{} on line {}", deciding_cell, deciding_line);
  }

 private:
  bool append_value(std::optional<double> value) {
    if (value) values.push_back(*value);
    return value.has_value();
  }

  std::optional<bool> is_alternative_;  ///< Empty until a format is selected.
  /// The index and alternative value of each entry of `values` that differs between the formats.
  std::vector<std::pair<std::size_t, double>> alternative_values_;
};

}  // namespace memsde::cli::reader
