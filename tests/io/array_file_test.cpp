// Writing .npy and .csv files.
#include "memsde/io/array_file.hpp"

#include <cstring>

#include "support/files.hpp"

using namespace memsde;

TEST_CASE("an .npy file has NumPy's header and the rows in order") {
  const TemporaryDirectory directory;
  RowMatrix<float> rows(2, 3);
  rows << 1, 2, 3, 4, 5, 6;
  save_array(directory / "a.npy", rows);
  const std::string bytes = read_file(directory / "a.npy");
  REQUIRE(bytes.size() == 128 + 24);
  CHECK(bytes.substr(0, 8) == std::string("\x93NUMPY\1\0", 8));
  CHECK(10 + bytes[8] + 256 * bytes[9] == 128);
  CHECK_THAT(bytes, contains_substring("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)}"));
  CHECK(bytes[127] == '\n');
  CHECK(std::memcmp(bytes.data() + 128, reinterpret_cast<const char*>(rows.data()), 24) == 0);
}

TEST_CASE("a .csv file parses back to the same bits") {
  const TemporaryDirectory directory;
  const RowMatrix<double> rows = RowMatrix<double>::Random(9, 5001) * 1e-300;
  ArrayFile<double> file(directory / "a.CSV", 9, 5001);
  file.append(rows.topRows(8));
  file.append(rows.bottomRows(1));
  file.commit();
  const std::string text = read_file(directory / "a.CSV");
  const char* next = text.data();
  for (Index i = 0; i < rows.size(); ++i) {
    char* end = nullptr;
    REQUIRE(std::strtod(next, &end) == rows(i));
    REQUIRE(*end == (i % 5001 == 5000 ? '\n' : ','));
    next = end + 1;
  }
  CHECK(*next == '\0');
}

TEST_CASE("an incomplete or invalid array leaves the old file unchanged") {
  const TemporaryDirectory directory;
  const auto path = directory.write("a.npy", "old");
  CHECK_THROWS_WITH(ArrayFile<double>(path, 2, 2).commit(), contains_substring("still missing is 2"));
  CHECK_THROWS_WITH(ArrayFile<double>(path, 1'000'000'000'000, 1'000'000), contains_substring("free space"));
  CHECK_THROWS_WITH(ArrayFile<double>(directory / "a.txt", 1, 1), contains_substring(".npy or .csv"));
  CHECK_THROWS_WITH(ArrayFile<double>(directory / "absent/a.npy", 1, 1), contains_substring("cannot write"));
  CHECK(read_file(path) == "old");
  CHECK(directory.count_files() == 1);
}
