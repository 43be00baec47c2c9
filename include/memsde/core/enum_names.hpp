// Converts enum values to and from their names in files and on the command line.
//
// An enum lists its names, in the order of its values, in an overload of `detail::get_enum_names`.
#pragma once

#include <string>
#include <string_view>

#include "memsde/core/errors.hpp"

namespace memsde {
namespace detail {

using namespace std::string_view_literals;

/// Converts to `Enum`. As an argument, it makes argument-dependent lookup find the overloads of
/// `get_enum_names` that later headers add to this namespace.
template <class Enum>
struct EnumLookupTag {
  constexpr operator Enum() const { return {}; }
};

}  // namespace detail

/// Returns the name of `value`.
template <class Enum>
std::string_view get_enum_name(Enum value) {
  return get_enum_names(detail::EnumLookupTag<Enum>{}).at(static_cast<std::size_t>(value));
}

/// Returns the enum value called `name`. Otherwise throws `InvalidArgument`, naming `argument` and listing
/// the valid names.
template <class Enum>
Enum parse_enum_name(std::string_view argument, std::string_view name) {
  constexpr auto valid_names = get_enum_names(detail::EnumLookupTag<Enum>{});
  std::string name_list;
  for (std::size_t i = 0; i < valid_names.size(); ++i) {
    if (valid_names[i] == name) return static_cast<Enum>(i);
    name_list += detail::concat(i == 0 ? "" : ", ", valid_names[i]);
  }
  throw InvalidArgument(detail::concat(argument, " is \"", name, "\", but must be one of: ", name_list));
}

}  // namespace memsde
