add_executable(bare_libslurm EXCLUDE_FROM_ALL bare_libslurm.cpp)
target_link_libraries(bare_libslurm PRIVATE slurm::slurm)
set_target_properties(bare_libslurm PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")
