// Prints the object that --json requests.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <print>

namespace memsde::cli {

using Json = nlohmann::ordered_json;

/// Returns null for an absent value.
inline Json make_nullable(const std::optional<double>& value) { return value ? Json(*value) : Json(nullptr); }

/// Invalid UTF-8, which names from files and from the command line may contain, is replaced by U+FFFD.
inline void print_json(const Json& object) {
  std::println("{}", object.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace memsde::cli
