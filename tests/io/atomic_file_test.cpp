// The permissions, durability and cleanup of output files.
#include "memsde/io/atomic_file.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <functional>

#include "support/files.hpp"

using namespace memsde;

namespace {

/// If set, `fsync` calls this instead of the kernel.
std::function<int(int)> fsync_mock;

/// Sets the process's umask for one scope.
class ScopedUmask {
 public:
  explicit ScopedUmask(mode_t mask) : old_mask_(umask(mask)) {}
  ScopedUmask(const ScopedUmask&) = delete;
  ScopedUmask& operator=(const ScopedUmask&) = delete;
  ~ScopedUmask() { umask(old_mask_); }

 private:
  mode_t old_mask_;
};

/// Writes "new" to `path` through an `AtomicFile`, and returns the resulting permission bits.
unsigned write_atomically(const std::filesystem::path& path, const SourceFiles& sources = {}) {
  AtomicFile file(path, sources);
  file.write("new");
  file.commit();
  return get_permission_bits(path);
}

}  // namespace

// Replaces the C library's function in this test program.
extern "C" int fsync(int fd) {
  return fsync_mock ? fsync_mock(fd) : static_cast<int>(syscall(SYS_fsync, fd));
}

TEST_CASE("an output has no permission that a source or the replaced file lacks") {
  const TemporaryDirectory directory;
  const ScopedUmask mask(022);
  const auto create_file = [&](const std::string& name, unsigned mode) {
    set_permission_bits(directory.write(name, "old"), mode);
    return directory / name;
  };
  const auto private_file = create_file("private", 0600);
  const auto group_file = create_file("group", 0640);
  const auto public_file = create_file("public", 0777);
  CHECK(write_atomically(directory / "a") == 0644);
  CHECK(write_atomically(directory / "b", {public_file}) == 0644);
  CHECK(write_atomically(directory / "c", {public_file, group_file}) == 0640);
  CHECK(write_atomically(directory / "d", {private_file, group_file}) == 0600);
  CHECK(write_atomically(directory / "e", {directory / "absent"}) == 0600);
  CHECK(write_atomically(create_file("f", 0600), {public_file}) == 0600);
  CHECK(write_atomically(create_file("g", 0644), {private_file}) == 0600);
  CHECK(write_atomically(create_file("h", 0664)) == 0664);

  // Only root can give a file an arbitrary group.
  if (chown(group_file.c_str(), static_cast<uid_t>(-1), getegid() + 1) != 0) return;
  CHECK(write_atomically(directory / "i", {group_file}) == 0600);
  set_permission_bits(group_file, 0664);
  CHECK(write_atomically(directory / "j", {group_file}) == 0644);
}

TEST_CASE("an output through a symbolic link replaces the link's target") {
  const TemporaryDirectory directory;
  std::filesystem::create_symlink(directory.write("target", "old"), directory / "link");
  write_atomically(directory / "link");
  CHECK(std::filesystem::is_symlink(directory / "link"));
  CHECK(read_file(directory / "target") == "new");
}

TEST_CASE("commit flushes the file before it replaces the target, and the directory afterwards") {
  const TemporaryDirectory directory;
  const auto path = directory.write("output", "old");
  std::vector<std::string> calls;
  fsync_mock = [&](int descriptor) {
    struct stat status{};
    fstat(descriptor, &status);
    calls.push_back((S_ISDIR(status.st_mode) ? "directory, target is " : "file, target is ") +
                    read_file(path));
    return 0;
  };
  CHECK_NOTHROW(write_atomically(path));
  fsync_mock = nullptr;
  CHECK(calls == std::vector<std::string>{"file, target is old", "directory, target is new"});
}

TEST_CASE("a failed flush is an error, and keeps the old file") {
  const TemporaryDirectory directory;
  const auto path = directory.write("output", "old");
  fsync_mock = [](int) {
    errno = ENOSPC;
    return -1;
  };
  CHECK_THROWS_AS(write_atomically(path), std::system_error);
  fsync_mock = nullptr;
  CHECK(read_file(path) == "old");
  CHECK(directory.count_files() == 1);
}

TEST_CASE("an unfinished output has no name where the file system supports O_TMPFILE") {
  const TemporaryDirectory directory;
  const int descriptor = open((directory / "").c_str(), O_WRONLY | O_TMPFILE, 0600);
  const bool supports_unnamed_files = descriptor >= 0 && close(descriptor) == 0;
  AtomicFile file(directory / "output");
  file.write("new");
  CHECK(directory.count_files() == (supports_unnamed_files ? 0 : 1));
}

TEST_CASE("a named temporary file is private from the start, and is published or removed") {
  const TemporaryDirectory directory;
  const auto path = directory.write("output", "old");
  {
    detail::TemporaryFile file(path, 0600, /*allow_unnamed=*/false);
    CHECK((file.get_status().st_mode & 0777) == 0600);
    file.write("new");
    REQUIRE(directory.count_files() == 2);
    SECTION("by publish") {
      file.publish();
      CHECK(read_file(path) == "new");
    }
    SECTION("by a signal handler") {
      remove_temporary_files();
      CHECK(directory.count_files() == 1);
    }
    SECTION("by the destructor") { CHECK(read_file(path) == "old"); }
  }
  CHECK(directory.count_files() == 1);
}
