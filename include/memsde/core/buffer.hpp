// Per-thread work arrays: heap storage on a CPU, and a view of the thread block's shared memory on a GPU.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "memsde/core/config.hpp"

namespace memsde::detail {

/// A non-owning array with the interface of `std::vector`. The host sets its size, and each GPU thread then
/// calls `set_data` on its copy with that thread's memory.
template <class Value>
class BufferView {
 public:
  BufferView() = default;
  explicit BufferView(std::size_t size) : size_(size) {}

  void resize(std::size_t size) { size_ = size; }
  MEMSDE_PORTABLE void set_data(Value* data) { data_ = data; }

  MEMSDE_PORTABLE std::size_t size() const { return size_; }
  MEMSDE_PORTABLE Value* data() const { return data_; }
  MEMSDE_PORTABLE Value* begin() const { return data_; }
  MEMSDE_PORTABLE Value* end() const { return data_ + size_; }
  MEMSDE_PORTABLE Value& operator[](Index i) const { return data_[i]; }

 private:
  Value* data_ = nullptr;
  std::size_t size_ = 0;
};

/// The work array for code that is generic over the lane type `V`. A class with `Buffer` members must pass
/// them to the allocator in its `bind_buffers` hook.
template <class V, class Value = V>
using Buffer = std::conditional_t<V::is_single, BufferView<Value>, std::vector<Value>>;

/// A `std::array` that value-initialisation does not fill with zeros.
template <class Value, Index Size>
struct UninitialisedArray : std::array<Value, Size> {
  // NOLINTNEXTLINE(modernize-use-equals-default): a defaulted constructor would zero the elements
  MEMSDE_PORTABLE UninitialisedArray() {}
};

/// Returns scratch storage for one function call: an uninitialised local array if `Size` is from 1 to 16,
/// which the compiler can keep in registers, and otherwise a reference to `buffer`.
template <Index Size, class Container>
MEMSDE_PORTABLE_INLINE decltype(auto) select_scratch_array(Container& buffer) {
  if constexpr (Size > 0 && Size <= 16) {
    return UninitialisedArray<std::remove_reference_t<decltype(buffer[0])>, Size>();
  } else {
    return buffer;
  }
}

}  // namespace memsde::detail
