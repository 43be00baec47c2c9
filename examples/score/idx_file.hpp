// Reads images in the IDX format of MNIST, gzipped or not.
#pragma once

#include <zlib.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "memsde/core/errors.hpp"

namespace idx {

using memsde::Index;

struct Images {
  Index height;
  Index width;
  /// A row for each image.
  memsde::RowMatrix<std::uint8_t> pixels;
};

/// Throws InvalidArgument unless `path` is a complete IDX file of 8-bit images.
inline Images read_images(const std::filesystem::path& path) {
  using memsde::detail::require;
  using memsde::detail::require_between;
  const std::string name = path.string();
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(name.c_str(), "rb"), gzclose);
  if (!file)
    memsde::detail::throw_invalid_argument("cannot read ", name, ": ",
                                           std::generic_category().message(errno));
  const auto read = [&](std::uint8_t* bytes, Index byte_count) {
    const int count = gzread(file.get(), bytes, static_cast<unsigned>(byte_count));
    int status = Z_OK;
    const char* const cause = gzerror(file.get(), &status);
    if (status != Z_OK) memsde::detail::throw_invalid_argument("cannot decompress ", cause);
    return count;
  };

  std::array<std::uint8_t, 16> header{};
  require(read(header.data(), 16) == 16, name, "under 16 bytes long", "an IDX file of images");
  const auto read_header_word = [&header](std::size_t i) {
    return Index{header[4 * i]} << 24 | header[4 * i + 1] << 16 | header[4 * i + 2] << 8 | header[4 * i + 3];
  };
  require(read_header_word(0) == 2051, name + ": the magic number", read_header_word(0),
          "2051, as in an IDX file of 8-bit images",
          read_header_word(0) == 2049 ? "; this one holds labels" : "");
  require_between(name + ": the number of images", read_header_word(1), 1, 100'000'000);
  require_between(name + ": the height", read_header_word(2), 1, 256);
  require_between(name + ": the width", read_header_word(3), 1, 256);

  // Reads one image at a time, so that a wrong count in the header cannot cause a large allocation.
  const Index size = read_header_word(2) * read_header_word(3);
  std::vector<std::uint8_t> bytes;
  for (Index image = 0; image < read_header_word(1); ++image) {
    bytes.resize((image + 1) * size);
    require(read(&bytes[image * size], size) == size, name + ": the number of whole images", image,
            "the header's ", read_header_word(1), ": the file is truncated");
  }
  std::uint8_t extra = 0;
  require(read(&extra, 1) == 0, name, "longer than its header says", read_header_word(1),
          " images and no more");
  return {read_header_word(2), read_header_word(3),
          memsde::RowMatrix<std::uint8_t>::Map(bytes.data(), read_header_word(1), size)};
}

}  // namespace idx
