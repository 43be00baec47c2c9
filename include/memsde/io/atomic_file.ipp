// The definitions for atomic_file.hpp.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "memsde/io/atomic_file.hpp"

namespace memsde {
namespace detail {

/// Returns the widest permission bits that give no class of users more access than each of `sources` does.
/// `group` is the group that owns the new file; without it, the groups are assumed to match.
inline mode_t get_permission_limit(const SourceFiles& sources, std::optional<gid_t> group) {
  mode_t limit = S_IRWXU | S_IRWXG | S_IRWXO;
  for (const std::filesystem::path& source : sources) {
    struct stat status{};
    limit &= ::stat(source.c_str(), &status) == 0 ? status.st_mode : S_IRWXU;
    if (!group || *group == status.st_gid) continue;
    // With another group, any user may move between the classes "group" and "others". Both classes therefore
    // get only the permissions that the source gives to both.
    const mode_t common_bits = status.st_mode & (status.st_mode >> 3) & S_IRWXO;
    limit &= S_IRWXU | (common_bits << 3) | common_bits;
  }
  return limit;
}

}  // namespace detail

MEMSDE_DEFINITION AtomicFile::AtomicFile(const std::filesystem::path& path, const SourceFiles& sources) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  const bool replaces_file = fs::exists(status);
  detail::require(path.has_filename() && (!replaces_file || fs::is_regular_file(status)), "the output",
                  path.string(), "a regular file");
  try {
    create_file(replaces_file ? fs::canonical(path) : path, sources, replaces_file);
  } catch (const std::system_error& error) {
    // A full or faulty disk is a failed write. Every other cause is an unusable `path`.
    const int code = error.code().value();
    if (code == ENOSPC || code == EDQUOT || code == EIO) throw;
    throw InvalidArgument(error.what());
  }
}

MEMSDE_DEFINITION void AtomicFile::create_file(const std::filesystem::path& target, SourceFiles sources,
                                               bool replaces_file) {
  constexpr mode_t default_mode = 0666;
  if (replaces_file) sources.push_back(target);
  file_ = std::make_unique<detail::TemporaryFile>(
      target, default_mode & detail::get_permission_limit(sources, std::nullopt));

  // The file's group is known only now. If it requires narrower permissions, create another file: `fchmod`
  // would not revoke the access of a process that has already opened this one.
  const struct stat status = file_->get_status();
  const mode_t limit = detail::get_permission_limit(sources, status.st_gid);
  if ((status.st_mode & default_mode & ~limit) != 0)
    file_ = std::make_unique<detail::TemporaryFile>(target, default_mode & limit);

  // Restore the bits of the replaced file that the umask removed. If this fails, the file is only stricter.
  if (replaces_file) ::fchmod(file_->descriptor(), limit);
}

}  // namespace memsde
