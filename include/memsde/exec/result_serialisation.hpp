// Serialises a task's results, for executors that send them to other processes.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "memsde/core/errors.hpp"
#include "memsde/exec/blocks.hpp"

namespace memsde::detail {

/// Hashes integers and floating-point numbers, in order, for `Tasks::identity`.
template <class... Parts>
std::uint64_t mix_identity(Parts... parts) {
  std::uint64_t hash = 0;
  const auto mix = [&hash]<class Part>(Part part) {
    if constexpr (std::is_floating_point_v<Part>) {
      hash += std::bit_cast<std::uint64_t>(static_cast<double>(part));
    } else {
      hash += static_cast<std::uint64_t>(part);
    }
    // SplitMix64's step. Without the shifts, flipping the sign bits of two parts would cancel.
    hash += 0x9e37'79b9'7f4a'7c15U;
    hash = (hash ^ (hash >> 30U)) * 0xbf58'476d'1ce4'e5b9U;
    hash = (hash ^ (hash >> 27U)) * 0x94d0'49bb'1331'11ebU;
    hash ^= hash >> 31U;
  };
  (mix(parts), ...);
  return hash;
}

/// Calls `visit` with a span for each contiguous array of trivially copyable values in `parts`. A part may be
/// such a value, a nested container, or an object with `share(visit)` or `values()`.
template <class Visit, class... Parts>
void visit_result_arrays(Visit& visit, Parts&... parts) {
  const auto visit_part = [&visit]<class Part>(Part& part) {
    if constexpr (std::is_trivially_copyable_v<Part>) {
      visit(std::span(&part, 1));
    } else if constexpr (requires { part.share(visit); }) {
      part.share(visit);
    } else if constexpr (requires { part.values(); }) {
      visit_result_arrays(visit, part.values());
    } else if constexpr (std::is_trivially_copyable_v<std::remove_pointer_t<decltype(part.data())>>) {
      visit(std::span(part.data(), static_cast<std::size_t>(part.size())));
    } else {
      for (auto& entry : part) visit_result_arrays(visit, entry);
    }
  };
  (visit_part(parts), ...);
}

/// Calls `visit` with one span of the `rows` of `matrix`.
template <class Visit, class T>
void visit_result_rows(Visit& visit, RowMatrix<T>& matrix, const Block& rows) {
  visit(std::span(&matrix(rows.first, 0), static_cast<std::size_t>(rows.live * matrix.cols())));
}

/// Adds `share` to a worker whose results are its task's rows of `matrix`.
template <class Work, class T>
struct RowWriter : Work {
  RowMatrix<T>& matrix;
  const BlockPartition& blocks;

  void share(Index task, auto&& visit) { visit_result_rows(visit, matrix, blocks.get_task_items(task)); }
};

/// A visitor for `share` that appends each array to `bytes`.
struct ResultSerialiser {
  std::vector<char>& bytes;

  template <class Value, std::size_t Size>
  void operator()(std::span<Value, Size> values) const {
    static_assert(std::is_trivially_copyable_v<Value>);
    const auto* const start = reinterpret_cast<const char*>(values.data());
    bytes.insert(bytes.end(), start, start + values.size_bytes());
  }
};

/// A visitor for `share` that overwrites each array with the next bytes of `remaining_bytes`.
struct ResultDeserialiser {
  std::span<const char> remaining_bytes;

  template <class Value, std::size_t Size>
  void operator()(std::span<Value, Size> values) {
    require(values.size_bytes() <= remaining_bytes.size(), "the size of a task's results",
            "different on some ranks", "the same on all");
    if (!values.empty()) std::memcpy(values.data(), remaining_bytes.data(), values.size_bytes());
    remaining_bytes = remaining_bytes.subspan(values.size_bytes());
  }
};

/// A worker whose `share(task, visit)` calls `visit` with each array that a merge reads or, without a merge,
/// with each array that `task` writes.
template <class Candidate>
concept SerialisableWorker =
    requires(Candidate& worker, Index task, ResultSerialiser visit) { worker.share(task, visit); };

}  // namespace memsde::detail
