cmake_minimum_required(VERSION 3.21)
project(memsde VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Stochastic differential equations whose noise has memory")

option(MEMSDE_OPENMP "Use OpenMP threads if the compiler has them" ON)
option(MEMSDE_BUILD_EXAMPLES "Build the examples and the memsde command" ${PROJECT_IS_TOP_LEVEL})
option(MEMSDE_BUILD_TESTS "Build the tests, if Catch2 is installed" ${PROJECT_IS_TOP_LEVEL})
option(MEMSDE_BUILD_BENCHMARKS "Build the benchmarks, if Google Benchmark is installed" ${PROJECT_IS_TOP_LEVEL})
option(MEMSDE_WERROR "Treat warnings in memsde's own programs as errors" OFF)
set(MEMSDE_ARCH native CACHE STRING "-march for memsde's own programs; empty for the compiler's default")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

# Asking for version 3.4 would reject Eigen 5.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "memsde needs Eigen 3.4 or later, but found ${Eigen3_VERSION}")
endif()
find_path(MEMSDE_RANDOM123_INCLUDE_DIR Random123/threefry.h)
if(NOT MEMSDE_RANDOM123_INCLUDE_DIR)
  message(FATAL_ERROR "memsde needs Random123 (on Debian: apt install librandom123-dev)")
endif()

# No -march here: translation units that disagree on it disagree on Eigen's alignment.
add_library(memsde INTERFACE)
add_library(memsde::memsde ALIAS memsde)
target_compile_features(memsde INTERFACE cxx_std_20)
target_include_directories(memsde INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(memsde SYSTEM INTERFACE ${MEMSDE_RANDOM123_INCLUDE_DIR})
target_link_libraries(memsde INTERFACE Eigen3::Eigen)
if(MEMSDE_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(memsde INTERFACE OpenMP::OpenMP_CXX)
  endif()
endif()

find_package(nlohmann_json 3.9 QUIET)
if(nlohmann_json_FOUND)
  add_library(memsde_io INTERFACE)
  add_library(memsde::io ALIAS memsde_io)
  target_link_libraries(memsde_io INTERFACE memsde::memsde nlohmann_json::nlohmann_json)
elseif(MEMSDE_BUILD_EXAMPLES OR MEMSDE_BUILD_TESTS)
  message(FATAL_ERROR "Model files need nlohmann JSON (on Debian: apt install nlohmann-json3-dev)")
endif()

# These flags reach only the folders below.
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${MEMSDE_WERROR}>:-Werror>
                    $<$<BOOL:${MEMSDE_ARCH}>:-march=${MEMSDE_ARCH}>)

if(MEMSDE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(MEMSDE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MEMSDE_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
