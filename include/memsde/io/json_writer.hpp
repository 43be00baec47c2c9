// Converts numbers to JSON, and checks that JSON can represent them.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "memsde/io/json_parser.hpp"

namespace memsde::detail {

inline Json encode_vector(const Eigen::VectorXd& values) {
  return std::vector(values.data(), values.data() + values.size());
}

/// Returns null for an absent value.
inline Json encode_optional(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

/// Throws `InvalidArgument` with the JSON path of the first NaN or infinity in `value`, whose own path is
/// `json_path`. JSON has no such numbers: they would be written as null, which means an absent value.
// NOLINTNEXTLINE(misc-no-recursion): the depth is that of the file format, not of any input
inline void require_finite_json(const Json& value, const std::string& json_path = "") {
  if (value.is_number_float()) require_finite("cannot save the model: " + json_path, value.get<double>());
  if (!value.is_structured()) return;
  std::size_t index = 0;
  for (auto child = value.begin(); child != value.end(); ++child, ++index) {
    // Skipping valid scalars here avoids building a path for each number.
    if (child->is_number_float() ? std::isfinite(child->get<double>()) : !child->is_structured()) continue;
    const std::string separator = json_path.empty() ? "" : ".";
    const std::string suffix = value.is_array() ? "[" + std::to_string(index) + "]" : separator + child.key();
    require_finite_json(*child, json_path + suffix);
  }
}

}  // namespace memsde::detail
