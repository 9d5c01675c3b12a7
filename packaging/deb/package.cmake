# `cmake --build build --target package` packs this build into build/packages/*.deb.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_CONTACT "slurm-rt maintainers" CACHE STRING "The packages' maintainer: Name <address>")
set(CPACK_SET_DESTDIR ON) # so that the systemd unit gets the real prefix
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/layout.cmake")

# Each package has its own summary: the first line of its description.
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")
set(CPACK_COMPONENTS_ALL main hook)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME slurm-rt)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
    "${PROJECT_DESCRIPTION}\nRuns tests on every node through libslurm, and drains and returns nodes.")
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS slurm-rt-hook)
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_LIST_DIR}/postinst" "${CMAKE_CURRENT_LIST_DIR}/prerm")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# Removing an old libslurm takes slurm-rt with it. The hook must stay, or every prolog would fail.
set(CPACK_DEBIAN_HOOK_PACKAGE_NAME slurm-rt-hook)
set(CPACK_DEBIAN_HOOK_DESCRIPTION
    "Node health checks for Slurm\nChecks a compute node as its Prolog, Epilog and HealthCheckProgram.")
set(CPACK_DEBIAN_HOOK_PACKAGE_RECOMMENDS slurm-rt)
include(CPack)
