// Typed access to a JSON document, with error messages that give the JSON path.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "memsde/core/enum_names.hpp"
#include "memsde/io/json_parser.hpp"

namespace memsde::detail {

/// A view of one value in a document, with its JSON path, such as `data.tracks[0].name`. Each `read_*`
/// function throws `InvalidArgument` with that path if the value has another type.
class JsonReader {
 public:
  explicit JsonReader(const Json& value, std::string json_path = "")
      : value_(value), json_path_(std::move(json_path)) {}

  /// Returns the member `key`, which must exist.
  JsonReader operator[](const std::string& key) const {
    const std::string member_path = json_path_.empty() ? key : json_path_ + "." + key;
    if (!value_.is_object() || !value_.contains(key)) throw InvalidArgument(member_path + " is missing");
    return JsonReader(value_.at(key), member_path);
  }

  const std::string& json_path() const { return json_path_; }

  bool is_null() const { return value_.is_null(); }

  bool read_bool() const {
    require_type(value_.is_boolean(), "true or false");
    return value_.get<bool>();
  }

  double read_number() const {
    require_type(value_.is_number(), "a number");
    return value_.get<double>();
  }

  double read_positive_number() const {
    require_positive(json_path_, read_number());
    return read_number();
  }

  double read_non_negative_number() const {
    require(read_number() >= 0, json_path_, read_number(), "at least 0");
    return read_number();
  }

  /// Reads a number from 0 to 1.
  double read_unit_interval_number() const {
    require(read_number() >= 0 && read_number() <= 1, json_path_, read_number(), "from 0 to 1");
    return read_number();
  }

  /// Returns `std::nullopt` for null.
  std::optional<double> read_optional_number() const {
    return is_null() ? std::nullopt : std::optional(read_number());
  }

  Index read_integer() const {
    require_type(value_.is_number_integer(), "an integer");
    return value_.get<Index>();
  }

  std::string read_string() const {
    require_type(value_.is_string(), "a string");
    return value_.get<std::string>();
  }

  /// Returns the enumerator that this string names.
  template <class Enum>
  Enum read_enum() const {
    return parse_enum_name<Enum>(json_path_, read_string());
  }

  /// Returns a reader for each element of this array.
  std::vector<JsonReader> read_elements() const {
    require_type(value_.is_array(), "an array");
    std::vector<JsonReader> elements;
    for (const Json& element : value_) elements.emplace_back(element, get_element_path(elements.size()));
    return elements;
  }

  /// Also requires that the array has at most `max_size` elements.
  std::vector<JsonReader> read_elements(Index max_size) const {
    std::vector<JsonReader> elements = read_elements();
    require_between("the length of " + json_path_, std::ssize(elements), 0, max_size);
    return elements;
  }

  std::vector<double> read_numbers() const {
    require_type(value_.is_array(), "an array of numbers");
    std::vector<double> numbers;
    for (const Json& element : value_) {
      // The path is built only on failure, because arrays can have millions of elements.
      if (!element.is_number())
        JsonReader(element, get_element_path(numbers.size())).require_type(false, "a number");
      numbers.push_back(element.get<double>());
    }
    return numbers;
  }

  Eigen::VectorXd read_vector() const {
    const std::vector<double> numbers = read_numbers();
    return Eigen::VectorXd::Map(numbers.data(), std::ssize(numbers));
  }

  /// Also requires that the array has `expected_size` elements.
  Eigen::VectorXd read_vector(Index expected_size) const {
    Eigen::VectorXd values = read_vector();
    require(values.size() == expected_size, "the length of " + json_path_, values.size(), expected_size,
            " for this model");
    return values;
  }

  /// Returns `function()`. If that throws `InvalidArgument` with a message that does not contain this value's
  /// path, as a constructor's does not, the path is prepended.
  template <class Function>
  auto call_with_error_path(Function function) const {
    try {
      return function();
    } catch (const InvalidArgument& error) {
      if (std::string_view(error.what()).contains(json_path_)) throw;
      throw InvalidArgument(json_path_ + ": " + error.what());
    }
  }

 private:
  std::string get_element_path(std::size_t index) const {
    return json_path_ + "[" + std::to_string(index) + "]";
  }

  void require_type(bool has_type, std::string_view expected_type) const {
    if (has_type) return;
    const std::string description =
        value_.is_primitive() ? value_.dump(-1, ' ', false, Json::error_handler_t::replace).substr(0, 40)
                              : std::string("an ") + value_.type_name();
    require(false, json_path_, description, expected_type);
  }

  const Json& value_;
  std::string json_path_;
};

/// Checks the keys "format" and "version" of `document`, and returns the version.
inline Index read_format_version(const JsonReader& document, std::string_view expected_format,
                                 Index max_version) {
  const std::string format = document["format"].read_string();
  require(format == expected_format, "format", format, expected_format);
  const Index version = document["version"].read_integer();
  require(version >= 1 && version <= max_version, "version", version, "from 1 to ", max_version,
          version > max_version ? ": a newer memsde wrote this file" : "");
  return version;
}

}  // namespace memsde::detail
