# Run by CPack on the staged packages: applies the Debian conventions that differ from a plain prefix.
set(main "${CPACK_TEMPORARY_DIRECTORY}/main")
set(hook "${CPACK_TEMPORARY_DIRECTORY}/hook")

file(MAKE_DIRECTORY "${main}/etc/slurm-rt" "${hook}/etc/slurm-rt")
file(RENAME "${main}/usr/share/zsh/site-functions" "${main}/usr/share/zsh/vendor-completions")
file(GLOB pages "${main}/usr/share/man/*/*" "${hook}/usr/share/man/*/*")
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
# Independent of the builder's umask: the hook refuses a configuration in a directory that others can write to.
execute_process(COMMAND chmod -R u=rwX,go=rX "${main}" "${hook}" COMMAND_ERROR_IS_FATAL ANY)

# So that packages/*.deb names one version.
file(GLOB earlier "${CPACK_PACKAGE_DIRECTORY}/slurm-rt*.deb")
if(earlier)
  file(REMOVE ${earlier})
endif()
