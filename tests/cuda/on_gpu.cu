// Runs the test cases on a GPU. Linking this nvcc object with the others also checks that their ABIs agree.
#include "device/cases.hpp"
#include "memsde/device/cuda.cuh"

namespace memsde::testing {

bool has_gpu() { return Cuda::available(); }

CaseResult run_on_gpu(const NeuralCase& test_case, Index batch_bytes) {
  return run_case(test_case, Cuda{batch_bytes});
}
CaseResult run_on_gpu(const FormulaCase& test_case, Index batch_bytes) {
  return run_case(test_case, Cuda{batch_bytes});
}

}  // namespace memsde::testing
