// Makes OpenMP usable in the child of a `fork`.
#pragma once

#if defined(_OPENMP) && (defined(__unix__) || defined(__APPLE__))
#include <omp.h>
#include <pthread.h>

namespace memsde::detail {

/// Ends the calling thread's idle OpenMP workers. The next parallel region starts new ones.
///
/// A child process inherits libgomp's record of the thread pool but not its threads, so its first parallel
/// region, whether in `Threads` or in one of Eigen's products, would wait for them forever.
inline void release_openmp_threads() noexcept { omp_pause_resource_all(omp_pause_soft); }

/// Runs `release_openmp_threads` before every `fork`. It is registered once, at program start, and child
/// processes inherit the registration.
inline const bool is_fork_handler_registered = pthread_atfork(release_openmp_threads, nullptr, nullptr) == 0;

}  // namespace memsde::detail
#endif
