# Functions that define the modules of src/.

# Sets `result` to the target of `module`: slurm_rt_plan for plan, slurm_rt_service_daemon for service/daemon.
function(get_module_target result module)
  string(REPLACE "/" "_" name "${module}")
  set(${result} slurm_rt_${name} PARENT_SCOPE)
endfunction()

# Makes the build fail if `module` includes a header of any module except its transitive dependencies.
function(add_include_check module)
  get_module_target(target ${module})
  get_property(allowed TARGET ${target} PROPERTY ALLOWED_MODULES)
  list(JOIN allowed "," allowed)
  file(GLOB_RECURSE files "${module}/*.cpp" "${module}/*.h" "${PROJECT_SOURCE_DIR}/include/slurm_rt/${module}/*.h")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake")
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/${target}.includes")
  add_custom_command(OUTPUT "${stamp}" COMMENT "Checking the includes of ${module}" DEPENDS ${files} "${script}"
                     COMMAND "${CMAKE_COMMAND}" -DMODULE=${module} -DALLOWED=${allowed} "-DSTAMP=${stamp}" -P "${script}"
                     VERBATIM)
  target_sources(${target} PRIVATE "${stamp}")
endfunction()

# Defines the static library of the directory `module`.
#   USES   the modules that it may include, in addition to those that they use
#   LINKS  its external libraries
#   LEVEL  its optimization level, as for set_build_options(); NORMAL by default
function(add_module module)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LEVEL" "USES;LINKS")
  get_module_target(target ${module})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${module}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/(main|static_fmt)\\.cpp$")
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(${target} PUBLIC fmt::fmt PRIVATE ${arg_LINKS})

  set(allowed ${arg_USES})
  foreach(dependency IN LISTS arg_USES)
    get_module_target(dependency_target ${dependency})
    target_link_libraries(${target} PUBLIC ${dependency_target})
    get_property(transitive TARGET ${dependency_target} PROPERTY ALLOWED_MODULES)
    list(APPEND allowed ${transitive})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_property(TARGET ${target} PROPERTY ALLOWED_MODULES ${allowed})
  add_include_check(${module})

  if(NOT arg_LEVEL)
    set(arg_LEVEL NORMAL)
  endif()
  set_build_options(${target} ${arg_LEVEL})
  if(arg_LEVEL STREQUAL "HOT")
    set_property(DIRECTORY APPEND PROPERTY HOT_OBJECTS $<TARGET_OBJECTS:${target}>)
  endif()
endfunction()

# Generates the header `name`.h for `module`, which defines the std::string_view `constant` as `text`.
function(generate_text_header module name constant text)
  get_module_target(target ${module})
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/embedded")
  file(CONFIGURE OUTPUT "${generated}/${name}.h" @ONLY CONTENT
       "#pragma once\n#include <string_view>\ninline constexpr std::string_view @constant@ = R\"embedded(@text@)embedded\";\n")
  target_include_directories(${target} SYSTEM PRIVATE "${generated}")
endfunction()

# Embeds the text of `file` in `module`: `#include "FILE.h"` defines the std::string_view `constant`.
function(embed_text module file constant)
  file(READ "${file}" text)
  cmake_path(GET file FILENAME name)
  generate_text_header(${module} ${name} ${constant} "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
endfunction()

# Joins the files of job/scripts/ that follow `constant`, and embeds them as `name`.h. Comment lines are removed,
# because the controller stores the script of every job.
function(embed_job_script name constant)
  set(script "")
  foreach(file IN LISTS ARGN)
    file(READ "job/scripts/${file}" text)
    string(APPEND script "\n${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "job/scripts/${file}")
  endforeach()
  string(REGEX REPLACE "\n *# [^\n]*" "" script "${script}")
  string(REPLACE "\n#\n" "\n" script "${script}")
  string(STRIP "${script}" script)
  generate_text_header(job ${name} ${constant} "${script}\n")
endfunction()
