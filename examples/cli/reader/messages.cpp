// Formats the values that appear in the reader's notes and errors.
#include "reader/messages.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace memsde::cli::reader {

std::string quote_text(std::string_view text) {
  auto excerpt = std::format("{:.60}", text.substr(0, 240));  // A character has at most 4 bytes.
  std::ranges::replace_if(excerpt, [](unsigned char c) { return c < ' '; }, ' ');
  if (excerpt.size() < text.size()) excerpt += "...";
  return std::format("{:?}", excerpt);
}

std::string quote_list(const std::vector<std::string>& names) {
  std::string result;
  for (const auto& name : names) result += (result.empty() ? "" : ", ") + quote_text(name);
  return result;
}

std::string format_count(std::size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_number(double value) {
  std::array<char, 400> text{};  // The longest double in fixed notation has about 330 characters.
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed).ptr};
}

}  // namespace memsde::cli::reader
