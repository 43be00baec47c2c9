// Keeps Eigen's matrix products on the calling thread.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

namespace memsde::detail {

/// Sets the calling thread's OpenMP thread count to 1 for its lifetime. Otherwise Eigen would parallelise
/// large products regardless of the `threads` option, and their rounding would depend on the thread count.
class EigenSerialScope {
 public:
  EigenSerialScope(const EigenSerialScope&) = delete;
  EigenSerialScope& operator=(const EigenSerialScope&) = delete;

#ifdef _OPENMP
  EigenSerialScope() { omp_set_num_threads(1); }
  ~EigenSerialScope() { omp_set_num_threads(saved_thread_count_); }

 private:
  int saved_thread_count_ = omp_get_max_threads();
#else
  EigenSerialScope() {}  // NOLINT(modernize-use-equals-default): a trivial one would make every use "unused"
#endif
};

}  // namespace memsde::detail
