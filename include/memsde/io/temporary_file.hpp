// A POSIX temporary file that is either published under a final name or removed.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <string_view>

#include "memsde/core/config.hpp"

namespace memsde {

/// Removes the temporary files of all unfinished outputs. It is async-signal-safe: call it from the handler
/// of a signal that terminates the process, because no destructor runs then.
///
/// Where the file system supports `O_TMPFILE`, a temporary file has a name only for the instant in which it
/// replaces an existing file. Elsewhere it has one throughout. At most 64 names are tracked at a time.
void remove_temporary_files() noexcept;

namespace detail {

/// A new file in the directory of `target`, open for writing. Failures throw `std::system_error`.
class TemporaryFile {
 public:
  /// Creates the file with the permission bits `mode`, less the umask. It is unnamed if `allow_unnamed` is
  /// true and the file system supports that, and is called `.memsde-<random number>.partial` otherwise.
  TemporaryFile(std::filesystem::path target, mode_t mode, bool allow_unnamed = true);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  /// Removes the file unless it was published.
  ~TemporaryFile();

  int descriptor() const { return descriptor_; }
  const std::filesystem::path& directory() const { return directory_; }
  struct stat get_status() const;

  void write(std::string_view bytes) const;

  /// Flushes the file to storage, atomically gives it the name `target`, and flushes the directory.
  void publish();

 private:
  void open_unnamed(mode_t mode);
  /// Chooses `temporary_path_`, and registers it for `remove_temporary_files`.
  void register_name();
  void unregister_name();
  /// Gives the unnamed file the name `path`. Returns false if that name exists.
  bool try_link(const std::filesystem::path& path) const;
  void sync_directory() const;
  [[noreturn]] void throw_write_error(int error_number) const;

  std::filesystem::path target_;
  std::filesystem::path directory_;
  std::filesystem::path temporary_path_;  ///< Empty while the file has no temporary name.
  int descriptor_ = -1;
};

}  // namespace detail
}  // namespace memsde

#ifndef MEMSDE_SEPARATE_COMPILATION
#include "memsde/io/temporary_file.ipp"
#endif
