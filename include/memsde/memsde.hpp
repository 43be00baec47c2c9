// Stochastic differential equations whose noise has memory. Model files (memsde/io/), score models
// (memsde/generative.hpp), Sobol points (memsde/random/sobol.hpp), MPI and CUDA have separate headers.
#pragma once

#include "memsde/simulation.hpp"

// These headers are C++23, which nvcc does not accept.
#ifndef __CUDACC__
#include "memsde/fit/backtest.hpp"
#include "memsde/fit/fill_gaps.hpp"
#include "memsde/fit/fit_latent.hpp"
#include "memsde/fit/forecast.hpp"
#include "memsde/fit/generate.hpp"
#include "memsde/fit/latent_sample.hpp"
#include "memsde/stats/hurst.hpp"
#include "memsde/stats/local_hurst.hpp"
#endif
