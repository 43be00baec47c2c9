// Tests the reading of .npy arrays.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "cli/reader_checks.hpp"

namespace {

/// Returns the bytes of `numbers`, converted to `Number`, in the given byte `order`.
template <class Number>
std::string encode_npy_numbers(const Numbers& numbers, std::endian order = std::endian::little) {
  std::string result;
  for (const double number : numbers) {
    auto bytes = std::bit_cast<std::array<char, sizeof(Number)>>(static_cast<Number>(number));
    if (order != std::endian::native) std::reverse(bytes.begin(), bytes.end());
    result.append(bytes.begin(), bytes.end());
  }
  return result;
}

/// Returns all that precedes the data. `type`, `shape` and `fortran_order` are Python literals.
std::string make_npy_header(const std::string& type, const std::string& shape,
                            const std::string& fortran_order = "False", char version = 1) {
  const auto header =
      "{'descr': " + type + ", 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }  \n";
  const Numbers length{static_cast<double>(header.size())};
  return std::string("\x93NUMPY") + version + '\0' +
         (version == 1 ? encode_npy_numbers<std::uint16_t>(length)
                       : encode_npy_numbers<std::uint32_t>(length)) +
         header;
}

/// Returns the content of a .npy file of little-endian float64.
std::string make_npy_file(const std::string& shape, const Numbers& numbers,
                          const std::string& fortran_order = "False") {
  return make_npy_header("'<f8'", shape, fortran_order) + encode_npy_numbers<double>(numbers);
}

}  // namespace

TEMPLATE_TEST_CASE("The reader reads arrays of each type, byte order and version", "", float, double,
                   std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                   std::uint32_t, std::uint64_t) {
  std::mt19937 generator(5);  // NOLINT(bugprone-random-generator-seed): the test must be repeatable.
  Numbers numbers(50);
  for (double& number : numbers)
    number = static_cast<double>(generator() % 200) - (std::is_signed_v<TestType> ? 100 : 0);
  const char* const integer_code = std::is_signed_v<TestType> ? "i" : "u";
  const auto type =
      (std::is_floating_point_v<TestType> ? "f" : integer_code) + std::to_string(sizeof(TestType)) + '\'';
  for (const auto order : {std::endian::little, std::endian::big}) {
    for (const char version : {'\1', '\2', '\3'}) {
      const auto header =
          make_npy_header((order == std::endian::big ? "'>" : "'<") + type, "(50,)", "False", version);
      CHECK(read_groups(header + encode_npy_numbers<TestType>(numbers, order)).groups[0].values == numbers);
    }
  }
}

TEST_CASE("The reader reads NumPy's one-letter type codes and type names") {
  const auto check_type = []<class Number>(const std::string& code, Number) {
    INFO(code);
    const Numbers numbers{std::is_signed_v<Number> ? -5.0 : 200.0, 3, 8};
    for (const auto& [prefix, order] :
         {std::pair{"'<", std::endian::little}, {"'>", std::endian::big}, {"'", std::endian::native}}) {
      const auto header = make_npy_header(prefix + code + '\'', "(3,)");
      CHECK(read_groups(header + encode_npy_numbers<Number>(numbers, order)).groups[0].values == numbers);
    }
  };
  check_type("d", 0.0);
  check_type("f", 0.0F);
  check_type("b", std::int8_t{});
  check_type("B", std::uint8_t{});
  check_type("h", std::int16_t{});
  check_type("H", std::uint16_t{});
  check_type("i", 0);
  check_type("I", 0U);
  check_type("l", 0L);
  check_type("L", 0UL);
  check_type("q", 0LL);
  check_type("Q", 0ULL);
  check_type("p", std::intptr_t{});
  check_type("P", std::uintptr_t{});
  const auto data = encode_npy_numbers<double>({5, 3}, std::endian::native);
  CHECK(read_groups(make_npy_header("'float64'", "(2,)") + data).groups[0].values == Numbers{5, 3});
  check_read_error(make_npy_header("'|b1'", "(1,)") + '\1', {"|b1", "astype"});
}

TEST_CASE("The reader reads a single row or column of an array as one series") {
  for (const auto* const shape : {"(4,)", "(1, 4)", "(4, 1)", "(4L,)"}) {
    for (const auto* const column : {"", "1", "column 1"}) {
      const auto series = read_groups(make_npy_file(shape, {5, NAN, 3, 8}), make_request(column), "a.NPY");
      CHECK(series.groups[0].values == Numbers{5, 3, 8});
      check_notes(series, {"skipped 1", "NaN", "--time makes gaps count"});
    }
  }
  CHECK(read_groups(make_npy_file("(1, 2)", {5, 3}), make_request("", "1")).groups[0].times == Numbers{5});
  auto request = make_request("");
  request.missing = {"-9.99"};
  CHECK(read_groups(make_npy_header("'<f4'", "(2,)") + encode_npy_numbers<float>({-9.99, 3}), request)
            .groups[0]
            .values == Numbers{3});
}

TEST_CASE("The reader reads an array's columns by number, in C or Fortran order") {
  for (const auto& array : {make_npy_file("(4, 3)", {7, 1, 0.5, 2, 0, 1.5, 7, 0, 2.5, 2, 4, 3.5}),
                            make_npy_file("(4, 3)", {7, 2, 7, 2, 1, 0, 0, 4, 0.5, 1.5, 2.5, 3.5}, "True")}) {
    const auto tracks = read_groups(array, make_request("", "2", "1"));
    REQUIRE(tracks.groups.size() == 2);
    CHECK(tracks.groups[0].name == "7");
    CHECK(tracks.groups[0].values == Numbers{2.5, 0.5});
    CHECK(tracks.groups[1].times == Numbers{0, 4});
    CHECK(read_groups(array, make_request("3,1")).groups[0].values ==
          Numbers{0.5, 7, 1.5, 2, 2.5, 7, 3.5, 2});
    CHECK(read_groups(array, make_request("", "", "rows")).groups[2].values == Numbers{7, 0, 2.5});
    check_read_error(array, {"4 times with 3 columns", "--column", "--group rows"});
    check_read_error(array, {R"(no column "x")", "from 1 to 3"}, make_request("x"));
    check_read_error(array, {"rows 1 and 2", "out of order", "--group"}, make_request("3", "2"));
  }
  check_notes(read_groups(make_npy_file("(2, 3)", {1, 2, 3, 4, 5, 6}), make_request("2")), {"--group rows"});
}

TEST_CASE("The reader reads a three-dimensional array as series, times and columns") {
  for (const auto& array : {make_npy_file("(2, 3, 2)", {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}),
                            make_npy_file("(2, 3, 2)", {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}, "True")}) {
    CHECK(read_groups(array, make_request("1,2", "", "rows")).groups[1].values ==
          Numbers{6, 7, 8, 9, 10, 11});
    check_read_error(array, {"(2, 3, 2)", "--group rows"});
  }
}

TEST_CASE("The reader rejects corrupt and non-numeric arrays") {
  const auto content = make_npy_file("(3,)", {5, 3, 8});
  for (std::size_t size = 0; size < content.size(); ++size)
    check_read_error(content.substr(0, size), {"numpy.save"}, {}, "a.npy");
  check_read_error(content + content, {"more than one array"});
  check_read_error(make_npy_file("(4294967296, 4294967296)", {}), {"truncated"});
  check_read_error(make_npy_file("(99999999999999999999999,)", {5}), {"invalid shape"});
  check_read_error(make_npy_file("(-1,)", {5}), {"invalid shape"});
  check_read_error(make_npy_file("(1000000000000, 0)", {}), {"empty"});
  check_read_error(make_npy_file("()", {5}), {"scalar"});
  check_read_error(make_npy_file("(1, 1, 1, 1)", {5}), {"4 dimensions"});
  check_read_error(make_npy_header("'<f8'", "(1,)", "False", 4), {"version 4"});
  check_read_error(std::string("\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12), {"header"});
  check_read_error(make_npy_header("'|O'", "(3,)"), {"Python objects"});
  check_read_error(make_npy_header("[('x', '<f8')]", "(3,)"), {"named fields"});
  check_read_error(make_npy_header("'<c16'", "(3,)"), {"<c16", "astype"});
  check_read_error(make_npy_file("(2,)", {5, INFINITY}), {"row 2", "inf"});
  check_read_error(make_npy_file("(2,)", {NAN, NAN}), {"missing"});
  check_read_error(make_npy_file("(2, 2)", {0, 5, NAN, 3}), {"row 2", "finite time"}, make_request("2", "1"));
  check_read_error(make_npy_file("(2, 2)", {0, 5, NAN, 3}), {"row 2", "group"}, make_request("2", "", "1"));
}

TEST_CASE("The reader reads covariates from the columns of an array") {
  ColumnRequest request;
  request.covariates = {"column 1"};
  const auto columns = read_groups(make_npy_file("(3, 2)", {1, 10, NAN, NAN, 3, 30}), request);
  CHECK(columns.groups[0].values == Numbers{10, 30});
  CHECK(columns.groups[0].covariates == Numbers{1, 3});
  check_read_error(make_npy_file("(2, 2)", {1, 10, NAN, 20}), {"row 2", "covariate column 1 is NaN"},
                   request);
}
