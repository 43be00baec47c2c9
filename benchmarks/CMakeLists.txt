find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "No benchmarks: Google Benchmark is missing (on Debian: apt install libbenchmark-dev)")
  return()
endif()

add_executable(memsde_benchmarks fit.cpp hurst.cpp latent.cpp likelihood.cpp na.cpp noise.cpp
               model_file.cpp rough_bergomi.cpp score.cpp)
target_link_libraries(memsde_benchmarks PRIVATE memsde::compiled benchmark::benchmark_main)
set_target_properties(memsde_benchmarks PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_subdirectory(cuda)

# One iteration of every function. Those that have several sizes omit the sizes of 10^5 and more, or
# of 10^4 and more if they fit an ensemble.
add_test(NAME benchmarks COMMAND memsde_benchmarks --benchmark_min_time=0
         "--benchmark_filter=-^(fbm_fit|likelihood_gradient|whittle)/.*[0-9]{6}|^(fgn|garch)_[a-z_]+/.*[0-9]{5}")
set_tests_properties(benchmarks PROPERTIES LABELS benchmarks)

set(MEMSDE_BENCHMARK_FILTER "." CACHE STRING "The cases of memsde_benchmark_report, as a regular expression")
set(MEMSDE_BENCHMARK_BASELINE "${PROJECT_BINARY_DIR}/baseline.json" CACHE FILEPATH "A saved report")
set(report ${PROJECT_BINARY_DIR}/benchmarks.json)
add_custom_target(memsde_benchmark_report
  COMMAND memsde_benchmarks --benchmark_filter=${MEMSDE_BENCHMARK_FILTER} --benchmark_repetitions=5
          --benchmark_min_time=0.2 --benchmark_enable_random_interleaving --benchmark_display_aggregates_only
          --benchmark_out=${report} --benchmark_out_format=json
  USES_TERMINAL VERBATIM)
add_custom_target(memsde_benchmark_check
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/compare.py ${MEMSDE_BENCHMARK_BASELINE} ${report}
  USES_TERMINAL VERBATIM)
add_dependencies(memsde_benchmark_check memsde_benchmark_report)

add_executable(memsde_peak EXCLUDE_FROM_ALL peak.cpp)
target_link_libraries(memsde_peak PRIVATE memsde::memsde benchmark::benchmark_main)

if(TARGET memsde_cli)
  add_executable(memsde_sweep EXCLUDE_FROM_ALL sweep.cpp)
  target_compile_definitions(memsde_sweep PRIVATE MEMSDE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                             MEMSDE_COMMAND="$<TARGET_FILE:memsde_cli>")
  target_link_libraries(memsde_sweep PRIVATE memsde::memsde benchmark::benchmark)
  add_dependencies(memsde_sweep memsde_cli)
endif()
