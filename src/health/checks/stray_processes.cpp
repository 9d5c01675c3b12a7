// The `stray_processes` check: processes of users that belong to no job.
#include <algorithm>
#include <thread>

#include "../check_registry.h"

namespace slurm_rt::health {
namespace {

// systemd keeps a user's manager running after the last logout. Any program can have its name, but not its cgroup.
bool is_systemd_user_manager(const KernelFiles& kernel_files, Process& process) {
  if (process.get_status().name != "systemd" && process.get_status().name != "(sd-pam)") return false;
  const std::string cgroup_suffix = fmt::format("/user@{}.service/init.scope\n", process.read_uid().value_or(0));
  return kernel_files.read_first_block(fmt::format("/proc/{}/cgroup", process.get_pid())).contains(cgroup_suffix);
}

class StrayProcessesCheck final : public CheckType {
 public:
  explicit StrayProcessesCheck(CheckReader& reader) {
    min_uid_ = static_cast<uid_t>(reader.table.read_integer("min_uid", 1, UINT32_MAX).value_or(kDefaultMinUserId));
    even_with_job_ = reader.table.read_boolean("even_with_job").value_or(false);
    allowed_users_ = reader.read_patterns("allow_users");
    allowed_programs_ = reader.read_patterns("allow_programs");
  }

  void run(CheckExecution& execution) const override {
    execution.set_wait_target("the process table");
    auto strays = find_stray_processes(execution);
    if (!strays.empty()) {
      // A job that starts or ends during a scan causes false positives, so a process must be in two scans.
      std::this_thread::sleep_for(std::min(Duration(500), execution.timeout / 4));
      const auto second_scan = find_stray_processes(execution);
      std::erase_if(strays, [&](const auto& stray) { return !second_scan.contains(stray.first); });
    }
    for (const auto& [pid, description] : strays) execution.report_failure("{} is in no job", description);
    execution.report_pass("no stray processes");
  }

 private:
  bool is_allowed(const KernelFiles& kernel_files, Process& process) const {
    return is_systemd_user_manager(kernel_files, process) ||
           std::ranges::any_of(allowed_users_, [&](const auto& user) { return process.matches_user(user); }) ||
           std::ranges::any_of(allowed_programs_,
                               [&](const auto& program) { return process.matches_program(program); });
  }

  // Returns their descriptions, from a new listing of /proc.
  [[nodiscard]] std::map<pid_t, std::string> find_stray_processes(const CheckExecution& execution) const {
    ProcessTable processes(execution.kernel_files);
    std::set<std::optional<uid_t>> uids_with_jobs;
    if (execution.context.phase == HookPhase::prolog) uids_with_jobs.insert(execution.context.job_uid);
    std::vector<Process*> candidates;
    for (Process& process : processes) {
      if (!process.is_user_process(min_uid_)) continue;
      if (process.is_in_job()) {
        uids_with_jobs.insert(process.read_uid());
      } else if (!is_allowed(execution.kernel_files, process)) {
        candidates.push_back(&process);
      }
    }
    std::map<pid_t, std::string> strays;
    for (Process* process : candidates) {
      if (!even_with_job_ && uids_with_jobs.contains(process->read_uid())) continue;
      strays[process->get_pid()] = process->format_description();
    }
    return strays;
  }

  uid_t min_uid_;
  bool even_with_job_;
  std::vector<TextPattern> allowed_users_, allowed_programs_;
};

}  // namespace

std::unique_ptr<CheckType> read_stray_processes_check(CheckReader& reader) {
  return std::make_unique<StrayProcessesCheck>(reader);
}

}  // namespace slurm_rt::health
