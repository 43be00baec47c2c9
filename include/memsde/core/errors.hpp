// The exception types, and the argument checks that build their messages.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "memsde/core/config.hpp"
#include "memsde/core/limits.hpp"

namespace memsde {

/// An argument is invalid. The message names the argument, its value and the requirement.
struct InvalidArgument : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// The arguments were valid, but a path, a factorisation or a fit produced a NaN or an infinity.
struct Diverged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Converts a number to its shortest round-trip decimal form, or copies a string.
template <class Part>
std::string to_string(const Part& part) {
  if constexpr (std::is_arithmetic_v<Part>) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), part).ptr};
  } else {
    return std::string(part);
  }
}

/// Returns numbers unchanged and strings as `std::string_view`, so that literals of all lengths share one
/// template instantiation.
template <class Part>
auto decay_message_part(const Part& part) {
  if constexpr (std::is_arithmetic_v<Part>) {
    return part;
  } else {
    return std::string_view(part);
  }
}

/// The out-of-line body of `concat`.
template <class... Parts>
[[gnu::noinline, gnu::cold]] std::string join_message_parts(Parts... parts) {
  std::string text;
  (text.append(to_string(parts)), ...);
  return text;
}

/// Concatenates strings and numbers.
template <class... Parts>
std::string concat(const Parts&... parts) {
  return join_message_parts(decay_message_part(parts)...);
}

/// Throws `InvalidArgument` with the concatenation of `parts` as its message.
template <class... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param): callers keep their numbers in registers
[[noreturn, gnu::noinline, gnu::cold]] void throw_invalid_argument(Parts... parts) {
  throw InvalidArgument(concat(parts...));
}

/// Unless `condition` is true, throws `InvalidArgument` with the message "ARGUMENT is VALUE, but must be
/// REQUIREMENT". `argument` has the form "simulate: paths".
template <class Value, class... Parts>
void require(bool condition, std::string_view argument, const Value& value, const Parts&... requirement) {
  if (!condition)
    throw_invalid_argument(argument, " is ", decay_message_part(value), ", but must be ",
                           decay_message_part(requirement)...);
}

/// Requires `min_value` ≤ `value` ≤ `max_value`.
inline void require_between(std::string_view argument, Index value, Index min_value, Index max_value) {
  require(value >= min_value && value <= max_value, argument, value, "from ", min_value, " to ", max_value);
}

inline void require_finite(std::string_view argument, double value) {
  require(std::isfinite(value), argument, value, "finite");
}

inline void require_positive(std::string_view argument, double value) {
  require(value > 0 && std::isfinite(value), argument, value, "positive and finite");
}

/// Requires 0 ≤ `value` < 1.
inline void require_fraction(std::string_view argument, double value) {
  require(value >= 0 && value < 1, argument, value, "at least 0 and below 1");
}

/// Requires finite `values`. The message gives the index of the first that is not.
inline void require_all_finite(std::string_view argument, std::span<const double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) require_finite(concat(argument, "[", i, "]"), values[i]);
  }
}

/// Requires finite, strictly increasing `times`.
inline void require_increasing(std::string_view argument, std::span<const double> times) {
  require_all_finite(argument, times);
  for (std::size_t k = 1; k < times.size(); ++k) {
    if (times[k] > times[k - 1]) continue;
    require(false, concat(argument, "[", k, "]"), times[k], "above the time before it, ", times[k - 1]);
  }
}

}  // namespace detail
}  // namespace memsde
