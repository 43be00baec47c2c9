add_executable(memsde_test_mpi mpi_test.cpp)
target_include_directories(memsde_test_mpi PRIVATE ..)
target_compile_options(memsde_test_mpi PRIVATE -UNDEBUG $<$<CONFIG:Release>:-O1>)
target_link_libraries(memsde_test_mpi PRIVATE memsde::mpi memsde::compiled memsde_test_main)

# Adds the test NAME, which runs the command in the remaining arguments on RANKS ranks.
function(memsde_add_mpi_test name ranks)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${ARGN})
  # Lets Open MPI run more ranks than cores, run as root in a container, and use only shared memory.
  set(open_mpi_environment OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
      OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive)
  set_tests_properties(${name} PROPERTIES LABELS mpi TIMEOUT 300 ENVIRONMENT "${open_mpi_environment}")
endfunction()

foreach(ranks 1 2 3)
  memsde_add_mpi_test(mpi_${ranks} ${ranks} $<TARGET_FILE:memsde_test_mpi>)
endforeach()
memsde_add_mpi_test(mpi_thread_single 2 $<TARGET_FILE:memsde_test_mpi> "[thread_single]")
memsde_add_mpi_test(mpi_abort 3 $<TARGET_FILE:memsde_test_mpi> "[abort]")
set_tests_properties(mpi_abort PROPERTIES PASS_REGULAR_EXPRESSION "rank 1: only this rank failed"
                     FAIL_REGULAR_EXPRESSION "were not aborted")
if(TARGET memsde_example_mpi)
  memsde_add_mpi_test(example_mpi 2 $<TARGET_FILE:memsde_example_mpi> 64)
endif()
