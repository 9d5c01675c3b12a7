// The processes of this node, read from /proc on demand.
#pragma once

#include <dirent.h>
#include <unistd.h>

#include <deque>
#include <memory>

#include "slurm_rt/health/criteria.h"
#include "slurm_rt/health/kernel_files.h"

namespace slurm_rt::health {

inline constexpr uid_t kDefaultMinUserId = 1000;  // lower ids are system accounts
inline constexpr int kMaxAncestorCount = 256;     // limits a walk up the process tree

// The content of /proc/PID/stat.
struct ProcessStatus {
  std::string name;
  char state = 'X';
  pid_t parent_pid = 0;
  pid_t session_id = 0;
  bool is_kernel_thread = false;
  double cpu_seconds = 0;
  std::int64_t start_ticks = 0;  // together with the pid, identifies a process within one boot
  double virtual_bytes = 0;
  double rss_bytes = 0;

  [[nodiscard]] bool is_alive() const { return state != 'Z' && state != 'X'; }
  [[nodiscard]] double get_age_seconds() const;
};

// Caches the status and the arguments at their first use. If the process has exited, its status is not alive.
class Process {
 public:
  Process(const KernelFiles& kernel_files, pid_t pid) : kernel_files_(&kernel_files), pid_(pid) {}

  [[nodiscard]] pid_t get_pid() const { return pid_; }
  const ProcessStatus& get_status();
  const std::string& get_arguments();  // joined by spaces; empty for a kernel thread or a zombie
  std::string get_command_line();      // as ps prints it
  [[nodiscard]] std::optional<uid_t> read_uid() const;
  bool matches_program(const TextPattern& program);
  [[nodiscard]] bool matches_user(const TextPattern& user) const;
  // Returns true if the process is alive, and its uid is at least `min_uid` and not that of a service account.
  bool is_user_process(uid_t min_uid);
  // Returns true if the process descends from a slurmstepd, or is in the cgroup of a job.
  [[nodiscard]] bool is_in_job() const;
  std::string format_description();  // "python (pid 12, user ann)"

 private:
  const KernelFiles* kernel_files_;
  pid_t pid_;
  std::optional<ProcessStatus> status_;
  std::optional<std::string> arguments_;
};

// A range of all processes but the calling one. It lists /proc only as far as it is iterated, so the time to find a
// daemon does not depend on the number of job processes. begin() throws SystemError if /proc hides processes.
class ProcessTable {
 public:
  struct Iterator {
    ProcessTable* table;
    std::size_t index;

    Process& operator*() const { return table->processes_[index]; }
    void operator++() { ++index; }
    bool operator==(std::default_sentinel_t) const { return !table->load_process(index); }
  };

  explicit ProcessTable(const KernelFiles& kernel_files) : kernel_files_(kernel_files) {}

  Iterator begin();
  static std::default_sentinel_t end() { return {}; }

 private:
  struct DirectoryCloser {
    void operator()(DIR* directory) const { closedir(directory); }
  };

  bool load_process(std::size_t index);  // returns false if `index` is past the last process

  const KernelFiles& kernel_files_;
  pid_t own_pid_ = getpid();
  std::unique_ptr<DIR, DirectoryCloser> directory_;
  std::deque<Process> processes_;
};

}  // namespace slurm_rt::health
