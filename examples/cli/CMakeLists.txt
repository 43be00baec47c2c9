find_package(CLI11 REQUIRED)
add_subdirectory(reader)

file(GLOB sources CONFIGURE_DEPENDS commands/*.cpp output/*.cpp)
add_executable(memsde_cli main.cpp ${sources})
# A unity build parses Eigen and the library once for all commands. main.cpp needs neither.
set_target_properties(memsde_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O1)
target_link_libraries(memsde_cli PRIVATE memsde::compiled memsde_reader CLI11::CLI11)
target_compile_definitions(memsde_cli PRIVATE MEMSDE_VERSION="${PROJECT_VERSION}")
set_target_properties(memsde_cli PROPERTIES OUTPUT_NAME memsde RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS memsde_cli OPTIONAL COMPONENT command)
