add_executable(memsde_table1 default_fit.cpp figures.cpp main.cpp neural_sdes.cpp rnn.cpp)
target_link_libraries(memsde_table1 PRIVATE memsde::compiled memsde_reader)
set_target_properties(memsde_table1 PROPERTIES UNITY_BUILD ON)

if(MEMSDE_BUILD_PAPERS)
  add_test(NAME example_table1 COMMAND memsde_table1 ${PROJECT_SOURCE_DIR}/examples/data nile
           --iterations 20 --seeds 2)
  add_test(NAME example_table1_rnn COMMAND memsde_table1 --check-rnn)
  set_tests_properties(example_table1 example_table1_rnn PROPERTIES LABELS papers)
endif()
