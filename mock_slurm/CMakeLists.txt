# All outputs share one directory, because the library and the program locate each other by relative path.
set(mock_directory "${PROJECT_BINARY_DIR}/lib/slurm-rt/mock")

# The dynamic loader substitutes the mock for libslurm only if both have the same soname.
execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${SLURM_LIBRARY}" OUTPUT_VARIABLE slurm_headers COMMAND_ERROR_IS_FATAL ANY)
if(NOT slurm_headers MATCHES "SONAME +libslurm\\.so\\.([0-9]+)")
  message(FATAL_ERROR "Cannot read the soname of ${SLURM_LIBRARY}")
endif()
set(slurm_soversion "${CMAKE_MATCH_1}")

foreach(directory common controller node library control)
  file(GLOB ${directory}_sources CONFIGURE_DEPENDS ${directory}/*.cpp)
endforeach()
list(FILTER node_sources EXCLUDE REGEX clock_shift)

add_library(mock_common STATIC ${common_sources})
target_include_directories(mock_common PUBLIC .)
target_link_libraries(mock_common PUBLIC slurm_rt_base slurm::headers cereal::cereal)

add_library(mock_slurm SHARED ${library_sources})
target_link_libraries(mock_slurm PRIVATE mock_common ${CMAKE_DL_LIBS})
target_link_options(mock_slurm PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(mock_slurm PROPERTIES OUTPUT_NAME slurm SOVERSION "${slurm_soversion}")

add_executable(mock-slurm ${controller_sources} ${node_sources} ${control_sources})
target_link_libraries(mock-slurm PRIVATE mock_common slurm_rt_config)

# Preloaded into programs that have no sanitizer runtime.
add_library(mock_clock_shift MODULE node/clock_shift.cpp)
target_compile_options(mock_clock_shift PRIVATE -fno-sanitize=all)
target_link_options(mock_clock_shift PRIVATE -fno-sanitize=all)
set_target_properties(mock_clock_shift PROPERTIES OUTPUT_NAME clock_shift PREFIX "")

set_target_properties(mock_slurm mock-slurm mock_clock_shift PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY "${mock_directory}" RUNTIME_OUTPUT_DIRECTORY "${mock_directory}")
foreach(target mock_common mock_slurm mock-slurm)
  set_build_options(${target} NORMAL)
endforeach()
add_dependencies(mock_slurm mock-slurm mock_clock_shift)

configure_file(node/hostname "${mock_directory}/bin/hostname" COPYONLY)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
file(CREATE_LINK ../mock-slurm "${mock_directory}/bin/srun" SYMBOLIC)
file(CREATE_LINK ../lib/slurm-rt/mock/mock-slurm "${PROJECT_BINARY_DIR}/bin/mock-slurm" SYMBOLIC)
