// Kernels that are compiled to PTX for check_ptx.py, and never run. They add field types that cases.hpp
// lacks.
#include "cuda/on_gpu.cu"
#include "memsde/noise/brownian.hpp"

namespace memsde::testing {

/// A field `(t, x, out)` that calls every operation of `State`.
struct OutputArgumentDrift {
  template <class X, class Out>
  MEMSDE_PORTABLE void operator()(double t, X x, Out out) const {
    auto mixed = sigmoid(x) - softplus(-x) / max(x, 2) + log(abs(x)) * min(cos(x), pow(x, 1.5));
    mixed += sqrt(exp(x)) * sin(x);
    std::array<X, 2> states{mixed, x};
    states = {states[1], states[0]};
    const auto [first, second] = states[1];
    out[0] = pow(first, second) + t;
    out[1] = where(first <= 0 || !(second >= 1), first, second);
  }
};

struct CompileOnlyCase {
  using T = float;
  std::array<T, 2> initial{};
  Sde<OutputArgumentDrift, Eigen::Matrix2d, BrownianNoise> model;
  Grid grid;
  SimulateOptions options;
  Autoregression stepper;
};

CaseResult run_on_gpu(const CompileOnlyCase& test_case) { return run_case(test_case, Cuda{}); }

/// A host function whose call nvcc drops without a diagnostic. The check must find this call and no other.
float on_host_only(float x);
constexpr float dropped_on_purpose(float x) { return x > 0 ? on_host_only(x) : x; }
__global__ void positive_control(float* x) { *x = dropped_on_purpose(*x); }

}  // namespace memsde::testing
