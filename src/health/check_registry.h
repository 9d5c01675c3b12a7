// The list of check types. To add a type, write checks/TYPE.cpp (checks/load.cpp is a short example) and add one line
// to the list. Types cannot register themselves: the linker omits the unreferenced objects of a static library.
#pragma once

#include "check_reader.h"
#include "slurm_rt/health/check_execution.h"

// ENTRY(the value of `type`, the function in checks/TYPE.cpp that reads the settings), in alphabetical order.
#define SLURM_RT_CHECK_TYPES(ENTRY)                    \
  ENTRY("clock", read_clock_check)                     \
  ENTRY("command", read_command_check)                 \
  ENTRY("cpu", read_cpu_check)                         \
  ENTRY("dmi", read_dmi_check)                         \
  ENTRY("ecc", read_ecc_check)                         \
  ENTRY("ethernet", read_ethernet_check)               \
  ENTRY("file", read_file_check)                       \
  ENTRY("gpu", read_gpu_check)                         \
  ENTRY("infiniband", read_infiniband_check)           \
  ENTRY("kernel_log", read_kernel_log_check)           \
  ENTRY("load", read_load_check)                       \
  ENTRY("memory", read_memory_check)                   \
  ENTRY("mount", read_mount_check)                     \
  ENTRY("nvme", read_nvme_check)                       \
  ENTRY("pcie", read_pcie_check)                       \
  ENTRY("ping", read_ping_check)                       \
  ENTRY("process", read_process_check)                 \
  ENTRY("socket", read_socket_check)                   \
  ENTRY("space", read_space_check)                     \
  ENTRY("stray_processes", read_stray_processes_check) \
  ENTRY("stuck_processes", read_stuck_processes_check)

namespace slurm_rt::health {

#define SLURM_RT_DECLARE_READER(name, read_settings) std::unique_ptr<CheckType> read_settings(CheckReader& reader);
SLURM_RT_CHECK_TYPES(SLURM_RT_DECLARE_READER)
#undef SLURM_RT_DECLARE_READER

// Reads the key `type` and the keys of that type. Adds an error and returns nullptr if the type is missing or unknown.
std::unique_ptr<CheckType> read_check_type(TableReader& table);

}  // namespace slurm_rt::health
