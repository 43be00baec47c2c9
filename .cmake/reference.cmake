# The target memsde_reference, which builds the API reference from the headers' comments.
find_package(Doxygen QUIET)
if(NOT Doxygen_FOUND)
  add_custom_target(memsde_reference
    COMMAND ${CMAKE_COMMAND} -E echo "The reference needs Doxygen (on Debian: apt install doxygen). Install it and run CMake again."
    COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
  return()
endif()

block()
  set(DOXYGEN_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/reference)
  set(DOXYGEN_FILE_PATTERNS *.hpp *.cuh *.dox)
  set(DOXYGEN_EXTENSION_MAPPING cuh=C++)
  set(DOXYGEN_STRIP_FROM_PATH ${MEMSDE_INCLUDE_DIR})
  set(DOXYGEN_STRIP_FROM_INC_PATH ${MEMSDE_INCLUDE_DIR})
  set(DOXYGEN_EXCLUDE_SYMBOLS memsde::detail memsde::detail::*)
  set(DOXYGEN_EXTRACT_ALL YES)
  set(DOXYGEN_JAVADOC_AUTOBRIEF YES)
  set(DOXYGEN_HAVE_DOT NO)
  set(DOXYGEN_QUIET YES)
  set(DOXYGEN_WARN_AS_ERROR FAIL_ON_WARNINGS)
  set(DOXYGEN_MACRO_EXPANSION YES)
  set(DOXYGEN_EXPAND_ONLY_PREDEF YES)
  set(DOXYGEN_PREDEFINED __CUDACC__ MEMSDE_PORTABLE= MEMSDE_INLINE= MEMSDE_PORTABLE_INLINE= MEMSDE_KERNEL=
      MEMSDE_FLATTEN_THROUGH= MEMSDE_MAY_CALL_HOST=)
  doxygen_add_docs(memsde_reference ${MEMSDE_INCLUDE_DIR}/memsde ${PROJECT_SOURCE_DIR}/docs/reference.dox
                   COMMENT "Writing ${DOXYGEN_OUTPUT_DIRECTORY}/html/index.html")
endblock()
