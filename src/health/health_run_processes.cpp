#include "health_run_processes.h"

#include "slurm_rt/base/files.h"

namespace slurm_rt::health {
namespace {

bool is_supervisor(const KernelFiles& kernel_files, Process& process) {
  if (process.get_pid() == getppid()) return true;
  const std::string& name = process.get_status().name;
  if (name != "slurm-rt-hook" && (name != "slurm-rt" || !process.get_arguments().contains(" health "))) return false;
  // A user must not be able to hide a program by giving it one of these names.
  std::error_code error;
  const fs::path program =
      fs::read_symlink(kernel_files.resolve_path(fmt::format("/proc/{}/exe", process.get_pid())), error);
  return error || process.read_uid() == 0U || program.parent_path() == fs::read_symlink("/proc/self/exe").parent_path();
}

bool is_supervisor_wrapper(const KernelFiles& kernel_files, Process& process) {
  if (!process.get_arguments().contains(" --only")) return false;
  if (process.get_arguments().contains(" health check ")) return true;
  pid_t ancestor = getppid();
  for (int depth = 0; depth < kMaxAncestorCount && ancestor > 1 && ancestor != process.get_pid(); ++depth) {
    ancestor = Process(kernel_files, ancestor).get_status().parent_pid;
  }
  return ancestor == process.get_pid();
}

// Returns nullopt if `process` or one of its ancestors has exited.
std::optional<bool> descends_from_supervisor(const KernelFiles& kernel_files, Process process) {
  for (int depth = 0; depth < kMaxAncestorCount; ++depth) {
    if (!process.get_status().is_alive()) return std::nullopt;
    if (is_supervisor(kernel_files, process)) return true;
    if (process.get_status().parent_pid <= 1) break;
    process = Process(kernel_files, process.get_status().parent_pid);
  }
  return false;
}

}  // namespace

bool is_health_run_process(const KernelFiles& kernel_files, Process& process) {
  if (is_supervisor_wrapper(kernel_files, process)) return true;
  if (const auto is_descendant = descends_from_supervisor(kernel_files, process)) return *is_descendant;
  // An ancestor has exited, so the process has either been reparented or exited too.
  Process reloaded(kernel_files, process.get_pid());
  return !reloaded.get_status().is_alive() || descends_from_supervisor(kernel_files, reloaded).value_or(false);
}

}  // namespace slurm_rt::health
