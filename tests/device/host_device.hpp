// Emulates a device on the host, so that the kernels can be tested without a GPU.
#pragma once

#include <ucontext.h>

#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <stdexcept>
#include <vector>

#include "memsde/device/executor.hpp"

namespace memsde::testing {

/// Runs the threads of a block as fibres. Each runs alone up to its next barrier, so a missing barrier
/// changes the results deterministically.
class FibreScheduler {
 public:
  /// Runs `body(rank)` for `count` ranks. Throws if they do not all reach the same number of barriers.
  static void run(int count, const std::function<void(int)>& body) {
    constexpr std::size_t stack_size = 64 << 10;
    static std::vector<char> stacks(detail::max_block_size * stack_size);
    std::vector<ucontext_t> contexts(count);
    current_body = &body;
    for (rank = 0; rank < count; ++rank) {
      current_context = &contexts[rank];
      getcontext(current_context);
      current_context->uc_stack = {.ss_sp = &stacks[rank * stack_size], .ss_flags = 0, .ss_size = stack_size};
      current_context->uc_link = &scheduler;
      makecontext(current_context, [] { (*current_body)(rank); }, 0);
    }
    do {
      waiting_count = 0;
      for (rank = 0; rank < count; ++rank) {
        current_context = &contexts[rank];
        swapcontext(&scheduler, current_context);
      }
    } while (waiting_count == count);
    if (waiting_count > 0) throw std::logic_error("only some threads of a block reached a barrier");
  }

  static void wait_at_barrier() {
    ++waiting_count;
    swapcontext(current_context, &scheduler);
  }

 private:
  static inline const std::function<void(int)>* current_body;
  static inline ucontext_t scheduler;
  static inline ucontext_t* current_context;
  static inline int rank;
  static inline int waiting_count;
};

/// A `Device` for `DeviceExecutor`. It fills new memory with NaNs, to expose reads of uninitialised values.
struct HostDevice {
  static bool available() { return true; }
  static Index shared_memory_bytes() { return 64 << 10; }

  static std::shared_ptr<void> allocate(std::size_t bytes) {
    return {std::memset(::operator new(bytes), -1, bytes), [](void* array) { ::operator delete(array); }};
  }

  static void clear(void* array, std::size_t bytes) { std::memset(array, 0, bytes); }
  static void upload(const void* source, std::size_t bytes, void* destination) {
    std::memcpy(destination, source, bytes);
  }
  static void download(const void* source, std::size_t bytes, void* destination) {
    std::memcpy(destination, source, bytes);
  }

  template <class Kernel>
  static void launch(const Kernel& kernel, Index block_count, int block_size, Index bytes) {
    static_assert(std::is_trivially_copyable_v<Kernel>);
    for (Index block_index = 0; block_index < block_count; ++block_index) {
      const std::shared_ptr<void> memory = allocate(bytes);
      FibreScheduler::run(block_size, [&](int rank) {
        Kernel thread_kernel = kernel;
        thread_kernel(detail::ThreadBlock{block_index, rank, block_size, memory.get(),
                                          FibreScheduler::wait_at_barrier});
      });
    }
  }
};

using EmulatedExecutor = detail::DeviceExecutor<HostDevice>;

}  // namespace memsde::testing
