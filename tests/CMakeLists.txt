file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(unit_tests PRIVATE unit)
target_link_libraries(unit_tests PRIVATE slurm_rt_cli doctest::doctest rapidcheck)
# Optimising test code costs minutes of compile time and saves milliseconds.
target_compile_options(unit_tests PRIVATE -O0)
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_test(NAME unit COMMAND unit_tests)
set_tests_properties(unit PROPERTIES ENVIRONMENT "RC_PARAMS=seed=20270102")

add_subdirectory(fake_nvml)
add_subdirectory(fuzz)
add_subdirectory(mock)
