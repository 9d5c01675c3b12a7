cmake_minimum_required(VERSION 4.4)
project(slurm-rt VERSION 0.2.0 LANGUAGES CXX DESCRIPTION "Tells a Slurm site which nodes are good")

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/toolchain.cmake)
include(third_party/libraries.cmake) # before the warning options, which do not apply to third-party sources
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
include(cmake/optimization.cmake)
include(cmake/modules.cmake)

add_subdirectory(src)
add_subdirectory(bench)
add_subdirectory(mock_slurm)
add_subdirectory(packaging)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
