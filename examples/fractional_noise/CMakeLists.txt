add_executable(memsde_fractional_noise latent_fit.cpp main.cpp recovery.cpp samples.cpp stocks.cpp)
target_link_libraries(memsde_fractional_noise PRIVATE memsde::memsde memsde_reader)
set_target_properties(memsde_fractional_noise PROPERTIES UNITY_BUILD ON)

foreach(experiment latent samples recovery)
  add_test(NAME example_${experiment} COMMAND memsde_fractional_noise ${experiment} --quick)
  set_tests_properties(example_${experiment} PROPERTIES LABELS examples)
endforeach()
