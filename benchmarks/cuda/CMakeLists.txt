if(TARGET memsde::cuda)
  add_executable(memsde_cuda_benchmarks EXCLUDE_FROM_ALL na.cu)
  target_link_libraries(memsde_cuda_benchmarks PRIVATE memsde::cuda benchmark::benchmark)
endif()
