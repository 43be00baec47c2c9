// The definitions for temporary_file.hpp.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include "memsde/io/temporary_file.hpp"

namespace memsde {
namespace detail {

/// The paths of the named temporary files; unused entries are null. A signal handler reads this array, so it
/// is lock-free and never reallocated.
inline constinit std::array<std::atomic<const char*>, 64> temporary_file_paths{};

/// Replaces the first entry of `temporary_file_paths` that equals `old_path`, if there is one.
inline void replace_registered_path(const char* old_path, const char* new_path) {
  for (std::atomic<const char*>& entry : temporary_file_paths) {
    const char* expected = old_path;
    if (entry.compare_exchange_strong(expected, new_path)) return;
  }
}

/// Returns the path through which `linkat` accesses an open file without special privileges.
inline std::string get_descriptor_path(int descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

/// Flushes `descriptor` to storage. Returns 0, or the error number. EINVAL means that the file system does
/// not implement `fsync` for this type of file, which is not a failed write.
inline int sync_descriptor(int descriptor) { return ::fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno; }

MEMSDE_DEFINITION TemporaryFile::TemporaryFile(std::filesystem::path target, mode_t mode, bool allow_unnamed)
    : target_(std::move(target)), directory_(target_.has_parent_path() ? target_.parent_path() : ".") {
  if (allow_unnamed) open_unnamed(mode);
  if (descriptor_ >= 0) return;
  register_name();
  descriptor_ = ::open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ >= 0) return;
  const int error_number = errno;
  unregister_name();
  throw_write_error(error_number);
}

MEMSDE_DEFINITION TemporaryFile::~TemporaryFile() {
  ::close(descriptor_);
  if (temporary_path_.empty()) return;
  ::unlink(temporary_path_.c_str());
  unregister_name();
}

MEMSDE_DEFINITION struct stat TemporaryFile::get_status() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) throw_write_error(errno);
  return status;
}

MEMSDE_DEFINITION void TemporaryFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t byte_count = ::write(descriptor_, bytes.data(), bytes.size());
    if (byte_count < 0 && errno != EINTR) throw_write_error(errno);
    if (byte_count > 0) bytes.remove_prefix(static_cast<std::size_t>(byte_count));
  }
}

MEMSDE_DEFINITION void TemporaryFile::publish() {
  if (const int error_number = sync_descriptor(descriptor_); error_number != 0)
    throw_write_error(error_number);
  // `linkat` cannot replace a file, so an unnamed file that must replace one first gets a temporary name.
  if (temporary_path_.empty() && !try_link(target_)) {
    register_name();
    if (!try_link(temporary_path_)) {
      unregister_name();
      throw_write_error(EEXIST);
    }
  }
  if (!temporary_path_.empty()) {
    if (std::rename(temporary_path_.c_str(), target_.c_str()) != 0) throw_write_error(errno);
    unregister_name();
  }
  sync_directory();
}

MEMSDE_DEFINITION void TemporaryFile::open_unnamed([[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  descriptor_ = ::open(directory_.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
  // Without /proc, the file could not be given a name later.
  if (descriptor_ >= 0 && ::access(get_descriptor_path(descriptor_).c_str(), F_OK) != 0)
    ::close(std::exchange(descriptor_, -1));
#endif
}

MEMSDE_DEFINITION void TemporaryFile::register_name() {
  temporary_path_ = directory_ / (".memsde-" + std::to_string(std::random_device{}()) + ".partial");
  replace_registered_path(nullptr, temporary_path_.c_str());
}

MEMSDE_DEFINITION void TemporaryFile::unregister_name() {
  replace_registered_path(temporary_path_.c_str(), nullptr);
  temporary_path_.clear();
}

MEMSDE_DEFINITION bool TemporaryFile::try_link(const std::filesystem::path& path) const {
  const std::string source = get_descriptor_path(descriptor_);
  if (::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  if (errno != EEXIST) throw_write_error(errno);
  return false;
}

MEMSDE_DEFINITION void TemporaryFile::sync_directory() const {
  const int directory_descriptor = ::open(directory_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory_descriptor < 0 && errno == EACCES) return;  // a write-only directory cannot be flushed
  if (directory_descriptor < 0) throw_write_error(errno);
  const int error_number = sync_descriptor(directory_descriptor);
  ::close(directory_descriptor);
  if (error_number != 0) throw_write_error(error_number);
}

MEMSDE_DEFINITION void TemporaryFile::throw_write_error(int error_number) const {
  throw std::system_error(error_number, std::generic_category(), "cannot write " + target_.string());
}

}  // namespace detail

MEMSDE_DEFINITION void remove_temporary_files() noexcept {
  for (const std::atomic<const char*>& entry : detail::temporary_file_paths) {
    if (const char* const path = entry.load(); path != nullptr) ::unlink(path);
  }
}

}  // namespace memsde
