# The kernels run on the host in every build. With MEMSDE_CUDA, nvcc compiles them too.
add_executable(memsde_test_cuda ../device/device_test.cpp)
target_include_directories(memsde_test_cuda PRIVATE ..)
target_compile_options(memsde_test_cuda PRIVATE -UNDEBUG $<$<COMPILE_LANGUAGE:CXX>:-O0>)
target_link_libraries(memsde_test_cuda PRIVATE memsde::memsde memsde_test_main)
add_test(NAME cuda_on_host COMMAND memsde_test_cuda "~[gpu]")
set_tests_properties(cuda_on_host PROPERTIES LABELS "device;cuda" ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
if(NOT TARGET memsde::cuda)
  return()
endif()

set(CMAKE_CUDA_FLAGS_RELEASE "")  # These flags affect only host code: nvcc always optimises kernels.
target_sources(memsde_test_cuda PRIVATE on_gpu.cu)
target_compile_definitions(memsde_test_cuda PRIVATE MEMSDE_TEST_GPU)
target_link_libraries(memsde_test_cuda PRIVATE memsde::cuda)
add_test(NAME cuda_on_gpu COMMAND memsde_test_cuda "[gpu]")
set_tests_properties(cuda_on_gpu PROPERTIES LABELS cuda SKIP_REGULAR_EXPRESSION "there is no GPU")

# Unoptimised PTX, in which check_ptx.py looks for calls that nvcc dropped.
add_library(memsde_test_ptx OBJECT unoptimised.cu)
set_target_properties(memsde_test_ptx PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES OFF)
target_include_directories(memsde_test_ptx PRIVATE ..)
target_compile_options(memsde_test_ptx PRIVATE -Xcicc=-O0)
target_link_libraries(memsde_test_ptx PRIVATE memsde::cuda)
add_test(NAME cuda_no_dropped_calls
         COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_ptx.py $<TARGET_OBJECTS:memsde_test_ptx>)
set_tests_properties(cuda_no_dropped_calls PROPERTIES LABELS cuda)
