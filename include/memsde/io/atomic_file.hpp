// An output file that is written completely or not at all, with permissions no wider than its sources'.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "memsde/core/errors.hpp"
#include "memsde/io/temporary_file.hpp"

namespace memsde {

/// The files from which an output's contents are derived. The output gets no permission that one of them
/// lacks. A source that does not exist restricts the output to its owner.
using SourceFiles = std::vector<std::filesystem::path>;

/// Writes to a temporary file that replaces the target on `commit`, so that a failure, a signal or a power
/// loss leaves either the old file or the complete new one.
class AtomicFile {
 public:
  /// Creates the temporary file. Its permissions are those of the existing file at `path`, or else 0666 less
  /// the umask, limited by those of `sources`. If `path` is a symbolic link to an existing file, that file is
  /// replaced.
  ///
  /// Throws `InvalidArgument` if `path` is not a writable location for a regular file.
  explicit AtomicFile(const std::filesystem::path& path, const SourceFiles& sources = {});

  /// Returns the available space of the file system that contains the file.
  std::uintmax_t get_free_bytes() const { return std::filesystem::space(file_->directory()).available; }

  /// Appends `bytes`, without buffering. Throws `std::system_error` on failure.
  void write(std::string_view bytes) { file_->write(bytes); }

  /// Flushes the contents to storage and replaces the target. Throws `std::system_error` on failure.
  void commit() { file_->publish(); }

 private:
  /// Creates `file_` beside `target`, with the permissions that the constructor describes.
  void create_file(const std::filesystem::path& target, SourceFiles sources, bool replaces_file);

  std::unique_ptr<detail::TemporaryFile> file_;
};

}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/io/atomic_file.ipp"
#endif
