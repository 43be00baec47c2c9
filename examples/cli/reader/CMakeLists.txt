find_path(MEMSDE_CSV_INCLUDE_DIR csv.h)
find_library(MEMSDE_CSV_LIBRARY csv)
if(NOT MEMSDE_CSV_INCLUDE_DIR OR NOT MEMSDE_CSV_LIBRARY)
  message(FATAL_ERROR "The memsde command needs libcsv (on Debian: apt install libcsv-dev)")
endif()

file(GLOB reader_sources CONFIGURE_DEPENDS *.cpp)
add_library(memsde_reader STATIC ${reader_sources})
# One translation unit, so that std::format is instantiated once.
set_target_properties(memsde_reader PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_features(memsde_reader PUBLIC cxx_std_23)
target_include_directories(memsde_reader PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_include_directories(memsde_reader SYSTEM PRIVATE ${MEMSDE_CSV_INCLUDE_DIR})
target_link_libraries(memsde_reader PRIVATE ${MEMSDE_CSV_LIBRARY})
