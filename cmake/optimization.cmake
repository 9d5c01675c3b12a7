# Compiler options and the precompiled header that keep a clean build short. docs/performance.md has the measurements.
#
# slurm-rt's time goes into system calls, allocation and libraries, so inlining is the only optimization that it needs.
# A release build therefore uses -O1, without the passes that cost the most compile time for this code.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(release_options -O1 -foptimize-strlen -fno-tree-pta -fno-thread-jumps -fno-ipa-modref -fno-tree-dominator-opts)
  add_compile_options("$<$<CONFIG:Release>:${release_options}>")
  set(options_HOT "")
  set(options_NORMAL -fno-inline-functions-called-once -fno-tree-loop-optimize -fno-tree-sink -fno-tree-bit-ccp
                     -fno-move-loop-invariants -fno-forward-propagate -fno-dse -fno-if-conversion -fno-if-conversion2
                     -fno-shrink-wrap -fira-region=one)
  set(options_COLD -Og)
  add_compile_options(--param=ggc-min-heapsize=786432) # in KiB; most units then finish without a garbage collection
endif()

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cpp" CONTENT "")
add_library(precompiled OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
target_link_libraries(precompiled PRIVATE fmt::fmt)
target_precompile_headers(precompiled PRIVATE "${CMAKE_CURRENT_LIST_DIR}/precompiled.h")

# Makes `target` use the precompiled header, and the release options for `level`:
#   HOT     it has inner loops over the cases of a run, or over the lines of an output
#   NORMAL  it has no such loops
#   COLD    its CPU time is negligible, so it is compiled without inlining
function(set_build_options target level)
  # -fPIC replaces the -fPIE of an executable, which would not match the precompiled header.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC "$<$<CONFIG:Release>:${options_${level}}>")
  target_precompile_headers(${target} REUSE_FROM precompiled)
endfunction()
