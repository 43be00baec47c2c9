# Defines the targets for the headers in MEMSDE_INCLUDE_DIR. The source tree and an installation share it.
# If something is missing, it sets memsde_missing instead.
set(memsde_missing "")

# Asking for version 3.4 would reject Eigen 5.
find_package(Eigen3 QUIET NO_MODULE)
find_path(MEMSDE_RANDOM123_INCLUDE_DIR Random123/threefry.h)
if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
  string(CONCAT memsde_missing "memsde requires GCC 16 or later, or Clang 22 with the standard library of GCC 16, but "
         "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Set CXX to a newer compiler "
         "and configure a new build directory.")
elseif(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
  set(memsde_missing "memsde needs Eigen 3.4 or later (on Debian: apt install libeigen3-dev)")
elseif(NOT MEMSDE_RANDOM123_INCLUDE_DIR)
  set(memsde_missing "memsde needs Random123 (on Debian: apt install librandom123-dev)")
endif()
if(memsde_missing OR TARGET memsde::memsde)
  return()
endif()

# No -march here: translation units that disagree on it disagree on Eigen's alignment.
add_library(memsde_headers INTERFACE ${memsde_imported})
add_library(memsde::memsde ALIAS memsde_headers)
target_compile_features(memsde_headers INTERFACE cxx_std_23)
target_include_directories(memsde_headers INTERFACE ${MEMSDE_INCLUDE_DIR})
target_include_directories(memsde_headers SYSTEM INTERFACE ${MEMSDE_RANDOM123_INCLUDE_DIR})
target_link_libraries(memsde_headers INTERFACE Eigen3::Eigen)
if(MEMSDE_OPENMP OR NOT DEFINED MEMSDE_OPENMP)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(memsde_headers INTERFACE OpenMP::OpenMP_CXX)
  endif()
endif()

find_path(MEMSDE_BOOST_INCLUDE_DIR boost/random/sobol.hpp)
if(MEMSDE_BOOST_INCLUDE_DIR)
  add_library(memsde_sobol INTERFACE ${memsde_imported})
  add_library(memsde::sobol ALIAS memsde_sobol)
  target_include_directories(memsde_sobol SYSTEM INTERFACE ${MEMSDE_BOOST_INCLUDE_DIR})
  target_link_libraries(memsde_sobol INTERFACE memsde::memsde)
endif()

if(MEMSDE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)  # the C++ bindings left the standard with MPI 3
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_library(memsde_mpi INTERFACE ${memsde_imported})
  add_library(memsde::mpi ALIAS memsde_mpi)
  target_link_libraries(memsde_mpi INTERFACE memsde::memsde MPI::MPI_CXX)
endif()

if(MEMSDE_CUDA)
  enable_language(CUDA)
  # By default nvcc only warns about a call from device code to host code, and omits the call from the kernel.
  # Diagnostic 1675 reports GCC's pragmas as unknown, although nvcc passes them to the host compiler.
  set(memsde_nvcc_flags --expt-relaxed-constexpr -DEIGEN_NO_CUDA --Werror=cross-execution-space-call
      --diag-error=20011,20014 --diag-suppress=1675)
  if(OpenMP_CXX_FOUND AND (MEMSDE_OPENMP OR NOT DEFINED MEMSDE_OPENMP))
    list(APPEND memsde_nvcc_flags -Xcompiler=${OpenMP_CXX_FLAGS})
  endif()
  add_library(memsde_cuda INTERFACE ${memsde_imported})
  add_library(memsde::cuda ALIAS memsde_cuda)
  target_compile_options(memsde_cuda INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${memsde_nvcc_flags}>")
  target_compile_features(memsde_cuda INTERFACE cuda_std_20)
  target_link_libraries(memsde_cuda INTERFACE memsde::memsde)
endif()

find_package(nlohmann_json 3.9 QUIET)
if(NOT nlohmann_json_FOUND)
  return()
endif()
add_library(memsde_io INTERFACE ${memsde_imported})
add_library(memsde::io ALIAS memsde_io)
target_link_libraries(memsde_io INTERFACE memsde::memsde nlohmann_json::nlohmann_json)

# The definitions in .ipp files and the common template instances, compiled once instead of in each caller.
if(NOT TARGET memsde_compiled)
  file(GLOB memsde_sources CONFIGURE_DEPENDS ${MEMSDE_INCLUDE_DIR}/memsde/compiled/*.cpp)
  add_library(memsde_compiled STATIC EXCLUDE_FROM_ALL ${memsde_sources})
  add_library(memsde::compiled ALIAS memsde_compiled)
  target_compile_definitions(memsde_compiled PUBLIC MEMSDE_SEPARATE_COMPILATION)
  # -O2 compiles faster than -O3, but needs the cost model of -O3 to vectorise the loops over memory factors.
  target_compile_options(memsde_compiled PRIVATE
                         "$<$<CONFIG:Release>:-O2;$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>>")
  target_link_libraries(memsde_compiled PUBLIC memsde::io)
endif()
