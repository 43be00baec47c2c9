# The headers and the package files. The archive leaves out the command, which is built for one processor.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/memsde)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/memsde-config.cmake.in memsde-config.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(memsde-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(DIRECTORY include/memsde TYPE INCLUDE COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/memsde-config.cmake ${PROJECT_BINARY_DIR}/memsde-config-version.cmake
              ${CMAKE_CURRENT_LIST_DIR}/targets.cmake
        DESTINATION ${package_dir} COMPONENT library)
install(FILES LICENSE README.md TYPE DOC COMPONENT library)
install(DIRECTORY docs TYPE DOC COMPONENT library)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_SKIP_INSTALL_ALL_DEPENDENCY ON)
  set(CMAKE_SKIP_PACKAGE_ALL_DEPENDENCY ON)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME memsde-${PROJECT_VERSION})
  set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};memsde;library;/")
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git" "/build[^/]*/")
  include(CPack)
endif()
