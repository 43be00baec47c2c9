// Converts matrices to and from JSON, and reads arrays that have an element for each component of a series.
#pragma once

#include <vector>

#include "memsde/io/json_reader.hpp"
#include "memsde/io/json_writer.hpp"

namespace memsde::detail {

/// Returns an array that contains each column of `matrix` as an array.
inline Json encode_matrix(const Eigen::MatrixXd& matrix) {
  Json columns = Json::array();
  for (Index j = 0; j < matrix.cols(); ++j) columns.push_back(encode_vector(matrix.col(j)));
  return columns;
}

/// The inverse of `encode_matrix`. Each column must have `row_count` elements.
inline Eigen::MatrixXd decode_matrix(const JsonReader& reader, Index row_count) {
  std::vector<Eigen::VectorXd> columns;
  for (const JsonReader& column : reader.read_elements()) columns.push_back(column.read_vector(row_count));
  Eigen::MatrixXd matrix(row_count, std::ssize(columns));
  for (Index j = 0; j < matrix.cols(); ++j) matrix.col(j) = columns[j];
  return matrix;
}

/// Reads an array that must have `dimension` elements.
inline std::vector<JsonReader> read_component_elements(const JsonReader& reader, Index dimension) {
  std::vector<JsonReader> elements = reader.read_elements();
  require(std::ssize(elements) == dimension, "the length of " + reader.json_path(), elements.size(),
          dimension, ", one for each component");
  return elements;
}

/// Reads an array that must be empty or have `dimension` elements.
inline std::vector<JsonReader> read_optional_component_elements(const JsonReader& reader, Index dimension) {
  if (reader.read_elements().empty()) return {};
  return read_component_elements(reader, dimension);
}

}  // namespace memsde::detail
