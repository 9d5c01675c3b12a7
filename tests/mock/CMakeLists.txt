add_executable(libslurm_client client.cpp)
target_include_directories(libslurm_client PRIVATE "${PROJECT_SOURCE_DIR}/mock_slurm")
target_link_libraries(libslurm_client PRIVATE slurm_rt_base slurm::slurm)
target_compile_options(libslurm_client PRIVATE -O0)
# LD_LIBRARY_PATH must take precedence over the run path to the real libslurm.
target_link_options(libslurm_client PRIVATE LINKER:--enable-new-dtags)
set_target_properties(libslurm_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tests")

if(TARGET slurm-rt)
  add_test(NAME mock_has_every_symbol
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-symbols" $<TARGET_FILE:slurm-rt> "${SLURM_LIBRARY}"
                   $<TARGET_FILE:mock_slurm>)
endif()
