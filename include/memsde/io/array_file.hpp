// Writes a matrix of numbers as a NumPy .npy file or as a .csv file.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <concepts>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "memsde/exec/threads.hpp"
#include "memsde/io/atomic_file.hpp"
#include "memsde/io/file_extension.hpp"

namespace memsde {
namespace detail {

enum class ArrayFormat { npy, csv };

/// Returns the format that the extension of `path` selects. Throws `InvalidArgument` for other extensions.
inline ArrayFormat get_array_format(const std::filesystem::path& path) {
  const std::string extension = get_lowercase_extension(path);
  require(extension == ".npy" || extension == ".csv", "the output", path.string(),
          "a name that ends in .npy or .csv");
  return extension == ".csv" ? ArrayFormat::csv : ArrayFormat::npy;
}

}  // namespace detail

/// Writes a matrix in batches of rows, so that the file can be larger than memory. The file appears on
/// `commit`; until then, any existing file is unchanged.
template <std::floating_point T>
class ArrayFile {
 public:
  /// The extension of `path`, .npy or .csv, selects the format. `thread_count` threads format CSV text; 0
  /// means all cores. The file's permissions are no wider than those of `sources`.
  ///
  /// Throws `InvalidArgument` if the matrix cannot fit in the file system's free space.
  ArrayFile(const std::filesystem::path& path, Index row_count, Index column_count, Index thread_count = 0,
            const SourceFiles& sources = {})
      : is_csv_(detail::get_array_format(path) == detail::ArrayFormat::csv),
        file_(path, sources),
        remaining_row_count_(row_count),
        column_count_(column_count),
        thread_count_(thread_count) {
    // A CSV value takes at least one digit and one separator.
    const double min_bytes =
        static_cast<double>(row_count) * static_cast<double>(column_count) * (is_csv_ ? 2 : sizeof(T));
    const auto free_bytes = static_cast<double>(file_.get_free_bytes());
    detail::require(min_bytes <= free_bytes, "the output's size in bytes", min_bytes,
                    "within the disk's free space, ", free_bytes);
    if (!is_csv_) file_.write(make_npy_header(row_count, column_count));
  }

  /// Writes the next batch of rows.
  void append(const RowMatrix<T>& rows) {
    if (rows.cols() != column_count_ || rows.rows() > remaining_row_count_) {
      detail::throw_invalid_argument("ArrayFile::append: the batch has ", rows.rows(), " rows and ",
                                     rows.cols(), " columns, but must have at most ", remaining_row_count_,
                                     " rows and exactly ", column_count_, " columns");
    }
    remaining_row_count_ -= rows.rows();
    if (is_csv_) {
      write_csv(rows);
    } else {
      file_.write({reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(T)});
    }
  }

  /// Publishes the file. All rows must have been appended.
  void commit() {
    detail::require(remaining_row_count_ == 0, "ArrayFile::commit: the number of rows still missing",
                    remaining_row_count_, 0);
    file_.commit();
  }

 private:
  static std::string make_npy_header(Index row_count, Index column_count) {
    constexpr std::size_t header_size = 128;              // the data must start at a multiple of 64
    std::string header("\x93NUMPY\x01\x00\x76\x00", 10);  // magic string, version 1.0, 118 further bytes
    header +=
        detail::concat("{'descr': '", std::endian::native == std::endian::little ? "<f" : ">f", sizeof(T),
                       "', 'fortran_order': False, 'shape': (", row_count, ", ", column_count, ")}");
    header.resize(header_size - 1, ' ');
    return header + '\n';
  }

  /// One thread's worker. It formats a chunk of `rows` as the shortest text that parses to the same bits.
  struct CsvFormatter {
    static constexpr Index chunk_size = 16'384;  ///< Values per task.
    static constexpr Index max_value_length = 32;
    const RowMatrix<T>& rows;
    std::vector<char> buffer = std::vector<char>(chunk_size * max_value_length);
    std::string_view text = {};  ///< The part of `buffer` that the last task filled.

    void operator()(Index chunk) {
      char* next = buffer.data();
      for (Index i = chunk * chunk_size; i < std::min(rows.size(), (chunk + 1) * chunk_size); ++i) {
        next = std::to_chars(next, next + max_value_length, rows.data()[i]).ptr;
        *next++ = (i + 1) % rows.cols() == 0 ? '\n' : ',';
      }
      text = {buffer.data(), next};
    }
  };

  /// Formats the chunks in parallel and writes them in order.
  void write_csv(const RowMatrix<T>& rows) {
    Threads{}.run(
        {detail::divide_ceil(rows.size(), CsvFormatter::chunk_size), thread_count_},
        [&rows] { return CsvFormatter{rows}; },
        [this](const CsvFormatter& formatter) { file_.write(formatter.text); });
  }

  bool is_csv_;
  AtomicFile file_;
  Index remaining_row_count_;
  Index column_count_;
  Index thread_count_;
};

/// Writes `rows` to a .npy or .csv file, atomically and with permissions no wider than those of `sources`.
template <std::floating_point T>
void save_array(const std::filesystem::path& path, const RowMatrix<T>& rows,
                const SourceFiles& sources = {}) {
  ArrayFile<T> file(path, rows.rows(), rows.cols(), 0, sources);
  file.append(rows);
  file.commit();
}

}  // namespace memsde
