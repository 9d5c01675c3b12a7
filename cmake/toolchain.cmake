# The required compiler, and the options of every target of this project.

# clang 22 is accepted for scripts/fuzz, with the standard library of GCC 16.
include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_QUIET ON)
check_cxx_source_compiles("#include <version>\nstatic_assert(_GLIBCXX_RELEASE >= 16);\nint main() {}" HAS_LIBSTDCXX_16)
if(NOT HAS_LIBSTDCXX_16)
  unset(HAS_LIBSTDCXX_16 CACHE)
  message(FATAL_ERROR "slurm-rt needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} "
                      "${CMAKE_CXX_COMPILER_VERSION}. Put GCC 16 first on PATH as c++, or name it in CXX, delete "
                      "${PROJECT_BINARY_DIR}, and try again. docs/building.md says where to get it.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # scanning would disable unity builds
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# One translation unit for each target, so that its headers are parsed and its templates compiled once.
option(CMAKE_UNITY_BUILD "Compile each target as one translation unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:--as-needed LINKER:--gc-sections)

option(SLURM_RT_SANITIZE "Build with ASan and UBSan" OFF)
if(SLURM_RT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
else()
  # Nodes have the distribution's libstdc++, which is older than the compiler's. The distribution's C++ libraries still
  # load that one, so the symbols of this copy are not exported: the two copies then share no state.
  add_link_options(-static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
endif()
