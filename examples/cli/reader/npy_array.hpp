// Loads a numeric array in NumPy's .npy format, versions 1 to 3.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace memsde::cli::reader {

/// Returns whether `path` ends in .npy or is a regular file that starts with the format's magic string.
/// It never reads from a pipe.
bool is_npy_file(const std::filesystem::path& path);

/// The size of an array's elements, and the function that converts one to double.
struct NpyElementType {
  std::size_t size = 0;  ///< In bytes.
  bool is_single_precision = false;
  double (*decode)(const char* bytes, bool is_byte_swapped) = nullptr;
};

/// A non-empty array of one to three dimensions, held in memory in the file's element type.
class NpyArray {
 public:
  /// Reads the file. It checks the shape against the file's size before it allocates memory.
  explicit NpyArray(const std::filesystem::path& path);

  const std::vector<std::size_t>& shape() const { return shape_; }
  /// Returns the shape as a Python tuple, such as "(4, 3)".
  std::string format_shape() const;
  /// Returns the distance, in elements, between neighbours along `axis`.
  std::size_t get_stride(std::size_t axis) const;
  bool is_single_precision() const { return type_.is_single_precision; }
  /// Returns the element at `index` in storage order.
  double operator[](std::size_t index) const {
    return type_.decode(&bytes_[index * type_.size], is_byte_swapped_);
  }

 private:
  /// Parses the header's "descr" entry: an optional byte order, and a type such as "f8", "d" or "float64".
  void parse_type(std::string_view description);
  /// Parses the header's "shape" entry, without its parentheses.
  void parse_shape(std::string_view tuple);

  NpyElementType type_;
  bool is_byte_swapped_ = false;  ///< Whether the file's byte order differs from this machine's.
  bool is_fortran_order_ = false;
  std::vector<std::size_t> shape_;
  std::string bytes_;
};

}  // namespace memsde::cli::reader
