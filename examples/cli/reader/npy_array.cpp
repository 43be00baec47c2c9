// Loads a numeric array in NumPy's .npy format, versions 1 to 3.
#include "reader/npy_array.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <functional>
#include <numeric>

#include "reader/cells.hpp"
#include "reader/messages.hpp"

namespace memsde::cli::reader {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t max_npy_header_bytes = std::size_t{1} << 20;

[[noreturn]] void throw_invalid_npy(std::string_view fault) {
  throw_error("{}; write it again with numpy.save", fault);
}

/// Reads `count` bytes, or fewer if the file ends first.
std::string read_bytes(std::istream& stream, std::size_t count) {
  std::string bytes(count, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(stream.gcount());
  return bytes;
}

/// Converts the `Number` stored at `bytes`, which need not be aligned, to double.
template <class Number>
double decode_number(const char* bytes, bool is_byte_swapped) {
  std::array<char, sizeof(Number)> copy{};
  std::copy_n(bytes, copy.size(), copy.begin());
  if (is_byte_swapped) std::ranges::reverse(copy);
  return static_cast<double>(std::bit_cast<Number>(copy));
}

template <class Number>
constexpr NpyElementType element_type{sizeof(Number), std::is_same_v<Number, float>, decode_number<Number>};

/// Returns the type that numpy.dtype(`code`) gives, if it is supported. As in NumPy, a one-letter code stands
/// for a C type, so the size of "l" depends on the platform.
std::optional<NpyElementType> find_element_type(std::string_view code) {
  if (is_one_of(code, {"f4", "f", "float32"})) return element_type<float>;
  if (is_one_of(code, {"f8", "d", "float64"})) return element_type<double>;
  if (is_one_of(code, {"i1", "b", "int8"})) return element_type<std::int8_t>;
  if (is_one_of(code, {"u1", "B", "uint8"})) return element_type<std::uint8_t>;
  if (is_one_of(code, {"i2", "h", "int16"})) return element_type<std::int16_t>;
  if (is_one_of(code, {"u2", "H", "uint16"})) return element_type<std::uint16_t>;
  if (is_one_of(code, {"i4", "i", "int32"})) return element_type<std::int32_t>;
  if (is_one_of(code, {"u4", "I", "uint32"})) return element_type<std::uint32_t>;
  if (is_one_of(code, {"i8", "q", "int64"})) return element_type<std::int64_t>;
  if (is_one_of(code, {"u8", "Q", "uint64"})) return element_type<std::uint64_t>;
  if (code == "l") return element_type<long>;
  if (code == "L") return element_type<unsigned long>;
  if (is_one_of(code, {"p", "n"})) return element_type<std::intptr_t>;
  if (is_one_of(code, {"P", "N"})) return element_type<std::uintptr_t>;
  return std::nullopt;
}

/// Reads the header, which is a Python dictionary, and returns it without spaces and with single quotes only.
std::string read_npy_header(std::istream& stream) {
  if (read_bytes(stream, npy_magic.size()) != npy_magic)
    throw_invalid_npy("does not start with the .npy magic string");
  const auto read_exactly = [&](std::size_t count) {
    auto bytes = read_bytes(stream, count);
    if (bytes.size() < count) throw_invalid_npy("is truncated inside its header");
    return bytes;
  };
  const int version = static_cast<unsigned char>(read_exactly(2)[0]);
  if (version < 1 || version > 3)
    throw_invalid_npy(std::format("is .npy version {}, not 1, 2 or 3", version));
  constexpr bool is_byte_swapped = std::endian::native != std::endian::little;
  const auto length = static_cast<std::size_t>(
      version == 1 ? decode_number<std::uint16_t>(read_exactly(2).data(), is_byte_swapped)
                   : decode_number<std::uint32_t>(read_exactly(4).data(), is_byte_swapped));
  if (length > max_npy_header_bytes)
    throw_invalid_npy(std::format("declares a header of {} bytes, but the limit is 1 MiB", length));
  auto header = read_exactly(length);
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  return header;
}

/// Returns the value of `key` in the result of `read_npy_header`, without its parentheses or quotes.
std::string_view get_header_entry(std::string_view header, std::string_view key) {
  const auto label = std::format("'{}':", key);
  const auto start = header.find(label);
  if (start == std::string_view::npos)
    throw_invalid_npy(std::format("has no {} in its header", quote_text(key)));
  header.remove_prefix(start + label.size());
  if (header.starts_with('(')) return header.substr(1, header.find(')') - 1);
  if (header.starts_with('\'')) return header.substr(1, header.find('\'', 1) - 1);
  return header.substr(0, header.find_first_of(",}"));
}

}  // namespace

bool is_npy_file(const std::filesystem::path& path) {
  if (normalise_name(path.extension().string()) == ".npy") return true;
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return false;
  std::ifstream stream(path, std::ios::binary);
  return read_bytes(stream, npy_magic.size()) == npy_magic;
}

NpyArray::NpyArray(const std::filesystem::path& path) {
  std::error_code error;
  const auto file_size = std::filesystem::file_size(path, error);
  if (error) throw_error("cannot be read as a regular file: {}", error.message());
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw_error("cannot be read: {}", std::generic_category().message(errno));

  const auto header = read_npy_header(stream);
  parse_type(get_header_entry(header, "descr"));
  parse_shape(get_header_entry(header, "shape"));
  const auto order = get_header_entry(header, "fortran_order");
  if (!is_one_of(order, {"True", "False"}))
    throw_invalid_npy("has the invalid fortran_order " + quote_text(order));
  is_fortran_order_ = order == "True";

  // The product is in floating point, so that no shape can overflow it.
  const double expected_size =
      std::accumulate(shape_.begin(), shape_.end(), static_cast<double>(type_.size), std::multiplies<>());
  const auto data_size = file_size - static_cast<std::size_t>(stream.tellg());
  if (expected_size == static_cast<double>(data_size)) bytes_ = read_bytes(stream, data_size);
  if (expected_size != static_cast<double>(bytes_.size()))
    throw_invalid_npy(std::format(
        "has {} of data where the shape {} needs {}, so it is truncated or holds more than one array",
        format_count(data_size, "byte"), format_shape(), format_number(expected_size)));
}

void NpyArray::parse_type(std::string_view description) {
  auto code = description;
  consume_prefix(code, {"<", ">", "|", "="});
  const auto type = find_element_type(code);
  if (!type) {
    std::string content = "the type " + quote_text(description);
    if (code.starts_with('O')) content = "Python objects";
    if (code.starts_with('[')) content = "records with named fields";
    throw_error("holds {}, not float32, float64 or integers; save a numeric array, such as a.astype(float)",
                content);
  }
  type_ = *type;
  is_byte_swapped_ = description.starts_with(std::endian::native == std::endian::little ? '>' : '<');
}

void NpyArray::parse_shape(std::string_view tuple) {
  if (tuple.empty()) throw_error("holds a scalar; save an array with 1, 2 or 3 dimensions");
  if (tuple.ends_with(',')) tuple.remove_suffix(1);
  for (auto length : split_list(tuple)) {
    if (length.ends_with('L')) length.pop_back();  // Python 2's suffix for a long integer.
    const auto [end, error] =
        std::from_chars(length.data(), length.data() + length.size(), shape_.emplace_back());
    if (error != std::errc() || end != length.data() + length.size())
      throw_invalid_npy("has the invalid shape " + quote_text(tuple));
    if (shape_.back() == 0) throw_error("is empty: its shape is {}", quote_text(tuple));
  }
  if (shape_.size() > 3) throw_error("has {} dimensions; save an array with 1, 2 or 3", shape_.size());
}

std::string NpyArray::format_shape() const {
  std::string text;
  for (const auto length : shape_) text += std::format("{}{}", text.empty() ? "(" : ", ", length);
  return text + (shape_.size() == 1 ? ",)" : ")");
}

std::size_t NpyArray::get_stride(std::size_t axis) const {
  std::size_t stride = 1;
  for (std::size_t other_axis = 0; other_axis < shape_.size(); ++other_axis)
    if (is_fortran_order_ ? other_axis < axis : other_axis > axis) stride *= shape_[other_axis];
  return stride;
}

}  // namespace memsde::cli::reader
