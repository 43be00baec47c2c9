// Allocates and owns the device arrays of one run.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "memsde/core/config.hpp"

namespace memsde::detail {

/// Owns every array that it allocates. The returned pointers are device addresses, which the host must not
/// dereference.
template <class Device>
class DeviceMemory {
 public:
  const Device& device() const { return device_; }

  /// Returns an uninitialised array of `count` values, or null if `count` is 0.
  template <class Value>
  Value* allocate(Index count) {
    if (count == 0) return nullptr;
    return static_cast<Value*>(arrays_.emplace_back(device_.allocate(count * sizeof(Value))).get());
  }

  /// Sets the bytes of `count` values to zero.
  template <class Value>
  void clear(Value* array, Index count) const {
    device_.clear(array, count * sizeof(Value));
  }

  /// Copies `count` values from the host to the device.
  template <class Value>
  void upload(const Value* source, Index count, Value* destination) const {
    if (count > 0) device_.upload(source, count * sizeof(Value), destination);
  }

  /// Copies `count` values from the device to the host.
  template <class Value>
  void download(const Value* source, Index count, void* destination) const {
    device_.download(source, count * sizeof(Value), destination);
  }

  /// Allocates a device array, and uploads `values` to it.
  template <class Contiguous, class Value = Contiguous::value_type>
  std::span<const Value> copy(const Contiguous& values) {
    const auto count = static_cast<Index>(values.size());
    auto* const array = allocate<Value>(count);
    upload(values.data(), count, array);
    return {array, static_cast<std::size_t>(count)};
  }

 private:
  Device device_;
  std::vector<std::shared_ptr<void>> arrays_;
};

}  // namespace memsde::detail
