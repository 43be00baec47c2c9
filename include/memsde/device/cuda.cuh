// The `Cuda` executor, which runs simulations and gradients on an NVIDIA GPU. It needs nvcc and memsde::cuda.
#pragma once

#if !defined(__CUDACC__)
#error "memsde/device/cuda.cuh needs nvcc: include it from a .cu file, and link memsde::cuda"
#elif !defined(__CUDACC_RELAXED_CONSTEXPR__)
#error "memsde/device/cuda.cuh needs --expt-relaxed-constexpr, which the target memsde::cuda sets"
#endif

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string_view>

#include "memsde/device/executor.hpp"

namespace memsde {
namespace detail {

/// The entry point of every kernel. Four resident blocks per multiprocessor leave each thread 128 registers.
template <class Kernel>
__global__ void __launch_bounds__(max_block_size, 4) run_kernel(Kernel kernel) {
  extern __shared__ double shared_memory[];
  kernel(ThreadBlock{blockIdx.x, static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x), shared_memory,
                     nullptr});
}

/// The `Device` of `DeviceExecutor` for CUDA: the GPU that is current in the constructing thread.
class Gpu {
 public:
  static bool available() {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
  }

  Gpu() {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    require(status == cudaSuccess && count > 0, "Cuda: the number of usable GPUs", 0,
            "at least 1 (CUDA status: ", cudaGetErrorString(status),
            "). Omit the executor argument to run on the CPU");
    check_status(cudaGetDevice(&device_id_), "cudaGetDevice");
  }

  /// The maximum size of one block's shared memory.
  Index shared_memory_bytes() const {
    int bytes = 0;
    check_status(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device_id_),
                 "cudaDeviceGetAttribute");
    return bytes;
  }

  static std::shared_ptr<void> allocate(std::size_t bytes) {
    void* array = nullptr;
    check_status(cudaMalloc(&array, bytes), concat("cudaMalloc of ", bytes, " bytes"));
    return {array, [](void* pointer) { cudaFree(pointer); }};
  }

  static void clear(void* array, std::size_t bytes) {
    check_status(cudaMemset(array, 0, bytes), "cudaMemset");
  }

  static void upload(const void* source, std::size_t bytes, void* destination) {
    check_status(cudaMemcpy(destination, source, bytes, cudaMemcpyHostToDevice), "cudaMemcpy to the device");
  }

  /// Copies from the device to the host. It selects the device first, because worker threads call it and
  /// CUDA's current device is per thread.
  void download(const void* source, std::size_t bytes, void* destination) const {
    check_status(cudaSetDevice(device_id_), "cudaSetDevice");
    check_status(cudaMemcpy(destination, source, bytes, cudaMemcpyDeviceToHost), "cudaMemcpy to the host");
  }

  /// Runs `kernel` with `shared_bytes` of shared memory for each block, and waits for it to finish.
  template <class Kernel>
  void launch(Kernel kernel, Index block_count, int block_size, Index shared_bytes) const {
    const auto* const entry_point = reinterpret_cast<const void*>(&run_kernel<Kernel>);
    check_status(cudaFuncSetAttribute(entry_point, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      static_cast<int>(shared_memory_bytes())),
                 "cudaFuncSetAttribute");
    void* argument = &kernel;
    check_status(cudaLaunchKernel(entry_point, dim3(static_cast<unsigned>(block_count)), dim3(block_size),
                                  &argument, shared_bytes, nullptr),
                 "cudaLaunchKernel");
    check_status(cudaStreamSynchronize(nullptr), "kernel execution");
  }

 private:
  /// Throws std::runtime_error, naming `action`, unless `status` is cudaSuccess.
  static void check_status(cudaError_t status, std::string_view action) {
    if (status == cudaSuccess) return;
    throw std::runtime_error(concat("Cuda: ", action, " failed: ", cudaGetErrorString(status)));
  }

  int device_id_ = 0;
};

}  // namespace detail

/// An executor for `simulate`, `gradient`, `greeks` and `marginal`, with a path in each thread of the current
/// GPU. Plans, observers and losses run on the CPU. Without a GPU, `Cuda::available()` is false, and a run
/// throws `InvalidArgument`.
using Cuda = detail::DeviceExecutor<detail::Gpu>;

}  // namespace memsde
