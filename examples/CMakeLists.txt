add_subdirectory(cli)

# Without MEMSDE_BUILD_PAPERS, the reproductions are built only when their targets are named.
if(NOT MEMSDE_BUILD_PAPERS)
  set(exclusion EXCLUDE_FROM_ALL)
endif()
foreach(directory fractional_noise score table1)
  add_subdirectory(${directory} ${exclusion})
endforeach()

foreach(example simulate train extend)
  add_executable(memsde_example_${example} ${example}.cpp)
  target_link_libraries(memsde_example_${example} PRIVATE memsde::memsde)
  add_test(NAME example_${example} COMMAND memsde_example_${example})
  set_tests_properties(example_${example} PROPERTIES LABELS examples)
endforeach()
# Linking memsde::compiled is optional, and shortens compilation.
target_link_libraries(memsde_example_train PRIVATE memsde::compiled)
target_link_libraries(memsde_example_extend PRIVATE memsde::compiled)

if(TARGET memsde::sobol)
  add_executable(memsde_example_rough_bergomi rough_bergomi.cpp)
  target_link_libraries(memsde_example_rough_bergomi PRIVATE memsde::sobol memsde::compiled)
  target_compile_options(memsde_example_rough_bergomi PRIVATE $<$<CONFIG:Release>:-O2>)
  add_test(NAME example_rough_bergomi COMMAND memsde_example_rough_bergomi)
  set_tests_properties(example_rough_bergomi PROPERTIES LABELS examples)
endif()

# These two spend their time in the compiled library, so they need little optimisation themselves.
add_executable(memsde_example_forecast forecast.cpp)
target_link_libraries(memsde_example_forecast PRIVATE memsde::compiled)
target_compile_options(memsde_example_forecast PRIVATE -O0)
add_test(NAME example_forecast COMMAND memsde_example_forecast WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME example_forecast_output COMMAND memsde_example_forecast WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
# A test with PASS_REGULAR_EXPRESSION ignores the exit status, so the output has a test of its own.
set_tests_properties(example_forecast_output PROPERTIES PASS_REGULAR_EXPRESSION
                     "hurst = 0\\.618 .*shift_1 = -254 .*1971: 82[78], with 95% from 56[789] to 10(8[89]|90)\n.*1975: 85[56], ")
set_tests_properties(example_forecast example_forecast_output PROPERTIES LABELS examples)

add_executable(memsde_example_coverage coverage.cpp)
target_link_libraries(memsde_example_coverage PRIVATE memsde::compiled)
target_compile_options(memsde_example_coverage PRIVATE -O1)
add_test(NAME example_coverage COMMAND memsde_example_coverage 20 models tracks learned)
add_test(NAME example_coverage_regressions COMMAND memsde_example_coverage 5 hurst trend covariates)
set_tests_properties(example_coverage example_coverage_regressions PROPERTIES LABELS examples PROCESSORS 2)

if(TARGET memsde::mpi)
  add_executable(memsde_example_mpi mpi.cpp)
  target_link_libraries(memsde_example_mpi PRIVATE memsde::mpi memsde::compiled)
  target_compile_options(memsde_example_mpi PRIVATE $<$<CONFIG:Release>:-O2>)
endif()
