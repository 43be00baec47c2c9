// Parses and classifies the text of a single cell.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memsde::cli::reader {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool has_digit(std::string_view text) { return std::ranges::any_of(text, is_digit); }
inline bool has_only_digits(std::string_view text) { return std::ranges::all_of(text, is_digit); }
inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

/// Removes the first of `prefixes` that `text` starts with, and returns whether there was one.
inline bool consume_prefix(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  for (const auto prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

/// Removes up to `max_count` leading digits from `text` and returns them.
inline std::string_view consume_digits(std::string_view& text,
                                       std::size_t max_count = std::string_view::npos) {
  std::size_t count = 0;
  while (count < std::min(max_count, text.size()) && is_digit(text[count])) ++count;
  const auto digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// Removes leading and trailing spaces, tabs and no-break spaces.
std::string_view trim_whitespace(std::string_view text);
/// Trims `text` and replaces each run of whitespace by one space.
std::string collapse_whitespace(std::string_view text);
/// Collapses whitespace and converts ASCII letters to lower case, for comparing names.
std::string normalise_name(std::string_view text);
/// Splits `text` at commas and trims each part.
std::vector<std::string> split_list(std::string_view text);
bool is_valid_utf8(std::string text);
/// Returns `name` if it is UTF-8, and otherwise a copy with escape sequences, such as `caf\x{e9}`.
std::string escape_invalid_utf8(const std::string& name);

/// Parses a number whose decimal mark is `decimal_mark`, '.' or ','. Thousands separators are accepted only
/// between groups of three digits. The result may be infinite, but is never NaN.
std::optional<double> parse_number(std::string_view text, char decimal_mark);
/// Parses a number with a decimal point or, if that fails, with a decimal comma.
std::optional<double> parse_any_number(std::string_view text);
/// Removes a trailing '%' and the whitespace before it, if there is one.
std::string_view strip_percent_sign(std::string_view text);
/// Returns whether `text` is a number followed by '%'.
bool is_percentage(std::string_view text);

/// Returns whether `text` is empty or a conventional mark for a missing value, such as "NA" or "-".
bool is_missing_mark(std::string_view text);
/// Returns whether `text` starts with a word that labels a summary row, such as "Total" or "Mean".
bool is_total_label(std::string_view text);

}  // namespace memsde::cli::reader
