# A user's project. MEMSDE_GIT or MEMSDE_SOURCE picks a route, and without either it finds an installation.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

if(MEMSDE_GIT)
  include(FetchContent)
  FetchContent_Declare(memsde GIT_REPOSITORY ${MEMSDE_GIT} GIT_TAG ${MEMSDE_TAG})
  FetchContent_MakeAvailable(memsde)
elseif(MEMSDE_SOURCE)
  add_subdirectory(${MEMSDE_SOURCE} memsde)
else()
  find_package(memsde 0.3 REQUIRED)
endif()

add_executable(consumer main.cpp scenarios.cpp)
target_link_libraries(consumer PRIVATE memsde::${MEMSDE_TARGET})
