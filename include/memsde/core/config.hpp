// Includes Eigen's core and defines the compiler-specific macros and the basic types.
#pragma once

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "memsde detects diverged paths by NaNs and infinities: remove -ffast-math and -ffinite-math-only"
#endif

// GCC 12 reports the deliberately undefined operands inside its own AVX-512 intrinsics.
#if defined(__GNUC__) && !defined(__clang__) && defined(__AVX512F__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

// Without EIGEN_NO_CUDA, Eigen disables vectorisation under nvcc, and `Lanes` would then have different sizes
// in the .cu and .cpp files of one program.
#if defined(__CUDACC__) && !defined(EIGEN_NO_CUDA)
#error "memsde under nvcc needs -DEIGEN_NO_CUDA and the other flags that the target memsde::cuda sets"
#endif

#include <Eigen/Core>

#include "memsde/core/fork_handler.hpp"

#ifdef __CUDACC__
// Marks a function that is compiled for both the host and the GPU.
#define MEMSDE_PORTABLE __host__ __device__
// Precedes a portable template whose host instantiations call host-only code, which nvcc would reject.
#define MEMSDE_MAY_CALL_HOST _Pragma("nv_exec_check_disable")
#else
#define MEMSDE_PORTABLE
#define MEMSDE_MAY_CALL_HOST
#endif

// Precedes each definition in an .ipp file. By default a header includes its .ipp file, and the definitions
// are inline. The target memsde::compiled defines MEMSDE_SEPARATE_COMPILATION and compiles them once instead.
#ifdef MEMSDE_SEPARATE_COMPILATION
#define MEMSDE_DEFINITION
#else
#define MEMSDE_DEFINITION inline
#endif

// Forces inlining.
#define MEMSDE_INLINE EIGEN_ALWAYS_INLINE
#define MEMSDE_PORTABLE_INLINE MEMSDE_PORTABLE MEMSDE_INLINE
// Marks an inner loop: it is compiled once, with all its callees inlined, whatever the size of the program.
#define MEMSDE_KERNEL __attribute__((noinline, flatten))
// Marks a function on the call chain from a `MEMSDE_KERNEL` to a user's function, so that flattening reaches
// the user's code. GCC may stop flattening at an always-inline function, and Clang stops at any other.
#if defined(__clang__) || defined(__CUDACC__)
#define MEMSDE_FLATTEN_THROUGH MEMSDE_PORTABLE_INLINE
#else
#define MEMSDE_FLATTEN_THROUGH inline
#endif
// Unrolls the next loop, also at -O2. An array of lanes stays in registers only if its loops are unrolled.
#ifdef __CUDA_ARCH__
#define MEMSDE_UNROLL _Pragma("unroll")
#else
#define MEMSDE_UNROLL _Pragma("GCC unroll 16")
#endif
// Marks a scalar loop with independent iterations, which the compiler should vectorise rather than unroll.
#ifdef __CUDA_ARCH__
#define MEMSDE_VECTORISE
#elif defined(__clang__)  // NOLINT(readability-use-concise-preprocessor-directives): #elifdef is C++23
#define MEMSDE_VECTORISE _Pragma("clang loop unroll(disable)")
#else
#define MEMSDE_VECTORISE _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

namespace memsde {

/// The signed integer type of all sizes and indices.
using Index = Eigen::Index;

/// A row-major matrix of run-time size.
template <class T>
using RowMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

namespace detail {

/// False in nvcc's device pass, which rejects SIMD vector types even in host code.
#ifdef __CUDA_ARCH__
inline constexpr bool supports_simd_types = false;
#else
inline constexpr bool supports_simd_types = true;
#endif

/// Returns ⌈`count` / `divisor`⌉ for `count` ≥ 0 and `divisor` > 0.
constexpr Index divide_ceil(Index count, Index divisor) { return (count + divisor - 1) / divisor; }

/// Returns the smallest multiple of `divisor` that is at least `count`.
constexpr Index round_up(Index count, Index divisor) { return divide_ceil(count, divisor) * divisor; }

}  // namespace detail
}  // namespace memsde
