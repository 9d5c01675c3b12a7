#pragma once

// Starts child processes, and waits for them with a timeout.

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "slurm_rt/base/files.h"
#include "slurm_rt/base/strings.h"
#include "slurm_rt/base/units.h"

namespace slurm_rt {

using Environment = std::map<std::string, std::string>;

Environment get_current_environment();

// Returns "NAME=value" for each variable.
Strings format_environment_entries(const Environment& environment);

// Returns a null-terminated array of pointers into `strings`, for a C interface.
std::vector<char*> make_c_string_array(Strings& strings);

// A child in its own process group, so that Ctrl-C reaches only the parent. The destructor kills the group.
class Subprocess {
 public:
  struct Streams {
    int in;  // -1 for /dev/null
    int out;
    int err;
  };

  // argv[0] is a path. Throws SystemError if the program cannot start.
  Subprocess(Strings argv, const Environment& environment, Streams streams);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // Returns the exit status (128 + N for signal N), or std::nullopt if the child is still running after `timeout`.
  std::optional<int> wait_for_exit(Duration timeout);
  void signal_group(int signal) const;

 private:
  pid_t pid_ = -1;
  std::optional<int> exit_status_;
};

struct Command {
  Strings argv;
  Environment environment;
  Duration timeout{};
  Duration grace_period{500};  // between SIGTERM and SIGKILL
  std::size_t output_limit = 1 << 20;
  std::function<bool()> should_stop;  // optional; polled several times a second
};

struct CommandResult {
  std::optional<int> exit_status;  // null if the command was stopped
  std::string output;              // standard output and error together
  bool is_output_truncated = false;
};

// Returns within `timeout` plus `grace_period`, even if the child cannot be killed.
CommandResult run_command(const Command& command);

}  // namespace slurm_rt
