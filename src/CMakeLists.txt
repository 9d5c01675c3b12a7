add_module(base LINKS PkgConfig::pcre2 PkgConfig::muparser nlohmann_json::nlohmann_json LEVEL HOT)
add_module(model USES base LEVEL HOT)
add_module(config USES model LEVEL HOT)
add_module(slurm USES model LINKS slurm::slurm cereal::cereal Threads::Threads)
add_module(policy USES model)
add_module(node_control USES policy slurm LEVEL COLD)
add_module(health USES config LINKS ${CMAKE_DL_LIBS})
add_module(hook USES health policy)
add_module(suite USES health LEVEL HOT)
add_module(import USES health LEVEL COLD)
add_module(plan USES policy)
add_module(evaluation USES model LEVEL HOT)
add_module(diagnosis USES policy LEVEL HOT)
add_module(journal USES model LINKS simdjson::simdjson LEVEL HOT)
add_module(job USES plan evaluation journal LEVEL COLD)
add_module(runner USES job diagnosis node_control suite LINKS Threads::Threads LEVEL COLD)
add_module(vet USES runner LEVEL COLD)
add_module(history USES model LINKS SQLiteCpp)
add_module(report USES model LINKS nlohmann_json::nlohmann_json pugixml::pugixml LEVEL HOT)
add_module(service/protocol USES model LINKS nlohmann_json::nlohmann_json LEVEL COLD)
# The daemon runs as root, so it must not use suite, journal, job or history, which read files that users can write.
add_module(service/daemon USES config plan node_control service/protocol
           LINKS nlohmann_json::nlohmann_json Threads::Threads)
add_module(service/worker USES runner service/protocol LEVEL COLD)
add_module(doctor USES runner hook LEVEL COLD)
add_module(cli USES doctor history import report service/daemon service/worker vet
           LINKS CLI11::CLI11 nlohmann_json::nlohmann_json)

embed_text(suite "${PROJECT_SOURCE_DIR}/configs/smoke.toml" kEmbeddedSmokeToml)
embed_job_script(job_prelude.sh kEmbeddedJobPrelude startup.sh records.sh directories.sh output.sh timeout.sh cases.sh)
embed_job_script(wide_batch.sh kEmbeddedWideBatch wide_batch.sh)
embed_job_script(wide_task.sh kEmbeddedWideTask wide_task.sh)
embed_job_script(local_srun.sh kEmbeddedLocalSrun local_srun.sh)
embed_text(history history/schema.sql kEmbeddedHistorySchema)
embed_text(report report/page/frame.html kEmbeddedPageFrame)
embed_text(report report/page/page.css kEmbeddedPageStyle)
embed_text(report report/page/hostlist.js kEmbeddedPageHostlist)
embed_text(report report/page/charts.js kEmbeddedPageCharts)
embed_text(report report/page/page.js kEmbeddedPageScript)
embed_text(cli "${PROJECT_SOURCE_DIR}/configs/vet.toml" kEmbeddedVetToml)
embed_text(cli "${PROJECT_SOURCE_DIR}/docs/report.schema.json" kEmbeddedReportSchema)

# toml++ is compiled into the one file that uses it, so that the hook does not load it.
target_include_directories(slurm_rt_config SYSTEM PRIVATE
                           $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
# In the same object file as the rest of `base`, this would make the hook load muparser.
set_source_files_properties(base/formula.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(slurm_rt_cli PRIVATE SLURM_RT_VERSION="${PROJECT_VERSION}")

add_executable(slurm-rt cli/main.cpp)
# The linker keeps the first copy of each template instantiation, which should be that of a HOT module.
get_property(hot_objects DIRECTORY PROPERTY HOT_OBJECTS)
target_link_libraries(slurm-rt PRIVATE ${hot_objects} slurm_rt_cli)
set_build_options(slurm-rt NORMAL)
# LD_LIBRARY_PATH substitutes the mock for libslurm. It takes precedence over DT_RUNPATH, but not over DT_RPATH.
target_link_options(slurm-rt PRIVATE LINKER:--enable-new-dtags)

add_executable(slurm-rt-hook hook/main.cpp)
target_link_libraries(slurm-rt-hook PRIVATE slurm_rt_hook)
set_build_options(slurm-rt-hook NORMAL)
# Loading libfmt, and libstdc++ with it, would add a third to the time of a passing run.
if(NOT SLURM_RT_SANITIZE)
  add_library(static_fmt OBJECT hook/static_fmt.cpp)
  target_link_libraries(static_fmt PRIVATE fmt::fmt)
  target_link_libraries(slurm-rt-hook PRIVATE static_fmt)
  target_link_options(slurm-rt-hook PRIVATE -static-libgcc)
  # One shared library less, fewer mappings and a smaller relocation table together save another tenth.
  if(pcre2_LIBDIR AND EXISTS "${pcre2_LIBDIR}/libpcre2-8.a")
    # --whole-archive, because the archive precedes the modules that use it.
    target_link_options(slurm-rt-hook PRIVATE "LINKER:--push-state,--whole-archive,${pcre2_LIBDIR}/libpcre2-8.a,--pop-state")
  endif()
  target_link_options(slurm-rt-hook PRIVATE LINKER:-z,noseparate-code)
  check_cxx_source_compiles("#include <features.h>\nstatic_assert(__GLIBC_PREREQ(2, 36));\nint main() {}" HAS_DT_RELR)
  if(HAS_DT_RELR)
    target_link_options(slurm-rt-hook PRIVATE LINKER:-z,pack-relative-relocs)
  endif()
endif()
