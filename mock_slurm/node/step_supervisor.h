// The mock's slurmstepd: a process that runs one batch script or task with a node's traits, and kills all of its
// descendants when it ends.
#pragma once

#include <csignal>

#include "common/messages.h"

namespace mock_slurm {

// Signals to a supervisor. It exits with the status of its program, or by kPowerOffSignal if it received that.
inline constexpr int kTerminateSignal = SIGTERM;  // sends SIGTERM to all descendants, and SIGKILL after `kill_wait`
inline constexpr int kKillSignal = SIGUSR2;       // sends SIGKILL immediately
inline constexpr int kPowerOffSignal = SIGUSR1;   // sends SIGKILL immediately

struct Credentials {
  uid_t uid;
  gid_t gid;
};

struct LaunchSpec {
  Strings argv;
  Environment environment;
  NodeTraits node;
  std::string start_directory;
  std::string work_directory;               // of the job; hidden unless `node.is_work_directory_visible`
  std::string stdout_path, stderr_path;     // opened for appending; if empty, `streams` applies
  Subprocess::Streams streams{-1, -1, -1};  // -1 inherits the caller's stream
  std::optional<Credentials> credentials;
  Seconds kill_wait{};
};

// Returns the pid of the supervisor, which the caller must reap. Throws SystemError if fork() fails.
pid_t start_step_supervisor(const LaunchSpec& spec);

// Replaces each %X of a Slurm file name pattern with `values[X]`. A backslash in `pattern` disables all replacement.
std::string expand_file_pattern(std::string_view pattern, const std::map<char, std::string>& values);

// Returns the directory that contains the mock's library, its program, and bin/ with its srun and hostname.
fs::path get_mock_directory();

}  // namespace mock_slurm
