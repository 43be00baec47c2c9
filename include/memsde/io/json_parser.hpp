// Parses a model file into a JSON document, with a limit on the nesting depth.
#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "memsde/core/errors.hpp"

namespace memsde::detail {

using Json = nlohmann::ordered_json;

/// Copying or printing a document recurses once per level, so an unlimited depth could overflow the stack.
inline constexpr Index max_json_depth = 16;

/// Builds a document from the events of `Json::sax_parse`, and throws `InvalidArgument` if it is nested more
/// than `max_json_depth` levels deep.
///
/// `Json::parse` can check the depth only through a callback. With a callback it rescans an array after each
/// object in it, which takes quadratic time in the number of tracks.
class JsonBuilder {
 public:
  /// Builds into `document`. Parsing stops early after a top-level string whose key is `last_key`.
  explicit JsonBuilder(Json& document, std::optional<std::string> last_key = std::nullopt)
      : document_(document), last_key_(std::move(last_key)) {}

  /// The parser's message, after a syntax error.
  const std::string& error_message() const { return error_message_; }

  // The SAX interface of nlohmann JSON. Each function returns whether to continue.
  bool null() { return add_scalar(nullptr); }
  bool boolean(bool value) { return add_scalar(value); }
  bool number_integer(Json::number_integer_t value) { return add_scalar(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add_scalar(value); }
  bool number_float(double value, const std::string& /*text*/) { return add_scalar(value); }
  bool string(const std::string& value) {
    return add_scalar(value) && (open_containers_.size() != 1 || key_ != last_key_);
  }
  static bool binary(const Json::binary_t& /*value*/) { return false; }  // does not occur in text
  bool start_object(std::size_t /*size*/) { return open_container(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) { return open_container(Json::value_t::array); }
  bool end_object() { return close_container(); }
  bool end_array() { return close_container(); }
  bool key(const std::string& name) {
    key_ = name;
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) {
    error_message_ = error.what();
    return false;
  }

 private:
  /// Adds `value` to the innermost open container, or makes it the root. Returns the stored value.
  Json& insert_value(Json value) {
    const Index depth = std::ssize(open_containers_);
    if (depth > max_json_depth) require_between("its nesting depth", depth, 0, max_json_depth);
    if (depth == 0) return document_ = std::move(value);
    Json& parent = *open_containers_.back();
    if (parent.is_array()) return parent.emplace_back(std::move(value));
    return parent[key_] = std::move(value);
  }

  bool add_scalar(Json value) {
    insert_value(std::move(value));
    return true;
  }

  bool open_container(Json::value_t type) {
    open_containers_.push_back(&insert_value(type));
    return true;
  }

  bool close_container() {
    open_containers_.pop_back();
    return true;
  }

  Json& document_;
  std::optional<std::string> last_key_;
  /// Outermost first. Only the last one grows, so the pointers stay valid.
  std::vector<Json*> open_containers_;
  std::string key_;
  std::string error_message_;
};

/// Parses the file `path` and returns `read_document(document)`. Every `InvalidArgument` names the file.
template <class ReadDocument>
auto read_model_file(const std::filesystem::path& path, ReadDocument read_document) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    const std::string reason = std::generic_category().message(file ? EISDIR : errno);
    throw InvalidArgument("cannot read the model " + path.string() + ": " + reason);
  }
  Json document;
  JsonBuilder builder(document);
  try {
    if (Json::sax_parse(file, &builder)) return read_document(std::move(document));
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(path.string() + " is not a valid model: " + error.what());
  } catch (const Json::exception& error) {
    throw InvalidArgument(path.string() + " is not a valid model: " + error.what());
  }
  throw InvalidArgument(path.string() + " is not a whole JSON document: " + builder.error_message());
}

}  // namespace memsde::detail
