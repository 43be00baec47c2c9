// Parses and classifies the text of a single cell.
#include "reader/cells.hpp"

#include <iconv.h>

#include <charconv>
#include <cmath>
#include <format>

namespace memsde::cli::reader {
namespace {

constexpr std::string_view no_break_space = "\u00A0";
constexpr std::string_view narrow_no_break_space = "\u202F";
constexpr std::string_view curly_apostrophe = "\u2019";
constexpr std::string_view minus_sign = "\u2212";
constexpr std::string_view en_dash = "\u2013";
constexpr std::string_view em_dash = "\u2014";

/// Parses all of `text` in the syntax of std::from_chars, and rejects NaN.
std::optional<double> parse_canonical_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || std::isnan(value)) return std::nullopt;
  return value;
}

bool consume_whitespace_character(std::string_view& text) {
  return consume_prefix(text, {" ", "\t", no_break_space});
}

}  // namespace

std::string_view trim_whitespace(std::string_view text) {
  while (consume_whitespace_character(text)) {
  }
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(no_break_space))
    text.remove_suffix(text.ends_with(no_break_space) ? no_break_space.size() : 1);
  return text;
}

std::string collapse_whitespace(std::string_view text) {
  std::string result;
  for (text = trim_whitespace(text); !text.empty();) {
    if (!consume_whitespace_character(text)) {
      result += text[0];
      text.remove_prefix(1);
    } else if (!result.ends_with(' ')) {
      result += ' ';
    }
  }
  return result;
}

std::string normalise_name(std::string_view text) {
  auto result = collapse_whitespace(text);
  for (char& c : result)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return result;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const auto end = std::min(text.find(',', start), text.size());
    parts.emplace_back(trim_whitespace(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

bool is_valid_utf8(std::string text) {
  std::string converted(text.size(), '\0');
  char* input = text.data();
  char* output = converted.data();
  std::size_t input_size = text.size();
  std::size_t output_size = converted.size();
  auto* const converter = iconv_open("UTF-8", "UTF-8");
  iconv(converter, &input, &input_size, &output, &output_size);  // Stops at the first invalid sequence.
  iconv_close(converter);
  return input_size == 0;
}

std::string escape_invalid_utf8(const std::string& name) {
  if (is_valid_utf8(name)) return name;
  const auto quoted = std::format("{:?}", name);
  return quoted.substr(1, quoted.size() - 2);
}

std::optional<double> parse_number(std::string_view text, char decimal_mark) {
  if (decimal_mark == '.' || !text.contains('.'))
    if (const auto value = parse_canonical_number(text)) return value;

  // Rewrite the sign, the thousands separators and the decimal mark for std::from_chars.
  std::string canonical = consume_prefix(text, {"-", minus_sign}) ? "-" : "";
  if (canonical.empty()) consume_prefix(text, {"+"});
  const auto leading_digits = consume_digits(text);
  canonical += leading_digits;
  while (consume_prefix(text, {decimal_mark == '.' ? "," : ".", " ", "'", no_break_space,
                               narrow_no_break_space, curly_apostrophe})) {
    const auto digit_group = consume_digits(text);
    if (leading_digits.empty() || leading_digits.size() > 3 || leading_digits[0] == '0') return std::nullopt;
    if (digit_group.size() != 3 || text.starts_with('e') || text.starts_with('E')) return std::nullopt;
    canonical += digit_group;
  }
  if (text.starts_with(decimal_mark)) {
    text.remove_prefix(1);
    if (text.empty() && decimal_mark == ',') return std::nullopt;
    canonical += '.';
  } else if (text.starts_with('-')) {
    return std::nullopt;
  }
  return parse_canonical_number(canonical += text);
}

std::optional<double> parse_any_number(std::string_view text) {
  const auto value = parse_number(text, '.');
  return value ? value : parse_number(text, ',');
}

std::string_view strip_percent_sign(std::string_view text) {
  if (!text.ends_with('%')) return text;
  text.remove_suffix(1);
  if (text.ends_with(narrow_no_break_space)) text.remove_suffix(narrow_no_break_space.size());
  return trim_whitespace(text);
}

bool is_percentage(std::string_view text) {
  return text.ends_with('%') && parse_any_number(strip_percent_sign(text));
}

bool is_missing_mark(std::string_view text) {
  if (has_digit(text)) return false;
  if (text.find_first_not_of(".-?*") == std::string_view::npos) return true;
  const auto word = normalise_name(text);
  const bool is_usgs_gauge_status = is_one_of(word, {"eqp", "ice", "ssn", "bkw", "dis", "mnt", "rat"});
  return is_usgs_gauge_status || is_one_of(word, {en_dash, em_dash, "na", "n/a", "n.a.", "#n/a", "<na>",
                                                  "nan", "-nan", "nd", "null", "\\n", "none", "missing"});
}

bool is_total_label(std::string_view text) {
  if (text.empty() || text[0] < 'A') return false;  // The fast path for numbers and dates.
  return is_one_of(normalise_name(text.substr(0, text.find_first_of(" :"))),
                   {"total", "totals", "subtotal", "grand", "sum", "summe", "gesamt", "mean", "average"});
}

}  // namespace memsde::cli::reader
