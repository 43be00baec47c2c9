// Allocates large result matrices, and views contiguous storage as a span.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "memsde/core/errors.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace memsde::detail {

/// Returns an uninitialised `rows` × `columns` matrix. Throws `InvalidArgument`, naming `argument`, if it
/// would exceed `limits::array_bytes`.
///
/// Requests transparent huge pages on Linux: page faults on small pages cost more than the simulation that
/// fills the matrix.
template <class T>
RowMatrix<T> allocate_rows(std::string_view argument, Index rows, Index columns) {
  const double bytes = static_cast<double>(rows) * static_cast<double>(columns) * sizeof(T);
  require(bytes <= static_cast<double>(limits::array_bytes), argument, bytes, "at most ", limits::array_bytes,
          " bytes");
  RowMatrix<T> matrix(rows, columns);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
  void* start = matrix.data();
  auto length = static_cast<std::size_t>(bytes);
  if (std::align(huge_page_bytes, huge_page_bytes, start, length) != nullptr)
    madvise(start, length, MADV_HUGEPAGE);
#endif
  return matrix;
}

/// Returns a span of the elements of an Eigen array or a contiguous standard container.
template <class Contiguous>
auto as_span(Contiguous& values) {
  return std::span(values.data(), static_cast<std::size_t>(values.size()));
}

}  // namespace memsde::detail
