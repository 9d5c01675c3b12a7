# Installs two components: `hook`, which does not need libslurm, and `main`. The programs find each other and the mock by
# relative paths, so those directories are fixed and the prefix can be moved.
set(data share/slurm-rt)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
add_custom_target(installable)
add_dependencies(installable slurm-rt slurm-rt-hook mock_slurm)

# A Slurm or a library outside the system's directories is then found without LD_LIBRARY_PATH.
set_target_properties(slurm-rt slurm-rt-hook mock_slurm mock-slurm PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS slurm-rt DESTINATION bin)
install(TARGETS slurm-rt-hook DESTINATION bin COMPONENT hook)

install(TARGETS mock_slurm mock-slurm mock_clock_shift
        LIBRARY DESTINATION lib/slurm-rt/mock NAMELINK_SKIP RUNTIME DESTINATION lib/slurm-rt/mock)
install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/slurm-rt/mock/bin" DESTINATION lib/slurm-rt/mock
        FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(FILES "${PROJECT_BINARY_DIR}/bin/mock-slurm" DESTINATION bin)

install(DIRECTORY ../configs/ DESTINATION ${data} PATTERN health.toml EXCLUDE)
install(FILES ../configs/health.toml DESTINATION ${data} COMPONENT hook)
install(FILES completion/slurm-rt.bash DESTINATION share/bash-completion/completions RENAME slurm-rt)
install(FILES completion/_slurm-rt DESTINATION share/zsh/site-functions)

install(FILES slurm-rt.rules.yml DESTINATION ${data})
install(FILES slurm-rt.service DESTINATION lib/systemd/system)
# `cmake --install --prefix` can name another prefix than the build knew.
install(CODE [[
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
  set(unit "$ENV{DESTDIR}${prefix}/lib/systemd/system/slurm-rt.service")
  file(READ "${unit}" text)
  string(REPLACE "=/usr/bin/slurm-rt " "=${prefix}/bin/slurm-rt " text "${text}")
  file(WRITE "${unit}" "${text}")
]])

# The manual stays beside the samples, so that its relative links work.
file(CREATE_LINK ../../slurm-rt "${CMAKE_CURRENT_BINARY_DIR}/configs" SYMBOLIC)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE "${CMAKE_CURRENT_BINARY_DIR}/configs"
        DESTINATION share/doc/slurm-rt)
install(DIRECTORY ../docs DESTINATION share/doc/slurm-rt)
install(FILES copyright DESTINATION share/doc/slurm-rt)
install(FILES copyright DESTINATION share/doc/slurm-rt-hook COMPONENT hook)

find_program(SCDOC scdoc)
find_program(PYTHON3 python3 HINTS /usr/bin)
if(SCDOC AND PYTHON3)
  file(GLOB pages RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/man" CONFIGURE_DEPENDS man/*.scd)
  file(GLOB docs ../docs/*.md)
  list(TRANSFORM pages REPLACE "\\.scd$" "")
  foreach(page IN LISTS pages)
    set(source "${CMAKE_CURRENT_SOURCE_DIR}/man/${page}.scd")
    add_custom_command(OUTPUT ${page} DEPENDS "${source}" man/assemble.py ${docs} slurm-rt VERBATIM
                       COMMAND "${PYTHON3}" "${CMAKE_CURRENT_SOURCE_DIR}/man/assemble.py" "${source}"
                               $<TARGET_FILE:slurm-rt> ${page})
    string(REGEX MATCH "[0-9]$" section ${page})
    set(component main)
    if(page MATCHES "hook|health")
      set(component hook)
    endif()
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${page}" DESTINATION share/man/man${section} COMPONENT ${component})
  endforeach()
  add_custom_target(man_pages ALL DEPENDS ${pages})
  add_dependencies(installable man_pages)
else()
  message(WARNING "No man pages will be built: they take scdoc and python3.")
endif()

include(deb/package.cmake)
